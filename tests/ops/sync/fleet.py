"""Machines that share a remote in a folder."""

import json
import shutil
from dataclasses import dataclass
from pathlib import Path

import zstandard

from conversations.keys.age import Key
from tests.machine import Machine
from tests.transcripts import Claude

PASSPHRASE = "correct horse battery staple"


@dataclass
class Fleet:
    folder: Path

    @property
    def remote(self):
        return self.folder / "remote"

    def machine(self, name):
        machine = Machine(self.folder / name)
        machine.env["THREADARK_PASSPHRASE"] = PASSPHRASE
        return machine

    def copy(self, machine, name):
        shutil.copytree(machine.archive, self.folder / name / ".threadark")
        return self.machine(name)

    def sync(self, machine, *flags, expect=0):
        (report,) = json.loads(machine.run("sync", self.remote, "--json", *flags, expect=expect).out)["remotes"]
        return report

    def sync_all(self, *machines):
        return [self.sync(machine) for machine in machines]

    def id_of(self, machine):
        (path,) = machine.archive.glob("state/sync/*/remote.json")
        return json.loads(path.read_text())["machine"]

    def files(self):
        return {path: path.read_bytes() for path in sorted(self.remote.rglob("*")) if path.is_file()}

    def key(self):
        return Key.unwrap(max(self.remote.glob("keys/*")).read_bytes(), PASSPHRASE)

    def decrypted(self):
        """What someone with the passphrase can get from each object, whether or not a list names it."""
        key = self.key()
        paths = [*self.remote.glob("objects/*/[!.]*"), *self.remote.glob("lists/[!.]*")]
        return {path: zstandard.decompress(key.unseal(path.read_bytes())) for path in paths}

    def holding(self, word):
        return [path for path, data in self.decrypted().items() if word.encode() in data]


def say(machine, session, *texts, **options):
    return Claude(session, **options).chat(*texts).save(machine)


def texts(machine, session):
    return [text for _, text in machine.said(session)]


def sessions(machine):
    return sorted(machine.found(""))
