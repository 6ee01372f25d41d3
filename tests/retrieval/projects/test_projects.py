import shutil
import subprocess

import pytest

from conversations import access
from conversations.projects import catalog
from tests.machine import Machine
from tests.repository import Repository
from tests.transcripts import Claude, Codex

LOG = "1a2b3c4 Add the cart\n5d6e7f8 Start"


def repository(machine, name):
    made = Repository(machine, name)
    made.commit(f"Start {name}", "2026-01-01T10:00:00", "web/cart.js")
    return made


def thread(session, directory):
    return Claude(session, cwd=str(directory)).chat(f"quokka {session}", "Yes.")


def grouped(machine):
    listed = machine.json("projects")["projects"]
    return {project["directory"]: {entry["path"] for entry in project["directories"]} for project in listed}


@pytest.fixture
def shop(machine):
    """A repository with a thread in it, in a subdirectory, in a worktree and in a clone."""
    made = repository(machine, "shop")
    made.git("worktree", "add", machine.home / "fox")
    made.git("clone", made.path, machine.home / "copy")
    for name in ("shop", "shop/web", "fox", "copy"):
        thread(name.replace("/", "-"), machine.home / name).save(machine)
    machine.ingest()
    return made


def test_what_the_disk_said_survives_deletion_reindex_and_a_merge(machine, shop, tmp_path_factory):
    expected = {str(shop.path): {str(machine.home / name) for name in ("shop", "shop/web", "fox", "copy")}}
    assert grouped(machine) == expected
    for name in ("shop", "fox", "copy"):
        shutil.rmtree(machine.home / name)
    machine.run("reindex")
    machine.ingest()
    assert grouped(machine) == expected
    with Machine(tmp_path_factory.mktemp("laptop")) as laptop:
        laptop.run("merge", machine.archive)
        assert grouped(laptop) == expected


def test_every_feature_sees_the_whole_repository(machine, shop):
    fox = machine.home / "fox"
    assert len(machine.found("quokka", "--project", "shop")) == 4
    assert len(machine.found("quokka", "--project", fox)) == 4
    assert machine.found("quokka", "--project", fox / "web") == ["shop-web"]
    assert machine.thread("fox")["project"] == str(fox)
    assert [row["key"] for row in machine.json("stats", "--by", "project")["rows"]] == [str(shop.path)]
    (stream,) = machine.json("work", "list", "--project", fox)["workstreams"]
    assert stream["project"] == str(shop.path)
    machine.run("work", "show", stream["id"])
    machine.run("memory", "add", "rule", "Round once", "--thread", "fox")
    assert "Round once" in machine.run("memory", "core", "--project", machine.home / "copy/web").out


def test_a_new_worktree_or_clone_is_recognised_before_any_ingest(machine, shop):
    shop.git("worktree", "add", machine.home / "owl")
    shop.git("clone", shop.path, machine.home / "fresh")
    stranger = repository(machine, "stranger")
    with machine.active():
        assert catalog.directories_of(str(machine.home / "owl/web"))[0] == str(shop.path)
        assert catalog.directories_of(str(machine.home / "fresh"))[0] == str(shop.path)
        assert catalog.directories_of(str(stranger.path)) == []
    machine.run("memory", "add", "rule", "Round once", "--project", machine.home / "fresh")
    assert "Round once" in machine.run("memory", "core", "--project", machine.home / "owl").out


def test_an_ingest_with_nothing_new_runs_no_git_and_writes_nothing(machine, shop, monkeypatch):
    before = machine.truth()
    machine.run("reindex")
    machine.ingest()
    assert machine.truth() == before
    monkeypatch.setattr(subprocess, "run", lambda *arguments, **options: pytest.fail(f"It ran {arguments}"))
    machine.ingest()


