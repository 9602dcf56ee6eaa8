"""A short, seeded run of every fuzz target. tests/soak/fuzz.py runs them for longer."""

from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support.fuzz_targets import TARGETS, mutated


@pytest.mark.parametrize("name", TARGETS)
def test_sound_input_parses_and_odd_input_raises_only_named_errors(name):
    target = TARGETS[name]()
    for seed in target.seeds:
        target.parse(seed)

    @settings(max_examples=20)
    @given(st.sampled_from(range(len(target.seeds))), st.integers(0, 2**32), st.binary())
    def only_named_errors(which, chance, noise):
        target.feed(noise)
        data, random = target.seeds[which], Random(chance)
        for _ in range(2):
            target.feed(data := mutated(data, random))

    only_named_errors()
