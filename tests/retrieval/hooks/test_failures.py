from tests.retrieval.hooks.test_hooks import context
from tests.transcripts import Claude

MISSING = "ModuleNotFoundError: No module named 'yaml'"
CHATTER = "[mailer] could not reach the relay, so the letter was queued"
UNHELPFUL = {
    "verdict": "Found 2 errors.\nmake: *** [Makefile:4: verdict] Error 1",
    "path": "cp: cannot stat 'assets/logo.svg': No such file or directory",
    "chatter": CHATTER,
}
FLAKY = "error: the registry mirror hung up before the manifest arrived"


def mend(session, command, error, old="pass", new="return"):
    session.tool("Bash", {"command": command}, f"Exit code 1\n{error}", failed=True)
    session.tool("Edit", {"file_path": "/srv/shop/requirements.txt", "old_string": old, "new_string": new})
    session.tool("Bash", {"command": command}, "Done")


def test_an_error_gets_its_earlier_fix_only_if_it_is_the_same_and_says_what_went_wrong(machine):
    machine.write(".threadark/config.toml", "[hooks]\ndeadline_ms = 60000\n")
    earlier = Claude("earlier").user("Get the build working")
    mend(earlier, "pytest", MISSING, "flask", "flask\npyyaml")
    for target, error in UNHELPFUL.items():
        mend(earlier, f"make {target}", error)
    for command in ("make letters", "make parcels"):
        earlier.tool("Bash", {"command": command}, CHATTER)
    earlier.tool("Bash", {"command": "docker pull shop"}, FLAKY, failed=True)
    earlier.tool("Bash", {"command": "docker pull shop"}, "Pulled")
    earlier.reply("It builds.").save(machine)
    machine.ingest()

    def told(error):
        return context(machine, "PostToolUseFailure", tool_name="Bash", error=f"Exit code 1\n{error}")

    assert told(MISSING.replace("yaml", "numpy")) == ""
    assert told(UNHELPFUL["verdict"]) == ""
    assert told(UNHELPFUL["path"].replace("logo", "banner")) == ""
    assert told(CHATTER) == ""
    assert told(FLAKY) == ""

    fix = told(f'Traceback (most recent call last):\n  File "app.py", line 9, in <module>\n{MISSING}')
    for wanted in ("Failed: pytest", ": requirements.txt", "+pyyaml", "Then this worked"):
        assert wanted in fix
