"""Failures that an exit code does not show. A pipeline exits as its last program does, which is often `tail`."""

import re

TRIMS_OUTPUT = re.compile(r"2>&1 *\| *(?:tail|head|grep|tee)\b")
# A log or a file that is being read may tell of failures that are not this command's.
READS = re.compile(r"\b(?:cat|logs?|diff|show|view|journalctl)\b")
# How common build and test tools say that they have failed, and not merely that something is worth a warning.
VERDICT = re.compile(
    r"^(?:FAIL\b|--- FAIL|panic: |fatal: |Traceback \(most recent|make(?:\[\d+\])?: \*\*\*|npm (?:ERR!|error) |"
    r"error\[E\d+\]|error: (?:script |could not compile|unrecognized |unknown )|"
    r"BUILD FAILED|[= ]*[1-9]\d* fail(?:ed)?\b|.{0,80}(?:ERROR task failed|: error TS\d))",
    re.MULTILINE,
)
MAX_CHARACTERS = 10_000  # from the end of the output


def hides_exit_code(command: str) -> bool:
    return bool(TRIMS_OUTPUT.search(command)) and not READS.search(command)


def reports_failure(output: str) -> bool:
    return bool(VERDICT.search(output[-MAX_CHARACTERS:]))