def test_a_join_widens_neither_a_token_nor_forget(machine, shop):
    fox = str(machine.home / "fox")
    with machine.active(), access.acting_as(access.Grant("guest", access.READER, (fox,))):
        assert [project.paths for project in catalog.current().projects] == [[fox]]
    refused = machine.run("forget", "--project", fox, expect=2)
    assert f"Forgetting in {fox}\n" in refused.err
    assert f"Leaving {shop.path}," in refused.err
    machine.run("forget", "--project", fox, "--yes")
    assert sorted(machine.found("quokka")) == ["copy", "shop", "shop-web"]
    assert not any(fox.encode() in content for content in machine.truth().values())


def test_the_user_splits_joins_and_renames(machine, shop):
    copy = str(machine.home / "copy")
    machine.run("projects", "split", copy)
    assert grouped(machine)[copy] == {copy}
    assert "you joined them" in machine.run("projects", "join", "copy", "shop").out
    machine.run("projects", "rename", "shop", "Storefront")
    machine.run("reindex")
    assert len(machine.found("quokka", "--project", "storefront")) == 4
    machine.run("projects", "split", copy)
    assert len(machine.found("quokka", "--project", "storefront")) == 3
    assert "one project already" in machine.run("projects", "join", "fox", "shop", expect=2).err
    assert "No project has 'nowhere'" in machine.run("projects", "rename", "nowhere", "x", expect=1).err


def test_transcripts_alone_join_what_they_prove_and_no_more(machine):
    def run(session, directory, command, output):
        thread(session, directory).tool("Bash", {"command": command}, output).save(machine)

    def origin(url):
        return f"origin\t{url} (fetch)\norigin\t{url} (push)"

    run("a", "/a/api", "git remote -v; git log --oneline", origin("git@host.org:acme/api.git") + f"\n{LOG}")
    thread("a2", "/a/api").save(machine)
    Codex(cwd="/b/server", git={"repository_url": "https://me:hunter2@host.org/acme/api"}).user("hi").save(machine)
    run("commits", "/c/work", "cd /c/work && git log --oneline", LOG)
    readme = "git clone https://host.org/acme/api.git"
    thread("readme", "/d/api").tool("Read", {"file_path": "/d/api/README.md"}, readme).save(machine)
    joined = ["/a/api/src", "/a/api/.claude/worktrees/fox", "/a/api.worktrees/7", "/a/.codex/worktrees/9f/api"]
    for number, directory in enumerate(joined):
        thread(f"joined{number}", directory).save(machine)

    thread("namesake", "/e/api").save(machine)
    run("visitor", "/f/api", "cd /a/api && git log --oneline", LOG)
    run("chance", "/g/api", "git log --oneline", "1a2b3c4 Something else")
    run("template", "/h/blog", "git remote -v; git log --oneline", origin("git@host.org:me/blog.git") + f"\n{LOG}")
    run("nested", "/a/api/vendor/lib", "git remote -v", origin("git@host.org:other/lib.git"))
    run("reused1", "/workspace", "git remote -v", origin("git@host.org:acme/api.git"))
    run("reused2", "/workspace", "git remote -v", origin("git@host.org:me/blog.git"))
    thread("dotfiles", "/home/me").save(machine)
    thread("notes", "/home/me/notes").save(machine)
    machine.ingest()

    found = grouped(machine)
    assert found.pop("/a/api") == {"/a/api", "/b/server", "/c/work", "/d/api", *joined}
    assert [directories for directories in found.values() if len(directories) > 1] == []
    assert "hunter2" not in machine.run("projects").out


def test_windows_and_wsl_spell_one_place(machine):
    spellings = ["C:\\Users\\Me\\shop", "c:\\users\\me\\shop", "/mnt/c/Users/Me/shop", "C:/Users/Me/shop/web"]
    for number, directory in enumerate([*spellings, "D:\\Users\\Me\\shop"]):
        thread(f"s{number}", directory).save(machine, f".claude/projects/windows/s{number}.jsonl")
    machine.ingest()
    assert sorted(grouped(machine).values(), key=len) == [{"D:\\Users\\Me\\shop"}, set(spellings)]
    assert len(machine.found("quokka", "--project", "c:\\Users\\Me\\shop")) == 4
