"""What the providers of account exports share: recognising an export, refusing a bad one, and capturing it."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any, ClassVar
from urllib.parse import quote

from conversations.provider import (
    Bundle,
    Document,
    Part,
    Provider,
    Resumable,
    Session,
    SourceError,
    WholeFile,
    as_dict,
    fingerprint,
    loads,
)
from ingest.providers.exports.containers import ExportFile, in_zip, is_zip, on_disk
from ingest.providers.exports.streaming import MendedJson, Shape, conversations_in, require_whole, shape_of
from ingest.providers.exports.tree import ATTACHMENTS, CONVERSATION

USUAL_NAME = re.compile(r"conversations(?:-\d+)?\.json|prod-grok-backend\.json")


class AccountExport(Provider):
    url: ClassVar[str]  # of a conversation, less its id
    messages: ClassVar[str]  # the member of a conversation that holds them
    message_key: ClassVar[str | None] = None

    def id_of(self, conversation: dict[str, Any]) -> str:
        raise NotImplementedError

    def files_beside(self, folder: Path) -> Iterable[Path]:
        """The attachments and side files of an export that was unpacked into `folder`."""
        return ()

    def assets(self, members: Sequence[ExportFile]) -> dict[str, ExportFile]:
        """Returns the attachments that an export holds, by id."""
        return {}

    def assets_of(self, conversation: dict[str, Any]) -> Iterable[str]:
        return ()

    def resume(self, thread: Resumable) -> str:
        return self.url + quote(thread.session_id, safe="")

    def claim(self, path: Path) -> Bundle | None:
        bundle = Bundle(path.parent, [path])
        with _members(bundle) as members:
            conversation_files = list(self._own_files(members, path))
            # Read through before anything is captured, so that a bad export changes nothing.
            for member, _ in conversation_files:
                with member.open() as file:
                    require_whole(file, member.base_name)
        if not conversation_files:
            return None
        if is_zip(path):
            return bundle
        return Bundle(path.parent, [path, *sorted(set(self.files_beside(path.parent)) - {path})])

    def sessions(self, bundle: Bundle) -> Iterator[Session]:
        malformed = []
        garbled = []
        with _members(bundle) as members:
            assets = self.assets(members)
            for member, shape in self._own_files(members, bundle.files[0]):
                with member.open() as file:
                    text = MendedJson(file)
                    for number, value in enumerate(conversations_in(text, shape), 1):
                        if session := self._session(value, bundle.root, member, assets):
                            yield session
                        else:
                            malformed.append(f"number {number} of {member.base_name}")
                if text.is_garbled:
                    garbled.append(member.base_name)
        if garbled and not malformed:
            raise SourceError(
                f"{garbled[0]} is not UTF-8, so some of its characters could not be read. The rest was archived. "
                "Keep the file: download the export again, or save it as UTF-8"
            )
        if malformed:
            raise SourceError(
                f"conversations without an id or messages were left out ({len(malformed)}, the first being "
                f"{malformed[0]}). The others were archived"
            )

    def _own_files(self, members: Sequence[ExportFile], path: Path) -> Iterator[tuple[ExportFile, Shape]]:
        if is_zip(path):
            members = [member for member in members if member.name.lower().endswith(".json") and not member.is_upload]
        else:
            members = members[:1]
        shapes = [(member, _shape(member)) for member in members]
        is_export = any(shape for _, shape in shapes)
        for member, shape in shapes:
            if shape and shape.source == self.name:
                yield member, shape
            elif not shape and USUAL_NAME.fullmatch(member.base_name):
                _refuse(member, unless_empty=is_export)

    def _session(self, value: object, root: Path, member: ExportFile, assets: dict[str, ExportFile]) -> Session | None:
        try:
            text = json.dumps(value, default=float)
        except RecursionError:
            return None
        conversation = as_dict(loads(text))
        session_id = self.id_of(conversation)
        if not session_id or not isinstance(conversation.get(self.messages), dict | list):
            return None
        held = {asset: assets[asset] for asset in self.assets_of(conversation) if asset in assets}
        parts: list[Part] = [
            Document(CONVERSATION, root, root / member.base_name, conversation, self.messages, self.message_key)
        ]
        for asset, file in held.items():
            parts.append(WholeFile(ATTACHMENTS + asset, root, root / ATTACHMENTS / file.base_name, opener=file.open))
        return Session(session_id, parts, snapshot=True, stamp=f"{fingerprint(text)} {list(held)}")


def _members(bundle: Bundle) -> AbstractContextManager[list[ExportFile]]:
    return in_zip(bundle.files[0]) if is_zip(bundle.files[0]) else nullcontext(on_disk(bundle.root, bundle.files))


def _shape(member: ExportFile) -> Shape | None:
    with member.open() as file:
        return shape_of(file)


def _refuse(member: ExportFile, *, unless_empty: bool) -> None:
    """Says why a file that is named like an export's is not one."""
    with member.open() as file:
        require_whole(file, member.base_name)
    with member.open() as file:
        is_empty = loads(file.read(100)) == []
    if not is_empty:
        raise SourceError(f"{member.base_name} has an unknown schema: it is not from ChatGPT, claude.ai or xAI")
    if not unless_empty:
        raise SourceError(f"{member.base_name} holds no conversations")
