"""Installs the harnesses, and then runs their tests where there is no network but loopback."""

import argparse
import os
import sys

from tests.harnesses import installs
from tests.harnesses.drivers import HARNESSES

parser = argparse.ArgumentParser(prog="python -m tests.harnesses", epilog="Other flags go to pytest.")
parser.add_argument("--only", nargs="*", choices=HARNESSES, help="test only these harnesses")
parser.add_argument("--latest", action="store_true", help="test the newest releases instead of the pinned ones")
flags, pytest_flags = parser.parse_known_args()

selection = []
installs.install(installs.NODE)
for name in flags.only or HARNESSES:
    package = HARNESSES[name].package
    if flags.latest:
        package = installs.latest(package)
    installs.install(package)
    selection.append(f"--harness={name}@{package.version}")

pytest = [sys.executable, "-m", "pytest", "tests/harnesses", *selection, *pytest_flags]
# Threadark itself may start a harness, so no key or setting of the user's is left for it to pass on.
environment = {"PATH": "/usr/bin:/bin", "LANG": "C.UTF-8", "HARNESS_CACHE": str(installs.CACHE)}
# The process namespace ends any daemon that a harness leaves behind.
isolated = ["unshare", "--map-root-user", "--net", "--pid", "--kill-child", "--mount-proc"]
os.execvpe("unshare", [*isolated, *pytest], environment)
