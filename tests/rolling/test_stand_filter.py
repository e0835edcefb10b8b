"""The gaugemeter filter on simulated stands: its parts, and its instruments as they fail."""

import json
import re
import shutil
import subprocess
import sys
import sysconfig
from datetime import timedelta
from itertools import pairwise

import numpy as np
import polars as pl
import pytest
from made_up import numbers
from numpy.testing import assert_allclose

from sublance.engine.stand.cross_check import Use
from sublance.engine.stand.eccentricity import Eccentricity
from sublance.engine.stand.kalman import Noise, StandKalman
from sublance.engine.stand.pieces import Pieces
from sublance.io.reading import read_tables
from sublance.plants import thickness
from sublance.plants.config import PlantConfig
from sublance.plants.thickness.config import SCHEMA, draft
from sublance.plants.thickness.ripple import ripple_period_m
from sublance.plants.thickness.simulator import simulate_stand

GAUGE, FORCE, GAP = map(pl.col, ("X-ray thickness (mm)", "Roll force (kN)", "Roll gap (mm)"))
HEAT = pl.col("Entry temperature (C)")
WHOLE = simulate_stand(3, 2, seed=5, truth=True)
CUT = int((WHOLE["Roll set"] == 1).sum()) + 130
FITTED, LATER, TRUE = (
    WHOLE[:CUT].drop("true_mm"),
    WHOLE[CUT:].drop("true_mm"),
    WHOLE["true_mm"][CUT:],
)
ROW = pl.int_range(pl.len())
NOISE = pl.Series(np.random.default_rng(0).normal(0, 0.002, len(LATER)))
BEGINS = int(LATER["Coil"].rle().struct["len"][0]) + 40
"""In the middle of a coil."""
ENDS = BEGINS + 500
FAULTS = {
    "a stuck gauge": (GAUGE, LATER[BEGINS].select(GAUGE).item(), "frozen-input"),
    "a gauge stuck far off, with noise": (GAUGE, NOISE + 6.0, "suspect-input"),
    "a gauge that reads 5 % thick": (GAUGE, 1.05 * GAUGE, "suspect-input"),
    "a gauge that reads zero": (GAUGE, 0.0, "stale-lab"),
    "one lost load cell": (FORCE, FORCE / 2, "suspect-input"),
    "a frozen force": (FORCE, LATER[BEGINS].select(FORCE).item(), "frozen-input"),
    "a blank force": (FORCE, None, "missing-input"),
    "a slipped gap encoder": (GAP, GAP + 0.3, "suspect-input"),
    "a pyrometer at zero": (HEAT, 0.0, "out-of-range"),
}


def fitted(log=FITTED, **settings):
    document = draft(read_tables([log]))
    document["settings"] |= settings
    return thickness.FittedStand([log], PlantConfig.of(document, SCHEMA, "The test"))


def with_fault(column, value, begins=BEGINS, ends=ENDS, log=LATER):
    faulty = pl.when(ROW.is_between(begins, ends, "left")).then(value).otherwise(column)
    return log.with_columns(faulty.alias(column.meta.output_name()))


def errors_um(rows):
    return rows.with_columns(error=1000 * (rows["estimate"] - TRUE[: len(rows)]).abs())


@pytest.fixture(scope="module")
def stand():
    return fitted()


def check_fault(stand, fault):
    column, value, status = FAULTS[fault]
    rows = errors_um(stand.estimate(with_fault(column, value)[: ENDS + 200]))
    during, after = rows[BEGINS + 12 : ENDS], rows[ENDS + 12 :]
    assert "ok" not in during["status"]
    assert during["status"].mode().item() == status
    assert during["error"].median() < 25
    assert rows[BEGINS:].filter(status="ok")["error"].max() < 30
    assert (after["status"] == "ok").mean() > 0.85
    assert after["error"].median() < 5


@pytest.mark.parametrize("fault", FAULTS)
def test_a_dead_instrument_shows_does_not_steer_and_is_taken_back(stand, fault):
    check_fault(stand, fault)


