from typing import Any

from conversations.lib.command import Verb
from conversations.lib.errors import ArchiveError
from conversations.masking import printable
from ops.health import nightly

WORDS = {True: "ok", False: "FAILED", None: "not run"}


class Command(Verb):
    help = "Compare every source, back up to each known destination, verify, drill and check coverage. For cron."

    def handle(self, *args: Any, **flags: Any) -> None:
        results = nightly.run(self.say_waiting)
        if flags["json"]:
            self.print_json({"results": [vars(result) for result in results]})
        else:
            self.stdout.write(printable("\n".join(f"{one.step}: {WORDS[one.ok]}. {one.summary}" for one in results)))
        if failed := [result.step for result in results if result.ok is False]:
            raise ArchiveError(f"These failed: {', '.join(failed)}. `threadark status` says what to do.")
