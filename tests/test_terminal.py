"""What a person sees, on a real pseudo-terminal."""

import json
import re
from pathlib import Path

import pytest

from ralph.application import run, seed
from support.campaigns import Scripted, answering, assembly, section, verdict
from support.commands import in_terminal, ralph
from support.model_server import ModelServer


def has_colour(screen):
    codes = {code for run in re.findall(r"\x1b\[([\d;]*)m", screen) for code in run.split(";")}
    return bool(codes - {"", "0", "1", "2", "3", "4"})  # Bold, dim and so on are no colours.


@pytest.fixture
def parked(ledger):
    """The critic fails every generation of `all`."""
    seed(ledger, [section("a"), assembly("all", ["a"])])
    failed = verdict("FAIL", 0.9, ["It overstates."])
    run(ledger, Scripted(lambda seen: failed if seen.is_review else None))
    ledger.close()


@pytest.mark.parametrize("command", ["status", "jobs", "show all", "audit", "replay", "doctor"])
def test_no_color_takes_the_colour_and_leaves_the_words(parked, command):
    coloured, plain = (in_terminal(*command.split(), no_color=value) for value in ("", "1"))
    assert has_colour(coloured) and not has_colour(plain)
    assert len({re.sub(r"\x1b\[[\d;]*m", "", screen) for screen in (coloured, plain)}) == 1


def test_no_color_holds_for_the_live_line(parked):
    with ModelServer(answering(lambda seen: None)) as server:
        line = ["run", "--provider=openai", "--base-url", server.url, "--model=m"]
        ralph("review", "retry", "all")
        screen = in_terminal(*line, no_color="1")
    assert "in flight" in screen or "waiting for jobs" in screen
    assert not has_colour(screen)


def test_a_terminal_lists_each_job_once_and_a_pipe_every_generation(parked):
    screen = in_terminal("jobs", "--limit", 2)
    assert "needs_human" in screen and "superseded" not in screen
    assert in_terminal("jobs", "--status", "superseded").count("superseded") == 3
    assert len(ralph("jobs").json) == 5


def test_a_parked_job_is_corrected_by_the_commands_that_show_gives(parked, ledger):
    screen = in_terminal("show", "all")
    draft = ralph(*re.search(r"ralph (show \S+ --draft) > draft.json", screen)[1].split()).json
    Path("draft.json").write_text(json.dumps(draft | {"markdown": "Said with more care."}))
    ralph(*re.search(r"ralph (review revise \S+ --result draft.json)", screen)[1].split())
    run(ledger, Scripted(lambda seen: None))
    done = ralph("show", "all").json
    assert (done["status"], done["result"]["markdown"]) == ("committed", "Said with more care.")
    assert "only a parked job" in ralph("show", "all", "--draft", expect=2).err


def test_a_run_whose_own_cap_allows_nothing_is_not_told_to_run_again(parked):
    ralph("review", "retry", "all")
    with ModelServer(answering()) as server:
        line = ["run", "--provider=openai", "--base-url", server.url, "--model=m"]
        assert "raise that cap" in in_terminal(*line, "--max-input-chars", 10)
        assert "run again to go on" in in_terminal(*line, "--max-calls", 1)
