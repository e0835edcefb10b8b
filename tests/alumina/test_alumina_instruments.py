"""Dead instruments show in the status, do not steer the estimate, and are forgiven once mended."""

from datetime import datetime, timedelta
from itertools import pairwise

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from sublance.plants import alumina
from sublance.plants.alumina.simulator import simulate_line

START = datetime(2026, 1, 1)
FAILS, MENDED = START + timedelta(hours=40), START + timedelta(hours=54)
DURING = pl.col("Time").is_between(FAILS, MENDED, "left")
VOLTS, AMPS, FEED = "Voltage (V)", "Current (kA)", "Feed (kg)"
ROW = pl.int_range(pl.len()).over("Pot")
# For each, what the log then holds, its status, and the hours within which that must show.
FAULTS = {
    "frozen voltage": ({VOLTS: 4.05}, "frozen-input", 1),
    "flickering voltage": ({VOLTS: 4.05 + ROW % 2 / 1000}, "frozen-input", 1.5),
    "voltage stuck high": ({VOLTS: 10.0}, "frozen-input", 1),
    "voltage at zero": ({VOLTS: 0.0}, "missing-input", 0),
    "shaking voltage": ({VOLTS: pl.col(VOLTS) + ROW * 7 % 5 / 10}, "suspect-input", 1),
    "feed at zero": ({FEED: 0.0}, "frozen-input", 1),
    "frozen feed": ({FEED: 27.0}, "frozen-input", 5),
    "a third of the feed": ({FEED: pl.col(FEED) / 3}, "suspect-input", 3),
    "double the feed": ({FEED: pl.col(FEED) * 2}, "suspect-input", 4),
    "frozen current": ({AMPS: 380.0}, "frozen-input", 1),
    "stuck flag": ({"Operation": pl.lit("tapping")}, "frozen-input", 2),
    "frozen link": ({VOLTS: 4.05, AMPS: 400.0, FEED: 27.0}, "frozen-input", 1),
}
POTS = {name: str(pot) for pot, name in enumerate(FAULTS, 101)}
SOUND = 8
ALARMING = ["frozen-input", "suspect-input"]


@pytest.fixture(scope="module")
def line():
    return simulate_line(len(FAULTS) + SOUND, 3, seed=4, step_minutes=5)


@pytest.fixture(scope="module")
def damaged(line):
    log = line.log
    for name, (cells, _, _) in FAULTS.items():
        failed = pl.when(DURING, Pot=int(POTS[name]))
        log = log.with_columns(failed.then(v).otherwise(k).alias(k) for k, v in cells.items())
    return log


@pytest.fixture(scope="module")
def tracked(line, damaged):
    return alumina.track([damaged, line.analyses])


@pytest.fixture(scope="module")
def rows(line, tracked):
    undamaged = alumina.track([line.log, line.analyses]).estimates["estimate"]
    rows = tracked.estimates.cast({"time": pl.Datetime("ms")}).with_columns(undamaged=undamaged)
    return rows.join(line.truth, on=["time", "pot"]).rename({"time": "Time"})


def rmse(rows, name="estimate"):
    return float(np.sqrt(((rows[name] - rows["alumina"]) ** 2).mean()))


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_shows_does_not_steer_and_clears(rows, fault):
    (_, status, hours), own = FAULTS[fault], rows.filter(pot=POTS[fault])
    shown = own.filter(DURING, pl.col("Time") >= FAILS + timedelta(hours=hours))
    assert "ok" not in shown["status"]
    assert shown["status"].mode()[0] == status
    # A constant is about 0.4 points off. Believing any of these logs leads off by whole points.
    assert rmse(shown) < 0.65
    assert shown["alumina"].is_between(shown["low"], shown["high"]).mean() > 0.75
    after = own.filter(pl.col("Time") > MENDED + timedelta(hours=4))
    assert not after["status"].is_in(ALARMING).any()
    assert rmse(after) < rmse(after, "undamaged") + 0.25


def test_sound_pots_raise_no_such_status(rows):
    sound = rows.filter(~pl.col("pot").is_in([*POTS.values()]) | (pl.col("Time") < FAILS))
    assert sound["status"].is_in(ALARMING).mean() < 0.001


def test_the_ranking_names_the_pots_with_faulty_instruments(tracked):
    faulty = tracked.pots.filter(pl.col("instrument_faults") > 0.1)
    assert set(faulty["pot"]) == set(POTS.values())


def test_a_restart_within_the_faults_changes_nothing(line, damaged, tracked, tmp_path):
    time, reported = pl.col("Time"), pl.col("Reported")
    minutes = np.sort(np.random.default_rng(0).integers(5, 180, 2)).tolist()
    cuts = [FAILS + timedelta(minutes=each) for each in (*minutes, 200)]
    known = line.analyses.filter(reported <= cuts[-1])
    first = alumina.track([damaged.filter(time <= cuts[0]), known])
    first.save(tmp_path)
    for start, stop in pairwise(cuts):
        running = alumina.load(tmp_path)
        found = running.estimate(damaged.filter(time > start, time <= stop), update=True)
        running.save(tmp_path)
        expected = tracked.estimates.filter(pl.col("time").is_between(start, stop, "right"))
        assert_frame_equal(found.drop("reason"), expected, abs_tol=1e-9, rel_tol=0)


@pytest.mark.parametrize("column", [VOLTS, FEED])
def test_an_instrument_that_was_dead_from_the_first_row_shows_too(line, column):
    log = line.log.filter(pl.col("Time") < START + timedelta(hours=6), Pot=101)
    found = alumina.track(log.with_columns(pl.lit(4.0 if column == VOLTS else 0.0).alias(column)))
    assert set(found.estimates["status"][-24:]) == {"frozen-input"}
    assert "faulty instrument where their log ends: 101." in str(found)


def test_a_pot_that_calms_down_is_not_taken_for_frozen(line):
    log = line.log.filter(pl.col("Time") < FAILS, Pot=102)
    noisy = (pl.col("Time") < START + timedelta(hours=24)) * (ROW % 2 * 0.045)
    found = alumina.track(log.with_columns(pl.col(VOLTS) + noisy))
    assert "frozen-input" not in found.estimates["status"]
