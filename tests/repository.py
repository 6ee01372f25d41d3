"""A real git repository, whose commits are made at chosen times."""

import os
import subprocess


class Repository:
    def __init__(self, machine, name):
        self.machine, self.path = machine, machine.home / name
        self.path.mkdir()
        self.git("init", "-b", "main")
        self.git("config", "user.email", "me@example.org")

    def git(self, *arguments, at="", author="me@example.org"):
        env = {"PATH": os.environ["PATH"], "HOME": str(self.machine.home), "TZ": "UTC"}
        for role in ("AUTHOR", "COMMITTER"):
            env |= {f"GIT_{role}_NAME": "Me", f"GIT_{role}_EMAIL": author, f"GIT_{role}_DATE": at}
        return subprocess.check_output(["git", *arguments], cwd=self.path, env=env, text=True, stderr=subprocess.STDOUT)

    def commit(self, message, at, *files, **who):
        for file in files:
            self.machine.write(f"{self.path.name}/{file}", f"{message} {at}")
        self.git("add", ".")
        return self.git("commit", "-m", message, at=at, **who)
