import threading
from argparse import ArgumentParser, BooleanOptionalAction
from collections.abc import Callable
from typing import Any

from conversations.keys import vault
from conversations.lib.command import Verb
from conversations.lib.errors import UsageError
from ops.auth.exposure import Exposure
from ops.demo import sandbox
from ops.serving import address, discreet_log, server
from retrieval.threads import DEFAULT_PORT


class Command(Verb):
    help = "Keep the archive current, and serve the viewer, the API and MCP."
    has_json = False

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--port", type=int, help=f"default: {DEFAULT_PORT}. 0 takes any free one, as the demo does")
        parser.add_argument("--no-browser", action="store_true", help="do not open the viewer")
        parser.add_argument("--demo", action="store_true", help="serve an invented history from a temporary archive")
        reach = parser.add_argument_group("for other assistants; each may also be a key under [server] in config.toml")
        reach.add_argument("--host", help="the address to listen on (default: 127.0.0.1)")
        reach.add_argument("--public-url", metavar="URL", help="the https address that others use")
        reach.add_argument("--tls-cert", metavar="FILE", help="a certificate, in PEM")
        reach.add_argument("--tls-key", metavar="FILE", help="its key")
        switch: dict[str, Any] = {"action": BooleanOptionalAction}
        reach.add_argument("--behind-proxy", help="a proxy or a tunnel provides TLS", **switch)
        reach.add_argument("--oauth", help="let hosted assistants ask for your consent", **switch)
        reach.add_argument("--connector-tools", help="also offer `search` and `fetch`, for ChatGPT", **switch)

    def needs_key(self, flags: dict[str, Any]) -> bool:
        return not flags["demo"]

    def handle(self, *args: Any, **flags: Any) -> None:
        if flags["port"] is None:
            flags["port"] = 0 if flags["demo"] else DEFAULT_PORT
        if not 0 <= flags["port"] < 65536:
            raise UsageError("--port must be from 0 to 65535.")
        if flags["demo"]:
            with sandbox.entered() as open_browser:
                self._serve(flags, open_browser, "This history is invented, and its archive is removed on exit. ")
        else:
            self._serve(flags, address.open_browser)

    def _serve(self, flags: dict[str, Any], open_browser: Callable[[], None], remark: str = "") -> None:
        vault.stop_asking()
        discreet_log.use_if_encrypted()

        def announce() -> None:
            self.stdout.write(f"Threadark is at {address.login_url()}\n{remark}Stop it with Ctrl-C.")
            self.stdout.flush()
            if not flags["no_browser"]:
                threading.Thread(target=open_browser, daemon=True).start()

        server.serve(flags["port"], Exposure.chosen(flags), announce)
