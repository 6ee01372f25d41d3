from dataclasses import dataclass, field


@dataclass
class EncryptReport:
    encrypted: bool
    files: int = 0  # that this run converted in the archive
    generations: int = 0  # that are now as the archive is
    in_keyring: bool = False
    unreached: list[str] = field(default_factory=list)  # copies that are still as the archive was
    sources: list[str] = field(default_factory=list)  # the harnesses' own stores, which are plain
