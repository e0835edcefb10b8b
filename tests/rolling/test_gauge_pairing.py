"""The stage that gives each piece of strip the gauge's reading of it, on made-up rows."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from sublance.base import store
from sublance.engine.intake.gauge_pairing import ROLL_MARK, TIME_IN_COIL, GaugePairing, StandSetup
from sublance.engine.pipeline import Stream
from sublance.engine.rows import Rows


def rows_of(time, **cells):
    cells = {
        role: np.array(values, object if role in ("coil", "rolls") else float)
        for role, values in cells.items()
    }
    return replace(Rows.blank(len(time), [], []), time=np.array(time, float), cells=cells)


def stage_for(rows, distance_m, spike_mm=100.0, longest_wait=1000):
    columns, factors = {role: role for role in rows.cells}, dict.fromkeys(rows.cells, 1.0)
    setup = StandSetup(
        columns, factors, False, 0.1, spike_mm, distance_m, 0.001, 5.0, longest_wait, True
    )
    return GaugePairing(setup)


def paired(rows, distance_m, **settings):
    stage_for(rows, distance_m, **settings).run(stream := Stream.of(rows))
    return stream


def test_pairing_by_hand():
    """At 2 m/s and then 4 m/s, the rows are 0, 2, 4, 7 and 11 m along the first coil."""
    coil, speed = ["A", "", "", "", "", "B", "", ""], [2, 2, np.nan, 4, 4, 4, 4, 4]
    stream = paired(rows_of(range(8), coil=coil, speed=speed, gauge=10 * np.arange(8)), 5.0)
    assert_array_equal(stream.results.sample, [0, 1, 2, 5])
    assert_allclose(stream.results.values[:, 0], [20 + 10 / 3, 30, 35, 62.5])
    assert_array_equal(stream.results.arrived, [3, 3, 4, 7])
    assert_array_equal(stream.cells[TIME_IN_COIL], [0, 1, 2, 3, 4, 0, 1, 2])
    assert_array_equal(stream.group == stream.group[0], np.arange(8) < 5)


@pytest.mark.parametrize(
    ("time", "cells", "samples"),
    [
        ([0, 1, 2, 60, 61], {}, [0, 1, 3]),
        ([0, 1, 2, 2, 3], {}, [0, 1, 3]),
        (range(5), {"rolls": ["7", "", "7", "8", ""]}, [0, 1, 3]),
        (range(5), {"roll_age": [5, np.nan, 6, 0, 1]}, [0, 1, 3]),
        (range(5), {"force": [9, 9, 0, 9, 9]}, [0, 3]),
        (range(5), {"speed": [1, 1, 3e38, 1, 1]}, [0, 3]),
    ],
    ids=["a hole", "a tie", "other rolls", "younger rolls", "a stop", "a wild speed"],
)
def test_no_reading_is_paired_across_a_break(time, cells, samples):
    rows = rows_of(time, **{"speed": np.ones(5), "gauge": 1 + np.arange(5)} | cells)
    results = paired(rows, 1.0).results
    assert_array_equal(results.sample, samples)
    assert_allclose(results.values[:, 0], np.add(samples, 2))


def test_a_spike_is_dropped_and_a_real_step_costs_one_reading():
    rows = rows_of(range(7), speed=np.ones(7), gauge=[0, 2, 9, 2, 5, 5, 5])
    results = paired(rows, 1.0, spike_mm=0.1).results
    assert_array_equal(results.arrived, [1, 3, 5, 6])
    assert_array_equal(results.values[:, 0], [2, 2, 5, 5])


def test_strip_that_creeps_does_not_fill_the_memory():
    rows = rows_of(range(500), speed=np.full(500, 1e-4), gauge=np.ones(500))
    stage = stage_for(rows, 10.0, longest_wait=20)
    stage.run(Stream.of(rows))
    assert len(stage.on_the_way) == 20


def awkward_rows(random, count=300):
    def sometimes(share, rare, usual):
        return np.where(random.random(count) < share, rare, usual)

    return rows_of(
        sometimes(0.03, random.choice([0, 30], count), 1).cumsum(),
        coil=sometimes(0.04, random.choice(["A", "B", "C"], count), ""),
        rolls=sometimes(0.02, random.choice(["1", "2"], count), ""),
        speed=sometimes(0.05, random.choice([0, np.nan], count), random.uniform(0.5, 3, count)),
        force=sometimes(0.05, random.choice([0, np.nan], count), 9),
        gauge=sometimes(0.2, random.choice([0, 4, np.nan], count), random.normal(2, 0.02, count)),
    )


@pytest.mark.parametrize("seed", range(5))
def test_cuts_and_restarts_change_nothing(seed):
    random = np.random.default_rng(seed)
    rows, settings = awkward_rows(random), {"spike_mm": 0.1, "longest_wait": 4}
    whole, stage, parts = paired(rows, 6.0, **settings), stage_for(rows, 6.0, **settings), []
    for start, stop in pairwise([0, 0, *sorted(random.integers(0, 300, 150)), 300]):
        stage.run(stream := Stream.of(rows[start:stop], start))
        assert ((start <= stream.results.arrived) & (stream.results.arrived < stop)).all()
        parts.append(stream)
        if random.random() < 0.1:
            stage = store.loads(store.dumps(stage), "The stage", GaugePairing)

    assert len(whole.results) > 20
    results = parts[0].results.then(*(part.results for part in parts[1:]))
    for name, expected in vars(whole.results).items():
        assert_array_equal(getattr(results, name), expected)
    for name in ("group", "running"):
        assert_array_equal(np.hstack([getattr(part, name) for part in parts]), getattr(whole, name))
    for name in (TIME_IN_COIL, ROLL_MARK):
        assert_array_equal(np.hstack([part.cells[name] for part in parts]), whole.cells[name])
