"""The machines, what has been planted and forgotten on them, and the rules that hold after every step."""

import json
from dataclasses import dataclass, field
from enum import Enum, auto

from tests.faults.sequences import copies
from tests.faults.sequences.remote import Remote
from tests.machine import Machine

MACHINES = ("laptop", "desktop", "server")
THREADS = ("oak", "elm", "fir")
USE_THE_REMOTE = ("sync", "verify")


class BrokenRuleError(AssertionError):
    def __init__(self, rule, detail):
        super().__init__(f"{rule}: {detail}")
        self.rule = rule


def require_none(words, rule):
    if words:
        raise BrokenRuleError(rule, ", ".join(sorted(words)))


class Stage(Enum):
    """How far a forget has got on one machine."""

    PENDING = auto()  # It came from another machine, and can be undone.
    DUE = auto()  # The machine may erase it, but has not said that it did.
    ERASED = auto()
    UNDONE = auto()
    UNKNOWN = auto()  # A mishap may have taken the record of the forget, or of its undoing.


MUST_HIDE = (Stage.PENDING, Stage.DUE, Stage.ERASED)
MAY_ERASE = (Stage.DUE, Stage.ERASED, Stage.UNKNOWN)


@dataclass
class Forget:
    subject: str  # a thread, or one word
    entries: set[str]  # what it added to the journal
    on_arrival: Stage | None  # None if it does not travel
    stages: dict[str, Stage]  # by the name of each machine that it has reached


@dataclass
class Stock:
    """The words that have a copy at one moment."""

    by_machine: dict[str, set[str]] = field(default_factory=dict)
    synced: set[str] = field(default_factory=set)

    def anywhere(self):
        return self.synced.union(*self.by_machine.values())


class Computer(Machine):
    """A machine with a backup disk of its own."""

    def __init__(self, home, archive=".threadark"):
        super().__init__(home)
        self.env["THREADARK_PASSPHRASE"] = copies.PASSPHRASE
        self.remote_passphrase = copies.PASSPHRASE
        self.remote_id = ""
        self.last_seen = {}  # what was on the remote when its last sync ended
        self.complaint = ""  # of its last sync
        self.may_have_memory = False
        self.name = home.name
        self.archive = home / archive
        self.disk = home / "disk"
        self.transcripts = {}
        self.shown = set()
        self.once_shown = set()  # since the archive was made or restored
        self.shown_when_set_aside = set()
        self.without_their_records = set()  # words that it has had only in its index, or as salvaged text
        self.has_lost_an_archive = False
        self.is_damaged = False
        self.is_journal_damaged = False

    def run(self, verb, *arguments, **options):
        self.env["THREADARK_PASSPHRASE"] = self.remote_passphrase if verb in USE_THE_REMOTE else copies.PASSPHRASE
        return super().run(verb, *arguments, **options)

    def attempt(self, *arguments):
        """Runs a command, which may refuse but must not crash."""
        try:
            run = self.run(*arguments, expect=None)
        except Exception as error:
            raise BrokenRuleError(f"`{arguments[0]}` ended in a traceback", repr(error)) from error
        if "Traceback" in run.err:
            raise BrokenRuleError(f"`{arguments[0]}` printed a traceback", run.err)
        return run

    def look(self):
        """Reads every thread, note and memory. This is also the only way to see what the index holds."""
        self.shown = set()
        for thread in map(copies.id_of, THREADS):
            events = self.attempt("read", thread, "--mode", "full", "--json")
            if events.code == 0:
                notes = self.attempt("read", thread, "--summary", "notes", "--json")
                self.shown |= copies.words_in(events.raw + notes.raw)
        if self.may_have_memory:
            self.shown |= copies.words_in(self.attempt("memory", "search", "--limit", 100, "--json").raw)
        self.once_shown |= self.shown
        self.without_their_records |= copies.in_salvaged(self.archive)

    def searchable(self):
        """The words that a search for what is said or noted brings up."""
        return copies.words_in(self.attempt("search", "remember OR noted", "--json").raw)

    def has_synced(self):
        return any(self.archive.glob("state/sync/*/remote.json"))

    def has_its_remote_id(self):
        """Whether it has synced since its archive was made or restored, and has said what its id is."""
        return self.has_synced() and bool(self.remote_id)

    def set_aside_archives(self):
        return sorted(self.home.glob(".threadark.replaced-*"))

    def within_reach(self):
        """The words that a repair can get at."""
        in_sources = copies.in_any_file(self.home / ".claude")
        in_archive = self.shown | copies.in_truth(self.archive) | copies.in_rescued(self.archive)
        return in_sources | in_archive | copies.in_backups(self.disk)

    def held(self):
        set_aside = [copies.in_truth(archive) | copies.in_rescued(archive) for archive in self.set_aside_archives()]
        return self.within_reach().union(self.shown_when_set_aside, *set_aside)


