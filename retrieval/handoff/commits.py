"""The commits that a thread made, each with the hash that it was last seen to have."""

import re
from dataclasses import dataclass

from conversations.models.markers import COMMIT_OUTPUT
from retrieval.handoff.runs import BAD_NEWS, COMMIT, Deed, Run

LOG_LINE = re.compile(r"(?m)^[*| ]*([0-9a-f]{7,40}) (?:\([^()\n]*\) )?(.+)$")
NOT_REWRITTEN = re.compile(r"(?i)\bup.to.date\b")


@dataclass
class Commit:
    number: int  # of its event
    subject: str
    sha: str = ""  # empty if it is not known
    branch: str = ""
    relisted_at: int | None = None  # the event that showed it with a new hash

    def as_deed(self) -> Deed:
        parts = [
            self.sha,
            self.subject,
            f"(on {self.branch})" if self.branch else "",
            f"(hash as of e{self.relisted_at})" if self.sha and self.relisted_at else "",
        ]
        return Deed(self.number, " ".join(filter(None, parts)))


def commits_of(runs: list[Run]) -> list[Commit]:
    """Returns the commits in order. One that a rebase may have rewritten has no hash until a log shows it again."""
    made: list[Commit] = []
    for run in runs:
        if made and _rebases(run):
            for commit in made:
                commit.sha = ""
        new = _made_by(run)
        if new and "--amend" in run.purposes[COMMIT] and (amended := _amended_by(new[0], made)):
            made.remove(amended)
        made += new
        if made and any("git" in words and "log" in words for words in run.commands):
            _take_hashes_from_log(run, made)
    return made


def _made_by(run: Run) -> list[Commit]:
    """A quiet `git commit` prints nothing, so its subject is read from the command."""
    if COMMIT not in run.purposes:
        return []
    if printed := COMMIT_OUTPUT.findall(run.output):
        return [Commit(run.number, subject, sha, branch) for branch, sha, subject in printed]
    is_refused = "nothing to commit" in run.output or any(map(BAD_NEWS.match, run.output.splitlines()))
    if not run.has_worked or is_refused:
        return []
    if run.commit_subject():
        return [Commit(run.number, run.commit_subject())]
    return []


def _amended_by(amendment: Commit, made: list[Commit]) -> Commit | None:
    """Returns the latest commit with the same subject, or else the latest on the same branch."""
    same_branch = [commit for commit in made if not amendment.branch or commit.branch in ("", amendment.branch)]
    same_subject = [commit for commit in made if commit.subject == amendment.subject]
    return next(reversed(same_subject or same_branch), None)


def _rebases(run: Run) -> bool:
    """Tells whether it may have changed the hashes of earlier commits without printing the new ones."""
    is_rebase = "git rebase" in run.purposes and "--abort" not in run.purposes["git rebase"]
    is_pull = any("pull" in words and "--rebase" in words for words in run.commands)
    is_quiet_amendment = "--amend" in run.purposes.get(COMMIT, []) and not _made_by(run)
    return (is_rebase or is_pull or is_quiet_amendment) and run.has_worked and not NOT_REWRITTEN.search(run.output)


def _take_hashes_from_log(run: Run, made: list[Commit]) -> None:
    """A subject that several commits share, such as "Fix lint", does not tell which is which."""
    listed: dict[str, set[str]] = {}
    for sha, subject in LOG_LINE.findall(run.output):
        listed.setdefault(subject.strip(), set()).add(sha)
    for subject, hashes in listed.items():
        namesakes = [commit for commit in made if commit.subject == subject]
        if len(namesakes) != 1 or len(hashes) != 1:
            continue
        commit = namesakes[0]
        sha = hashes.pop()
        if sha[:7] != commit.sha[:7]:
            commit.sha = sha
            commit.relisted_at = run.number if run.number != commit.number else None
