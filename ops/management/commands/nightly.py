from typing import Any

from conversations.lib.command import Verb
from conversations.lib.errors import ArchiveError
from ops.health import nightly

WORDS = {True: "ok", False: "FAILED", None: "not run"}


class Command(Verb):
    help = "Compare every source, sync, back up to each destination, verify, drill and check coverage. For cron."

    def handle(self, *args: Any, **flags: Any) -> None:
        steps = nightly.run(self.say_waiting)
        text = "\n".join(f"{step.step}: {WORDS[step.ok]}. {step.summary}" for step in steps)
        self.answer(flags, {"results": list(map(vars, steps))}, text)
        if failed := [step.step for step in steps if step.ok is False]:
            raise ArchiveError(f"These failed: {', '.join(failed)}. `threadark status` says what to do.")
