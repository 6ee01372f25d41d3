"""The Python names that plugins may use."""

import dataclasses
import inspect
from typing import get_args

from conversations import provider
from ingest import conformance

POSITIONAL = (inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD)
VARIADIC = (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)


def facts():
    yield from _call_facts("python conformance.check", conformance.check)
    for name in provider.__all__:
        value = getattr(provider, name)
        yield f"python provider.{name}"
        if inspect.isfunction(value):
            yield from _call_facts(f"python provider.{name}", value)
        elif inspect.isclass(value):
            yield from _class_facts(f"python provider.{name}", value)
        else:
            for member in get_args(value):
                yield f"python provider.{name} includes {getattr(member, '__name__', member)}"


def _class_facts(name, kind):
    if issubclass(kind, Exception):
        yield f"{name} is an exception"
        return
    yield from _call_facts(name, kind)
    yield f"{name} needs only the methods {sorted(getattr(kind, '__abstractmethods__', []))}"
    fields = [field.name for field in dataclasses.fields(kind)] if dataclasses.is_dataclass(kind) else []
    for member in {*dir(kind), *fields}:
        if member.startswith("_") or hasattr(tuple, member):
            continue
        yield f"{name}.{member}"
        if inspect.isfunction(method := getattr(kind, member, None)):
            yield from _call_facts(f"{name}.{member}", method)


def _call_facts(name, function):
    parameters = [each for each in inspect.signature(function).parameters.values() if each.kind not in VARIADIC]
    yield f"{name}() requires only {[each.name for each in parameters if each.default is each.empty]}"
    for position, parameter in enumerate(parameters, 1):
        yield f"{name}() takes {parameter.name}"
        if parameter.kind in POSITIONAL:
            yield f"{name}() takes {parameter.name} as argument {position}"
        if isinstance(parameter.default, str | int | None):
            yield f"{name}() takes {parameter.name}, by default {parameter.default!r}"
