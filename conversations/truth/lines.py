"""One line of a truth log: its checksum, and how it holds a record's bytes."""

import base64
import hashlib
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any
from zlib import crc32

import orjson

from conversations.truth import images
from conversations.truth.images import Image
from conversations.truth.store import Truth

Fields = dict[str, Any]

MAX_INLINE_BYTES = 4 << 20
MAX_NESTING = 100  # jq and serde give up not far above this.
CHECKSUM = b'{"crc":"%08x",'
CHECKSUM_BYTES = len(CHECKSUM % 0)
DATA = b',"data":'
SCRUBBED = b"X" * 7  # The least that `forget --text` leaves in the place of a secret.
NOT_JSON = object()
NOT_OPENERS = bytes(byte for byte in range(256) if byte not in b"[{")
NOT_A_RECORD = re.compile(rb'{"crc":"\w{8}","n":\d+,"type":')
USUAL_RECORD = re.compile(rb'{"crc":"\w{8}","n":\d+,"part":\d+,"slot":\d+,"data":')


@dataclass(slots=True, eq=False)
class Content:
    """A record's exact bytes: in hand, in a blob, or in hand but for their images. `end` is its line end, if any.

    Two with the same bytes are equal, however each is held.
    """

    inline: bytes = b""
    end: bytes = b""
    key: str | None = None
    blob: str | None = None
    blob_size: int = 0
    salvaged: bool = False  # The record is lost, and these bytes are the events that the index had from it.
    images: tuple[Image, ...] = ()  # that were cut out of `inline`
    uncut_sha256: str = ""  # of the record with those images in it
    value: Any = field(default=None, init=False)  # `inline` as JSON, where its writer has left that for a reader

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Content):
            return NotImplemented
        if (self.end, self.key, self.salvaged) != (other.end, other.key, other.salvaged):
            return False
        return self.sha256 == other.sha256 if self.blobs or other.blobs else self.inline == other.inline

    def __hash__(self) -> int:
        return hash(self.digest())

    @property
    def sha256(self) -> str:
        return self.blob or self.uncut_sha256 or hashlib.sha256(self.inline).hexdigest()

    @property
    def blobs(self) -> list[str]:
        """The blobs that it cannot be read without."""
        return [self.blob] if self.blob else [image.blob for image in self.images]

    @property
    def size(self) -> int:
        return len(self.inline) + self.blob_size + sum(image.size for image in self.images)

    @property
    def hides_secret(self) -> bool:
        """Whether it is salvaged text that has been scrubbed. The original would bring the secret back."""
        return self.salvaged and SCRUBBED in self.inline

    def chunks(self, truth: Truth) -> Iterator[bytes]:
        yield from self._body(truth)
        yield self.end

    def read(self, truth: Truth) -> bytes:
        """The whole record, without its line end. A blob that is missing or damaged raises `ArchiveError`."""
        return b"".join(self._body(truth)) if self.blobs else self.inline

    def _body(self, truth: Truth) -> Iterator[bytes]:
        return truth.read_blob(self.blob) if self.blob else images.put_back(self.inline, self.images, truth)

    def stored(self, truth: Truth) -> "Content":
        """The record as a line can hold it, once its images, or all of it, have been put in blobs."""
        if self.blobs or self.salvaged:
            return self
        image_bytes = sum(end - start for start, end in images.spans(self.inline))
        if len(self.inline) - image_bytes > MAX_INLINE_BYTES:
            blob, size = truth.store_blob([self.inline])
            return replace(self, inline=b"", blob=blob, blob_size=size)
        if not image_bytes:
            return self
        rest, cut = images.cut_out(self.inline, truth)
        return replace(self, inline=rest, images=cut, uncut_sha256=self.sha256)

    def digest(self) -> bytes:
        return hashlib.blake2b(repr((self.end, self.key, self.sha256)).encode(), digest_size=16).digest()

    def starts_with(self, other: "Content", truth: Truth) -> bool:
        length = other.size + len(other.end)
        return self._digest_of_first(length, truth) == other._digest_of_first(length, truth)

    def _digest_of_first(self, length: int, truth: Truth) -> bytes:
        digest = hashlib.sha256()
        for chunk in self.chunks(truth):
            digest.update(chunk[:length])
            length = max(0, length - len(chunk))
        return digest.digest()


