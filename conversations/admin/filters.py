"""List filters that never look through a large table for their choices."""

import re
from collections.abc import Callable, Iterable
from typing import Any

from django.contrib.admin import SimpleListFilter
from django.db.models import Model, Q, QuerySet
from django.http import HttpRequest

from conversations.lib.errors import UsageError
from conversations.masking import masked, masked_line

MAX_CHOICES = 50
LABEL_WIDTH = 60


def whole_number(name: str, text: str) -> int:
    if not re.fullmatch(r"[1-9][0-9]{0,9}", text):
        raise UsageError(f"{name} must be a whole number from 1, of at most ten digits.")
    return int(text)


def one_of(name: str, choices: Iterable[str]) -> type[SimpleListFilter]:
    return _filter(name, lambda: choices, lambda value: Q(**{name: value}))


def seen_in(model: type[Model], name: str) -> type[SimpleListFilter]:
    """Offers the values that a small table holds."""

    def choices() -> list[str]:
        found = model._default_manager.order_by(name).values_list(name, flat=True).distinct()[:MAX_CHOICES]
        # A choice is also written into its link, where a masked one would select nothing.
        return [value for value in found if value and masked(value) == value]

    return _filter(name, choices, lambda value: Q(**{name: value}))


def flag(name: str) -> type[SimpleListFilter]:
    def condition(value: str) -> Q:
        if value not in ("yes", "no"):
            raise UsageError(f"{name} must be yes or no.")
        return Q(**{name: value == "yes"})

    return _filter(name, lambda: ("yes", "no"), condition)


def in_thread(condition: Callable[[int], Q]) -> type[SimpleListFilter]:
    """Returns a filter that offers no choices, since a thread's page links to it."""
    return _filter("thread", tuple, lambda value: condition(whole_number("thread", value)))


def _filter(name: str, offered: Callable[[], Iterable[str]], condition: Callable[[str], Q]) -> type[SimpleListFilter]:
    class Filter(SimpleListFilter):
        title = name.replace("_", " ")
        parameter_name = name

        def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
            # Django ignores a filter that has no choices, so the one in force is always among them.
            choices = dict.fromkeys([*offered(), self.value()])
            return [(value, masked_line(value, LABEL_WIDTH)) for value in choices if value]

        def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
            return queryset.filter(condition(value)) if (value := self.value()) else queryset

    return Filter
