import json

HOOKS_ONLY = ("--yes", "--no-service", "--no-import", "--no-mcp", "--no-skill")
USERS_OWN = '{"model":"a", "hooks": {\r\n\t"SessionStart": [ {"hooks": [{"command": "echo ]"}]} ], "Stop": []}}'


def outcome(machine, verb, *flags):
    [step] = [step for step in machine.json(verb, *flags)["steps"] if step["name"].startswith("hooks")]
    return step["outcome"]


def commands(path, event):
    return [hook["command"] for group in json.loads(path.read_text())["hooks"][event] for hook in group["hooks"]]


def test_the_users_own_hooks_stay_byte_for_byte(machine):
    settings = machine.write(".claude/settings.json", USERS_OWN)
    assert outcome(machine, "setup", *HOOKS_ONLY) == "done"
    machine.env["HF_HUB_OFFLINE"] = "1"  # A changed command takes the place of the old one.
    assert outcome(machine, "setup", *HOOKS_ONLY) == "done"
    theirs, ours = commands(settings, "SessionStart")
    assert theirs == "echo ]"
    assert "HF_HUB_OFFLINE=1" in ours
    assert commands(settings, "UserPromptSubmit") == [ours]

    assert outcome(machine, "uninstall") == "done"
    assert settings.read_bytes() == USERS_OWN.encode()


def test_a_hook_that_the_user_changed_is_neither_doubled_nor_removed(machine):
    settings = machine.write(".claude/settings.json", "{}")
    machine.run("setup", *HOOKS_ONLY)
    settings.write_text(settings.read_text().replace('"timeout": 10', '"timeout": 3', 1))
    machine.run("setup", *HOOKS_ONLY)
    assert len(commands(settings, "SessionStart")) == 1
    assert outcome(machine, "uninstall") == "skipped"
    assert list(json.loads(settings.read_text())["hooks"]) == ["SessionStart"]


def test_settings_that_are_not_understood_are_left_alone(machine):
    for text in ("// mine\n{}", '{"hooks": []}', '{"hooks": {"SessionStart": "mine"}}'):
        settings = machine.write(".claude/settings.json", text)
        assert outcome(machine, "setup", *HOOKS_ONLY) == "skipped"
        assert settings.read_text() == text


def test_a_file_made_for_the_hooks_goes_though_the_mcp_entry_came_to_share_it(machine):
    folder = machine.home / ".gemini"
    folder.mkdir()
    machine.run("setup", *HOOKS_ONLY)
    machine.run("setup", "--yes", "--mcp")
    machine.run("uninstall")
    assert list(folder.iterdir()) == []
