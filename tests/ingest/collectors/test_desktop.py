import json
import os
import subprocess
import sys
from datetime import UTC, datetime, timedelta

import pytest

from conversations.lib import home
from ingest.collectors.desktop import clipboard, recorder, windows
from ingest.collectors.desktop.programs import Window
from ingest.collectors.desktop.recorder import ClipboardRecorder, WindowRecorder
from tests.ingest.collectors.displays import x_display
from tests.server import eventually, serving
from tests.transcripts import Claude

pytestmark = pytest.mark.skipif(sys.platform == "darwin", reason="it would use the real desktop")
SECRET = "ghp_" + "a1B2" * 9
NOW = datetime.now(UTC)


@pytest.fixture
def display(machine):
    with x_display(machine.home) as display:
        machine.env["DISPLAY"] = display.name
        yield display


def look(machine, watcher, times=1):
    with machine.active():
        for _ in range(times):
            watcher.step()


def started(machine, recorder_type):
    machine.run("work", "watch", f"--{recorder_type.name}")
    watcher = recorder_type()
    look(machine, watcher)
    return watcher


def recorded(machine, source):
    machine.ingest()
    logs = sorted(machine.archive.glob(f"truth/threads/{source}/*/*.jsonl"))
    return [event["text"] for log in logs for event in machine.events(log.stem)]


def program(machine, name, script):
    machine.write(f"bin/{name}", f"#!/bin/sh\n{script}\n").chmod(0o700)
    machine.env["PATH"] = f"{machine.home}/bin:{os.environ['PATH']}"


def test_only_text_that_is_copied_while_it_is_on_and_is_not_concealed_is_kept(machine, display):
    display.copy("copied before it was on")
    watcher = started(machine, ClipboardRecorder)
    for text, *markers in (
        ["the tâx is rounded\nper invoice"],
        ["a concealed pass phrase", "x-kde-passwordManagerHint"],
        ["hunter2"],
        [f"export GITHUB_TOKEN={SECRET}"],
        ["the tâx is rounded\nper invoice"],
    ):
        display.copy(text, *markers)
        look(machine, watcher, times=2)
    display.copy("not a text at all", content_type="image/png")
    look(machine, watcher)
    machine.run("work", "unwatch", "--clipboard")
    display.copy("copied after it was off")
    look(machine, watcher)
    assert recorded(machine, "clipboard") == ["the tâx is rounded\nper invoice", "export GITHUB_TOKEN=[masked]"]
    assert not any(SECRET.encode() in file.read_bytes() for file in machine.archive.glob("[st]*/**/*.*"))
    machine.run("verify")


def test_a_copy_waits_for_an_ingest_and_a_day_has_a_limit(machine, display, monkeypatch):
    monkeypatch.setattr(recorder, "MAX_A_DAY", 2)
    watcher = started(machine, ClipboardRecorder)
    with machine.active(), home.capture_lock(on_wait=None):
        display.copy("during an ingest")
        watcher.step()
    for text in ("the second copy", "one too many"):
        display.copy(text)
        look(machine, watcher)
    assert recorded(machine, "clipboard") == ["during an ingest", "the second copy"]


def test_windows_that_one_stays_in_are_kept_but_not_private_or_skipped_ones(machine, display):
    machine.run("work", "watch", "--skip", "signal", "--skip", "Payroll")
    watcher = started(machine, WindowRecorder)
    for application, title, looks in (
        ("Code", '● tâx.py — "shop", a\\b', 3),
        ("Nautilus", "passed through", 1),
        ("Signal", "Ann", 2),
        ("Calc", "payroll.ods", 2),
        ("KeePassXC", "Bank", 2),
        ("Firefox-esr", "Rashes — Mozilla Firefox Privat surfning", 2),
        ("Code", 'tâx.py — "shop", a\\b', 2),
    ):
        display.focus(application, title)
        look(machine, watcher, looks)
    assert set(recorded(machine, "windows")) == {'tâx.py — "shop", a\\b (Code)'}
    assert machine.json("work", "unwatch", "--skip", "signal")["skip_windows"] == ["Payroll"]


