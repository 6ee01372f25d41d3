import pytest

from conversations.masking import MASK, shown
from tests.transcripts import Claude

# Put together here, so that no scanner takes this file for a leak.
BODY = "Zq7Lm2Xv9Rt4Kp8Wn3Hs6Yd1Fb5Gc0JaUe2T"
KEY = f"sk-ant-api03-{BODY}"
SECRETS = [
    KEY,
    f"ghp_{BODY}",
    f"github_pat_{BODY}",
    f"xoxb-12345-{BODY}",
    f"AIza{BODY}",
    f"sk_live_{BODY}",
    f"eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.{BODY}",
    f"Authorization: Bearer {BODY}",
    f"postgres://app:{BODY}@db/shop",
    f'"api_key": "{BODY}"',
    f"aws_secret_access_key     = {BODY}",
    f"SECRET_KEY = 'django-(a$b){BODY}'",
    f"postgres://bob:pa$${BODY}@db/x",
    f"OPENAI_KEY={BODY}",
    f"DB_PASS: {BODY}",
    f"AccountKey={BODY}==",
    f"mysql --password {BODY}",
    f"SG.{BODY}.{BODY}",
    f"AWS_SECRET_ACCESS_KEY={BODY}",
    f"-----BEGIN RSA PRIVATE KEY-----\n{BODY}\n{BODY}\n-----END RSA PRIVATE KEY-----",
    f"-----BEGIN PRIVATE KEY-----\\n{BODY}\\n{BODY}",
]


@pytest.mark.parametrize("secret", SECRETS, ids=range(len(SECRETS)))
def test_no_slice_of_a_text_shows_any_of_a_secret(secret):
    text = f"so {secret} (done)"
    assert MASK in shown(text)
    for cut in range(len(text)):
        for piece in (shown(text, cut), shown(text, 0, cut), shown(text, cut, cut + 9)):
            assert not any(BODY[at : at + 4] in piece for at in range(len(BODY) - 3))


@pytest.mark.parametrize(
    "text",
    [
        "token = lexer.next_token2()",
        "max_tokens: 100000000",
        "password: str | None",
        "the task-management-dashboard-component",
        "see https://example.com:8080/a@b",
        "commit 368750cee35f31935640a34ad199e889fc60f1a8",
        "API_TOKEN=${TOKEN_FROM_VAULT_2}",
    ],
)
def test_ordinary_code_is_left_alone(text):
    assert shown(text) == text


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


@pytest.mark.parametrize(
    "text", ['password = "hunter2"', "DB_PASSWORD: correcthorse", "export API_KEY=QwErTyUiOpAsDfGh"]
)
def test_a_telling_name_is_enough(text):
    assert shown(text).rstrip('"').endswith(MASK)
