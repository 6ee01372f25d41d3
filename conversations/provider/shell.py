"""Reads a shell command line with tree-sitter's Bash grammar. Nothing is run, and nothing is expanded."""

import functools
import itertools
import posixpath
import re
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tree_sitter import Language, Node

# The grammar takes quadratic time to recover from errors, so only the lines within these limits are read.
MAX_CHARACTERS = 20_000
MAX_OPERATORS = 1000
OPERATOR = re.compile(r"[|&;<>(){}\[\]`$]")
# Its scanner overruns a buffer of 1 KB if the delimiters of the open here-documents fill it.
MAX_DELIMITER_BYTES = 800
DELIMITER = re.compile(r"""(?<!<)<<(?!<)-?\s*(?:["'](?:\\.|[^\n])*|(?:\\.|\S)*)""", re.DOTALL | re.ASCII)
# The scanner also looks characters up in C's tables for ASCII, so it is given a letter in place of any other.
TO_ASCII = b"x" + bytes(range(1, 128)) + b"x" * 128
MAX_NESTED_SHELLS = 3
MAX_PATH_CHARACTERS = 1024

HERE_DOCUMENT = re.compile(r"""(?<!<)<<-?[ \t]*\\?(['"]?)([\w.-]+)\1""")
TOKEN = re.compile(r"""#.*|[;|&\n()]|(?:'[^']*'|"[^"]*"|[^\s;|&()<>'"])+""")
DOCUMENT_FILE = "/dev/here-document/"
SHELLS = {"bash", "sh", "zsh", "dash"}
SCRIPT_OPTION = re.compile(r"-[a-z]{0,5}c")
WRAPPERS = {"sudo", "env", "command", "time", "nohup", "exec"}
ASSIGNMENT = re.compile(r"\w+=")
WRITING_OPERATORS = {">", ">>", ">|", "&>", "&>>", ">&"}
SUBSHELLS = {"subshell", "command_substitution", "process_substitution"}
# The grammar hangs the redirections of such a statement's last command on the whole statement.
SEQUENCES = {"list", "pipeline", "negated_command"}
ESCAPE = re.compile(r"\\(.)", re.DOTALL)
ESCAPE_IN_QUOTES = re.compile(r'\\([$`"\\])')
PATTERN_CHARACTER = re.compile(r"(?<!\\)[*?\[{]")


class Unexpanded(str):
    """A word as it was written, with a variable, a substitution or a glob whose value only the shell knew."""


@dataclass
class SimpleCommand:
    directory: str | None  # None after a `cd` to a place that is not known
    words: list[str] = field(default_factory=list)
    outputs: list[str] = field(default_factory=list)  # the files that it is redirected to
    here_document: str = ""

    @property
    def program(self) -> str:
        return posixpath.basename(self.words[0]) if self.words else ""

    def locate(self, word: str) -> str | None:
        """Returns the path that a word names when this command runs, if that can be known."""
        if not word or isinstance(word, Unexpanded) or "\n" in word:
            return None
        if word.startswith(("/", "~")):
            path = word
        elif self.directory is None:
            return None
        else:
            path = posixpath.join(self.directory, word)
        return path if len(path) <= MAX_PATH_CHARACTERS else None


def simple_commands(line: str) -> list[list[str]]:
    """Lists the words of each command in a shell line, in the order in which they start.

    Quotes, redirections, assignments and wrappers such as `sudo` are taken off, and `bash -c` gives way to its
    script. So `cd web && CI=1 npm test > log` gives `[["cd", "web"], ["npm", "test"]]`.
    """
    return [list(map(str, command.words)) for command in parse(line) if command.words]


def parse(line: str, directory: str | None = "", depth: int = 0) -> Iterator[SimpleCommand]:
    """Yields the commands of a line that starts in `directory`, as far as its first syntax error."""
    for command in _Reader(line, directory).commands():
        script = _script_of(command)
        if script and depth < MAX_NESTED_SHELLS:
            yield SimpleCommand(command.directory, outputs=command.outputs)
            yield from parse(script, command.directory, depth + 1)
        else:
            yield command


def skim(line: str, directory: str = "") -> Iterator[SimpleCommand]:
    """Yields roughly the commands that `parse` would, in a fraction of its time, and with no redirections."""
    shell = _Shell(directory)
    words: list[str] = []
    code, _ = _split_here_documents(line)
    for token in [*TOKEN.findall(code, 0, MAX_CHARACTERS), ";"]:
        if token[0] == "#":
            continue
        if token[0] not in ";|&\n()":
            words.append(Unexpanded(token) if "$" in token else token.strip("'\""))
        elif words:
            command = SimpleCommand(shell.directory, _without_wrappers(words))
            yield command
            shell.follow(command)
            words = []


def _split_here_documents(line: str) -> tuple[str, list[str]]:
    """Returns a line in which each here-document is a numbered input file, and the text of each.

    They are most of a long line, and would use up the limits on what is parsed.
    """
    if "<<" not in line:
        return line, []
    rows = deque(line.split("\n"))
    rows_after = {row.strip(): len(rows) - number for number, row in enumerate(rows, 1)}  # a text's last appearance
    documents: list[str] = []

    def take_document(opening: re.Match[str]) -> str:
        delimiter = opening[2]
        is_closed = delimiter in rows_after and rows_after[delimiter] < len(rows)
        if not is_closed:
            return opening[0]
        body = []
        while (row := rows.popleft()).strip() != delimiter:
            body.append(row)
        documents.append("\n".join(body))
        return f"<{DOCUMENT_FILE}{len(documents) - 1}"

    code = []
    while rows:
        code.append(HERE_DOCUMENT.sub(take_document, rows.popleft()))
    return "\n".join(code), documents