def test_a_service_finds_the_display_that_work_watch_ran_on_and_forget_takes_its_newest_records(machine, display):
    program(machine, "systemctl", "exit 1")
    assert "it is not running" in machine.run("work", "watch", "--clipboard").out
    assert "Collector clipboard: no record yet. It waits for `threadark serve`." in machine.run("status").out
    del machine.env["DISPLAY"]
    with serving(machine):
        copies = iter(range(1000))

        def is_recorded():
            script = f"echo 'walrus number {next(copies)}' | xclip -selection clipboard > /dev/null 2>&1"
            subprocess.run(script, shell=True, env=display.environment, check=True)
            return list(machine.archive.glob("truth/threads/clipboard/*/*.jsonl"))

        eventually(is_recorded)
    machine.run("forget", "--source", "clipboard", "--yes")
    assert b"walrus" not in b"".join(machine.truth().values())


def test_a_service_that_starts_before_the_desktop_says_so_and_then_asks_systemd(machine, display):
    program(machine, "systemctl", "exit 1")
    machine.run("work", "watch", "--windows")
    del machine.env["DISPLAY"]
    (machine.archive / "state/desktop.json").write_text("{}")
    watcher = WindowRecorder()
    look(machine, watcher)
    assert machine.problems() == ["The collector windows is waiting: the server knows of no desktop."]
    program(machine, "systemctl", f"echo DISPLAY={display.name}")
    display.focus("Code", "tax.py")
    look(machine, watcher, times=2)
    assert recorded(machine, "windows") == ["tax.py (Code)"]
    status = machine.json("status")
    assert status["problems"] == []
    assert status["collectors"][0]["last_at"] >= f"{NOW:%Y-%m-%dT%H:%M}"


@pytest.mark.parametrize(
    ("flag", "environment", "cause"),
    [
        ("--clipboard", {}, "there is no desktop"),
        ("--clipboard", {"DISPLAY": "none", "PATH": "/nowhere"}, "xclip is missing"),
        ("--windows", {"DISPLAY": "none", "PATH": "/nowhere"}, "xprop is missing"),
        ("--windows", {"WAYLAND_DISPLAY": "none", "DISPLAY": "none"}, "only Sway and Hyprland"),
        ("--clipboard", {"WAYLAND_DISPLAY": "none"}, "data-control"),
    ],
)
def test_where_a_collector_cannot_work_it_is_refused_at_once(machine, monkeypatch, flag, environment, cause):
    monkeypatch.setattr("ingest.collectors.desktop.linux.REFUSAL_SECONDS", 30)
    program(machine, "wl-paste", "echo 'Watch mode requires a compositor that supports data-control' >&2; exit 1")
    machine.env |= environment
    assert cause in machine.run("work", "watch", flag, expect=1).err
    assert machine.json("work", "watch")[flag[2:]] is False


SWAY_TREE = {"nodes": [{"floating_nodes": [{"focused": True, "app_id": "foot", "name": "make test"}]}]}


@pytest.mark.parametrize(
    ("variable", "name", "answer"),
    [
        ("SWAYSOCK", "swaymsg", SWAY_TREE),
        ("HYPRLAND_INSTANCE_SIGNATURE", "hyprctl", {"class": "foot", "title": "make test"}),
        ("", "osascript", {"application": "foot", "bundle": "org.foot", "title": "make test"}),
    ],
)
def test_other_desktops_are_asked_through_their_own_programs(machine, monkeypatch, variable, name, answer):
    program(machine, name, f"echo '{json.dumps(answer)}'")
    if variable:
        machine.env |= {"WAYLAND_DISPLAY": "none", variable: "none"}
    else:
        monkeypatch.setattr("ingest.collectors.desktop.finding.IS_MACOS", True)
    look(machine, started(machine, WindowRecorder))
    assert recorded(machine, "windows") == ["make test (foot)"]


