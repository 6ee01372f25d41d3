"""Runs a command in a forked child, and makes its nth write, fsync, rename or unlink go wrong."""

import errno
import os
import stat
import tempfile
import threading
import traceback
from pathlib import Path

FINISHED, INTERRUPTED, BROKEN = 0, 70, 71
FAULTS = ["kill", "full disk", "power cut"]
IS_THOROUGH = bool(os.environ.get("EVERY_STEP"))  # as `make interruptions` sets it
CALLS = ("write", "fsync", "replace", "rename", "link", "unlink")


class Disk:
    """Knows what a power cut would take: bytes after a file's last fsync, and renames since their folder's."""

    def __init__(self, fault, step, spare):
        self.fault, self.steps_left, self.spare = fault, step, spare
        self.real = {name: getattr(os, name) for name in CALLS}
        self.unsynced, self.renames = {}, []
        self.one_at_a_time = threading.RLock()  # A sync uploads from several threads, and a power cut stops them all.

    def install(self):
        for name in CALLS:
            setattr(os, name, lambda *arguments, name=name, **options: self.call(name, arguments, options))

    def call(self, name, arguments, options):
        if name == "write" and not stat.S_ISREG(os.fstat(arguments[0]).st_mode):
            return self.real[name](*arguments)
        with self.one_at_a_time:
            return self.step(name, arguments, options)

    def step(self, name, arguments, options):
        self.steps_left -= 1
        # A full disk stays full, though files can still be removed.
        if self.steps_left == 0 or (self.steps_left < 0 and name == "write"):
            self.fail(name, arguments)
        if name == "write":
            status = os.fstat(arguments[0])
            if status.st_ino not in self.unsynced:
                self.unsynced[status.st_ino] = os.dup(arguments[0]), status.st_size
        elif name == "fsync":
            inode = os.fstat(arguments[0]).st_ino
            self.unsynced.pop(inode, None)
            self.renames = [rename for rename in self.renames if rename[0] != inode]
        elif name in ("replace", "rename"):
            source, target = map(Path, arguments)
            displaced = self.spare / str(self.steps_left) if target.is_file() else None
            if displaced:
                self.real["link"](target, displaced)
            self.renames.append((target.parent.stat().st_ino, source, target, displaced))
        return self.real[name](*arguments, **options)

    def fail(self, name, arguments):
        if name == "write" and self.fault != "power cut":
            self.real[name](arguments[0], bytes(arguments[1])[: len(arguments[1]) // 2])
        if self.fault == "full disk":
            raise OSError(errno.ENOSPC, "No space left on device")
        if self.fault == "power cut":
            for descriptor, size in self.unsynced.values():
                os.ftruncate(descriptor, size)
            for _, source, target, displaced in reversed(self.renames):
                if target.exists() and source.parent.exists():
                    self.real["rename"](target, source)
                    if displaced:
                        self.real["rename"](displaced, target)
        os._exit(INTERRUPTED)


def interrupted(machine, arguments, fault, step):
    """Returns False if the command needs fewer steps than that."""
    with tempfile.TemporaryDirectory(dir=machine.home.parent) as spare:
        if (child := os.fork()) == 0:
            code = BROKEN
            try:
                disk = Disk(fault, step, Path(spare))
                disk.install()
                machine.run(*arguments, expect=None)
                code = FINISHED if disk.steps_left > 0 else INTERRUPTED
            except BaseException:
                traceback.print_exc()
            finally:
                os._exit(code)
        code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert code != BROKEN, f"a traceback, from a {fault} at step {step}"
    return code == INTERRUPTED
