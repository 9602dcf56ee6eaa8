"""The manual's links lead somewhere, and nothing is left out of its lists."""

import re

import pytest

from ralph import application
from support.manual import PAGES, every_command
from support.needs import ROOT


def anchors(page):
    titles = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_to_a_page_and_a_heading(page):
    for file, heading in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists() and (not heading or heading in anchors(target)), (file, heading)


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text()
    assert [page.name for page in PAGES[1:] if f"({page.relative_to(ROOT)})" not in readme] == []


def test_the_api_page_names_every_function():
    page = (ROOT / "docs/python-api.md").read_text()
    assert [
        name for name in application.__all__ if name.islower() and f"`{name}`" not in page
    ] == []


def test_the_commands_page_names_every_command():
    page = (ROOT / "docs/commands.md").read_text()
    assert [name for (name, *_), _ in every_command() if not re.search(f"`{name}[` ]", page)] == []
