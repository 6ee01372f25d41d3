"""Getting a passphrase, and with it a key. A passphrase is never an argument or a setting, which others may see."""

import getpass
import os
import sys
import unicodedata
from contextlib import suppress

from conversations.keys import system_keyring
from conversations.keys.age import Key, KeyUnavailableError, WrongPassphraseError
from conversations.lib.errors import ArchiveError

VARIABLE = "THREADARK_PASSPHRASE"
NEW_VARIABLE = "THREADARK_NEW_PASSPHRASE"  # for a change, when the first holds the old one


def can_ask() -> bool:
    return bool(sys.stdin and sys.stdin.isatty() and sys.stderr.isatty())


def existing(what: str, *, may_ask: bool = True) -> str:
    """`what` is the thing that it opens, such as "the archive"."""
    if passphrase := _from_environment(VARIABLE):
        return passphrase
    if may_ask and can_ask():
        return _ask(f"Passphrase for {what}: ")
    raise KeyUnavailableError(
        f"The passphrase for {what} is needed, and the system keyring does not hold its key. Nothing was changed. "
        f"Set {VARIABLE}, or run the command in a terminal to be asked."
    )


def new(what: str, *, variable: str = VARIABLE) -> str:
    """It is asked for twice, because a slip would lose whatever it protects."""
    if passphrase := _from_environment(variable):
        return passphrase
    if not can_ask():
        raise KeyUnavailableError(
            f"A new passphrase for {what} is needed. Nothing was changed. "
            f"Set {variable}, or run the command in a terminal to be asked."
        )
    passphrase = _ask(f"New passphrase for {what}: ")
    if not passphrase:
        raise ArchiveError("The passphrase must not be empty. Nothing was changed.")
    if _ask("The same again: ") != passphrase:
        raise ArchiveError("The two passphrases differ. Nothing was changed. Run the command again.")
    return passphrase


def remembered(recipient: str) -> Key | None:
    """The key with that public half, if the system keyring holds it."""
    with suppress(ValueError):
        key = Key(system_keyring.recall(recipient) or "")
        if key.recipient == recipient:
            return key
    return None


def remember(key: Key) -> bool:
    """Returns whether the system keyring now holds the key. It is never given the passphrase."""
    return system_keyring.remember(key.recipient, key.secret)


def unlock(wrapped: bytes, recipient: str | None, what: str, *, may_ask: bool = True) -> Key:
    """Tries the keyring first, because it spares the second that a passphrase costs. Remembers nothing."""
    if recipient and (key := remembered(recipient)):
        return key
    try:
        return Key.unwrap(wrapped, existing(what, may_ask=may_ask))
    except WrongPassphraseError:
        remedy = f"Correct {VARIABLE}" if os.environ.get(VARIABLE) else "Run the command again"
        raise WrongPassphraseError(f"The passphrase for {what} is wrong. Nothing was changed. {remedy}.") from None


def _from_environment(variable: str) -> str:
    return _normalised(os.environ.get(variable, ""))


def _ask(prompt: str) -> str:
    try:
        return _normalised(getpass.getpass(prompt))
    except EOFError:
        raise KeyUnavailableError("No passphrase was given. Nothing was changed.") from None


def _normalised(passphrase: str) -> str:
    """Keyboards differ in whether they send an accented letter as one character or as two."""
    try:
        passphrase.encode()
    except UnicodeEncodeError:
        raise KeyUnavailableError("The passphrase is not valid UTF-8. Nothing was changed.") from None
    return unicodedata.normalize("NFC", passphrase)
