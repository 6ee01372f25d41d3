import os
import shutil
import subprocess

import pytest

from conversations.provider import shell_touches
from tests.transcripts import Claude, Codex


def edit(transcript, *paths, **details):
    for path in paths:
        transcript.tool("Edit", {"file_path": str(path), "old_string": "a", "new_string": "b"}, **details)
    return transcript


@pytest.fixture
def archive(machine):
    edit(Claude("editor", "2026-01-01T10:00:00").user("tune retries"), "/srv/shop/net/retry.py").reply("done").save(
        machine
    )
    Claude("reader").user("explain").tool("Read", {"file_path": "/srv/shop/net/retry.py"}).save(machine)
    edit(Claude("failer", "2026-05-01T10:00:00").user("try"), "/srv/shop/net/retry.py", failed=True).save(machine)
    edit(Claude("other").user("tune more"), "/srv/shop/subnet/my_retry.py", "app/[id]/page.tsx").save(machine)
    Codex("shell").user("test").shell("cd docs && rg -n 'a.b' guide.md > /tmp/out.txt").save(machine)
    machine.ingest()
    return machine


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        *((path, "editor reader failer") for path in ("retry.py", "net/retry.py", "/srv/shop/net/", "net", "net/*.py")),
        ("*.py", "other editor reader failer"),
        ("/srv/**/my_*", "other"),
        ("app/[id]/page.tsx", "other"),
        ("/srv/api/docs/guide.md", "shell"),
        ("etry.py", ""),
    ],
)
def test_path_lists_changes_before_looks(archive, path, expected):
    assert archive.found("", "--path", path) == expected.split()


def test_a_long_path_shows_that_its_start_is_cut(machine):
    folder = "/srv/shop" + "/deeper" * 10
    edit(Claude("editor").user("tune retries"), f"{folder}/retry.py").save(machine)
    machine.ingest()
    (result,) = machine.search("", "--path", "retry.py")["results"]
    assert result["note"] == f"edit ×1 in …{folder[-50:]}/retry.py"


def test_path_opens_at_the_touch_and_scopes_a_query(archive):
    (result,) = archive.search("", "--path", "retry.py", "--path-ops", "edit,write")["results"]
    assert (result["note"], result["hits"][0]["event"]) == ("edit ×1 in /srv/shop/net/retry.py", 400)
    assert archive.found("tune", "--path", "retry.py") == ["editor"]


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("sed -n '1,20p' a.py | head", [("a.py", "read")]),
        ("sed -i s/a/b/ src/a.py", [("src/a.py", "edit")]),
        ("cd web; rm -f old.js 2>/dev/null", [("web/old.js", "delete")]),
        ("cat > n.md <<'EOF'\nsee other.md\nEOF\n./run.sh", [("n.md", "write"), ("./run.sh", "run")]),
        ("go test ./... && curl https://example.com/a.json -m 1.5", []),
    ],
)
def test_path_shaped_shell_arguments(command, expected):
    assert shell_touches(command) == expected


def commit(repository, time, *files):
    for file in files:
        (repository / file).write_text(time)
    dates = {"GIT_AUTHOR_DATE": f"{time}Z", "GIT_COMMITTER_DATE": f"{time}Z"}
    git = ["git", "-C", repository, "-c", "user.name=Test", "-c", "user.email=test@example.com"]
    for arguments in (["init", "-q"], ["add", "."], ["commit", "-qm", "change"], ["rev-parse", "HEAD"]):
        done = subprocess.run([*git, *arguments], env=os.environ | dates, check=True, capture_output=True, text=True)
    return done.stdout.strip()


def test_a_commit_leads_to_the_threads_whose_edits_it_holds(machine):
    repository = machine.home / "repo"
    repository.mkdir()
    commit(repository, "2026-03-01T00:00:00", "a.py", "b.py")
    commit(repository, "2026-03-03T00:00:00", "a.py")
    sha = commit(repository, "2026-03-06T00:00:00", "a.py", "b.py", "c.py")

    def thread(name, day):
        return Claude(name, f"2026-03-0{day}T10:00:00", str(repository)).user("work")

    edit(thread("already-committed", 2), "a.py").save(machine)
    edit(thread("most", 2), "b.py", "c.py").save(machine)
    edit(thread("some", 4), "a.py").save(machine)
    edit(thread("elsewhere", 4), "/another/repo/a.py").save(machine)
    edit(thread("afterwards", 7), "a.py").save(machine)
    thread("committer", 5).tool("Bash", {"command": "git commit -am change"}, f"[main {sha[:7]}] change").save(machine)
    thread("onlooker", 7).tool("Bash", {"command": "git log --oneline"}, f"{sha[:7]} change").save(machine)
    machine.ingest()
    for flags in ([sha], [sha[:8]], ["HEAD", "--repo", repository]):
        assert [
            (result["session_id"], result["note"]) for result in machine.search("", "--commit", *flags)["results"]
        ] == [
            ("most", "edited 2 of the commit's 3 files"),
            ("some", "edited 1 of the commit's 3 files"),
            ("committer", "ran git commit"),
        ]
    assert machine.found("", "--commit=--output=x", "--repo", repository) == []
    shutil.rmtree(repository)
    answer = machine.search("", "--commit", sha)
    assert [result["session_id"] for result in answer["results"]] == ["committer"]
    assert "only what the transcripts recorded" in answer["notices"][0]


def test_a_pull_request_leads_to_its_threads(machine):
    url = "https://github.com/acme/shop/pull/12"
    Claude("linked").user("go").raw(type="pr-link", prNumber=12, prUrl=url, prRepository="acme/shop").save(machine)
    Codex("opened").user("go").shell("gh pr create --fill", f"{url}\n").save(machine)
    Claude("viewed").user("go").tool("Bash", {"command": "gh pr view 12"}).save(machine)
    Claude("listed").user("go").tool("Read", {}, f"changelog: {url}").save(machine)
    Claude("foreign", cwd="/srv/web").user("review https://github.com/acme/web/pull/12").save(machine)
    Claude("another").user(f"review {url}3").save(machine)
    machine.ingest()
    for flags in ([url], ["acme/shop#12"], ["12", "--repo", "shop"]):
        assert machine.found("", "--pr", *flags) == ["linked", "opened", "viewed"]
    assert "acme/shop, acme/web" in machine.search("", "--pr", "#12")["notices"][0]
