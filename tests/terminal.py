"""A program in a real pseudo-terminal, whose screen can be read."""

import os
import time
from contextlib import suppress

import pexpect
import pyte

ENTER, TAB, ESCAPE, DOWN, PAGE_DOWN = "\r", "\t", "\x1b", "\x1b[B", "\x1b[6~"


class Terminal:
    def __init__(self, machine, command, cwd=None, columns=120, rows=24):
        self.screen = pyte.Screen(columns, rows)
        self.stream = pyte.Stream(self.screen)
        self.raw = ""
        env = {"PATH": os.environ["PATH"], "TERM": "xterm", "LANG": "C.UTF-8"} | machine.env
        program, *arguments = map(str, command)
        self.process = pexpect.spawn(
            program, arguments, cwd=cwd or machine.home, env=env, dimensions=(rows, columns), encoding="utf-8"
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.close(force=True)

    @property
    def text(self):
        return "\n".join(line.rstrip() for line in self.screen.display)

    def type(self, keys):
        self.process.send(keys)

    def resize(self, columns, rows):
        self.screen.resize(rows, columns)
        self.process.setwinsize(rows, columns)

    def until(self, check):
        deadline = time.monotonic() + 30
        while not check():
            assert time.monotonic() < deadline, self.text
            with suppress(pexpect.TIMEOUT):
                self._take(self.process.read_nonblocking(1 << 16, timeout=0.2))

    def shows(self, *texts):
        self.until(lambda: all(text in self.text for text in texts))

    def exit_code(self):
        self.process.expect(pexpect.EOF, timeout=45)
        self._take(self.process.before)
        return self.process.wait()

    def _take(self, output):
        self.raw += output
        self.stream.feed(output)
