"""What failed or was rejected changed nothing, even if the result comes in a later pass."""

from conversations import index
from conversations.models import CHANGES, Touch
from tests.transcripts import Claude, Codex


def patch(name):
    return f"*** Begin Patch\n*** Add File: {name}\n+x\n*** End Patch"


def test_only_what_was_changed_counts(machine):
    claude = Claude().user("tidy up")
    claude.tool("Edit", {"file_path": "missed.py"}, "String not found", failed=True)
    for command, output in [
        ("echo 1 > refused.py; ls", "The user doesn't want to proceed with this tool use."),
        ("sed -i s/a/b/ edited.py && pytest > tests.log", "Exit code 1"),
        ("pytest && rm unreached.py", "Exit code 1"),
        ("rm absent.py && ls", "Exit code 1\nrm: cannot remove 'absent.py': No such file or directory"),
    ]:
        claude.tool("Bash", {"command": command}, output, failed=True)
    codex = Codex().user("tidy up")
    codex.shell(f"apply_patch <<'END'\n{patch('unapplied.py')}\nEND", "no match", code=1)
    codex.item("custom_tool_call", name="apply_patch", call_id="p", input=patch("rejected.py"))
    codex.item("custom_tool_call_output", call_id="p", output="patch rejected by user")
    for session in (claude, codex):
        machine.write(session.path, b"".join(bytes(session).splitlines(keepends=True)[:-1]))
    machine.ingest()
    claude.save(machine)
    codex.save(machine)
    machine.ingest()
    with index.reading():
        changed = set(Touch.objects.filter(operation__in=CHANGES).values_list("name", flat=True))
    assert changed == {"edited.py", "tests.log"}
