"""A remote that is a folder on an SFTP server. Requests from several threads overlap on one connection."""

import asyncio
import posixpath
import secrets
import shlex
import stat
import threading
from collections.abc import Coroutine, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, cast

import asyncssh

from ops.sync.stores.addresses import SftpFolder
from ops.sync.stores.base import DRAFT_PREFIX, RemoteError, Result, Store, StoredObject, is_ours

LOGIN_SECONDS = 15
KEEPALIVE_SECONDS = 10  # The connection is given up when three go unanswered.
REQUEST_SECONDS = 1800  # for a server that answers keepalives while its disk hangs
USER_HOSTS = "~/.ssh/known_hosts"
SYSTEM_HOSTS = "/etc/ssh/ssh_known_hosts"
PRIVATE_FILE = asyncssh.SFTPAttrs(permissions=0o600)
PRIVATE_FOLDER = asyncssh.SFTPAttrs(permissions=0o700)
MISSING = (asyncssh.SFTPNoSuchFile, asyncssh.SFTPNoSuchPath)
# OpenSSH reports a full disk as a plain failure.
FULL = (asyncssh.SFTPFailure, asyncssh.SFTPNoSpaceOnFilesystem, asyncssh.SFTPQuotaExceeded)
BROKEN = (asyncssh.ConnectionLost, asyncssh.SFTPConnectionLost, asyncssh.SFTPNoConnection)
TRY_LATER = "Check the network, the host's name and the port, and sync again."


