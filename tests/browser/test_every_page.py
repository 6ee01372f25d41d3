import ast
import re
from pathlib import Path

from archive_project.urls import pages


def test_every_page_has_a_browser_test():
    covered = set()
    for file in Path(__file__).parent.glob("test_*.py"):
        calls = (node for node in ast.walk(ast.parse(file.read_text())) if isinstance(node, ast.Call))
        covered.update(
            argument.value for call in calls if getattr(call.func, "attr", "") == "covers" for argument in call.args
        )
    routes = {f"/{pattern.pattern}" for pattern in pages.urls[0]} | {"/admin/"}
    assert len(routes) > 10
    assert {_shape(route) for route in routes} - set(map(_shape, covered)) == set()


def _shape(route):
    return re.sub(r"<[^>]+>", "<>", route)
