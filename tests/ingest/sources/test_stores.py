from tests.transcripts import Claude, Codex


def test_a_named_store_is_kept_current_unless_it_is_wanted_once(machine):
    work = Claude("work").user("hello")
    lent = Claude("lent").user("hello")

    def save_both():
        work.save(machine, ".claude-work/projects/-srv/work.jsonl")
        lent.save(machine, "lent/projects/-srv/lent.jsonl")

    save_both()
    machine.ingest(machine.home / ".claude-work")
    machine.ingest(machine.home / "lent", "--once")
    work.reply("narwhal")
    lent.reply("narwhal")
    save_both()
    machine.ingest()
    assert machine.found("narwhal") == ["work"]
    assert f"CLAUDE_CONFIG_DIR={machine.home}/.claude-work claude" in machine.run("resume", "work").out


def test_configured_stores_and_cowork_are_found(machine):
    machine.write(".threadark/config.toml", '[stores]\ncodex = ["~/box/.codex", "absent"]\n')
    rollout = Codex().user("hello")
    rollout.save(machine, f"box/{rollout.path}")
    task = ".config/Claude/local-agent-mode-sessions/account/team/local_1"
    Claude().user("hello").save(machine, f"{task}/.claude/projects/-task/s1.jsonl")
    assert machine.ingest()["threads"] == 2
