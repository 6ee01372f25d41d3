import pytest

from conversations.masking import MASK, masked, unmasked_head
from tests.conversations.masking_cases import BEGIN, BODY, INNOCENT, SECRETS
from tests.transcripts import Claude

KEY = f"sk-ant-api03-{BODY}"
PADDING = "some ordinary words\n" * 40
PASSWORD = "correcthorsebattery"


def leaks(secret, text):
    return any(secret[at : at + 4] in text for at in range(len(secret) - 3))


@pytest.mark.parametrize(("line", "secret"), SECRETS, ids=range(len(SECRETS)))
def test_no_slice_of_a_text_shows_any_of_a_secret(line, secret):
    filled = line.replace("§", secret)
    text = f"{PADDING}{filled}\n(done)\n{PADDING}"
    assert not leaks(secret, masked(filled))
    assert not leaks(secret, masked(text.replace("\n", "\r\n")))
    for cut in range(len(PADDING), len(PADDING) + len(filled), 5):
        assert not leaks(secret, masked(text, cut, cut + 9))


@pytest.mark.parametrize("line", INNOCENT)
def test_innocent_lines_are_left_alone(line):
    assert masked(line) == line


def test_only_the_secret_is_masked():
    assert masked(f"Uid=sa;Pwd={BODY};Encrypt=true") == f"Uid=sa;Pwd={MASK};Encrypt=true"
    assert masked(f"mysql://root:a@{BODY}@db/x") == f"mysql://root:{MASK}@db/x"


def test_a_private_key_may_be_of_any_length():
    text = f"{BEGIN}PRIVATE KEY-----\n" + f"{BODY}\n" * 2000 + "-----END PRIVATE KEY-----\nafter"
    assert masked(text, 50_000, 50_200) == MASK
    assert masked(text).endswith("-----END PRIVATE KEY-----\nafter")


@pytest.mark.parametrize(
    ("prompt", "title", "expected"),
    [
        ("db:5432:shop:app:Zq8vKw3xTr7p\nfails", "Why Zq8vKw3xTr7p fails", "Why"),
        ("fix\npassword:\n  Zq8vKw3xTr7p\nplease", "fix   Zq8vKw3xT…", "fix"),
        ("DB_PASSWORD=Zq8vKw3xTr7p fails", "Mend DB_PASSWORD=Zq8vKw3xTr7p now", f"Mend DB_PASSWORD={MASK} now"),
        ("DB_PASSWORD=Zq8vKw3xTr7p fails", "Mend the login", "Mend the login"),
        ("DB_PASSWORD=Zq8vKw3xTr7p fails", "DB_PASSWORD=\x1b[32mZq8vKw3xTr7p\x1b[0m", f"DB_PASSWORD={MASK}"),
    ],
)
def test_a_harnesses_title_shows_no_secret_of_the_first_prompt(machine, prompt, title, expected):
    transcript = Claude("s").chat(prompt, "Done.")
    transcript.raw(type="custom-title", customTitle=title, sessionId="s")
    transcript.save(machine)
    machine.ingest()
    assert machine.thread("s")["title"] == expected


def test_a_notice_about_an_unreadable_file_is_masked(machine):
    run = machine.run("ingest", machine.write(f"{KEY[:50]}.txt", b"caf\xe9"), expect=None)
    assert "not UTF-8" in run.err
    assert not leaks(BODY[:30], run.err)


def test_a_stored_head_never_ends_in_half_a_secret():
    text = f"use postgres://app:{BODY}@db/shop today"
    assert unmasked_head(text, 30) == "use postgres://app:"
    assert unmasked_head(text, len(text) - 2) == text[:-2]


@pytest.mark.parametrize("typed", ["correcthorsebattexx", "correcthorseba", "orrecthorsebattery"])
def test_no_spelling_is_suggested_from_a_secret(machine, typed):
    Claude().user(f"DB_PASSWORD={PASSWORD}").save(machine)
    machine.ingest()
    machine.run(
        "memory", "add", "decision", "The database", "--body", f"DB_PASSWORD={PASSWORD}", "--project", "/srv/shop"
    )
    assert "Searched for" not in machine.run("search", typed).out
    assert "Searched for" not in machine.run("memory", "search", typed, "--project", "/srv/shop").out


def test_a_word_that_is_also_shown_is_still_suggested(machine):
    Claude().user("DB_PASSWORD=postgres").user("restart postgres").save(machine)
    machine.ingest()
    assert "Searched for 'postgres'" in machine.run("search", "postgers").out


def test_a_hit_deep_in_a_note_is_masked_by_what_came_before(machine):
    Claude().user("hello").save(machine)
    machine.ingest()
    machine.run("note", "s1", f"The key:\n{BEGIN}PRIVATE KEY-----\n" + f"{BODY}\n" * 60 + "(for the walrus)")
    found = machine.run("search", "walrus").out
    assert "walrus" in found
    assert not leaks(BODY, found)


def test_secrets_are_masked_on_every_way_out_but_the_owners(machine):
    Claude().user(f"{'pad ' * 20}deploy with {KEY}").tool("Bash", {"command": "env"}, f"deploy KEY={KEY}").save(machine)
    machine.ingest()
    for arguments in (
        ["search"],
        ["search", "deploy"],
        ["search", "deploy", "--json", "--context-lines", 2, "--context-events", 2],
        ["search", "deploy", "--output", "linkable"],
        ["read", "s1", "--mode", "full"],
        ["read", "s1", "--mode", "full", "--json"],
        ["read", "s1", "--summary"],
        ["read", "s1", "--from-char", 100],
    ):
        assert BODY[:6] not in machine.run(*arguments).out
        assert BODY[-6:] not in machine.run(*arguments).out
    assert machine.found(BODY[:8], "--match", "substring") == []
    assert KEY in machine.run("read", "s1", "--reveal").out
    assert KEY.encode() in machine.original("s1")


def test_transcript_text_cannot_drive_the_terminal(machine):
    evil = "wipe \x1b]0;title\x07 \x1b[2J \x9b31m \u202e"
    Claude(cwd=f"/srv/{evil}", gitBranch=evil).user(evil).tool(evil, {"a": evil}, evil).save(machine)
    machine.ingest()
    for arguments in (["search", "wipe"], ["read", "s1", "--mode", "full"], ["read", "s1", "--json"]):
        assert not set(machine.run(*arguments).out) & set("\x1b\x07\x9b\u202e")
