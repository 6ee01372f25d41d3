"""Looks for the faults that `status` reports. Each function gives those of one kind."""

from collections.abc import Iterator

from django.db.models import Min

from conversations import index, journal
from conversations.keys import key_copies, key_files
from conversations.lib import config, home
from conversations.lib.command import counted
from conversations.lib.state_files import command
from conversations.models import HAS_FAULTS, Log, Problem
from conversations.truth import lengths
from ingest.uploads import dumps
from ops.auth import tokens
from ops.encrypting import backups as encrypted_backups
from ops.health import safety
from ops.health.concerns import Concern, Notice, collecting_errors
from ops.health.report import MAX_NAMED
from ops.serving import address
from ops.setup import setup_state
from retrieval.memory import lookup as memory_lookup
from retrieval.threads import served_at


def in_index() -> Iterator[Concern]:
    faulty = Log.objects.filter(HAS_FAULTS).order_by("name")
    for name, count in faulty.filter(damaged__gt=0).values_list("name", "damaged"):
        yield Concern(f"truth/{name} has {counted(count, 'damaged line')}.", safety.REPAIR)
    for problem in Problem.objects.order_by("what"):
        yield Concern(problem.what, problem.remedy)
    unindexed = list(faulty.filter(unindexed__gt=0).annotate(thread_id=Min("threads__uid")))
    for log in unindexed[:MAX_NAMED]:
        what = f"{counted(log.unindexed, 'record')} kept but not indexed. The first is in {log.first_unindexed}."
        if log.thread_id:
            export = command("export", log.thread_id, "--format", "original")
            yield Notice(what, f"Nothing is lost: `{export}` gives the file back whole.")
        else:
            yield Notice(what, f"Nothing is lost: the records are in truth/{log.name}.")
    if len(unindexed) > MAX_NAMED:
        what = f"{len(unindexed) - MAX_NAMED:,} more threads have records that are not indexed."
        yield Notice(what, "Nothing is lost: the archive has their files whole.")


def in_log_lengths() -> Iterator[Concern]:
    if lengths.is_garbled(home.truth()):
        yield Concern(
            f"{lengths.path(home.truth())} is damaged: some of its lines are garbled.",
            "It only says how long each log was. Run `threadark ingest` to write it afresh.",
        )


def in_memory() -> Iterator[Concern]:
    with index.reading():
        conflicts = memory_lookup.conflicts().count()
    if conflicts:
        what = f"{counted(conflicts, 'edit')} of memory met a conflict."
        yield Concern(what, "`threadark memory conflicts` lists them, as does the viewer's Memory page.")


def in_uploads() -> Iterator[Concern]:
    for dump in dumps.listing():
        if dump.state == dumps.FAILED:
            remedy = f"Drop a sound copy in {dumps.folder()}, and delete this one from {dumps.folder() / dumps.FAILED}."
            yield Concern(f"{dump.name} was set aside. {dump.note}", remedy)


def in_encryption() -> Iterator[Concern]:
    encryption = key_files.encryption_of(home.folder())
    if encryption is None:
        return
    if not encryption.is_sealing:
        yield Concern("The archive is only partly decrypted.", "Run `threadark encrypt --undo` to finish.")
    elif encryption.is_converting and not encryption.is_from_spare:
        yield Concern("The archive is only partly encrypted.", "Run `threadark encrypt` to finish.")
    elif fault := key_copies.fault(home.folder()):
        yield Concern(fault, safety.REPAIR)
    else:
        for destination in encrypted_backups.left_plain():
            yield Concern(f"{destination} holds plain backups of this encrypted archive.", "Run `threadark encrypt`.")


def in_state_files() -> list[Concern]:
    """These are read only so that their damage is said here, and not first when they are needed."""
    found: list[Concern] = []
    for read in (_read_config, _read_writer_id, tokens.load, setup_state.load, served_at, address.saved_key):
        with collecting_errors(found):
            read()
    return found


def _read_config() -> None:
    config.section("server")
    config.number("sync", "minutes", 0)


def _read_writer_id() -> None:
    if (home.state() / "writer-id").exists():  # Asking for one would make it, and `status` writes nothing.
        journal.writer_id()
