"""Filters by which models' text reaches a page. All of them mask it."""

from datetime import date, datetime

from django import template
from django.template.loader import render_to_string
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString

from conversations.masking import masked, masked_line
from conversations.models import Thread
from conversations.projects import catalog
from conversations.provider import moment
from retrieval import threads

register = template.Library()
register.filter("masked", masked)
register.filter("line", masked_line)
register.filter("thread_title", threads.title)
register.filter("marks", threads.marks)
register.filter("folder_name", catalog.shown_name)
register.filter("project_name", threads.project_name)
register.filter("machine", threads.machine)


@register.filter
def main_directory(thread: Thread) -> str:
    return masked(catalog.for_rows().main_of(thread.project))


@register.filter
def number(value: int) -> str:
    return f"{value:,}"


@register.filter
def local(time: datetime | str | None, pattern: str = "%Y-%m-%d %H:%M") -> str:
    return threads.local(moment(time) if isinstance(time, str) else time, pattern)


@register.filter
def day(time: datetime | None) -> str:
    if time is None:
        return ""
    local_time = time.astimezone()
    days_ago = (date.today() - local_time.date()).days
    if days_ago == 0:
        return f"Today {local_time:%H:%M}"
    if days_ago == 1:
        return f"Yesterday {local_time:%H:%M}"
    return f"{local_time.day} {local_time:%b %Y}"


@register.filter
def ticks(message: str) -> SafeString:
    """Sets a message's `commands` as code."""
    pieces = message.split("`")
    pieces[1::2] = [format_html("<code>{}</code>", command) for command in pieces[1::2]]
    return format_html_join("", "{}", ((piece,) for piece in pieces))


@register.filter
def pasteable(remedy: str) -> SafeString:
    """Sets a remedy's `commands` as code, each with a button that copies it."""
    button = render_to_string("copy_button.html")
    pieces = remedy.split("`")
    pieces[1::2] = [format_html("<code>{}</code>{}", command, button) for command in pieces[1::2]]
    return format_html_join("", "{}", ((piece,) for piece in pieces))


@register.filter
def relation(name: str) -> str:
    words = name.replace("_", " ")
    return masked(f"is {words}" if name in ("about", "caused_by") else words)