def encode(fields: Fields) -> bytes:
    return _sealed(orjson.dumps(fields)[1:])


def encode_record(line: int, part: int, slot: int, content: Content) -> bytes:
    return encode_checked_record(line, part, slot, content, is_json=strict_json(content.inline) is not NOT_JSON)


def encode_checked_record(line: int, part: int, slot: int, content: Content, *, is_json: bool) -> bytes:
    """For a caller that has asked `strict_json` itself."""
    if is_json and content.key is None and content.end == b"\n" and not (content.salvaged or content.images):
        return _sealed(b'"n":%d,"part":%d,"slot":%d,"data":%b}' % (line, part, slot, content.inline))
    fields: Fields = {"n": line, "part": part, "slot": slot}
    if content.salvaged:
        fields["salvaged"] = True
    if content.key is not None:
        fields["key"] = content.key
    if content.end != b"\n":
        fields["end"] = content.end.decode()
    if content.images:
        fields |= {"images": [image._asdict() for image in content.images], "sha256": content.uncut_sha256}
    if is_json:
        return _sealed(b"".join([orjson.dumps(fields)[1:-1], DATA, content.inline, b"}"]))
    if content.blob:
        fields |= {"blob": content.blob, "size": content.blob_size}
    else:
        try:
            fields["text"] = content.inline.decode()
        except UnicodeDecodeError:
            fields["base64"] = base64.b64encode(content.inline).decode()
    return encode(fields)


def _sealed(body: bytes) -> bytes:
    return b"".join([CHECKSUM % crc32(body), body, b"\n"])


def strict_json(data: bytes) -> Any:
    """Parses a record that any JSON reader would take as part of a line. Returns `NOT_JSON` for any other."""
    if b"\r" in data or b"\n" in data:
        return NOT_JSON
    try:
        value = orjson.loads(data)
    except orjson.JSONDecodeError:
        return NOT_JSON
    # Each level is one of these, and most records have too few for it to be worth looking.
    has_few_openers = len(data.translate(None, NOT_OPENERS)) <= MAX_NESTING
    return value if has_few_openers or _is_shallow(value) else NOT_JSON


def _is_shallow(value: Any) -> bool:
    level = [value]
    for _ in range(MAX_NESTING + 1):
        containers = [item.values() if type(item) is dict else item for item in level if type(item) in (dict, list)]
        if not containers:
            return True
        level = [item for container in containers for item in container]
    return False


def is_intact(line: bytes) -> bool:
    return line.endswith(b"}\n") and line.startswith(CHECKSUM % crc32(memoryview(line)[CHECKSUM_BYTES:-1]))


def decode_fields(line: bytes) -> Fields:
    """An intact line's fields, without the cost of parsing `data`."""
    data_start = -1 if NOT_A_RECORD.match(line) else line.find(DATA)
    fields: Fields = orjson.loads(line if data_start < 0 else line[:data_start] + b"}")
    return fields


def blobs_in(fields: Fields) -> list[str]:
    """The blobs that a line names."""
    return [fields["blob"]] if "blob" in fields else [image["blob"] for image in fields.get("images", ())]


def decode_content(line: bytes) -> Content:
    if usual := USUAL_RECORD.match(line):
        return Content(line[usual.end() : -2], b"\n")
    fields = decode_fields(line)
    content = Content(end=fields.get("end", "\n").encode(), key=fields.get("key"), salvaged="salvaged" in fields)
    if "images" in fields:
        content.images = tuple(Image(image["at"], image["blob"], image["size"]) for image in fields["images"])
        content.uncut_sha256 = fields["sha256"]
    if "blob" in fields:
        content.blob = fields["blob"]
        content.blob_size = fields["size"]
    elif "text" in fields:
        content.inline = fields["text"].encode()
    elif "base64" in fields:
        content.inline = base64.b64decode(fields["base64"])
    else:
        content.inline = line[line.find(DATA) + len(DATA) : -2]
    return content
