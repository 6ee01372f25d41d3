"""macOS, which is asked in JavaScript through osascript."""

import json

from conversations.provider import SourceError, as_dict, as_str, loads
from ingest.collectors.desktop.programs import TIMEOUT_SECONDS, UNWANTED_TYPES, Desktop, ProgramFailedError, Window

WAIT_SECONDS = 30
PROMPT_SECONDS = 60  # The first look at a window waits until the user has answered the system's question.
# osascript is slow to start, so it waits for a change by itself.
NEXT_COPY = """
ObjC.import("AppKit");
function run([question]) {
  const { seen, seconds, unwanted } = JSON.parse(question);
  const board = $.NSPasteboard.generalPasteboard;
  for (let waited = 0; waited < seconds && Number(board.changeCount) === seen; waited++) delay(1);
  const count = Number(board.changeCount);
  if (count === seen) return JSON.stringify({ count });
  const isWanted = !(ObjC.deepUnwrap(board.types) || []).some((type) => unwanted.includes(type));
  const text = isWanted && ObjC.unwrap(board.stringForType("public.utf8-plain-text"));
  const isSameCopy = Number(board.changeCount) === count;
  return JSON.stringify({ count, text: (isSameCopy && text) || "" });
}
"""
ACTIVE_WINDOW = """
function run() {
  const process = Application("System Events").processes.whose({ frontmost: true })[0];
  const titles = process.windows.name();
  return JSON.stringify({ application: process.displayedName(), bundle: process.bundleIdentifier(), title: titles[0] });
}
"""


class MacOS(Desktop):
    change_count: int | None = None
    last_text = ""

    def check_clipboard(self) -> None:
        self._next_copy(seconds=0)

    def copied_text(self) -> str:
        # The first look tells what was there already, and must not wait for what comes next.
        answer = self._next_copy(seconds=0 if self.change_count is None else WAIT_SECONDS)
        self.change_count = int(str(answer.get("count", 0)))
        self.last_text = as_str(answer.get("text", self.last_text))
        return self.last_text

    def _next_copy(self, *, seconds: int) -> dict[str, object]:
        question = json.dumps({"seen": self.change_count, "seconds": seconds, "unwanted": sorted(UNWANTED_TYPES)})
        return self._ask(NEXT_COPY, question, timeout=2 * seconds + TIMEOUT_SECONDS)

    def check_windows(self) -> None:
        try:
            self._ask(ACTIVE_WINDOW, timeout=PROMPT_SECONDS)
        except ProgramFailedError as error:
            needs = "it needs Accessibility and Automation, under Privacy & Security in System Settings"
            raise SourceError(f"{needs} ({error})") from error

    def active_window(self) -> Window | None:
        answer = self._ask(ACTIVE_WINDOW)
        application = as_str(answer.get("application"))
        return Window(application, as_str(answer.get("title")), as_str(answer.get("bundle"))) if application else None

    def _ask(self, script: str, *arguments: str, timeout: float = TIMEOUT_SECONDS) -> dict[str, object]:
        return as_dict(loads(self.run("osascript", "-l", "JavaScript", "-e", script, *arguments, timeout=timeout)))
