"""One text out of several readings of a line."""

from random import Random

import pytest

from unburn.pipeline.read.reader import Reading
from unburn.pipeline.read.voting import consensus


@pytest.mark.parametrize("seed", range(20))
def test_readings_with_a_fault_each_vote_for_the_true_text(seed):
    random, truth = Random(seed), "".join(Random(seed).sample("abcdefghijklmnopqrstuvwxyz木下グル", 15))
    readings = []
    for at in range(1, 15, 3):
        fault = random.choice(("", "#", truth[at] + "#"))
        readings.append(Reading(truth[:at] + fault + truth[at + 1 :], random.uniform(0.9, 0.95)))
    for in_parts in (False, True):
        assert consensus(readings, in_parts=in_parts).text == truth
    parts = [Reading(truth[start : start + 11], 0.9) for start in (0, 1, 2, 3, 4, 0, 4)]
    assert consensus(parts, in_parts=True).text == truth


@pytest.mark.parametrize(
    ("readings", "expected"),
    [
        ([], ("", 0)),
        ([("", 0)], ("", 0)),
        ([("Gate 47", 0.8)], ("Gate 47", 0.8)),
        ([("", 0), ("好", 0.9), ("", 0)], ("好", 0.9)),
        ([("Gate 41", 0.9), ("Gate 47", 0.99)], ("Gate 47", 0.99)),
        ([("Gate 41", 0.99), ("Gate 47", 0.96), ("Gate 47", 0.97)], ("Gate 47", 0.97)),
        ([("No.", 0.99), ("- No.", 0.99), ("No.", 0.98)], ("No.", 0.99)),
        ([("No.", 0.99), *[("Nn, il ll 1l", 0.6)] * 7], ("No.", 0.99)),
    ],
)
def test_a_few_readings_of_a_subtitle(readings, expected):
    assert consensus([Reading(*reading) for reading in readings])[:2] == expected
