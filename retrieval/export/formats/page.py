"""A thread as one HTML file that looks like its page, and needs nothing else."""

import base64
import hashlib
from importlib.resources import files
from pathlib import Path

from django.template import Context, Engine
from django.utils.safestring import mark_safe

from conversations.models import Thread
from retrieval import threads
from retrieval.reading.display import DisplayedEvent, grouped

STYLESHEETS = ("base.css", "thread.css")


class EmbeddedEvent(DisplayedEvent):
    @property
    def image_uris(self) -> list[str]:
        return [f"data:{media_type};base64,{base64.b64encode(data).decode()}" for media_type, data in self.images]


def page(thread: Thread) -> str:
    events = list(thread.events.order_by("pk"))
    for event in events:
        event.thread = thread  # Spares a query for each.
    style = "".join((files("retrieval") / "static" / "threadark" / name).read_text("utf-8") for name in STYLESHEETS)
    context = {
        "thread": thread,
        "parent_id": threads.parent_id(thread),
        "prompts": [event for event in events if event.opens_turn],
        "groups": grouped([EmbeddedEvent(event, is_whole=True) for event in events]),
        "style": mark_safe(style),
        "style_digest": base64.b64encode(hashlib.sha256(style.encode()).digest()).decode(),
    }
    return _engine().get_template("thread.html").render(Context(context))


def _engine() -> Engine:
    """Uses the viewer's templates. Those in export/ come first, and stand in for the parts that need a server."""
    viewer = Engine.get_default()
    overrides = [str(Path(folder) / "export") for folder in viewer.dirs]
    return Engine(dirs=[*overrides, *viewer.dirs], builtins=viewer.builtins)
