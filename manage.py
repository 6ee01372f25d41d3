#!/usr/bin/env python3
"""The same entry point as the installed `threadark`."""

from archive_project.cli import main

if __name__ == "__main__":
    raise SystemExit(main())
