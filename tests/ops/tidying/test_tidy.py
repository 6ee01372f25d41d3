import itertools
import json
import os
import shutil
import time
from datetime import UTC, datetime, timedelta

import pytest

from tests.faults.injection import interrupted
from tests.ingest.providers.test_exports import BREAD, zipped
from tests.ops.mcp.test_mcp import call, with_client
from tests.programs import fake_desktop
from tests.transcripts import Claude

QUARANTINE = "Downloads/threadark-quarantine"


def download(machine, name, content=None, days=90):
    path = machine.write(f"Downloads/{name}", os.fsencode(name) if content is None else content)
    os.utime(path, (time.time() - days * 86400,) * 2)
    return path


def days_ago(days):
    return f"{datetime.now(UTC) - timedelta(days):%Y-%m-%dT%H:%M:%S}"


def files_in(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def loose(machine):
    return {path.name: path.read_bytes() for path in (machine.home / "Downloads").iterdir() if path.is_file()}


def verdicts(machine, *flags):
    return {file["name"]: (file["action"], file["reason"]) for file in machine.json("tidy", *flags)["files"]}


def test_the_preview_gives_each_reason_and_changes_nothing(machine):
    for name in ("old.dmg", "closed.csv", "My spec.pdf", "chart.png", "paper (1).pdf", "big.iso", "big.iso.part"):
        download(machine, name)
    download(machine, "new.txt", days=3)
    download(machine, "album/photo.jpg")
    download(machine, "cut.zip", zipped({"conversations.json": BREAD})[:60])
    (machine.home / "Downloads/link").symlink_to(download(machine, ".hidden"))
    asked = f"Build the importer from https://example.org/paper.pdf {'and so on ' * 99} ~/Downloads/My\\ spec.pdf"
    Claude("open", days_ago(9)).user(asked).tool("Read", {"file_path": f"{machine.home}/Downloads/chart.png"}).save(
        machine
    )
    Claude("closed", days_ago(60), "/srv/api").user("Load closed.csv").save(machine)
    machine.ingest()
    before = files_in(machine.home / "Downloads")
    found = verdicts(machine)
    named = f"named in {machine.json('work')['workstream']['id']}"
    assert {name for name, (_, reason) in found.items() if reason.startswith(named)} == {
        "My spec.pdf",
        "chart.png",
        "paper (1).pdf",
    }
    assert {name: verdict for name, verdict in found.items() if not verdict[1].startswith(named)} == {
        "old.dmg": ("move", "90 days old, and in no open workstream"),
        "closed.csv": ("move", "90 days old, and in no open workstream"),
        "big.iso": ("keep", "a download in progress"),
        "big.iso.part": ("keep", "a download in progress"),
        "new.txt": ("keep", "changed in the last 30 days"),
        "album": ("keep", "a folder"),
        "link": ("keep", "a link, or no plain file"),
        "cut.zip": ("keep", "it may be an export, and cannot be read"),
    }
    assert verdicts(machine, "--days", 2)["new.txt"][0] == "move"
    assert "… and 1 more" in machine.run("tidy", "--limit", 1).out
    assert files_in(machine.home / "Downloads") == before


def test_the_command_that_a_preview_offers_moves_only_what_it_showed(machine):
    download(machine, "ancient.txt", days=400)
    download(machine, "old.txt")
    offered = machine.run("tidy", "--days", 365).out.split("`")[1]
    machine.run(*offered.split()[1:])
    assert list(loose(machine)) == ["old.txt"]


def test_the_pieces_of_a_video_and_the_target_of_a_link_stay(machine):
    for name in ("talk.mp4.ytdl", "talk.mp4.part-Frag12", "v2.iso"):
        download(machine, name)
    (machine.home / "Downloads/latest.iso").symlink_to("v2.iso")
    (machine.home / "Downloads/loop").symlink_to("loop")
    assert {action for action, _ in verdicts(machine).values()} == {"keep"}


def test_undo_says_so_when_the_last_batch_has_been_emptied(machine):
    for name in ("first.txt", "second.txt"):
        download(machine, name)
        machine.run("tidy", "--apply")
    next(machine.home.glob(f"{QUARANTINE}/*/files/second.txt")).unlink()
    assert "Run this again for the one before" in machine.run("tidy", "--undo").out
    assert "first.txt" in machine.run("tidy", "--undo").out


def test_an_export_is_pointed_out_until_it_is_imported(machine):
    export = download(machine, "3f9a.zip", zipped({"conversations.json": BREAD}))
    download(machine, "photos.zip", zipped({"a.jpg": b"x"}))
    assert verdicts(machine, "--apply") == {
        "3f9a.zip": ("import", f"an export of chatgpt: run `threadark ingest {export}`"),
        "photos.zip": ("moved", "90 days old, and in no open workstream"),
    }
    machine.ingest(export)
    assert verdicts(machine)["3f9a.zip"][0] == "move"


def test_undo_puts_batches_back_in_turn_and_overwrites_nothing(machine):
    odd = [
        "manifest.json",
        "-a\x1b[2J\nb",
        "n" * 255,
        *([os.fsdecode(b"\xff.txt")] if os.uname()[0] == "Linux" else []),
    ]
    paths = [download(machine, name) for name in ["a.txt", *odd]]
    first = loose(machine)
    assert "\x1b" not in machine.run("tidy", "--apply").out
    assert loose(machine) == {}
    (manifest,) = machine.home.glob(f"{QUARANTINE}/001_*/manifest.json")
    assert {file["path"] for file in json.loads(manifest.read_text())["files"]} == set(map(str, paths))
    manifest.write_text("damaged")
    download(machine, "a.txt", "second")
    machine.run("tidy", "--apply")
    machine.run("tidy", "--undo")
    assert loose(machine) == {"a.txt": b"second"}
    assert "a (restored 1).txt (the name a.txt was taken)" in machine.run("tidy", "--undo").out
    assert loose(machine) == first | {"a.txt": b"second", "a (restored 1).txt": b"a.txt"}
    assert "nothing to put back" in machine.run("tidy", "--undo").out


def test_undo_works_on_a_disk_without_links(machine, monkeypatch):
    def refuse(*_, **__):
        raise PermissionError

    download(machine, "a.txt")
    machine.run("tidy", "--apply")
    download(machine, "a.txt", "newer")
    monkeypatch.setattr(os, "link", refuse)
    machine.run("tidy", "--undo")
    assert loose(machine) == {"a.txt": b"newer", "a (restored 1).txt": b"a.txt"}


def test_it_finds_the_folder_and_follows_no_link_out_of_it(machine):
    assert "no Downloads folder" in machine.run("tidy", expect=1).err
    download(machine, "a.txt")
    (machine.home / QUARANTINE).symlink_to(machine.home)
    assert "is a link" in machine.run("tidy", "--apply", expect=1).err
    (machine.home / "Downloads").rename(machine.home / "Téléchargements")
    machine.write(".config/user-dirs.dirs", 'XDG_DOWNLOAD_DIR="$HOME/Téléchargements"\n')
    assert list(verdicts(machine)) == ["a.txt"]
    machine.write(".config/user-dirs.dirs", 'XDG_DOWNLOAD_DIR="$HOME/"\n')
    assert "no Downloads folder" in machine.run("tidy", "--apply", expect=1).err


@pytest.mark.parametrize("fault", ["kill", "full disk", "power cut"])
@pytest.mark.parametrize("flag", ["--apply", "--undo"])
def test_an_interruption_at_any_step_loses_nothing(machine, flag, fault):
    downloads = machine.home / "Downloads"
    for step in itertools.count(1):
        shutil.rmtree(downloads, ignore_errors=True)
        download(machine, "a.txt")
        download(machine, "b.txt")
        expected = loose(machine)
        if flag == "--undo":
            machine.run("tidy", "--apply")
            download(machine, "b.txt", "newer")
            expected |= {"b.txt": b"newer", "b (restored 1).txt": b"b.txt"}
        if not interrupted(machine, ["tidy", flag], fault, step):
            break
        assert set(files_in(downloads).values()) >= set(expected.values())
        machine.run("tidy", "--undo")
        assert loose(machine) == expected
        assert not list(downloads.glob("*/*/files/*"))
    assert step > 6


def test_a_local_agent_that_may_write_gets_previews_unless_it_asks_for_more(machine, monkeypatch):
    monkeypatch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "1")
    opened = fake_desktop(machine)
    old = download(machine, "a.txt")
    Claude().user("Follow https://example.org/spec").save(machine)
    machine.ingest()
    stream = machine.json("work")["workstream"]["id"]

    async def conversation(client):
        assert "Would move" in await call(client, "tidy")
        assert "Nothing was opened" in await call(client, "work_open", stream=stream)
        assert old.exists()
        assert opened() == []
        await call(client, "tidy", apply=True)
        await call(client, "work_open", stream=stream, yes=True)
        assert not old.exists()
        assert opened() == ["https://example.org/spec"]

    with_client(machine, conversation, "--write")
