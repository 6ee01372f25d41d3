"""The picker's state, and how each key changes it. `screen` draws it."""

import asyncio
import base64
from collections.abc import Awaitable, Callable
from dataclasses import replace
from pathlib import Path

from prompt_toolkit.application import get_app
from prompt_toolkit.buffer import Buffer
from prompt_toolkit.document import Document

from conversations.lib import desktop, git, options
from conversations.lib.errors import ArchiveError
from conversations.masking import masked_line
from ops.picking import actions, finding
from ops.picking.finding import Choice, Choices
from ops.picking.worker import Worker
from ops.resume.resumer import Resumption
from retrieval.search.request import SearchRequest

ROWS_AT_ONCE = 50
MAX_ROWS = options.of(SearchRequest)["limit"].maximum
PAUSE_SECONDS = 0.06  # Keys that come faster than this share one search.

Action = Callable[[Choice], Awaitable[None]]


class Picker:
    def __init__(self, request: SearchRequest, project: str) -> None:
        self.request = request
        self.project = project  # the one that Tab narrows to
        self.query = Buffer(
            document=Document(request.query), multiline=False, on_text_changed=lambda _: self.search_again()
        )
        self.choices = Choices()
        self.position = 0
        self.preview_scroll = 0
        self.message = ""
        self.is_searching = True
        self.is_acting = False
        self.offered_directory: str | None = None  # where a second Enter resumes a thread whose own is gone
        self.worker = Worker()
        self.search: asyncio.Task[None] | None = None

    @property
    def chosen(self) -> Choice | None:
        return self.choices.shown[self.position] if self.choices.shown else None

    def search_again(self) -> None:
        self.request = replace(self.request, query=self.query.text, limit=ROWS_AT_ONCE)
        self._select(0)
        self._start_search()

    def switch_scope(self) -> None:
        if self.project:
            self.request = replace(self.request, project="" if self.request.project else self.project)
            self.search_again()

    def move(self, rows: int) -> None:
        count = len(self.choices.shown)
        self._select(max(0, min(self.position + rows, count - 1)))
        has_more = count < min(self.choices.total, MAX_ROWS)
        if has_more and self.position == count - 1 and not self.is_searching:
            self.request = replace(self.request, limit=min(2 * count, MAX_ROWS))
            self._start_search()

    def start(self, action: Action) -> None:
        if not self.is_acting:
            self.is_acting = True
            get_app().create_background_task(self._act(action))

    def leave(self, resumption: Resumption | None = None) -> None:
        if not get_app().is_done:
            get_app().exit(result=resumption)

    async def resume(self, choice: Choice) -> None:
        directory = self.offered_directory
        try:
            resumption = await self.worker.run(lambda: actions.ready_to_resume(choice, directory))
        except actions.DirectoryGoneError as error:
            here = git.project_of(Path.cwd())
            if choice == self.chosen:
                self.offered_directory = here
                self.message = f"{error} Press Enter again to resume in {masked_line(here, 200)}."
        else:
            self.leave(resumption)

    async def open_in_viewer(self, choice: Choice) -> None:
        await self.worker.run(lambda: actions.open_in_viewer(choice))
        self.message = "Opened in the viewer."

    async def copy_handoff(self, choice: Choice) -> None:
        text = await self.worker.run(lambda: actions.handoff_of(choice))
        if await self.worker.run(lambda: desktop.copy(text)):
            self.message = "Copied a handoff. Paste it into any agent."
            return
        # OSC 52, which also works over SSH. A terminal does not say whether it obeyed.
        output = get_app().output
        output.write_raw(f"\x1b]52;c;{base64.b64encode(text.encode(errors='replace')).decode()}\x07")
        output.flush()
        self.message = f"Asked the terminal to copy a handoff. If it did not: threadark handoff {choice.thread_id}"

    def _select(self, position: int) -> None:
        self.position = position
        self.preview_scroll = 0
        self.message = ""
        self.offered_directory = None

    def _start_search(self) -> None:
        if self.search:
            self.search.cancel()
        self.is_searching = True
        self.search = get_app().create_background_task(self._search(self.request))

    async def _search(self, request: SearchRequest) -> None:
        await asyncio.sleep(PAUSE_SECONDS)
        try:
            options.check_length("The query", request.query)
            self.choices = await self.worker.run(lambda: finding.find(request))
        except (ArchiveError, OSError) as error:
            self.choices = Choices(notices=[str(error)])
        self.position = max(0, min(self.position, len(self.choices.shown) - 1))
        self.is_searching = False
        get_app().invalidate()

    async def _act(self, action: Action) -> None:
        # The rows on the screen may still be those of an earlier query.
        while self.search and not self.search.done():
            await asyncio.wait([self.search])
        try:
            if choice := self.chosen:
                await action(choice)
        except (ArchiveError, OSError) as error:
            self.message = str(error)
        self.is_acting = False
        get_app().invalidate()
