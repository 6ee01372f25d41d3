"""Desktops of the tests' own, with real programs on them."""

import os
import shutil
import subprocess
from contextlib import ExitStack, contextmanager

import pytest

from tests.server import eventually

QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}


def require(*programs):
    if missing := [program for program in programs if not shutil.which(program)]:
        pytest.skip(f"it needs {', '.join(missing)}")


@contextmanager
def running(*command, **options):
    with subprocess.Popen(command, **(QUIET | options)) as process:
        try:
            yield process
        finally:
            process.terminate()


class XDisplay:
    def __init__(self, environment, programs):
        self.environment = environment
        self.programs = programs
        self.name = environment["DISPLAY"]

    def start(self, *command, **options):
        return self.programs.enter_context(running(*command, env=self.environment, **options))

    def ask(self, *command):
        return subprocess.run(command, env=self.environment, capture_output=True, text=True).stdout

    def tk(self, script):
        """Runs Tcl in a new application, which then stays."""
        wish = self.start("wish", stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8")
        wish.stdin.write(f"{script}; update; puts ready; flush stdout\n")
        wish.stdin.flush()
        assert wish.stdout.readline() == "ready\n"

    def copy(self, text, *markers, content_type="STRING"):
        marking = "".join(f"; clipboard append -type {marker} secret" for marker in markers)
        self.tk(f"wm withdraw .; clipboard clear; clipboard append -type {content_type} {{{text}}}{marking}")

    def focus(self, application, title):
        before = self.ask("xprop", "-root", "_NET_ACTIVE_WINDOW")
        self.tk(f"wm withdraw .; toplevel .w -class {{{application}}}; wm title .w {{{title}}}")
        self.wait_for_another_window(before)

    def wait_for_another_window(self, before):
        eventually(lambda: (now := self.ask("xprop", "-root", "_NET_ACTIVE_WINDOW")) != before and "0x0" not in now)


@contextmanager
def x_display(home):
    require("Xvfb", "openbox", "wish", "xclip", "xprop")
    with ExitStack() as programs:
        xvfb = programs.enter_context(running("Xvfb", "-displayfd", "1", "-noreset", stdout=subprocess.PIPE))
        name = f":{int(xvfb.stdout.readline())}"
        environment = {"DISPLAY": name, "HOME": str(home), "PATH": os.environ["PATH"], "LC_ALL": "C.UTF-8"}
        display = XDisplay(environment, programs)
        display.start("openbox", "--startup", f"touch '{home}/managed'")
        eventually((home / "managed").exists)
        yield display
