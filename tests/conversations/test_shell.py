"""A shell line changes the files that a shell would change, and no others."""

import pytest

from conversations.provider import shell_touches, simple_commands

PATCH = "*** Begin Patch\n*** Update File: a.py\n@@\n-x > y.py\n*** End Patch"


def changes(line):
    return [
        f"{operation} {path}" for path, operation in shell_touches(line) if operation in ("edit", "write", "delete")
    ]


@pytest.mark.parametrize(
    "line",
    [
        "ls # old.py -> new.py; rm a.py",
        "grep '>>>>>>>' go.mod",
        'git commit -m "a.py > b.py; rm c.py"',
        "python - <<'END'\nrm a.py\nprint(1 > b.size)\nEND",
        "cat <<END\nnever closed > a.py",
        f"cat <<'END'\n{PATCH}\nEND",
        "make >/dev/null 2>&1 >&2 | tee /dev/stderr",
        "[[ a.py > b.py ]] && [ a > b ] && (( n > limit ))",
        'rm *.pyc "$dir/a.py" {a,b}.py $(cat list) > $log',
        'cd "$tmp" && touch a.py',
        "git rm --cached a.py; git rm '*.o'; docker rm web; command -v rm",
        "clean() { rm a.py; }",
        "echo 'never closed > a.py",
        "sed -n 1p a.py | grep -i b.py",
    ],
)
def test_no_file_is_invented(line):
    assert changes(line) == []


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("make >out 2>>'my errors.log'", ["write out", "write my errors.log"]),
        ("cat >a.md <<END; rm b.md\n> quoted.md\nEND\ntouch é.md", ["write a.md", "delete b.md", "write é.md"]),
        ("date | sudo tee -a /etc/motd", ["write /etc/motd"]),
        ("sed -i '' -e s/a/b/ \\\n a.py; sed -Ei.bak s/a/b/ b.py", ["edit a.py", "edit b.py"]),
        (
            "mv a.py b.py; cp c.py lib/; cp -t lib d.py",
            ["delete a.py", "write b.py", "write lib/c.py", "write lib/d.py"],
        ),
        ("git -C web mv a.js b.js && git rm -r old", ["delete web/a.js", "write web/b.js", "delete old"]),
        ("touch -r model.py a.py", ["write a.py"]),
        ("rm 2>/dev/null a\\ b.py", ["delete a b.py"]),
        ("(cd web && ls > a); ls > b", ["write web/a", "write b"]),
        ("for n in 1 2; do echo $n; done > all", ["write all"]),
        (
            "cd web && bash -lc 'cd src; rm a.js' > log; rm b.js",
            ["write web/log", "delete web/src/a.js", "delete web/b.js"],
        ),
        (f"cd web && apply_patch <<'END'\n{PATCH}\nEND", ["edit web/a.py"]),
        (f"apply_patch '{PATCH}'", ["edit a.py"]),
        (f"apply_patch\n{PATCH}", ["edit a.py"]),
        ("cat > big <<END\n" + "cout << (a | b);\n" * 9000 + "END\nrm a", ["write big", "delete a"]),
    ],
    ids=lambda value: str(value)[:40],
)
def test_real_changes_are_found(line, expected):
    assert changes(line) == expected


@pytest.mark.parametrize(
    "piece", ["a|", ")", "$(", "a && ", "<<E ", "<<" + "E" * 1015 + "\n", "{\U0010ffff", "\ud800\0"], ids=range(8)
)
def test_a_hostile_tail_loses_only_itself(piece):
    assert changes("rm a.py\n" + piece * (200_000 // len(piece))) == ["delete a.py"]


def test_simple_commands_are_given_as_words():
    line = "cd web && CI=1 npm test 2>&1 | tail -3; sh -c 'git commit -m \"Fix $thing\"'"
    assert simple_commands(line) == [
        ["cd", "web"],
        ["npm", "test"],
        ["tail", "-3"],
        ["git", "commit", "-m", "Fix $thing"],
    ]
