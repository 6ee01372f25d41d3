import json
import os
import plistlib
import pty
import shutil
import subprocess
import tomllib
from datetime import UTC, datetime

import pytest

from ops.setup import launch
from tests.machine import THREADARK
from tests.transcripts import Claude, jsonl

ANALYZE = shutil.which("systemd-analyze")
UNIT = ".config/systemd/user/threadark.service"
STUB = """#!/bin/sh
echo "$*" >> "$0.log"
case "$*" in
  *restart*|bootstrap*) echo on > "$0.state";;
  *disable*|bootout*) : > "$0.state";;
  *is-active*|*/local.threadark) [ -s "$0.state" ] && echo "state = running";;
esac
"""


@pytest.fixture(autouse=True)
def stubs(machine, tmp_path):
    """The whole PATH, so that no real service manager can be reached. Neither stub answers until it is switched on."""
    folder = tmp_path / "bin"
    folder.mkdir()
    for name in ("systemctl", "launchctl"):
        (folder / name).write_text("#!/bin/sh\nexit 1\n")
        (folder / name).chmod(0o755)
    machine.env["PATH"] = str(folder)
    return folder


def conversation(machine):
    transcript = Claude()
    transcript.line("user", message={"role": "user", "content": "the walrus ledger"})
    return machine.write(transcript.path, jsonl(transcript.records))


def outside(machine):
    paths = (path for path in machine.home.rglob("*") if not path.is_relative_to(machine.archive))
    return {path: (path.is_file() and path.read_bytes(), path.lstat().st_mode) for path in paths}


def outcomes(document):
    return {step["name"]: step["outcome"] for step in document["steps"]}


def test_with_no_terminal_setup_says_what_will_be_deleted_and_touches_nothing(machine):
    path = conversation(machine)
    day = datetime(2026, 3, 1, 12, tzinfo=UTC).timestamp()
    os.utime(path, (day, day))
    assert machine.json("setup")["sources"][0]["next_deletion"] == "2026-03-31"
    machine.write(".claude/settings.json", '{"cleanupPeriodDays": 7}')
    before = outside(machine)
    [source] = machine.json("setup")["sources"]
    assert (source["files"], source["bytes"], source["next_deletion"]) == (1, path.stat().st_size, "2026-03-08")
    out, _ = machine.start("setup").communicate()
    assert b"after 7 days" in out
    assert b"Nothing was changed" in out
    assert "[mcp_servers.threadark]" in machine.run("setup", "--print").out
    machine.run("uninstall")
    assert outside(machine) == before
    assert not machine.archive.exists()


def test_uninstall_restores_every_byte_mode_and_link_and_keeps_the_archive(machine, stubs):
    (stubs / "systemctl").write_text(STUB)
    conversation(machine)
    machine.write("dotfiles/claude.json", '{"n":1.50,"é":[ ],\r\n\t"mcpServers": {"a": {}}}').chmod(0o640)
    (machine.home / ".claude.json").symlink_to("dotfiles/claude.json")
    codex = machine.write(".codex/config.toml", '# mine\n[mcp_servers.a]\ncommand = "a" # why')
    machine.write(".config/Code/User/mcp.json", "{ }")
    opencode = machine.write(".config/opencode/opencode.json", '{"model": "a/b"}')
    for folder in (".cursor", ".gemini", ".copilot", ".pi/agent", ".cline/data"):
        (machine.home / folder).mkdir(parents=True)
    before = outside(machine)
    done = outcomes(machine.json("setup", "--yes"))
    assert set(done.values()) == {"done"}
    assert "mcp:claude-desktop" not in done
    entry = {"command": THREADARK, "args": ["mcp"]}
    assert tomllib.loads(codex.read_text())["mcp_servers"]["threadark"].items() >= entry.items()
    for name, table in {
        ".claude": "mcpServers",
        ".cursor/mcp": "mcpServers",
        ".config/Code/User/mcp": "servers",
        ".gemini/settings": "mcpServers",
        ".copilot/mcp-config": "mcpServers",
        ".pi/agent/mcp": "mcpServers",
        ".cline/data/settings/cline_mcp_settings": "mcpServers",
    }.items():
        assert json.loads((machine.home / f"{name}.json").read_text())[table]["threadark"].items() >= entry.items()
    assert json.loads(opencode.read_text())["mcp"]["threadark"]["command"] == [THREADARK, "mcp"]
    assert "thread_search" in (machine.home / ".claude/skills/threadark/SKILL.md").read_text()
    wired = outside(machine)
    truth = machine.truth()
    machine.run("setup", "--yes")
    assert set(outcomes(machine.json("uninstall", "--dry-run")).values()) == {"planned"}
    assert outside(machine) == wired
    machine.write(".threadark/state/destinations.json", '["/mnt/gone"]')
    assert [place["path"] for place in machine.json("uninstall")["data"]][:2] == [str(machine.archive), "/mnt/gone"]
    assert outside(machine) == before
    assert machine.truth() == truth
    assert machine.found("walrus") == ["s1"]


