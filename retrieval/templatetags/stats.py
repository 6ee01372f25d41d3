from django import template

from retrieval.stats.answer import cost
from retrieval.stats.focus import Focus, model_address

register = template.Library()
register.filter("cost", cost)
register.filter("model_address", model_address)


@register.filter
def on_day(focus: Focus, day: str) -> str:
    """Returns the address of a day's threads."""
    return focus.choosing("day", day).threads_address()


@register.filter
def ordered_by(address: str, figure: str) -> str:
    """Sorts the list of threads at an address."""
    separator = "&" if "?" in address else "?"
    return f"{address}{separator}order={figure}"
