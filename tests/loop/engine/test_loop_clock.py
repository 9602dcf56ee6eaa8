"""The wall limit is a duration, whatever the time of day does."""

import pytest

from support.commands import ralph, start
from support.hard_days import Clock, finished
from support.loops import FIX, PASSES, arguments

pytestmark = pytest.mark.interop


@pytest.fixture
def clock():
    return Clock()


def test_a_jump_forward_does_not_use_up_the_wall_limit(clock, project):
    agent = f"printf +400d 1<> {clock.file}; {FIX}"
    assert finished(start(*arguments(agent), env=clock.env)).json["current_phase"] == "complete"
    assert ralph("audit").json["clean"] and ralph("replay", "--loop").out


def test_a_jump_back_does_not_lift_the_wall_limit(clock, project):
    agent = f"printf %s -400d 1<> {clock.file}; sleep 30; {FIX}"
    looping = start(*arguments(agent, PASSES, "--max-wall-seconds", 3), env=clock.env)
    assert finished(looping, expect=1).json["cause"] == "wall_limit"
    assert ralph("audit").json["clean"]
