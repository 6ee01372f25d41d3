"""One archive with a backup and newer records, prepared once and put back for each test that spoils it."""

import re
import shlex
import shutil
from pathlib import Path

from tests.machine import Machine
from tests.transcripts import Claude

SAID = ("plant the quince", "quince planted", "water the medlar", "medlar watered")
NOTES = ("older than the backup", "newer than the backup")


class Prepared(Machine):
    """It is put back in the same place, because the list of destinations holds absolute paths."""

    def __init__(self, folder):
        super().__init__(folder / "home")
        self.disk = self.home / "backup disk"
        self.pristine = folder / "pristine"
        with self:
            Claude().chat(*SAID[:2]).save(self)
            self.ingest()
            self.run("note", "s1", NOTES[0])
            self.run("backup", self.disk)
            self.run("nightly")
            self.source = Claude().chat(*SAID).save(self)
            self.ingest()
            self.run("note", "s1", NOTES[1])
            self.original = self.source.read_bytes()
        self.source.unlink()
        shutil.copytree(self.home, self.pristine)

    def reset(self):
        shutil.rmtree(self.home)
        shutil.copytree(self.pristine, self.home)
        return self

    def file(self, pattern):
        return max(self.home.glob(pattern))

    def follow(self, advice):
        """Runs each command in the advice as it is printed. One after "If you no longer" is an alternative."""
        commands = re.findall(r"`((?:threadark|rm) [^`]+)`", advice.partition("If you no longer")[0])
        assert commands, f"no command in: {advice}"
        for command in commands:
            program, *arguments = shlex.split(command)
            if program == "rm":
                Path(*arguments).unlink()
            else:
                self.run(*(self.disk if word == "DEST" else word for word in arguments))

    def assert_whole(self):
        assert self.json("status")["problems"] == []
        assert [text for _, text in self.said("s1")] == list(SAID)
        assert self.run("export", "s1", "--format", "original").raw == self.original
        assert [note["text"] for note in self.json("note", "s1")["notes"]] == list(NOTES)
