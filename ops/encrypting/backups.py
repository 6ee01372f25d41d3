"""Brings this machine's backups to the archive's form, and names those that it cannot or must not change.

A generation restores at every moment, because its seal describes plain bytes, which no conversion changes.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from conversations import journal
from conversations.keys import key_copies, key_files, vault
from conversations.keys.key_files import KEY_FILE, MANIFEST, Encryption
from conversations.lib.command import Progress, counted
from conversations.lib.errors import ArchiveError
from conversations.truth import stored
from conversations.truth.store import Truth
from ops.backups import copying, destinations, generations, seals
from ops.encrypting.report import EncryptReport
from ops.forgetting import writer_ids
from ops.forgetting.backups import copies_in

# A file that is already converted, by its name and its checksum in the seal.
Converted = dict[tuple[str, str], Path]


def convert_all(wanted: Encryption | None, report: EncryptReport, progress: Progress) -> None:
    """`wanted` is None for plain ones. The caller holds the backup lock."""
    known = destinations.known()
    if known.problem:
        report.unreached.append(known.problem)
    for destination in known.paths:
        if not destinations.is_present(destination):
            report.unreached.append(f"{destination} (a backup that is not reachable. Mount it, and run this again)")
            continue
        try:
            _convert_destination(destination, wanted, report, progress)
        except (ArchiveError, OSError) as error:
            report.unreached.append(f"{destination} (a backup that could not be converted: {error})")


def _convert_destination(
    destination: Path, wanted: Encryption | None, report: EncryptReport, progress: Progress
) -> None:
    for unfinished in destination.glob(f"{journal.writer_id()}/.[0-9]*Z/"):
        generations.discard(unfinished)
    ours = _ours_in(destination)
    converted: Converted = {}
    for done, generation in enumerate(ours):
        progress(done, len(ours))
        try:
            _convert_generation(generation, wanted, converted)
            report.generations += 1
        except (ArchiveError, OSError) as error:
            report.unreached.append(f"{generation} (a backup that could not be converted: {error})")
    if wanted:
        plain = [path.parent for path in copies_in(destination) if path not in ours and not vault.is_encrypted(path)]
        for writer in dict.fromkeys(plain):
            held = counted(plain.count(writer), "generation")
            report.unreached.append(f"{writer} ({held} of another machine's, which only that machine changes)")


def _ours_in(destination: Path) -> list[Path]:
    """Those of an archive that this one was restored from are left out, since that machine may still be in use."""
    own = generations.of_this_machine(destination, with_unsealed=True)
    replaced = writer_ids.replaced_writers()
    found = generations.in_destination(destination, with_unsealed=True)
    return [path for path in found if path in own or path.parent.name in replaced]


def left_plain() -> list[Path]:
    """Lists the destinations that can be reached, and hold a generation of this machine's that is not encrypted."""
    return [place for place in destinations.known().paths if any(map(_is_plain, generations.of_this_machine(place)))]


def _is_plain(generation: Path) -> bool:
    encryption = key_files.encryption_of(generation)
    return encryption is None or (encryption.is_converting and not encryption.is_from_spare)


def _convert_generation(generation: Path, wanted: Encryption | None, converted: Converted) -> None:
    found = key_files.encryption_of(generation)
    key = vault.key_of(generation)
    # It has another key if its disk was away while the archive was decrypted and encrypted again.
    if found and key and not (wanted and wanted.recipient == key.recipient):
        with _resealing(generation):
            key_copies.write(generation, replace(found, is_sealing=False, is_converting=True))
        _convert_files(generation, {} if wanted else converted)
        with _resealing(generation):
            key_copies.remove(generation)
    if wanted and not vault.is_encrypted(generation):
        with _resealing(generation):
            key_copies.write(generation, replace(wanted, is_converting=True))
    _convert_files(generation, converted)
    if wanted and (key_files.encryption_of(generation) != wanted or key_copies.fault(generation)):
        with _resealing(generation):
            key_copies.write(generation, wanted)
    if not _is_key_sealed(generation):
        _reseal(generation)


def _convert_files(generation: Path, converted: Converted) -> None:
    """Generations shared their unchanged files, and do so again afterwards."""
    sealed = _seal_of(generation)
    for draft in generation.rglob(".draft-*"):
        draft.unlink()
    for path in Truth(generation / "truth").stored_files():
        name = path.relative_to(generation).as_posix()
        identity = (name, sealed[name]["sha256"]) if name in sealed else None
        twin = converted.get(identity) if identity else None
        if twin and stored.form_of(path) is not stored.form_of(twin) and copying.link_over(twin, path):
            continue
        stored.convert(path)
        if identity and not twin and seals.describe(path) == sealed[name]:
            converted[identity] = path


def _seal_of(generation: Path) -> dict[str, seals.FileDescription]:
    return {} if seals.seal_problem(generation) else seals.read_seal(generation)


def _key_descriptions(generation: Path) -> dict[str, seals.FileDescription]:
    return {name: seals.describe(generation / name) for name in (MANIFEST, KEY_FILE) if (generation / name).exists()}


def _is_key_sealed(generation: Path) -> bool:
    """It is not after a kill between changing the manifest and the seal."""
    sealed = _seal_of(generation)
    return not sealed or all(sealed.get(name) == found for name, found in _key_descriptions(generation).items())


@contextmanager
def _resealing(generation: Path) -> Iterator[None]:
    """The key's file leaves the seal before it changes. A restore makes up for a manifest that differs from it."""
    sealed = _seal_of(generation)
    if sealed.pop(KEY_FILE, None):
        generations.write_seal(generation, sealed)
    yield
    _reseal(generation)


def _reseal(generation: Path) -> None:
    if sealed := _seal_of(generation):
        generations.write_seal(generation, sealed | _key_descriptions(generation))
