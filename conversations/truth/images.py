"""Keeps a record's images in blobs of their own, so that one that a harness repeats is stored once."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from conversations.truth.store import Truth

MIN_IMAGE_BYTES = 16 << 10  # A smaller one is not worth a file.
# How a PNG, a JPEG, a GIF and a WebP begin in base64. Looking for each apart is far quicker than one pattern for all.
SIGNATURES = (b"iVBORw0KGg", b"/9j/", b"R0lGOD", b"UklGR")
OPENINGS = (b";base64,", b'"data":"', b'"data": "', b'"base64":"', b'"base64": "')
BASE64 = re.compile(rb"[A-Za-z0-9+/]*={0,2}")
SOME_BASE64 = re.compile(rb"[A-Za-z0-9+/]{200}")


class Image(NamedTuple):
    """An image that was cut out of a record. Its blob holds the base64 text, just as the source wrote it."""

    at: int  # its offset in what is left of the record
    blob: str
    size: int


def spans(record: bytes) -> list[tuple[int, int]]:
    """Finds the long runs of base64 that begin as an image does, or stand where harnesses put an attachment."""
    # Any run that is long enough covers one of these places, and few other records have base64 at one.
    places = range(0, len(record), MIN_IMAGE_BYTES // 2)
    if len(record) < MIN_IMAGE_BYTES or not any(SOME_BASE64.match(record, place) for place in places):
        return []
    starts = {at + 1 for signature in SIGNATURES for at in _places_of(b'"' + signature, record)}
    starts |= {at + len(opening) for opening in OPENINGS for at in _places_of(opening, record)}
    runs = (BASE64.match(record, start) for start in sorted(starts))
    return [run.span() for run in runs if run and run.end() - run.start() >= MIN_IMAGE_BYTES]


def _places_of(text: bytes, record: bytes) -> Iterator[int]:
    at = -1
    while (at := record.find(text, at + 1)) >= 0:
        yield at


def cut_out(record: bytes, truth: Truth) -> tuple[bytes, tuple[Image, ...]]:
    """Stores the record's images, and returns what is left of it with the places where they belong."""
    rest = bytearray()
    images = []
    taken = 0
    for start, end in spans(record):
        rest += record[taken:start]
        images.append(Image(len(rest), truth.store_image(record[start:end]), end - start))
        taken = end
    return bytes(rest + record[taken:]), tuple(images)


def put_back(rest: bytes, images: Sequence[Image], truth: Truth) -> Iterator[bytes]:
    taken = 0
    for image in images:
        yield rest[taken : image.at]
        yield from truth.read_blob(image.blob)
        taken = image.at
    yield rest[taken:]
