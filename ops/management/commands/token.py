from argparse import ArgumentParser
from typing import Any

from conversations import access
from conversations.lib.command import Actions, Verb
from ops.auth import tokens


class Command(Verb):
    help = "Create, list and revoke the tokens with which other assistants reach the server's MCP tools and API."

    def add_arguments(self, parser: ArgumentParser) -> None:
        action = Actions(parser).add
        action("list", "every token and OAuth grant (the default)")
        create = action("create", "make a token, and print it this once", "NAME")
        create.add_argument("--role", choices=access.ROLES, default=access.READER, help="default: reader")
        create.add_argument("--project", action="append", default=[], help="limit it to these; a directory or its name")
        create.add_argument(
            "--rate-limit", type=int, default=tokens.DEFAULT_RATE, metavar="N", help="requests a minute (%(default)s)"
        )
        action("revoke", "end a token or a grant at once", "NAME_OR_ID")

    def handle(self, *args: Any, **flags: Any) -> None:
        if flags["action"] == "create":
            self._create(flags)
        elif flags["action"] == "revoke":
            self._revoke(flags)
        else:
            self._list(flags)

    def _create(self, flags: dict[str, Any]) -> None:
        token, secret = tokens.create(flags["subject"], flags["role"], flags["project"], flags["rate_limit"])
        if not flags["json"]:
            self.tell(f"{token.summary}\nSend it as `Authorization: Bearer TOKEN`. It is not shown again.")
        self.answer(flags, token.as_json() | {"token": secret}, secret)

    def _revoke(self, flags: dict[str, Any]) -> None:
        revoked = tokens.revoke(flags["subject"])
        text = "\n".join(f"Revoked {token.summary}" for token in revoked)
        self.answer(flags, {"revoked": [token.as_json() for token in revoked]}, text)

    def _list(self, flags: dict[str, Any]) -> None:
        listed = tokens.load().tokens
        text = "\n".join(token.summary for token in listed) or "No tokens. `threadark token create NAME` makes one."
        self.answer(flags, {"tokens": [token.as_json() for token in listed]}, text)
