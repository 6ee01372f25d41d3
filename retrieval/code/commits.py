"""Finds the threads behind a git commit, and says what each had to do with it."""

import os.path
from collections import defaultdict
from enum import IntEnum
from pathlib import Path

from conversations.lib.command import counted
from conversations.lib.errors import ArchiveError
from conversations.masking import masked_line
from conversations.models import Thread
from conversations.projects import absolute, is_path
from conversations.provider import SourceError
from retrieval.code import commit_mentions, commit_writers
from retrieval.code.commit_mentions import SHA
from retrieval.code.listing import ListedThread, Listing
from retrieval.code.repository import MAX_FILES, Commit, Repository, may_open, require_git

MAX_PROJECTS = 200
MAJOR_SHARE = 0.1
COMMITTER_BONUS = 0.25  # in shares of the commit: of two threads that wrote much the same, the one that committed wins


class Role(IntEnum):
    """What a thread had to do with a commit, the closest first."""

    WROTE = 0
    EDITED_FILES = 1
    COMMITTED = 2
    WROTE_A_LITTLE = 3
    MENTIONED = 4
    READ = 5


def threads_of(name: str, repo: str) -> Listing:
    name = name.strip()
    name = name.lower() if SHA.fullmatch(name.lower()) else name
    found = _Findings()
    try:
        commit = _find(name, repo)
    except ArchiveError as error:
        found.add_mentions(name, subject="")
        return found.listing([f"{error} So this is only what the transcripts recorded."])
    notices = [f"Commit {commit.sha[:10]} in {masked_line(str(commit.repository.root), 100)}."]
    found.add_mentions(commit.sha, commit.subject)
    if commit.lacks_parent():
        notices.append(
            "This shallow clone lacks the commit's parent, so only its id and subject were looked up. "
            "Run `git fetch --unshallow` to match its lines."
        )
        return found.listing(notices)
    try:
        files = commit.files()
        found.add_changes(commit, files)
    except SourceError as error:
        cause = masked_line(str(error), 200)
        notices.append(f"Its changes could not be read, so only its id and subject were looked up: {cause}")
    else:
        if len(files) > MAX_FILES:
            notices.append(f"It changes {len(files):,} files. Only its first {MAX_FILES} files were looked up.")
    return found.listing(notices)


class _Findings:
    def __init__(self) -> None:
        self.reasons: dict[int, list[ListedThread]] = defaultdict(list)  # by thread
        self.committers: dict[int, int] = {}

    def add_mentions(self, sha: str, subject: str) -> None:
        self.committers, mentioners = commit_mentions.threads_naming(sha, subject)
        for thread, event in self.committers.items():
            self._add(thread, Role.COMMITTED, 0, event, "ran git commit")
        for thread, event in mentioners.items():
            self._add(thread, Role.MENTIONED, 0, event, "only mentioned the commit")

    def add_changes(self, commit: Commit, files: list[str]) -> None:
        looked_up = files[:MAX_FILES]
        changed = commit_writers.ChangedLines(commit.changes(looked_up))
        matched_files = set()
        for thread, part in changed.writers().items():
            has_committed = thread in self.committers
            role = Role.WROTE if part.share >= MAJOR_SHARE or has_committed else Role.WROTE_A_LITTLE
            # Work after the commit can only have repeated it. That is no more than a hint, since clocks may be wrong.
            score = part.share / 2 if part.edit.is_after(commit.made_at) else part.share
            if has_committed:
                score += COMMITTER_BONUS
            note = f"wrote {part.lines:,} of the commit's {counted(changed.count, 'distinctive line')}"
            self._add(thread, role, score, part.edit.event, note)
            matched_files |= part.files
        unmatched = [file for file in looked_up if file not in matched_files]
        for thread, events in commit_writers.editors_in_time(commit, unmatched).items():
            score = len(events) + COMMITTER_BONUS if thread in self.committers else len(events)
            note = f"edited {len(events)} of the commit's {counted(len(files), 'file')}"
            self._add(thread, Role.EDITED_FILES, score, max(events), note)
        for thread, event in changed.readers().items():
            self._add(thread, Role.READ, 0, event, "only read the commit's lines")

    def _add(self, thread: int, role: Role, score: float, event: int, note: str) -> None:
        self.reasons[thread].append(ListedThread((role, -score), event, note))

    def listing(self, notices: list[str]) -> Listing:
        """Gives each thread its closest reason."""
        listing = Listing(notices=notices)
        for thread, reasons in self.reasons.items():
            listed = min(reasons)
            if thread in self.committers and listed.rank[0] < Role.COMMITTED:
                listed = listed._replace(note=f"{listed.note}, and ran git commit")
            listing.threads[thread] = listed
        return listing


def _find(name: str, repo: str) -> Commit:
    """Raises an `ArchiveError` that says why there is none."""
    if is_path(repo) or (repo and may_open(absolute(repo)) and os.path.isdir(repo)):  # noqa: PTH112
        return _find_in(Repository.at(repo), name)
    if not repo and not SHA.fullmatch(name):
        return _find_in(Repository.at("."), name)  # Every repository has a HEAD.
    require_git()
    for folder in _likely_folders(name, repo):
        try:
            return _find_in(Repository.at(folder), name)
        except ArchiveError:
            continue
    where = f"in {masked_line(repo, 100)}" if repo else "in any repository that the archive knows (give repo)"
    raise ArchiveError(f"The commit was not found {where}.")


def _find_in(repository: Repository, name: str) -> Commit:
    if commit := repository.commit(name):
        return commit
    message = f"The commit was not found in {masked_line(str(repository.root), 100)}."
    if repository.is_shallow:
        message += " That is a shallow clone, and `git fetch --unshallow` gets the rest."
    raise ArchiveError(message)


def _likely_folders(name: str, repo: str) -> list[str]:
    """The likeliest come first: where the commit was made, where the user is, and then the most recent projects."""
    committers, _ = commit_mentions.threads_naming(name, subject="")
    projects = Thread.objects.exclude(project="").order_by("-updated_at").values_list("project", flat=True)
    folders = [*projects.filter(pk__in=committers), str(Path.cwd()), *projects]
    if repo:
        folders = [folder for folder in folders if folder.endswith(f"/{repo.strip('/')}")]
    allowed = filter(may_open, dict.fromkeys(folders))
    return [folder for folder in allowed if os.path.isdir(folder)][:MAX_PROJECTS]  # noqa: PTH112
