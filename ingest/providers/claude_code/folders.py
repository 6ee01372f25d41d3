"""The name of the folder in which Claude Code looks for a project's sessions."""

import string
import struct

MAX_LENGTH = 200
KEPT = frozenset(string.ascii_letters + string.digits)
BASE_36 = string.digits + string.ascii_lowercase


def project_folder(project: str) -> str:
    # Claude Code is JavaScript, to which an emoji is two characters.
    units = [unit for (unit,) in struct.iter_unpack("<H", project.encode("utf-16-le", "surrogatepass"))]
    name = "".join(chr(unit) if chr(unit) in KEPT else "-" for unit in units)
    if len(name) <= MAX_LENGTH:
        return name
    return f"{name[:MAX_LENGTH]}-{_hash(units)}"


def _hash(units: list[int]) -> str:
    """Returns the magnitude of a signed 32-bit string hash, in base 36."""
    unsigned = 0
    for unit in units:
        unsigned = (unsigned * 31 + unit) % 2**32
    magnitude = min(unsigned, 2**32 - unsigned)
    digits = ""
    while magnitude:
        magnitude, digit = divmod(magnitude, 36)
        digits = BASE_36[digit] + digits
    return digits or "0"