def test_comments_and_the_users_own_entries_are_left_alone(machine):
    machine.write(".config/Code/User/mcp.json", '{\n// mine\n"servers": {}}')
    machine.write(".cursor/mcp.json", '{"mcpServers": {"threadark": {"command": "mine"}}}')
    before = outside(machine)
    out = machine.run("setup", "--yes").out
    assert "No service manager" in out
    assert '"servers": {\n    "threadark"' in out
    machine.run("uninstall")
    assert outside(machine) == before


def test_what_the_user_changes_after_setup_survives_setup_and_uninstall(machine):
    claude = machine.write(".claude.json", "{}")
    codex = machine.write(".codex/config.toml", "")
    machine.run("setup", "--yes")
    claude.write_text(changed := claude.read_text().replace("--ingest", "--mine"))
    codex.write_text(codex.read_text() + "# later\n[other]\na = 1\n")
    machine.env["GROK_HOME"] = "/srv/grok"
    machine.run("setup", "--yes")
    assert "/srv/grok" in codex.read_text()
    machine.run("uninstall")
    assert (claude.read_text(), codex.read_text()) == (changed, "# later\n[other]\na = 1\n")


def test_answers_given_at_a_terminal_are_obeyed_and_become_the_defaults(machine):
    conversation(machine)
    keyboard, terminal = pty.openpty()
    process = machine.start("setup", stdin=terminal, stdout=terminal)
    os.write(keyboard, b"\nn\nwhat\nn\ny\nn\n\n")
    _, err = process.communicate(timeout=60)
    os.close(keyboard)
    os.close(terminal)
    assert process.returncode == 0, err
    assert machine.found("walrus") == ["s1"]
    assert not (machine.home / ".claude.json").exists()
    expected = {"import": "done", "service": "declined", "mcp:claude-code": "declined", "skill:claude-code": "done"}
    assert outcomes(machine.json("setup", "--yes")) == expected | {"hooks:claude-code": "declined"}


def test_the_systemd_unit_survives_spaces_and_percent_signs(machine, stubs, monkeypatch):
    (stubs / "systemctl").write_text(STUB)
    program = machine.write("my 100%z/threadark", "#!/bin/sh\n")
    program.chmod(0o755)
    monkeypatch.setattr(launch, "command", lambda *arguments: [str(program), *arguments])
    machine.env["CODEX_HOME"] = '/srv/a "b" 5%z'
    machine.run("service", "install")
    unit = machine.home / UNIT
    assert 'my 100%%z/threadark" "serve" "--no-browser"\n' in unit.read_text()
    assert 'Environment="CODEX_HOME=/srv/a \\"b\\" 5%%z"\n' in unit.read_text()
    assert machine.json("service", "status")["running"]
    if not ANALYZE:
        pytest.skip("systemd-analyze is not installed")
    checked = subprocess.run([ANALYZE, "verify", "--man=no", unit], capture_output=True, text=True, env=machine.env)
    assert checked.returncode == 0 and "threadark.service" not in checked.stderr, checked.stderr


def test_the_launchd_agent_is_installed_restarted_and_removed(machine, stubs):
    (stubs / "launchctl").write_text(STUB)
    machine.run("service", "restart", expect=1)
    machine.run("service", "install")
    agent = plistlib.loads((machine.home / "Library/LaunchAgents/local.threadark.plist").read_bytes())
    assert agent["ProgramArguments"] == [THREADARK, "serve", "--no-browser"]
    assert agent["EnvironmentVariables"]["THREADARK_HOME"] == str(machine.archive)
    machine.run("service", "restart")
    assert machine.json("service", "status")["running"]
    machine.run("service", "uninstall")
    assert not machine.json("service", "status")["running"]
    assert outside(machine) == {}


def test_a_missing_or_failing_manager_and_a_changed_unit_are_errors(machine, stubs):
    assert "No service manager" in machine.run("service", "install", expect=1).err
    (stubs / "systemctl").write_text('#!/bin/sh\n[ "$2" != restart ]\n')
    assert "failed: service" in machine.run("setup", "--yes", expect=1).err
    machine.write(UNIT, "mine")
    machine.run("service", "install", expect=1)
    machine.run("service", "uninstall", expect=1)
    assert (machine.home / UNIT).read_text() == "mine"
