"""A remote's keys, each wrapped by the passphrase in an object of its own.

There is one, unless machines created the remote at the same time. Every machine then reads with all of them.
"""

import base64
import re
import secrets
from collections import defaultdict
from dataclasses import dataclass, field

from conversations.keys import passphrases, vault
from conversations.keys.age import Key, KeyUnavailableError, UnsealError, WrongPassphraseError
from conversations.lib import home
from ops.sync.remembered import KnownKey, RememberedRemote
from ops.sync.stores import RemoteError, Store

KEY_NAME = re.compile(r"keys/(?P<id>[0-9a-f]{8})-(?P<number>[0-9]{6})-[0-9a-f]{8}")
MAX_KEYS = 8  # Each costs a second to try.
MAX_KEY_BYTES = 4096


class DamagedKeyError(RemoteError):
    """No passphrase would open the object."""


@dataclass
class RemoteKeys:
    store: Store
    remote: RememberedRemote
    may_ask: bool
    opened: dict[str, Key] = field(default_factory=dict)  # by id
    unopened: int = 0
    is_new: bool = False  # This run created the remote.
    _passphrase: str = ""

    def open(self, *, may_write: bool = True) -> list[Key]:
        self.names = self._listed()
        ids = sorted({*self.names, *self.remote.keys}, key=lambda key_id: (key_id not in self.remote.keys, key_id))
        if not ids:
            return [self._create(may_write)]
        errors = []
        for key_id in ids[:MAX_KEYS]:
            try:
                self.opened[key_id] = self._open(key_id, may_write)
            except (KeyUnavailableError, DamagedKeyError) as error:
                errors.append(error)
        if not self.opened:
            raise errors[0]
        self.unopened = len(errors)
        return [key for _, key in sorted(self.opened.items())]

    def has_new_key(self) -> bool:
        """Whether another machine has stored one since these were opened."""
        return bool(self._listed().keys() - self.names.keys() - self.remote.keys.keys())

    def change_passphrase(self) -> None:
        passphrase = passphrases.new(self.store.address, variable=passphrases.NEW_VARIABLE)
        for key_id, key in self.opened.items():
            latest = max([*self.names[key_id], self.remote.keys[key_id].name])
            self._store(key, passphrase, int(latest.split("-")[1]) + 1)
            self.store.delete_many({latest, *self.names[key_id]})

    def _listed(self) -> dict[str, list[str]]:
        """The names of each key's objects, of which the last is current."""
        names = defaultdict(list)
        for stored in self.store.list("keys/"):
            if (found := KEY_NAME.fullmatch(stored.name)) and stored.size <= MAX_KEY_BYTES:
                names[found["id"]].append(stored.name)
        return names

    def _create(self, may_write: bool) -> Key:
        if not may_write or self.store.list("lists/") or self.store.list("objects/"):
            raise RemoteError(
                f"{self.store.address} has no key.",
                "If the folder is still arriving, sync again later. "
                "Otherwise sync on a machine that has used this remote, which puts the key back. "
                "If there is none, nobody can open this remote: sync to a new one.",
            )
        key = Key.generate()
        self._store(key, passphrases.new(self.store.address) if self.may_ask else self._ask(), 1)
        self.is_new = True
        passphrases.remember(key)
        return key

    def _store(self, key: Key, passphrase: str, number: int) -> None:
        name = f"keys/{_id_of(key)}-{number:06}-{secrets.token_hex(4)}"
        wrapped = key.wrap(passphrase)
        self.store.put(name, wrapped)
        self._note(name, wrapped, key)

    def _note(self, name: str, wrapped: bytes, key: Key) -> None:
        self.remote.keys[_id_of(key)] = KnownKey(name, base64.b64encode(wrapped).decode(), key.recipient)

    def _open(self, key_id: str, may_write: bool) -> Key:
        known = self.remote.keys.get(key_id)
        name = max([*self.names[key_id], known.name if known else ""])
        wrapped = self.store.get(name) or b""
        if known and known.name == name and wrapped != base64.b64decode(known.wrapped):
            if not may_write:
                raise self._damaged(name)
            wrapped = base64.b64decode(known.wrapped)
            self.store.put(name, wrapped)
        key = passphrases.remembered(known.recipient) if known else None
        if key is None:
            key = self._unwrap(name, wrapped)
            if _id_of(key) != key_id:
                raise self._damaged(name)
            passphrases.remember(key)
        elif known and known.name != name:
            # The passphrase was changed elsewhere. Without it, the new object can be judged only by its size.
            if len(wrapped) == len(base64.b64decode(known.wrapped)):
                self._note(name, wrapped, key)
            return key
        self._note(name, wrapped, key)
        if may_write:
            # These are what an interrupted change of the passphrase leaves.
            self.store.delete_many(older for older in self.names[key_id] if older < name)
        return key

    def _unwrap(self, name: str, wrapped: bytes) -> Key:
        try:
            return Key.unwrap(wrapped, self._ask())
        except WrongPassphraseError:
            raise self._wrong_passphrase() from None
        except UnsealError:
            raise self._damaged(name) from None

    def _ask(self) -> str:
        self._passphrase = self._passphrase or passphrases.existing(self.store.address, may_ask=self.may_ask)
        return self._passphrase

    def _wrong_passphrase(self) -> WrongPassphraseError:
        message = (
            f"The passphrase for {self.store.address} is wrong. Nothing was changed. Correct "
            f"{passphrases.VARIABLE}, or type it again. If it was changed on another machine, give the new one."
        )
        if vault.is_encrypted(home.folder()):
            message += " The archive has a passphrase of its own. Unset the variable to be asked for each."
        return WrongPassphraseError(message)

    def _damaged(self, name: str) -> DamagedKeyError:
        return DamagedKeyError(
            f"The key {name} in {self.store.address} is missing, cut short or altered.",
            "Sync on a machine that has used this remote, which puts it back.",
        )


def _id_of(key: Key) -> str:
    return key.derive("threadark-sync key id")[:4].hex()