@functools.cache
def _language() -> "Language":
    import tree_sitter_bash
    from tree_sitter import Language

    return Language(tree_sitter_bash.language())


def _within_limits(code: str) -> str:
    end = MAX_CHARACTERS
    for operator in itertools.islice(OPERATOR.finditer(code, 0, end), MAX_OPERATORS, MAX_OPERATORS + 1):
        end = operator.start()
    delimiter_bytes = 0
    for opening in re.finditer("<<", code[:end]):
        if delimiter := DELIMITER.match(code, opening.start(), end):
            delimiter_bytes += len(delimiter[0].encode(errors="replace")) + 8
        if delimiter_bytes > MAX_DELIMITER_BYTES:
            end = opening.start()
            break
    return code if len(code) <= end else code[:end].rpartition("\n")[0]


def _script_of(command: SimpleCommand) -> str:
    if command.program not in SHELLS:
        return ""
    for option, script in itertools.pairwise(command.words):
        if SCRIPT_OPTION.fullmatch(option):
            return "" if isinstance(script, Unexpanded) else script
    has_script_file = any(not word.startswith("-") for word in command.words[1:])
    return "" if has_script_file else command.here_document


def _without_wrappers(words: list[str]) -> list[str]:
    if not words or words[0] not in WRAPPERS:
        return words
    wrapped = list(itertools.dropwhile(lambda word: word in WRAPPERS or ASSIGNMENT.match(word), words))
    # A wrapper's own option may take a value, or turn it into a question, as in `command -v rm`.
    return wrapped if wrapped and not wrapped[0].startswith("-") else words


@dataclass
class _Shell:
    """What a subshell changes for itself alone."""

    directory: str | None
    pushed: str | None = None  # where `popd` or `cd -` leads

    def follow(self, command: SimpleCommand) -> None:
        if command.program not in ("cd", "pushd", "popd"):
            return
        target = next((word for word in command.words[1:] if word not in ("--", "-P", "-L")), "~")
        if command.program == "popd" or target == "-":
            self.directory = self.pushed
            self.pushed = None
        else:
            self.pushed = self.directory
            self.directory = command.locate(target)


class _Reader:
    def __init__(self, line: str, directory: str | None) -> None:
        code, documents = _split_here_documents(line)
        self.source = _within_limits(code).encode(errors="replace")
        self.documents = {f"{DOCUMENT_FILE}{number}": text for number, text in enumerate(documents)}
        self.directory = directory

    def commands(self) -> Iterator[SimpleCommand]:
        from tree_sitter import Parser

        tree = Parser(_language()).parse(self.source.translate(TO_ASCII) + b"\n")
        # Each node waits with its shell and its redirections. Recursion would fail on a long chain of `&&`.
        waiting: list[tuple[Node, _Shell, list[Node]]] = [(tree.root_node, _Shell(self.directory), [])]
        while waiting:
            node, shell, redirects = waiting.pop()
            children = node.named_children
            if node.is_error or (node.type == "command" and node.has_error):
                return
            if node.type == "function_definition":
                continue
            if node.type == "redirected_statement" and (body := node.child_by_field_name("body")):
                if any(child.has_error for child in children[1:]):
                    waiting = [(body, shell, [])]
                else:
                    waiting.append((body, shell, children[1:] + redirects))
                continue
            if node.type in SEQUENCES and children:
                waiting.append((children.pop(), shell, redirects))
            elif node.type in ("command", "redirected_statement") or redirects:
                command = self._command(node, redirects, shell.directory)
                yield command
                shell.follow(command)
            if node.type in SUBSHELLS:
                shell = _Shell(shell.directory)
            waiting += [(child, shell, []) for child in reversed(children) if child.child_count or child.is_error]

    def _command(self, node: "Node", redirects: "list[Node]", directory: str | None) -> SimpleCommand:
        command = SimpleCommand(directory)
        words = []
        if name := node.child_by_field_name("name"):
            words = [*name.children, *node.children_by_field_name("argument")]
        for redirect in node.children_by_field_name("redirect") + redirects:
            destinations = redirect.children_by_field_name("destination")
            if not destinations:
                continue
            words += destinations[1:]  # The grammar takes the arguments after a redirection for more destinations.
            target = self._word(destinations[0])
            operator = next(child.type for child in redirect.children if not child.is_named)
            if operator == "<":
                command.here_document = self.documents.get(target, "")
            elif operator in WRITING_OPERATORS and not (operator == ">&" and target.isdigit()):
                command.outputs.append(target)
        command.words = _without_wrappers([self._word(word) for word in words])
        return command

    def _word(self, node: "Node") -> str:
        text = self.source[node.start_byte : node.end_byte].decode(errors="replace")
        if node.type in ("word", "number") and not PATTERN_CHARACTER.search(text):
            return ESCAPE.sub(r"\1", text)
        if node.type == "raw_string":
            return text[1:-1]
        if node.type == "string":
            if all(child.type == "string_content" for child in node.named_children):
                return ESCAPE_IN_QUOTES.sub(r"\1", text[1:-1])
            return Unexpanded(text[1:-1])
        if node.type == "concatenation":
            parts = [self._word(child) for child in node.children]
            is_known = not any(isinstance(part, Unexpanded) for part in parts)
            return "".join(parts) if is_known else Unexpanded("".join(parts))
        return Unexpanded(text)
