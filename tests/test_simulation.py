"""A short run of the simulation. `make soak` plays ten thousand histories."""

from collections import Counter

from support.simulation import simulate


def test_no_history_of_faults_crashes_and_commands_loses_anything():
    seen = sum(map(simulate, range(30)), Counter())
    faults = {"Crash before commit", "Crash after commit", "bad answer", "command beside a run"}
    assert faults | {"update", "revise", "rotate", "redact", "result"} <= seen.keys()


def test_a_seed_gives_the_same_history_again():
    assert simulate(7) == simulate(7)