def test_only_related_copies_and_windows_join_a_workstream_and_none_makes_one(machine, display):
    start = (datetime.now(UTC) - timedelta(minutes=5)).strftime("%Y-%m-%dT%H:%M:%S")
    Claude("s1", start).chat("round the tax of each invoice", "ok").save(machine)
    watcher = started(machine, ClipboardRecorder)
    for text in ("invoice 17 has the wrong tax", "dinner is at seven"):
        display.copy(text)
        look(machine, watcher)
    machine.ingest()
    (stream,) = machine.json("work", "list")["workstreams"]
    (episode,) = machine.json("work", "show", stream["id"])["timeline"]
    assert [activity["text"] for activity in episode["activities"] if activity["kind"] == "copy"] == [
        "invoice 17 has the wrong tax"
    ]
    assert machine.found("") == ["s1"]
    assert machine.found("invoice tax")[0] == "s1"
    assert len(machine.found("dinner")) == 1


@pytest.mark.parametrize(
    "text",
    [
        " Tr0ub4dor&3\n",
        "correct-horse-battery-staple",
        SECRET,
        "492 817",
        "4111 1111 1111 1111",
        "qhzv wkrt bnma plex",
        "a1b2c-3d4e5\nf6a7b-8c9d0\n11aa2-2bb33\n44cc5-5dd66",
        "1. a1b2c-3d4e5\n2. f6a7b-8c9d0",
        "DE89 3704 0044 0532 0130 00",
        "1. Legal 2. winner 3. thank 4. year 5. wave 6. sausage 7. worth 8. useful 9. oak 10. win 11. tank 12. yellow",
        "/x9Kq2LmZ7/pR4tV8wY1bN6",
        "legal winner thank year wave sausage worth useful legal winner thank yellow",
        "-----BEGIN PRIVATE KEY-----\n" + "MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7\n" * 4,
    ],
)
def test_what_looks_like_a_lone_secret_is_not_kept(text):
    assert clipboard.finding(text, NOW) is None


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("git push origin main", "git push origin main"),
        ("这个函数为什么报错。", "这个函数为什么报错。"),
        ("1. Build it 2. Ship", "1. Build it 2. Ship"),
        ("shop/auth/views.py:12", "shop/auth/views.py:12"),
        ("https://ann:pw@a.example/x?q=tax&sid=s3#t=1", "https://a.example/x?q=tax"),
        ("see https://a.example/x?code=" + "z" * 900 + " now", "see https://a.example/x now"),
        ("a word " * 1000, ("a word " * 1000)[:2000]),
        ("a word " * 284 + SECRET, "a word " * 284 + "[masked]"),
    ],
)
def test_a_copy_is_cleaned_and_masked_and_then_cut(text, kept):
    assert clipboard.finding(text, NOW).title == kept


@pytest.mark.parametrize(
    ("window", "kept"),
    [
        (Window("Google-chrome", "Rashes - Google Chrome"), ""),
        (Window("org.mozilla.firefox", "Rashes"), ""),
        (Window("Safari", "Rashes", "com.apple.Safari"), ""),
        (Window("Unheard-of", "Rashes", role="browser"), ""),
        (Window("Unheard-of", "Rashes (Private)"), ""),
        (Window("1Password", "Bank"), ""),
        (Window("Slack", "(3) general"), "general (Slack)"),
        (Window("kitty", "⠂ Round the tax"), "Round the tax (kitty)"),
        (Window("kitty", f"curl -H 'X: {SECRET}' https://a.example/?sid=1"), "curl -H 'X: [masked]' (kitty)"),
    ],
)
def test_what_is_kept_of_a_window(window, kept):
    assert windows.description(window, []) == kept
