"""Syncs that nobody watches: the server's, and the nightly round's. `status` says how the last one ended."""

from contextlib import suppress
from datetime import timedelta

from conversations.keys.age import KeyUnavailableError, WrongPassphraseError
from conversations.lib import clock, config
from conversations.lib.errors import ArchiveError
from conversations.lib.state_files import command
from ops.health import checks
from ops.sync import remembered
from ops.sync.sync import sync

DEFAULT_MINUTES = 5


def sync_overdue() -> None:
    """A remote that fails does not stop the others, and is tried again after the same interval."""
    if minutes := config.number("sync", "minutes", DEFAULT_MINUTES):
        for remote in remembered.remotes():
            if _is_overdue(remote.address, timedelta(minutes=minutes)):
                _sync_and_record(remote.address)


def _is_overdue(address: str, interval: timedelta) -> bool:
    """A sync by hand does not put it off, since that proves nothing about the server's own key and login."""
    with suppress(ArchiveError):  # The next try replaces a damaged record.
        if last := checks.last("sync", address):
            return clock.is_due(last.moment, interval)
    return True


def _sync_and_record(address: str) -> None:
    try:
        checks.record("sync", address, ok=True, summary=sync_once(address))
    except (ArchiveError, OSError) as error:
        checks.record("sync", address, ok=False, summary=str(error))
    except Exception as error:
        summary = f"It met {error!r}, which is a fault in Threadark. Run `{command('sync', address)}` to see more."
        checks.record("sync", address, ok=False, summary=summary)
        raise


def sync_once(address: str, *, verify: bool = False) -> str:
    """Returns a summary, or fails if anything could not be synced. The caller has just ingested."""
    if not remembered.find(address):
        return "It has been given up meanwhile."  # To sync with it would bring it back.
    try:
        report = sync(address, capture=False, verify=verify, on_wait=lambda: None)
    except WrongPassphraseError:
        raise
    except KeyUnavailableError as error:
        raise KeyUnavailableError(
            f"There is no key for {address} in the system keyring, so it is not synced by itself. "
            f"Run `{command('sync', address)}` in a terminal, which puts the key there. "
            "If there is no keyring, set THREADARK_PASSPHRASE for the server and for `nightly`."
        ) from error
    if report.failures:
        raise ArchiveError(str(report.failures[0]))
    return " ".join(report.as_text().splitlines())
