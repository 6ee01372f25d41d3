"""Words lists of findings and of line numbers, for the messages of backups and repairs."""

from collections.abc import Iterable


def listed(findings: list[str], most: int = 3) -> str:
    """Joins the first few findings, and counts the rest."""
    shown = "; ".join(findings[:most])
    if len(findings) > most:
        return f"{shown}; and {len(findings) - most:,} more"
    return shown


def ranges(numbers: Iterable[int]) -> str:
    """Writes numbers in order, with each run as a range: "3, 7-9"."""
    runs: list[list[int]] = []
    for number in sorted(numbers):
        if runs and number == runs[-1][-1] + 1:
            runs[-1].append(number)
        else:
            runs.append([number])
    return ", ".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)


def named_lines(numbers: list[int]) -> str:
    """Names lines of a log: "line 3", or "lines 3, 7-9"."""
    noun = "lines" if len(numbers) > 1 else "line"
    return f"{noun} {ranges(numbers)}"
