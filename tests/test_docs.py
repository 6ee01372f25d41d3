"""The manual's links, and its lists of what the code has."""

import re
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from archive_project.cli import VERBS

ROOT = Path(__file__).resolve().parent.parent
DOCS = sorted((ROOT / "docs").glob("*.md"))
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *DOCS]


def read(page):
    return page.read_text(encoding="utf-8")


def links(page):
    return re.findall(r'<(?:a href|img src)="([^"]+)"', MarkdownIt().render(read(page)))


def anchors(page):
    """As GitHub makes them."""
    headings = re.findall(r"<h\d>(.*)</h\d>", MarkdownIt().render(read(page)))
    return {re.sub(r"<.*?>|[^\w\- ]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_every_link_leads_somewhere():
    known = {page: anchors(page) for page in PAGES}
    broken = []
    for page in PAGES:
        for link in links(page):
            file, _, anchor = link.partition("#")
            target = (page.parent / file).resolve() if file else page
            if "://" not in link and (not target.exists() or (anchor and anchor not in known[target])):
                broken.append((page.name, link))
    assert broken == []


def test_the_readme_leads_to_every_page():
    assert {f"docs/{page.name}" for page in DOCS} <= set(links(ROOT / "README.md"))


def test_every_verb_is_listed():
    listed = set(re.findall(r"`(\w+)", read(ROOT / "docs/commands.md")))
    assert {verb for group in VERBS.values() for verb in group} <= listed


@pytest.mark.parametrize("package", ["conversations", "ingest", "retrieval", "ops"])
def test_the_architecture_names_every_folder(package):
    table = read(ROOT / "docs/architecture.md").partition(f"| In `{package}/` |")[2].partition("\n\n")[0]
    folders = {file.parent.name for file in (ROOT / package).glob("*/__init__.py")}
    assert folders - {"management", "templatetags"} <= set(re.findall(r"`(\w+)/`", table))
