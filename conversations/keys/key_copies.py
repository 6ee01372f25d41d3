"""Writes the two copies of an archive's wrapped key. The manifest's is the one that counts, so it is there longest."""

from dataclasses import replace
from pathlib import Path

from conversations.keys import key_files, vault
from conversations.keys.key_files import KEY_FILE, Encryption
from conversations.truth import disk, manifest


def write(archive: Path, encryption: Encryption) -> None:
    manifest.update(archive / "truth", at_least=manifest.ENCRYPTED, **encryption.manifest_fields())
    if key_files.spare_key(archive) != encryption.wrapped:
        disk.write_atomically(archive / KEY_FILE, encryption.wrapped)


def remove(archive: Path) -> None:
    """Makes the archive a plain one again, of the lowest version that describes it. No file may be encrypted."""
    truth = archive / "truth"
    with disk.writing(truth):
        (archive / KEY_FILE).unlink(missing_ok=True)
    before = manifest.read(truth)
    fields = {name: value for name, value in (before.fields if before else {}).items() if name not in key_files.FIELDS}
    manifest.write(truth, manifest.Manifest(manifest.lowest_version(truth), fields))


def fault(archive: Path) -> str | None:
    """Says which copy is damaged, if one is."""
    encryption = key_files.encryption_of(archive)
    if encryption and encryption.is_from_spare:
        return f"The copy of the archive's key in {key_files.MANIFEST} is missing or damaged."
    if encryption and key_files.spare_key(archive) != encryption.wrapped:
        return f"{KEY_FILE}, a copy of the archive's key, is missing or damaged."
    return None


def mend(archive: Path, source: Path | None = None) -> None:
    """Writes both copies from the one that is sound, here or in `source`. A plain archive is left alone."""
    source = source or archive
    encryption = key_files.encryption_of(source)
    key = vault.key_of(source)
    if encryption and key and encryption.wrapped:
        is_converting = encryption.is_converting and not encryption.is_from_spare
        write(archive, replace(encryption, recipient=key.recipient, is_converting=is_converting))
