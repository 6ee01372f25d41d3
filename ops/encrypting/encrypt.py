"""The three things that `encrypt` does. Each can be killed at any step, and is finished by running it again.

The manifest changes first. From then on every writer uses the new form, and every reader takes both.
"""

from collections.abc import Callable
from dataclasses import replace

from django.db import connections

from conversations.keys import key_copies, key_files, passphrases, system_keyring, vault
from conversations.keys.age import Key
from conversations.keys.key_files import Encryption
from conversations.lib import home
from conversations.lib.command import Progress
from conversations.lib.errors import ArchiveError
from ops.encrypting import archive_files, backups, pausing, plain_copies
from ops.encrypting.report import EncryptReport


def current() -> Encryption | None:
    return key_files.encryption_of(home.folder())


def encrypt(*, uses_keyring: bool, progress: Progress, on_wait: Callable[[], None]) -> EncryptReport:
    """In an archive that is encrypted already, it only reaches the backups that were away, and the keyring."""
    report = EncryptReport(encrypted=True)
    before = current()
    is_finished = bool(before and not before.is_converting and not archive_files.has_plain_truth())
    if not is_finished:
        pausing.refuse_server_run_by_hand()
    key = vault.key_of(home.folder()) or Key.generate()
    wrapped = before.wrapped if before else key.wrap(passphrases.new("the archive"))
    if not wrapped:
        raise ArchiveError("The archive's wrapped key is lost. Run `threadark encrypt --change-passphrase` first.")
    report.in_keyring = _keep_for_service(key, uses_keyring=uses_keyring)
    vault.add(key)
    wanted = Encryption(key.recipient, wrapped)
    home.create()
    if is_finished:
        pausing.resume_service()
        with pausing.backups_kept_still(on_wait):
            _require_unchanged(before)
            key_copies.write(home.folder(), wanted)
            backups.convert_all(wanted, report, progress)
    else:
        with pausing.service_paused(), pausing.writers_kept_out(on_wait):
            _require_unchanged(before)
            _convert_archive(replace(wanted, is_converting=True), report, progress)
            backups.convert_all(wanted, report, progress)
            key_copies.write(home.folder(), wanted)
    report.unreached += plain_copies.unreached()
    report.sources = plain_copies.sources()
    return report


def undo(*, progress: Progress, on_wait: Callable[[], None]) -> EncryptReport:
    """In an archive that is plain already, it only reaches the backups that were away."""
    report = EncryptReport(encrypted=False)
    before = current()
    key = vault.key_of(home.folder())
    if not home.truth().folder.is_dir():
        raise ArchiveError(f"There is no archive in {home.folder()}.")
    if not (before and key):
        pausing.resume_service()
        with pausing.backups_kept_still(on_wait):
            backups.convert_all(None, report, progress)
        return report
    pausing.refuse_server_run_by_hand()
    undoing = Encryption(key.recipient, before.wrapped, is_sealing=False, is_converting=True)
    with pausing.service_paused(), pausing.writers_kept_out(on_wait):
        _require_unchanged(before)
        _convert_archive(undoing, report, progress)
        backups.convert_all(None, report, progress)
        key_copies.remove(home.folder())
    if report.unreached:  # The key still opens those.
        report.in_keyring = bool(passphrases.remembered(key.recipient))
    else:
        system_keyring.forget(key.recipient)
    return report


def change_passphrase(*, progress: Progress, on_wait: Callable[[], None]) -> EncryptReport:
    """Only the key's wrapping changes, so nothing is encrypted again, and a server can go on running."""
    before = current()
    key = vault.key_of(home.folder())
    if not (before and key and before.is_sealing):
        raise ArchiveError("The archive is not encrypted, so it has no passphrase. `threadark encrypt` gives it one.")
    wanted = Encryption(key.recipient, key.wrap(passphrases.new("the archive", variable=passphrases.NEW_VARIABLE)))
    report = EncryptReport(encrypted=True, in_keyring=bool(passphrases.remembered(key.recipient)))
    with pausing.backups_kept_still(on_wait):
        _require_unchanged(before)
        key_copies.write(home.folder(), replace(wanted, is_converting=before.is_converting))
        backups.convert_all(wanted, report, progress)
    return report


def _convert_archive(converting: Encryption, report: EncryptReport, progress: Progress) -> None:
    connections.close_all()
    key_copies.write(home.folder(), converting)
    archive_files.convert_all(report, progress)


def _keep_for_service(key: Key, *, uses_keyring: bool) -> bool:
    """Returns whether the keyring holds the key."""
    is_kept = uses_keyring and passphrases.remember(key)
    if pausing.has_service() and not is_kept:
        cause = "no keyring answers here" if uses_keyring else "--no-keyring was given"
        raise ArchiveError(
            f"The service gets its key from the system keyring, and {cause}. Nothing was changed. "
            "Use an unlocked keyring, or run `threadark service uninstall` and start `threadark serve` yourself."
        )
    if not uses_keyring and passphrases.remembered(key.recipient):
        # Someone who has forgotten the passphrase would be giving up the last way in.
        vault.unwrap(home.folder(), passphrases.existing(str(home.folder())))
        system_keyring.forget(key.recipient)
    return is_kept


def _require_unchanged(expected: Encryption | None) -> None:
    """Two runs at once would each bring a key of their own."""
    if current() != expected:
        raise ArchiveError("Another `threadark encrypt` has run meanwhile. Nothing is lost. Run the command again.")
