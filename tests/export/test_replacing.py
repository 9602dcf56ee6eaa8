"""Which files an export or a report may replace."""

import os
from itertools import count
from pathlib import Path

import pytest

from support.commands import ralph
from support.custody import vkey, work
from support.hard_days import Forked

BOTH = ("export", "--out", "n.csv", "--out", "n.html")


@pytest.fixture(autouse=True)
def one_result():
    work("a")


@pytest.mark.parametrize(
    ("command", "mine"),
    [("export", "jobs.jsonl"), ("export", "n.jsonl.dsse.json"), ("report", "p.html")],
)
def test_a_file_of_the_users_is_replaced_only_by_force(command, mine):
    Path(mine).write_text("mine")
    assert "--force" in ralph(command, "--out", mine, expect=2).err
    assert Path(mine).read_text() == "mine"
    ralph(command, "--out", mine, "--force")
    ralph(command, "--out", mine)


@pytest.mark.parametrize("options", [[], ["--allow-dirty"]])
def test_an_export_is_replaced_until_the_user_adds_to_it(options):
    ralph(*BOTH, *options)
    work("b")
    ralph(*BOTH, *options)
    with Path("n.csv").open("a") as file:
        file.write("my note")
    assert "n.csv has changed" in ralph(*BOTH, expect=2).err
    assert Path("n.csv").read_text().endswith("my note")


def test_a_report_spares_an_exported_page():
    ralph(*BOTH)
    ralph("report", "--out", "n.html", expect=2)
    ralph("verify", "n.html", "--key", vkey())


@pytest.mark.parametrize("placed", range(5))
def test_an_export_killed_between_its_files_can_be_repeated(placed):
    def die_while_placing():
        replace, seen = Path.replace, count()

        def dying(path, target):
            if "n." in target.name and next(seen) == placed:
                Path("died").touch()
                os._exit(9)
            return replace(path, target)

        Path.replace = dying

    ralph(*BOTH)
    work("b")
    Forked("log", *BOTH, prepare=die_while_placing).wait()
    assert Path("died").exists()
    work("c")
    ralph("export", "--out", "n.csv")
    assert ralph("verify", "n.html", "--key", vkey()).json["results"] == 3
    assert not Path(".n.jsonl.digests").exists()
