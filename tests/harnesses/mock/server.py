"""Serves a script on loopback, and keeps every request for a test to inspect."""

import json
import threading
from collections import deque
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

from tests.harnesses.mock.apis import api_at
from tests.harnesses.mock.script import Request, Say, Usage, text_of

SIDE_REPLY = Say("A scripted conversation")


class MockModel(ThreadingHTTPServer):
    """Each request that offers tools gets the script's next reply.

    A request without tools is the harness's own, such as one for a title. It gets a fixed reply that costs nothing.
    """

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.script = deque()
        self.requests = []
        self.side_requests = []
        self.spent = Usage()
        self._lock = threading.Lock()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def next_reply(self, request):
        """Returns the reply with its usage, or None once the script has run out."""
        with self._lock:
            if not _offers_tools(request.body):
                self.side_requests.append(request)
                return SIDE_REPLY, Usage()
            self.requests.append(request)
            if not self.script:
                return None
            # No two replies cost the same, so one that is counted twice cannot hide one that is missed.
            number = len(self.requests)
            usage = Usage(input=1000 + number, cache_read=400 + number, output=20 + number)
            self.spent += usage
            return self.script.popleft(), usage


def _offers_tools(body):
    has_tools_item = any(item.get("type") == "additional_tools" for item in body.get("input", []))
    return bool(body.get("tools")) or has_tools_item


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        path = urlsplit(self.path).path
        content = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        api = api_at(path)
        if api is None:
            self.send_error(HTTPStatus.NOT_FOUND)
            return
        body = json.loads(content)
        results = [text_of(result) for result in api.tool_results(body)]
        answer = self.server.next_reply(Request(path, body, results))
        if answer is None:
            self.send_error(HTTPStatus.BAD_REQUEST, "The script has no more replies")
            return
        events = api.stream(body, *answer).encode()
        self.send_response(HTTPStatus.OK)
        self.send_header("Content-Type", "text/event-stream")
        self.send_header("Content-Length", str(len(events)))
        self.end_headers()
        self.wfile.write(events)

    def do_GET(self):
        self.send_error(HTTPStatus.NOT_FOUND)
