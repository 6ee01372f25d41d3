import pytest

from retrieval.code.repository import MAX_FILES
from tests.repository import Repository


def search(repository, commit, folder=None):
    return repository.machine.search("", "--commit", commit, "--repo", folder or repository.path)


def test_the_writer_comes_first_and_each_thread_has_its_reason(shop):
    assert [(result["session_id"], result["note"]) for result in search(shop, "HEAD~1")["results"]] == [
        ("writer", "wrote 3 of the commit's 3 distinctive lines"),
        ("committer", "ran git commit"),
        ("talker", "only mentioned the commit"),
        ("reader", "only read the commit's lines"),
    ]


def test_a_squash_under_another_name_and_date_is_found(shop):
    squashed = Repository(shop.machine, "squashed")
    shop.machine.write("squashed/lib/basket.js", shop.git("show", "HEAD~1:cart.js").replace("  ", "\t"))
    squashed.commit("Everything", "2020-01-01T00:00:00")
    assert search(squashed, "HEAD")["results"][0]["session_id"] == "writer"


def test_a_shallow_clone_says_what_it_lacks(shop):
    clone = shop.machine.home / "shallow"
    shop.git("clone", "--depth=2", shop.path.as_uri(), str(clone))
    at_the_edge = search(shop, "HEAD~1", clone)
    assert "shallow clone lacks the commit's parent" in at_the_edge["notices"][1]
    assert at_the_edge["results"][0]["session_id"] == "committer"
    assert "--unshallow" in search(shop, "HEAD~2", clone)["notices"][0]


def test_a_huge_commit_is_looked_up_in_part(shop):
    huge = Repository(shop.machine, "huge")
    huge.commit("Vendor", "2026-03-01T00:00:00", *(f"{number}.txt" for number in range(MAX_FILES + 1)))
    assert "It changes 301 files" in search(huge, "HEAD")["notices"][1]


@pytest.mark.parametrize(
    ("commit", "folder", "cause"),
    [
        ("abcdef123", "shop", "The commit was not found in"),
        ("HEAD", ".claude", "is not in a git work tree"),
        ("HEAD", "gone", "There is no directory"),
    ],
)
def test_a_commit_that_cannot_be_read_names_the_cause(shop, commit, folder, cause):
    assert cause in search(shop, commit, shop.machine.home / folder)["notices"][0]


def test_without_git_both_lookups_say_so(shop, monkeypatch):
    monkeypatch.setenv("PATH", str(shop.machine.home))
    assert "git is not installed" in search(shop, "HEAD")["notices"][0]
    assert "git is not installed" in shop.machine.run("blame", shop.path / "cart.js:1", expect=1).err


def test_git_runs_none_of_a_repositorys_helpers(shop):
    machine = shop.machine
    configured = Repository(machine, "configured")
    machine.write("configured/.gitattributes", "* diff=helper filter=helper\n")
    configured.commit("One", "2026-03-01T00:00:00", "-x.txt")
    configured.commit("Two", "2026-03-02T00:00:00", "-x.txt")
    machine.write("configured/-x.txt", "Two 2026-03-02T00:00:00\nuncommitted\n")
    trace = machine.home / "helper-ran"
    for setting in ("core.fsmonitor", "diff.external", "diff.helper.textconv", "filter.helper.clean", "core.pager"):
        configured.git("config", setting, f"touch {trace}; cat")
    assert "could not be read" not in str(search(configured, "HEAD")["notices"])
    assert machine.json("blame", "--repo", configured.path, "--", "-x.txt:1-2")["ranges"][0]["commit"]
    assert not trace.exists()
