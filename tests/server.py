"""The real `threadark serve`, on a free port of a scratch machine."""

import http.client
import json
import time
from contextlib import contextmanager
from dataclasses import dataclass
from urllib.parse import urlsplit


@dataclass
class Reply:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def text(self):
        return self.body.decode()

    @property
    def json(self):
        return json.loads(self.body)


class Server:
    def __init__(self, machine, process):
        self.machine, self.process = machine, process
        line = process.stdout.readline().decode()
        assert "http" in line, process.stderr.read().decode()
        self.entrance = line.split()[-1]
        self.url, _, self.key = self.entrance.partition("/?key=")
        self.port = urlsplit(self.url).port

    def request(self, path, method="GET", body=None, headers=None, keyed=True):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)
        try:
            connection.request(
                method, path, body, ({"Authorization": f"Bearer {self.key}"} if keyed else {}) | (headers or {})
            )
            response = connection.getresponse()
            return Reply(response.status, response.headers, response.read())
        finally:
            connection.close()

    def uploads(self):
        return {dump["name"]: dump["state"] for dump in self.request("/api/uploads").json}

    def found(self, query):
        return [result["session_id"] for result in self.request(f"/api/search?query={query}").json["results"]]


@contextmanager
def serving(machine, *flags):
    process = machine.start("serve", "--port", 0, "--no-browser", *flags)
    try:
        yield Server(machine, process)
    finally:
        process.terminate()
        errors = process.communicate(timeout=30)[1].decode()
    assert (process.returncode, errors) == (0, ""), errors


def eventually(check, seconds=45):
    deadline = time.monotonic() + seconds
    while not (result := check()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.1)
    return result