class SftpStore(Store):
    def __init__(self, place: SftpFolder, *, known: bool) -> None:
        super().__init__(str(place), known=known)
        self.place = place
        self.connection: asyncssh.SSHClientConnection | None = None

    @contextmanager
    def _explaining(self, action: str) -> Iterator[None]:
        try:
            yield
        except (asyncssh.Error, OSError, ValueError) as error:
            cause, remedy = self._diagnosis(error, action)
            raise RemoteError(f"{self.address} cannot be {action}: {cause}.", remedy) from error

    def _diagnosis(self, error: Exception, action: str) -> tuple[str, str]:
        """Returns the cause and the remedy. The server's own words are not shown, since they could be anything."""
        login = f"{self.place.user}@{self.place.host}".removeprefix("@")
        ssh = shlex.join(["ssh", *(["-p", str(self.place.port)] if self.place.port else []), login])
        if isinstance(error, asyncssh.HostKeyNotVerifiable):
            return "its host key is unknown, or has changed", f"Run `{ssh}` once, and check the key that it shows."
        if isinstance(error, asyncssh.PermissionDenied):
            return "it accepts none of your keys", f"Make `{ssh}` work without a password: see ssh-copy-id and ssh-add."
        if isinstance(error, asyncssh.SFTPPermissionDenied):
            return "permission is denied", "Mend the folder's permissions on the server, and sync again."
        if isinstance(error, FULL) and action == "written":
            return "its disk is full, or refuses the write", "Free some space there, and sync again."
        if isinstance(error, asyncssh.ChannelOpenError):
            return "the server does not offer SFTP", "Turn on its SFTP subsystem, and sync again."
        if isinstance(error, BROKEN):
            return "the connection broke", TRY_LATER
        if isinstance(error, ValueError):
            return "a file in ~/.ssh is not understood", f"Mend its config, keys or known_hosts: {error}"
        if isinstance(error, OSError) and error.filename:
            return f"{error.filename} cannot be read", "Mend its permissions, or take it out of ~/.ssh/config."
        if isinstance(error, OSError):
            return "the server does not answer", TRY_LATER
        return (
            f"the request failed ({type(error).__name__})",
            f"Check that `{ssh}` works, and that the folder is there.",
        )

    def _run(self, work: Coroutine[Any, Any, Result], seconds: float = REQUEST_SECONDS) -> Result:
        return asyncio.run_coroutine_threadsafe(asyncio.wait_for(work, seconds), self.loop).result()

    def _open(self) -> None:
        # The loop has a thread of its own, so that it answers the server while the caller is busy.
        self.loop = asyncio.new_event_loop()
        self.thread = threading.Thread(target=self.loop.run_forever, daemon=True)
        self.thread.start()
        self._run(self._log_in(), LOGIN_SECONDS)
        self._run(self._check_root())

    def _close(self) -> None:
        self._run(self._hang_up())
        self.loop.call_soon_threadsafe(self.loop.stop)
        self.thread.join()
        self.loop.close()

    async def _hang_up(self) -> None:
        if self.connection:
            self.connection.abort()
            await self.connection.wait_closed()

    async def _log_in(self) -> None:
        target: dict[str, Any] = {
            "host": self.place.host,
            "port": self.place.port or (),
            "username": self.place.user or (),
            "config": (),  # To the library, () means what `ssh` would take.
        }
        config = asyncssh.SSHClientConnectionOptions(**target, client_keys=None, agent_identities=None).config
        known_hosts = cast(list[str], config.get("UserKnownHostsFile") or [USER_HOSTS])
        self.connection = await asyncssh.connect(
            **target,
            # Never None, so that no setting turns the check off.
            known_hosts=_existing([*known_hosts, SYSTEM_HOSTS]) or asyncssh.import_known_hosts(""),
            client_keys=_existing(cast(list[str], config.get("IdentityFile", []))),
            ignore_encrypted=True,  # The agent offers those.
            agent_forwarding=False,
            keepalive_interval=KEEPALIVE_SECONDS,
        )
        self.sftp = await self.connection.start_sftp_client(path_errors="surrogateescape")

    async def _check_root(self) -> None:
        self._count()
        with suppress(*MISSING):
            if any(is_ours(name) for name in await self.sftp.listdir(self.place.path)):
                return
        if self.known:
            raise self._vanished("Mount its disk on the server, and sync again.")
        parent = posixpath.dirname(self.place.path) or "."
        if not await self.sftp.isdir(parent):
            raise RemoteError(
                f"There is no folder {parent} on {self.place.host}.",
                "Create it. For a folder in your home there, write sftp://HOST/~/FOLDER.",
            )

    def _path(self, name: str) -> str:
        return posixpath.join(self.place.path, name)

    def _list(self, folder: str, prefix: str) -> list[StoredObject]:
        return self._run(self._walk(folder, asyncio.Semaphore(self.at_once)))

    async def _walk(self, folder: str, turns: asyncio.Semaphore) -> list[StoredObject]:
        self._count()
        try:
            async with turns:
                entries = await self.sftp.readdir(self._path(folder))
        except MISSING:
            return []
        found = []
        folders = []
        for entry in entries:
            name = posixpath.join(folder, str(entry.filename))
            mode = entry.attrs.permissions or 0
            if stat.S_ISDIR(mode) and is_ours(name):
                folders.append(name)
            elif stat.S_ISREG(mode):
                found.append(StoredObject(name, entry.attrs.size or 0))
                self._note_if_abandoned(name, entry.attrs.mtime or 0)
        for deeper in await asyncio.gather(*(self._walk(name, turns) for name in folders)):
            found += deeper
        return found

    def _get(self, name: str) -> bytes | None:
        return self._run(self._download(name))

    async def _download(self, name: str) -> bytes | None:
        with suppress(*MISSING):
            async with self.sftp.open(self._path(name), "rb") as file:
                size = (await file.stat()).size or 0
                self._refuse_if_too_big(name, size)
                return cast(bytes, await file.read(size))
        return None

    def _put(self, name: str, data: bytes) -> None:
        self._run(self._upload(name, data))

    async def _upload(self, name: str, data: bytes) -> None:
        folder = posixpath.dirname(name)
        draft = self._path(posixpath.join(folder, DRAFT_PREFIX + secrets.token_hex(8)))
        try:
            try:
                await self._write(draft, data)
            except MISSING:
                await self._make_folders(folder)
                await self._write(draft, data)
            await self._rename(draft, self._path(name))
        except asyncssh.SFTPError:
            with suppress(asyncssh.SFTPError):
                await self.sftp.remove(draft)
            raise

    async def _write(self, path: str, data: bytes) -> None:
        async with self.sftp.open(path, "wb", PRIVATE_FILE) as file:
            await file.write(data)
            with suppress(asyncssh.SFTPOpUnsupported):
                await file.fsync()

    async def _make_folders(self, folder: str) -> None:
        # The disk may have gone since the login, and nothing must land in its mount point.
        await self._check_root()
        path = self.place.path
        for part in ["", *filter(None, folder.split("/"))]:
            path = posixpath.join(path, part)
            # It may be there already. If it could not be made, the write says so.
            with suppress(asyncssh.SFTPFailure, asyncssh.SFTPFileAlreadyExists):
                await self.sftp.mkdir(path.rstrip("/"), PRIVATE_FOLDER)

    async def _rename(self, draft: str, path: str) -> None:
        try:
            await self.sftp.posix_rename(draft, path)
        except asyncssh.SFTPOpUnsupported:
            # SFTP's own rename does not replace a file. The old one is kept until the new one is in its place.
            old = f"{draft}-old"
            with suppress(*MISSING):
                await self.sftp.rename(path, old)
            await self.sftp.rename(draft, path)
            with suppress(*MISSING):
                await self.sftp.remove(old)

    def _delete(self, name: str) -> None:
        with suppress(*MISSING):
            self._run(self.sftp.remove(self._path(name)))


def _existing(names: Iterable[str]) -> list[str]:
    """`ssh` passes over a configured file that is not there, where the library would fail."""
    paths = (Path(name).expanduser() for name in names)
    return [str(path) for path in paths if path.is_file()]
