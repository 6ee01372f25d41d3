"""Filters by which models' text reaches a page. All of them mask it."""

from datetime import date, datetime

from django import template
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString

from conversations import projects
from conversations.masking import masked, masked_line
from conversations.provider import moment
from retrieval import threads

register = template.Library()
register.filter("masked", masked)
register.filter("line", masked_line)
register.filter("thread_title", threads.title)
register.filter("marks", threads.marks)
register.filter("folder_name", projects.name_of)
register.filter("project_name", threads.project_name)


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
    there = time.astimezone()
    near = {0: "Today", 1: "Yesterday"}.get((date.today() - there.date()).days)
    return f"{near} {there:%H:%M}" if near else f"{there.day} {there:%b %Y}"


@register.filter
def ticks(message: str) -> SafeString:
    """Sets a message's `commands` as code."""
    pieces = (format_html("<code>{}</code>", piece) if at % 2 else piece for at, piece in enumerate(message.split("`")))
    return format_html_join("", "{}", ((piece,) for piece in pieces))


@register.filter
def relation(name: str) -> str:
    return masked("is " * (name in ("about", "caused_by")) + name.replace("_", " "))
