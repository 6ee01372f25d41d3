"""Finds what a tool call shows about the repository that its thread started in.

Agents also look at other repositories, so a call counts only if it cannot have gone anywhere else.
"""

import re
from collections.abc import Iterator

from conversations import provider as api
from conversations.models.projects import Clue
from conversations.projects import spellings

REMOTE = Clue.Kind.REMOTE.value
COMMIT = Clue.Kind.COMMIT.value
ADDRESS = Clue.Kind.ADDRESS.value
SHORT_ID = 7
WHOLE_ID = 40
MAX_CHARACTERS = 8000  # of a command or an output that are looked at
MAX_COMMITS = 20  # of one output
# These start each command in a known directory. In another harness, an earlier `cd` may still hold.
KNOW_THEIR_DIRECTORY = ("claude-code", "codex", "gemini-cli", "opencode", "pi")

FIRST_CD = re.compile(r"""cd +(["']?)([^\n"';&|]+?)\1 *(?:&&|;|\n)""")
GOES_ELSEWHERE = re.compile(
    r"\b(?:cd|chdir|pushd|set-location|ssh|docker|podman|kubectl|clone|init|submodule|subtree|fetch_head)\b"
    r"|(?-i: -C)|--git-dir|git_dir|--work-tree|\.\./|\bremote (?:add|set-url)",
    re.IGNORECASE,
)
GIT = r"\bgit (?:--no-pager )?"
LISTS_COMMITS = re.compile(GIT + r"(?:log|commit)\b")
# A push that names no remote goes to origin, nearly always.
NAMES_ORIGIN = re.compile(GIT + r"(?:remote -v|push(?: +-[\w-]+)*(?: +origin\b| *(?:$|[;&|\n]|2>)))")
OWN_FILES = ("README.md", "go.mod", "package.json", "Cargo.toml", "pyproject.toml")
PRINTS_OWN_FILE = re.compile(rf"\b(?:cat|head|sed)\b[^\n;&|/]{{0,60}} (?:{'|'.join(map(re.escape, OWN_FILES))})")

COMMIT_LINE = re.compile(r"^(?:commit |\[[^\]\n]{1,200} |[*|\\/ ]{0,20})([0-9a-f]{7,40})(?:[ \]]|$)", re.MULTILINE)
ORIGIN_LINE = re.compile(r"^(?:origin\s(\S+) \(fetch\)|To (\S+)\n [ +*!=-] )", re.MULTILINE)
GO_MODULE = re.compile(r"^(?: *\d+[\t→])?module ([\w-]+\.[\w.-]+/[\w./-]+?)(?:/v\d+)?$", re.MULTILINE)
OWN_URL = re.compile(r"""(?:git clone |\b[Rr]epository"? ?[:=] ?"(?:git\+)?|"url": "git\+)([^\s"]+)""")


def expected_of(call: api.Event, project: str) -> list[str]:
    """Returns the kinds of clue that the result of a call in the project's directory may hold."""
    if not call.command:
        reads_own_file = any(
            operation == "read" and path.removeprefix(f"{project}/") in OWN_FILES for path, operation in call.touches
        )
        return [ADDRESS] if reads_own_file else []
    command = call.command
    if (first_cd := FIRST_CD.match(command)) and first_cd[2] == project:
        command = command[first_cd.end() :]
    if len(command) > MAX_CHARACTERS:
        return []
    patterns = {COMMIT: LISTS_COMMITS, REMOTE: NAMES_ORIGIN, ADDRESS: PRINTS_OWN_FILE}
    kinds = [kind for kind, pattern in patterns.items() if pattern.search(command)]
    return [] if kinds and GOES_ELSEWHERE.search(command) else kinds


def in_output(kind: str, output: str, project: str) -> list[str]:
    text = output[:MAX_CHARACTERS]
    if kind == COMMIT:
        return [value for commit in COMMIT_LINE.findall(text)[:MAX_COMMITS] for value in _commit_values(commit)]
    if kind == REMOTE:
        remotes = [spellings.remote_of(listed or pushed_to) for listed, pushed_to in ORIGIN_LINE.findall(text)]
        return [remote for remote in remotes[:1] if remote]
    addresses = [*map(str.lower, GO_MODULE.findall(text)), *map(spellings.remote_of, OWN_URL.findall(text))]
    # Under any other name it may be the address of a template, or of a dependency.
    return [address for address in addresses if spellings.bare_name(address) == spellings.bare_name(project) != ""]


def in_facts(facts: api.Facts) -> Iterator[tuple[str, str]]:
    """Yields the kind and the value of each clue that a harness has noted itself."""
    if remote := spellings.remote_of(facts.remote):
        yield REMOTE, remote
    if len(facts.commit) == WHOLE_ID:
        yield from ((COMMIT, value) for value in _commit_values(facts.commit))


def _commit_values(commit: str) -> list[str]:
    if commit.isdigit():  # It is more likely a date, or the zeros that stand for no commit.
        return []
    return [commit[:SHORT_ID], commit] if len(commit) == WHOLE_ID else [commit[:SHORT_ID]]