def test_the_regions_have_the_same_guard():
    regions = fitted(FITTED[-900:], model="regions", gauge_distance_m=12)
    for fault in ("a stuck gauge", "one lost load cell"):
        column, value, status = FAULTS[fault]
        rows = errors_um(regions.estimate(with_fault(column, value)[: BEGINS + 150]))[BEGINS + 12 :]
        assert set(rows["status"]) == {status}
        assert rows["error"].max() < 100


def test_a_lost_load_cell_is_in_doubt_from_its_first_row(stand):
    row = errors_um(stand.estimate(with_fault(FORCE, FORCE / 2)))[BEGINS].row(0, named=True)
    assert row["status"] == "suspect-input"
    assert row["error"] < 150
    assert row["low"] < TRUE[BEGINS] < row["high"]


def test_no_force_under_moving_strip_is_told_from_a_stop(stand):
    rows = stand.estimate(with_fault(FORCE, 0.0))[BEGINS : BEGINS + 20]
    assert set(rows["status"]) == {"stopped"}
    assert "the gauge reads strip" in rows["reason"][0]


def test_a_gauge_that_is_still_wrong_after_a_roll_change_is_still_not_believed(stand):
    rows = errors_um(stand.estimate(with_fault(GAUGE, 1.1 * GAUGE, ends=len(LATER))))
    on_new_rolls = rows.filter(LATER["Roll set"] == 3)
    assert "ok" not in on_new_rolls["status"]
    assert on_new_rolls["error"].median() < 100


def test_new_rolls_may_be_zeroed_by_any_amount(stand):
    rows = errors_um(stand.estimate(LATER.with_columns(GAP + 2.0 * (pl.col("Roll set") == 3))))
    settled = rows.filter(LATER["Roll set"] == 3)[60:]
    assert (settled["status"] == "ok").mean() > 0.85
    assert settled["error"].median() < 5


def test_a_recalibrated_load_cell_is_learned_after_a_day(stand):
    day_later = pl.col("Time") + pl.when(pl.col("Roll set") == 3).then(timedelta(1)).otherwise(
        timedelta()
    )
    log = with_fault(FORCE, FORCE / 2, ends=len(LATER)).with_columns(day_later)
    rows = errors_um(stand.estimate(log))
    assert "ok" not in rows.filter(LATER["Roll set"] == 2)[BEGINS:]["status"]
    assert (rows[-300:]["status"] == "ok").mean() > 0.85
    assert rows[-300:]["error"].median() < 10


def test_a_fit_names_a_fault_in_its_log_and_is_not_spoiled_by_it():
    stand = fitted(with_fault(GAUGE, 3.0, 300, 500, FITTED), gauge_distance_m=12)
    assert re.search(r"Rows of the log with a fault: \d+ \(frozen: X-ray thickness", str(stand))
    assert errors_um(stand.estimate(LATER))["error"].median() < 4


def test_it_goes_on_without_an_input_but_not_without_the_force(stand):
    rows = errors_um(
        stand.sensor.predict(LATER.drop("Bending force (kN)"), without="Bending force (kN)")
    )
    assert (rows["status"] == "ok").mean() > 0.85
    assert rows["error"].median() < 4
    with pytest.raises(ValueError, match="cannot be estimated without"):
        stand.sensor.predict(LATER, without="Roll force (kN)")


@pytest.mark.parametrize(
    "seed", [0, *(pytest.param(n, marks=pytest.mark.slow) for n in range(1, 30))]
)
def test_faults_give_the_same_answers_wherever_the_log_is_cut(stand, seed, tmp_path):
    random, log = np.random.default_rng(seed), LATER
    for fault in random.choice(list(FAULTS), 5, replace=False):
        begins = random.integers(500)
        log = with_fault(*FAULTS[fault][:2], begins, begins + random.integers(1, 120), log)
    log, parts = log[:600], []
    whole = stand.estimate(log)
    stand.save(tmp_path)
    for start, stop in pairwise([0, *sorted(set(random.integers(1, 600, 25))), 600]):
        again = thickness.load(tmp_path)
        parts.append(again.estimate(log[start:stop], update=True))
        again.save(tmp_path)
    assert pl.concat(parts)["reason"].to_list() == whole["reason"].to_list()
    assert_allclose(numbers(pl.concat(parts)), numbers(whole), rtol=0, atol=1e-7)


