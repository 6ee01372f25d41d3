"""The keys of encrypted archives that this process has unlocked: its own, and any backup's or other machine's.

Each function takes any path in an archive or in a backup's generation, and finds the key that belongs there.
"""

import os
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from threading import RLock

from conversations.keys import key_files, passphrases
from conversations.keys.age import Key, KeyUnavailableError, UnsealError, WrongPassphraseError
from conversations.keys.key_files import KEY_FILE, Encryption

INHERITED = "THREADARK_INHERITED_KEYS"


@dataclass
class _Unlocked:
    by_recipient: dict[str, Key] = field(default_factory=dict)
    by_wrapping: dict[bytes, Key] = field(default_factory=dict)
    refusals: dict[bytes, KeyUnavailableError] = field(default_factory=dict)  # Each try costs a second.
    may_ask: bool = True


_unlocked = _Unlocked()
_turn = RLock()


def start_afresh() -> None:
    """Drops every key, and takes those that the parent process passed on. They go no further, to git or a harness."""
    global _unlocked
    _unlocked = _Unlocked()
    for secret in os.environ.pop(INHERITED, "").split():
        with suppress(ValueError):
            add(Key(secret))


def for_child() -> dict[str, str]:
    """The environment for a child process that is Threadark too. It has no terminal to ask at."""
    secrets = " ".join(key.secret for key in _unlocked.by_recipient.values())
    return os.environ | ({INHERITED: secrets} if secrets else {})


def add(key: Key) -> None:
    _unlocked.by_recipient[key.recipient] = key


def stop_asking() -> None:
    """For a server, whose terminal nobody watches once it has started."""
    _unlocked.may_ask = False


def is_encrypted(path: Path) -> bool:
    """It is so from the first step of `encrypt` until the last step of its undoing."""
    return _find(path) is not None


def is_converting(path: Path) -> bool:
    found = _find(path)
    return bool(found and found[1].is_converting)


def have_same_key(first: Path, second: Path) -> bool:
    """Two plain archives do too."""
    recipients = {found and found[1].recipient for found in (_find(first), _find(second))}
    return len(recipients) == 1


def would_unlock(archive: Path, passphrase: str) -> bool:
    """Tells whether another process could get the key, if it has this one's keyring and that passphrase or none."""
    encryption = key_files.encryption_of(archive)
    if encryption is None or passphrases.remembered(encryption.recipient):
        return True
    return bool(passphrase) and _is_passphrase_of(encryption.wrapped, passphrase)


@lru_cache(maxsize=4)
def _is_passphrase_of(wrapped: bytes, passphrase: str) -> bool:
    try:
        Key.unwrap(wrapped, passphrase)
    except (WrongPassphraseError, UnsealError):
        return False
    return True


def key_of(path: Path) -> Key | None:
    """Returns None in a plain archive."""
    found = _find(path)
    return _unlock(*found) if found else None


def sealing_key(path: Path) -> Key | None:
    """The key for what is written at `path`, or None if that is to be plain."""
    found = _find(path)
    return _unlock(*found) if found and found[1].is_sealing else None


def opening_key(path: Path) -> Key:
    """The key for encrypted bytes that were found at `path`."""
    if key := key_of(path):
        return key
    raise KeyUnavailableError(
        f"{path} is encrypted, but its archive has no key. Nothing was changed. "
        f"Copy {KEY_FILE} and {key_files.MANIFEST} back from a backup."
    )


def unwrap(archive: Path, passphrase: str) -> Key:
    """Tries both copies of the key: one may be damaged, or a change of passphrase may have reached only one."""
    encryption = key_files.encryption_of(archive)
    copies = dict.fromkeys([encryption.wrapped if encryption else b"", key_files.spare_key(archive)])
    is_wrong = False
    for wrapped in copies:
        try:
            return Key.unwrap(wrapped, passphrase)
        except WrongPassphraseError:
            is_wrong = True
        except UnsealError:
            continue
    if is_wrong:
        remedy = f"Correct {passphrases.VARIABLE}" if os.environ.get(passphrases.VARIABLE) else "Try again"
        raise WrongPassphraseError(f"The passphrase for {archive} is wrong. Nothing was changed. {remedy}.")
    raise KeyUnavailableError(
        f"{archive} is encrypted, and its key is missing or damaged. Nothing was changed. "
        f"Copy {KEY_FILE} back from a backup."
    )


def _find(path: Path) -> tuple[Path, Encryption] | None:
    archive = key_files.archive_holding(path)
    encryption = archive and key_files.encryption_of(archive)
    return (archive, encryption) if archive and encryption else None


def _unlock(archive: Path, encryption: Encryption) -> Key:
    if key := _unlocked.by_recipient.get(encryption.recipient):
        return key
    with _turn:
        if key := _unlocked.by_wrapping.get(encryption.wrapped):
            return key
        key = passphrases.remembered(encryption.recipient) or _by_passphrase(archive, encryption.wrapped)
        _unlocked.by_wrapping[encryption.wrapped] = key
        add(key)
        return key


def _by_passphrase(archive: Path, wrapped: bytes) -> Key:
    if refusal := _unlocked.refusals.get(wrapped):
        raise type(refusal)(*refusal.args)
    try:
        return unwrap(archive, passphrases.existing(str(archive), may_ask=_unlocked.may_ask))
    except KeyUnavailableError as error:
        _unlocked.refusals[wrapped] = error
        raise
