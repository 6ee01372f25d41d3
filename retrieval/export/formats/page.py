"""A thread as one HTML file that looks like its page, and needs nothing else."""

import base64
import hashlib
from functools import partial
from importlib.resources import files
from pathlib import Path

from django.template import Context, Engine
from django.utils.safestring import mark_safe

from conversations.models import OPENS_TURN, Thread
from retrieval import threads
from retrieval.reading import windows
from retrieval.reading.display import DisplayedEvent
from retrieval.reading.steps import steps_between

STYLESHEETS = ("base.css", "thread.css")


class EmbeddedEvent(DisplayedEvent):
    @property
    def image_uris(self) -> list[str]:
        return [f"data:{media_type};base64,{base64.b64encode(data).decode()}" for media_type, data in self.images]


def page(thread: Thread) -> str:
    embedded = partial(EmbeddedEvent, is_whole=True)
    window = windows.whole(thread, embedded)
    for fold in window.folds:
        fold.steps = steps_between(thread, fold.first.key, fold.last.key, embedded)
    style = "".join((files("retrieval") / "static" / "threadark" / name).read_text("utf-8") for name in STYLESHEETS)
    context = {
        "thread": thread,
        "parent_id": threads.parent_id(thread),
        "prompts": thread.events.filter(OPENS_TURN).order_by("pk"),
        "window": window,
        "style": mark_safe(style),
        "style_digest": base64.b64encode(hashlib.sha256(style.encode()).digest()).decode(),
    }
    return _engine().get_template("thread.html").render(Context(context))


def _engine() -> Engine:
    """Uses the viewer's templates. Those in export/ come first, and stand in for the parts that need a server."""
    viewer = Engine.get_default()
    overrides = [str(Path(folder) / "export") for folder in viewer.dirs]
    return Engine(dirs=[*overrides, *viewer.dirs], builtins=viewer.builtins)
