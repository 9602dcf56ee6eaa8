"""A result that was built on one that no longer stands says so."""

import csv
from pathlib import Path

import pytest

from ralph.application import results, run, seed, withdraw
from support.campaigns import Scripted, assembly, section
from support.commands import ralph
from support.custody import vkey

WITHDRAW = ("review", "withdraw", "a")


@pytest.mark.parametrize(
    ("commands", "fate"),
    [
        ([WITHDRAW], "withdrawn"),
        ([("redact", "a", "--reason", "asked to", "--yes")], "redacted"),
        ([WITHDRAW, ("review", "retry", "a")], "superseded"),
    ],
)
def test_every_form_of_export_says_so_at_any_depth(ledger, commands, fate):
    built = [assembly("mid", ["a"]), assembly("top", ["mid", "b"])]
    seed(ledger, [section("a"), section("b"), *built])
    run(ledger, Scripted())
    assert "rests on" not in ralph("export").err
    for command in commands:
        ralph(*command)
    said = f"rests on {fate} a"
    assert f"top {said}" in ralph("export", "--out", "n.csv", "--out", "n.html").err
    with Path("n.csv").open(encoding="utf-8-sig") as file:
        assert [row["reason"] for row in csv.DictReader(file)][1:] == ["", said, said]
    assert Path("n.html").read_text().count(said) == 2
    lost = [{"job_id": 1, "ref": "a", "fate": fate}]
    assert [each["rests_on_withdrawn"] for each in ralph("export").lines] == [[], lost, lost]
    ralph("verify", "n.csv", "--key", vkey())


def test_a_record_names_ten_at_most_and_each_once(ledger):
    refs = [f"s{number}" for number in range(12)]
    seed(ledger, [*map(section, refs), assembly("mid", refs), assembly("top", ["mid", "s0"])])
    run(ledger, Scripted())
    for ref in refs:
        withdraw(ledger, ref)
    with pytest.warns(UserWarning, match="top rests on withdrawn s0"):
        (top,) = results(ledger, jobs=["top"])
    assert [each["ref"] for each in top["rests_on_withdrawn"]] == refs[:10]
