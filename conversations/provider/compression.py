"""Reads source files that a harness has compressed."""

import io
from typing import Any, BinaryIO

import zstandard

# Small, because each step's output is held whole and zstd can expand 30,000 times.
STEP_BYTES = 2048


class ZstdReader(io.RawIOBase):
    """Unlike zstandard's own reader, this fails on a truncated file instead of passing it off as a shorter one."""

    def __init__(self, file: BinaryIO) -> None:
        self.file = file
        self.frame = zstandard.ZstdDecompressor().decompressobj()
        self.output = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while not self.output:
            data = (self.frame.unused_data if self.frame.eof else b"") or self.file.read(STEP_BYTES)
            if not data:
                if self.frame.eof:
                    return 0
                raise OSError("the compressed file is cut short")
            if self.frame.eof:
                self.frame = zstandard.ZstdDecompressor().decompressobj()
            try:
                self.output = memoryview(self.frame.decompress(data))
            except zstandard.ZstdError as error:
                raise OSError(f"the compressed file is damaged ({error})") from error
        count = min(len(buffer), len(self.output))
        buffer[:count] = self.output[:count]
        self.output = self.output[count:]
        return count

    def close(self) -> None:
        self.file.close()
        super().close()
