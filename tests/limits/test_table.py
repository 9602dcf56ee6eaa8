"""docs/limits.md states each limit, and states it rightly."""

import importlib
import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
LAYERS = ("adapters", "application", "cli", "domain", "projections")
# These bound no input: one is a wait, and past the other Ralph writes a further event.
NOT_OF_INPUT = {"MAX_BACKOFF_SECONDS", "MAX_ERASED_PER_EVENT"}


def stated():
    page = (ROOT / "docs/limits.md").read_text()
    rows = re.findall(r"^\|[^|]+\| ([\d,]+) \|[^|]*\| `([\w.]+)` \|$", page, re.MULTILINE)
    return {name: int(figure.replace(",", "")) for figure, name in rows}


def value_of(name):
    module, _, constant = name.rpartition(".")
    return getattr(importlib.import_module(f"ralph.{module}"), constant)


def test_each_figure_in_the_table_is_that_of_its_constant():
    assert stated() == {name: value_of(name) for name in stated()}


def test_every_public_maximum_is_in_the_table():
    defined = {
        ".".join([*file.relative_to(ROOT).with_suffix("").parts, name])
        for layer in LAYERS
        for file in (ROOT / layer).rglob("*.py")
        for name in re.findall(r"^(MAX_\w+) = ", file.read_text(), re.MULTILINE)
        if name not in NOT_OF_INPUT
    }
    assert defined
    assert defined - stated().keys() == set()