def test_rows_that_are_already_paired_need_no_speed(stand):
    log = stand.prepare(WHOLE.drop("true_mm")).with_columns(WHOLE["Roll set"])
    log = log.select(pl.exclude("Strip speed (m/s)", "gauge read at", "roll mark", "rolling"))
    found = thickness.fit(log.drop("time in coil (s)")).summary
    assert (found["model"], found["lacks"]) == ("filter", ["speed"])
    assert found["models"]["online"]["rmse_um"] < found["models"]["gaugemeter"]["rmse_um"]


def one_run(length_m):
    same = np.zeros(len(length_m), int)
    return Pieces(np.arange(len(same)), same, same, length_m, length_m / 8)


def test_with_steady_offsets_the_filter_is_bayesian_regression():
    random = np.random.default_rng(0)
    terms = np.column_stack([np.ones(50), random.normal(size=(50, 2))])
    errors, prior = terms @ [0.3, -0.2, 0.1] + random.normal(0, 0.01, 50), np.array([1, 0.5, 0.01])
    kalman = StandKalman.of(Noise(0.01, 0, 0, 0, 0, forgetting=0), prior, zero_mm=0.0)
    pieces = one_run(np.arange(50.0))
    found = kalman.replay(
        pieces, terms, errors, pieces[:1], terms[:1], np.array([50]), lambda *_: Use.LEARN
    )
    covariance = np.linalg.inv(terms.T @ terms / 0.01**2 + np.diag(prior**-2))
    assert found.error_mm == pytest.approx(terms[0] @ covariance @ terms.T @ errors / 0.01**2)
    assert found.sd_mm**2 == pytest.approx(terms[0] @ covariance @ terms[0] + 0.01**2)


def test_a_ripple_is_found_and_followed_beside_slow_swings_and_at_another_diameter():
    random = np.random.default_rng(0)
    length_m = random.uniform(0.6, 1.0, 3000).cumsum()
    ripple, swings = np.sin(2 * np.pi * length_m / 4.2 + 1), 5 * np.sin(length_m / 20)
    gap, force = random.normal(0, 0.2, 3000), random.normal(swings, 0.2)
    assert ripple_period_m(one_run(length_m), np.column_stack([gap, force])) is None
    signals = np.column_stack([gap, force + ripple])
    assert ripple_period_m(one_run(length_m), signals) == pytest.approx(4.2, rel=0.02)

    steps, moved_m = np.diff(signals[:, ::-1], axis=0, prepend=0), np.diff(length_m, prepend=0)
    found = Eccentricity.of(4.5, 2).follow(steps, length_m, moved_m, np.arange(3000) == 0)
    assert np.std((found[:, 0] - ripple)[200:]) < 0.45 * np.std(ripple)


@pytest.mark.parametrize(
    "seed", [11, *(pytest.param(n, marks=pytest.mark.slow) for n in range(12, 17))]
)
def test_on_a_second_simulator_it_beats_plant_practice(shared, seed):
    command = shutil.which("sublance", path=sysconfig.get_path("scripts"))
    check = [sys.executable, shared / "second-plants" / "check", "stand", "--command", command]
    done = subprocess.run(
        [*check, "--seeds", str(seed)], capture_output=True, text=True, check=True
    )
    found = json.loads(done.stdout.partition(" ")[2])
    assert found["all"]["sublance"] < 0.88 * found["all"]["gaugemeter"]
    assert found["new_grade"]["sublance"] < 1.05 * found["new_grade"]["gaugemeter"]
    assert found["heads"]["coverage"] >= 0.8
