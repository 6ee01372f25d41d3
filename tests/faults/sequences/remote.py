"""The folder that the machines sync through. It is read by docs/sync-format.md, with none of the product's code."""

import random
import shutil
from contextlib import contextmanager, suppress

import pyrage
import zstandard

from tests.faults.sequences import copies


class Remote:
    def __init__(self, folder):
        self.folder = folder
        self.passphrases = [copies.PASSPHRASE]  # oldest first
        self._identities = {}  # by the bytes of each key object that there has been
        self._texts = {}  # by the bytes of each object that has been decrypted
        self._ranks = {}  # by name, the order in which the objects were written

    def files(self):
        """The bytes of each object by its name, oldest first, so that a sequence picks the same one each time."""
        paths = (path for path in self.folder.rglob("[!.]*") if path.is_file())
        files = {path.relative_to(self.folder).as_posix(): path.read_bytes() for path in paths}
        for name, sealed in files.items():
            if name.startswith("keys/"):
                self._learn_key(sealed)
        # Names are random, and one sync writes several objects at a time.
        for name in sorted(files.keys() - self._ranks.keys(), key=lambda name: self._likeness(name, files[name])):
            self._ranks[name] = len(self._ranks)
        return dict(sorted(files.items(), key=lambda file: self._ranks[file[0]]))

    def readable_words(self):
        """The words in whatever the latest lists name and a reader can get."""
        files = self.files()
        latest = {name.removeprefix("lists/")[:16]: name for name in sorted(files) if name.startswith("lists/")}
        words = set()
        for machine, name in latest.items():
            for path, pieces in self._listed(files, machine, name).items():
                # A journal's entries stand alone, and a log's lines do not.
                if path.startswith("journal/") or all(pieces):
                    words |= copies.words_in(b"".join(pieces))
        return words

    def traces(self, machine_id=""):
        """The words that the passphrase gives from one machine's objects or from all, listed or not."""
        texts = (self._text(sealed) for name, sealed in self.files().items() if machine_id in name)
        return copies.words_in(b"".join(texts))

    def words_in_the_clear(self):
        return copies.words_in(b"".join(name.encode() + sealed for name, sealed in self.files().items()))

    @contextmanager
    def half_arrived(self, last_seen, seed):
        """Shows a machine only some of the changes since it last looked, and then adds its own to the whole."""
        whole = self.files()
        partial = _partly_changed(last_seen, whole, random.Random(seed))
        self._become(partial)
        yield
        after = self.files()
        deleted = partial.keys() - after.keys()
        written = {name: sealed for name, sealed in after.items() if partial.get(name) != sealed}
        self._become({name: sealed for name, sealed in whole.items() if name not in deleted} | written)

    def _become(self, files):
        shutil.rmtree(self.folder, ignore_errors=True)
        for name, sealed in files.items():
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).write_bytes(sealed)

    def _listed(self, files, machine, list_name):
        """The pieces of each file that a list names. A bad piece is empty."""

        def parse(lines):
            return {path: [piece(word) for word in words if ":" in word] for path, *words in map(str.split, lines)}

        def piece(word):
            return self._text(files.get(f"objects/{machine}/{word.partition(':')[0]}", b""))

        listed = parse(self._text(files[list_name]).decode().splitlines()[1:])
        base = listed.pop("base", [])
        return parse(b"".join(base).decode().splitlines()) | listed if all(base) else {}

    def _learn_key(self, wrapped):
        for passphrase in self.passphrases:
            if wrapped not in self._identities:
                with suppress(pyrage.DecryptError):
                    secret = pyrage.passphrase.decrypt(wrapped, passphrase).decode().strip()
                    self._identities[wrapped] = pyrage.x25519.Identity.from_str(secret)

    def _text(self, sealed):
        if sealed not in self._texts:
            try:
                self._texts[sealed] = zstandard.decompress(pyrage.decrypt(sealed, list(self._identities.values())))
            except (pyrage.DecryptError, OSError):
                return b""
        return self._texts[sealed]

    def _likeness(self, name, sealed):
        text = self._text(sealed)
        return name.partition("/")[0], sorted(copies.words_in(text)), text.count(b"\n"), len(text)


def _partly_changed(before, after, chance):
    """Each new object has come, or has come in part, or has not. Each deleted one may still be there."""
    partial = {}
    for name, sealed in (before | after).items():
        has_changed = before.get(name) != after.get(name)
        fate = chance.random() if has_changed else 1
        if fate > 0.4 and name in after:
            partial[name] = sealed
        elif fate <= 0.4 and name in before:
            partial[name] = before[name]
        elif fate < 0.1:
            partial[name] = sealed[: len(sealed) // 2]
    return partial