class World:
    def __init__(self, folder, names=MACHINES):
        self.machines = {name: Computer(folder / name) for name in names}
        self.remote = Remote(folder / "remote")
        self.synced = folder / "synced"  # a backup destination that all the machines share
        self.thread_of = {}  # by planted word
        self.notes = set()  # the words that were planted in notes and memories
        self.forgets = []
        self.stock = self._take_stock()

    def others(self, machine):
        return [other for other in self.machines.values() if other is not machine]

    def words_of(self, subject):
        return {word for word, thread in self.thread_of.items() if subject in (word, thread)}

    def forgotten(self, machine, stages, travelling_only=False):
        forgets = [forget for forget in self.forgets if forget.stages.get(machine.name) in stages]
        forgets = [forget for forget in forgets if forget.on_arrival or not travelling_only]
        return {word for forget in forgets for word in self.words_of(forget.subject)}

    def beyond_scrubbing(self):
        """A scrub knows only the records that its machine had, and not what damage has left of them on another."""
        words = set()
        for forget in self.forgets:
            first = self.machines[next(iter(forget.stages))]
            if any(forget.subject in other.without_their_records for other in self.others(first)):
                words.add(forget.subject)
        return words

    def must_be_gone(self, machine, stages, travelling_only=False):
        return self.forgotten(machine, stages, travelling_only) - self.beyond_scrubbing()

    def missing(self, machine, words):
        """Those of the words that a machine ought to show, and does not."""
        readable = {self.thread_of[word] for word in machine.shown}
        notes_without_a_thread = {word for word in self.notes if self.thread_of[word] not in readable}
        return words - machine.shown - notes_without_a_thread - self.forgotten(machine, MUST_HIDE + MAY_ERASE)

    def sync(self, machine, *flags, is_whole=True):
        """Returns the report, or None if the sync stopped early. `is_whole` is false while the folder is arriving."""
        run = machine.attempt("sync", self.remote.folder, "--json", *flags)
        machine.complaint = run.err if run.code else ""
        machine.last_seen = self.remote.files()
        require_none(self.remote.words_in_the_clear(), "The remote holds plain text")
        if not (reports := json.loads(run.out or "{}").get("remotes")):
            return None
        machine.remote_id = next(found["id"] for found in reports[0]["machines"] if found["is_this_one"])
        if run.code == 0 and is_whole and not machine.is_journal_damaged:
            erased = self.must_be_gone(machine, [Stage.ERASED], travelling_only=True)
            require_none(erased & self.remote.traces(machine.remote_id), "Something erased is in the machine's objects")
        return reports[0]

    def end_grace_period(self, machine):
        if not machine.archive.exists():
            return
        config = machine.archive / "config.toml"
        config.write_text("[forget]\ngrace_days = 0\n")
        run = machine.attempt("forget", "--again")
        config.unlink()
        for forget in self.forgets:
            if forget.stages.get(machine.name) is Stage.PENDING:
                is_done = run.code == 0 and not machine.is_journal_damaged
                forget.stages[machine.name] = Stage.ERASED if is_done else Stage.DUE

    def doubt_undoing(self, machine):
        for forget in self.forgets:
            if forget.stages.get(machine.name) is Stage.UNDONE:
                forget.stages[machine.name] = Stage.UNKNOWN

    def after_mishap(self, machine):
        """Only a mishap may take away a last copy, whether of a word or of the record of a forget."""
        machine.look()
        machine.without_their_records |= machine.shown - copies.in_truth(machine.archive)
        self.stock = self._take_stock()
        places = [machine.archive, *copies.generations_in(machine.disk)]
        surviving = {entry for place in places for entry in copies.journal_entries(place)}
        for forget in self.forgets:
            if machine.name in forget.stages and not forget.entries <= surviving:
                forget.stages[machine.name] = Stage.UNKNOWN

    def after_command(self, machine):
        machine.look()
        self._notice_arrivals(machine)
        before = self.stock
        self.stock = self._take_stock()
        self._check_nothing_is_lost(before, self.stock)
        if not machine.is_journal_damaged:
            self._check_nothing_returns(machine)

    def _take_stock(self):
        held = {name: machine.held() for name, machine in self.machines.items()}
        return Stock(held, copies.in_backups(self.synced) | self.remote.readable_words())

    def _notice_arrivals(self, machine):
        entries = copies.journal_entries(machine.archive)
        for forget in self.forgets:
            if forget.on_arrival and forget.entries & entries:
                forget.stages.setdefault(machine.name, forget.on_arrival)

    def _check_nothing_is_lost(self, before, after):
        given_up = set()
        for name, machine in self.machines.items():
            erasable = self.forgotten(machine, MAY_ERASE)
            gone = before.by_machine[name] - after.by_machine[name] - after.synced
            require_none(gone - erasable, f"A command destroyed the {name}'s last copy")
            given_up |= erasable
        require_none(before.anywhere() - after.anywhere() - given_up, "A command destroyed the last copy")

    def _check_nothing_returns(self, machine):
        if hidden := self.must_be_gone(machine, MUST_HIDE):
            require_none(hidden & machine.shown, "Something forgotten is shown")
            require_none(hidden & machine.searchable(), "Something forgotten is found by a search")
        if erased := self.must_be_gone(machine, [Stage.ERASED]):
            require_none(erased & copies.in_any_file(machine.archive), "Something forgotten is in the archive")
            # `forget --here` leaves the backups of an archive that it cannot tell from another machine's.
            erased = self.must_be_gone(machine, [Stage.ERASED], travelling_only=machine.has_lost_an_archive)
            require_none(erased & copies.in_any_file(machine.disk), "Something forgotten is in a backup")
