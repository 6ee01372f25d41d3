"""Finds the threads that wrote or changed a symbol."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from conversations.lib.command import counted
from conversations.lib.errors import ForbiddenError
from conversations.masking import masked_line
from retrieval.code import edits, hunks
from retrieval.code.edits import Edit
from retrieval.code.hunks import Hunk
from retrieval.code.listing import ListedThread, Listing
from retrieval.code.repository import Repository
from retrieval.symbols.checkout import MAX_LISTED, Checkout, listed
from retrieval.symbols.history import MAX_COMMITS, History, Version
from retrieval.symbols.names import Name
from retrieval.symbols.parsing import Symbol
from retrieval.symbols.recognising import Fingerprint

MIN_LINES_WITHOUT_FILE = 3  # for a script whose file cannot be told
WROTE = "wrote"
CHANGED = "changed"
MOVED = "moved"
VERBS = (WROTE, CHANGED, MOVED)  # Of those that fit a thread, the first describes it.


@dataclass(frozen=True)
class Contribution:
    """What one edit did to a symbol."""

    edit: Edit
    verb: str
    added: list[str]
    removed: list[str]

    @property
    def size(self) -> int:
        return len(self.added) + len(self.removed)


def threads_of(written: str, repo: str) -> Listing:
    """The caller holds `index.reading`."""
    name = Name.parse(written)
    repository = Repository.at(repo or ".")
    if not repository.may_show(""):
        raise ForbiddenError("A symbol is followed through its whole repository, and this token sees only a part.")
    checkout = Checkout(repository.root)
    symbols = checkout.named(name)
    if not symbols:
        raise checkout.unknown(written)
    history = History(checkout.folder)
    all_paths = checkout.paths()
    listing = Listing()
    for symbol in symbols[:MAX_LISTED]:
        versions = [Version(symbol, checkout.read(symbol.path), None), *history.versions_of(symbol)]
        label = f"{symbol.path}:{symbol.name}" if len(symbols) > 1 else symbol.name
        by_thread = defaultdict(list)
        for contribution in _contributions(versions, all_paths):
            by_thread[contribution.edit.thread].append(contribution)
        for thread, contributions in by_thread.items():
            described = _described(contributions, versions[0], label)
            listing.threads[thread] = min(described, listing.threads.get(thread, described))
    listing.notices = _notices(symbols, history, repository)
    if not listing.threads:
        listing.notices.append("No archived session is known to have written or changed it.")
    return listing


def _contributions(versions: list[Version], all_paths: list[str]) -> Iterator[Contribution]:
    fingerprint = Fingerprint(versions)
    paths = {version.symbol.path for version in versions}
    bodies = [set(version.keys) for version in versions]
    for edit in edits.find(paths, versions[0].symbol.text.split("\n")):
        if edit.path and not _is_to_one_of(edit, paths, all_paths):
            continue
        added = []
        removed = []
        for hunk in edit.hunks:
            change = fingerprint.change_in(hunk, is_script=edit.is_script)
            if edit.is_script or fingerprint.suits_file(hunk) or _holds_most(change.added, bodies):
                added += change.added
                removed += change.removed
        if not edit.path and len(set(filter(hunks.is_telling, added))) < MIN_LINES_WITHOUT_FILE:
            continue
        standing = _standing_before(edit, versions)
        if standing and any(_repeats(hunk, standing.keys) for hunk in edit.hunks):
            # It was written out again just as it was, with the rest of its file or in another.
            if added and edit.path and not edit.is_to(standing.symbol.path):
                yield Contribution(edit, MOVED, added, removed)
        elif added or removed:
            is_new = not removed and not fingerprint.headings.isdisjoint(added)
            yield Contribution(edit, WROTE if is_new else CHANGED, added, removed)


def _is_to_one_of(edit: Edit, paths: set[str], all_paths: list[str]) -> bool:
    """An edit to `/srv/shop/unstable/client.go` is not one to `client.go`, if the repository has both."""
    if not any(map(edit.is_to, paths)):
        return False
    return max(filter(edit.is_to, [*paths, *all_paths]), key=len) in paths


def _holds_most(lines: list[str], bodies: list[set[str]]) -> bool:
    return any(3 * len(body.intersection(lines)) >= 2 * len(body) for body in bodies)


def _standing_before(edit: Edit, versions: list[Version]) -> Version | None:
    """Finds the last version that was committed before an edit was made."""
    if not edit.at:
        return None
    second = edit.at.replace(microsecond=0)  # git drops fractions
    # Reversed, so that of two commits in one second the later stands.
    by_time = {version.committed_at: version for version in reversed(versions) if version.committed_at}
    earlier = [time for time in by_time if time < second]
    return by_time[max(earlier)] if earlier else None


def _repeats(hunk: Hunk, keys: list[str]) -> bool:
    """Tells whether a hunk brings in a whole symbol, word for word."""
    return set(keys[:1]).isdisjoint(hunk.before) and _as_text(keys) in _as_text(hunk.after)


def _as_text(keys: list[str]) -> str:
    return "\n".join(["", *keys, ""])


def _described(contributions: list[Contribution], current: Version, label: str) -> ListedThread:
    """Whoever wrote most of the symbol as it stands comes first, and whoever only moved it last."""
    verb = min((contribution.verb for contribution in contributions), key=VERBS.index)
    largest = max(contributions, key=lambda contribution: (contribution.verb == verb, contribution.size))
    added = [line for contribution in contributions for line in contribution.added]
    removed = sum(len(contribution.removed) for contribution in contributions)
    present = set(filter(hunks.is_telling, current.keys))
    surviving = len(present.intersection(added))
    note = f"{verb} {masked_line(label, 100)}: +{len(added)} -{removed} in {counted(len(contributions), 'edit')}"
    if added and set(current.keys).isdisjoint(added):
        note += ", of an earlier version"
    is_guess = all(contribution.edit.is_script for contribution in contributions)
    if is_guess:
        note = f"probably {note}, by a script"
    return ListedThread((verb == MOVED, -surviving, is_guess), largest.edit.event, note)


def _notices(symbols: list[Symbol], history: History, repository: Repository) -> list[str]:
    first, *others = symbols
    if others:
        notices = [f"{len(symbols)} symbols have this name: {listed(symbols)}. Give one of these to narrow it."]
    else:
        notices = [masked_line(f"The {first.kind} {first.name} is at {first.path}:{first.line}.", 300)]
    if len(symbols) > MAX_LISTED:
        notices.append(f"Only the first {MAX_LISTED} were looked up.")
    if history.is_cut_short:
        notices.append(f"Only the last {MAX_COMMITS} commits to its file were read.")
    if repository.is_shallow:
        notices.append("This clone is shallow, so whoever wrote an earlier version may be missing.")
    return notices
