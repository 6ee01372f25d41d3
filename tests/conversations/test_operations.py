import io
import json
from dataclasses import dataclass
from pathlib import Path

import pytest
from django.core.management import CommandError, get_commands

from archive_project.cli import VERBS
from conversations import access
from conversations.lib import operations, options
from conversations.lib.answers import Answer, omitted_if_none
from conversations.lib.errors import ForbiddenError, UsageError
from conversations.lib.operations import operation
from conversations.lib.options import REQUIRED, option
from conversations.lib.verbs import OperationVerb
from retrieval.search.request import SearchRequest
from tests.server import serving


@dataclass(frozen=True)
class ListRequest:
    shop: str = option("", str, "where")


@dataclass(frozen=True)
class BuyRequest:
    item: str = option(REQUIRED, str, "what", positional=True, is_words=True)
    shop: str = option("", str, "where")
    receipts: tuple[Path, ...] = option((), Path, "proof", is_repeated=True, command_line_only=True, flag="--receipt")


@dataclass(frozen=True)
class Basket(Answer):
    shop: str | None
    item: str | None = omitted_if_none()
    receipts: list[str] | None = omitted_if_none()

    def as_text(self):
        return f"{self.item} from {self.shop}"


@operation()
def listing(request: ListRequest) -> Basket:
    """Show the basket."""
    return Basket(request.shop or None)


@operation(role=access.WRITER)
def buy(request: BuyRequest) -> Basket:
    """Buy something."""
    return Basket(request.shop, request.item, [path.name for path in request.receipts])


class Shop(OperationVerb):
    operation = listing
    actions = {"buy": buy}


def printed(*arguments):
    output = io.StringIO()
    command = Shop(stdout=output)
    command.handle(**vars(command.create_parser("threadark", "shop").parse_args(arguments)))
    return output.getvalue()


def test_words_are_joined_and_a_flag_before_the_action_counts():
    assert printed("--shop", "Mill", "buy", "rye", "bread") == "rye bread from Mill\n"


def test_a_repeated_flag_keeps_each_value_whole():
    basket = json.loads(printed("buy", "tea", "--receipt", "a,b", "--receipt", "c", "--json"))
    assert basket["receipts"] == ["a,b", "c"]


def test_only_an_omitted_field_is_left_out_of_the_json():
    assert json.loads(printed("--json")) == {"shop": None}


def test_text_cannot_drive_the_terminal():
    assert "\x1b" not in printed("buy", "\x1b[2J")


def test_reveal_is_a_flag_only_where_it_is_declared():
    with pytest.raises(CommandError, match="--reveal"):
        printed("--reveal")


def test_a_command_line_flag_is_not_in_the_schema():
    assert list(options.schema(BuyRequest)["properties"]) == ["item", "shop"]


def test_a_command_line_flag_is_refused_from_elsewhere():
    with pytest.raises(UsageError, match="no argument 'receipts'"):
        options.parse(BuyRequest, {"item": "tea", "receipts": "receipt.txt"})


@pytest.mark.parametrize("run", [buy, buy.render])
def test_the_role_is_required_however_an_operation_is_run(run):
    with access.acting_as(access.Grant("guest", access.READER)), pytest.raises(ForbiddenError):
        run(BuyRequest("tea"))


@pytest.mark.parametrize("kind", ["tool", "route"])
def test_no_two_operations_share_a_name(kind):
    names = [getattr(declared, kind) for declared in operations.declared() if getattr(declared, kind)]
    assert sorted(names) == sorted(set(names))


def test_the_usage_lists_every_verb():
    commands = {name for name, app in get_commands().items() if not app.startswith("django")}
    listed = {verb for group in VERBS.values() for verb in group}
    assert commands - listed == {"consume", "answer"}  # Only `serve` runs them.


def test_a_command_loads_no_server_library(machine):
    machine.env["PYTHONPROFILEIMPORTTIME"] = "1"
    _, timings = machine.start("search", "anything").communicate(timeout=60)
    imported = {line.rpartition("|")[2].strip() for line in timings.decode().splitlines()}
    assert imported & {"django", "ninja", "pydantic", "mcp"} == {"django"}


@pytest.mark.parametrize(("word", "meaning"), [("1", True), ("Yes", True), ("off", False), (False, False)])
def test_a_boolean_has_the_spellings_of_a_query_string(word, meaning):
    assert options.parse(SearchRequest, {"starred": word}).starred is meaning


def test_only_a_route_released_without_the_check_ignores_an_unknown_parameter(machine):
    with serving(machine) as server:
        assert server.request("/api/commitments?all=1&_=5").status == 200
        assert server.request("/api/search?_=5").status == 400
