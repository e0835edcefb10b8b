"""The running picture of what is normal: what it believes, what it says, and what it takes back."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from made_up import changed, fit, job_of, numbers, plant, wander
from numpy.testing import assert_allclose, assert_array_equal

import sublance
from sublance.base import store
from sublance.base.progress import silent
from sublance.engine.events import Estimates
from sublance.training.build import build


def furnace(rows=900, seed=0):
    """Three thermocouples in one furnace, a flow, and a grade. y is 0.45 ± 0.07, to within 0.02."""
    frame, random = plant(rows, seed), np.random.default_rng(seed + 1)
    heat = 1200 + 5 * (frame["a"].to_numpy() - 50)
    readings = {f"T{n}": heat + random.normal(0, 2, rows) for n in (1, 2, 3)}
    grades = np.array(["A", "B"])[np.arange(rows) // 7 % 2]
    return frame.drop("a").with_columns(**readings, grade=grades)


FRAME = furnace()
NEW = FRAME[400:]


@pytest.fixture(scope="module")
def sensor():
    return fit(FRAME[:400])


def rmse(rows, frame, part=slice(None)):
    return float(((rows["estimate"] - frame["y"])[part] ** 2).mean() ** 0.5)


def moved(frame, name, rows, by):
    return changed(frame, name, rows, frame[name].to_numpy()[rows] + by)


def test_a_plant_that_goes_on_as_it_was_is_ok(sensor):
    assert (sensor.predict(NEW)["status"] == "ok").mean() > 0.99


def test_a_thermocouple_40_degrees_off_is_named_and_does_not_steer(sensor):
    rows = sensor.predict(moved(NEW, "T2", slice(100, 300), 40))
    assert set(rows["status"][100:130]) == {"suspect-input"}
    assert rows["reason"][100:300].str.ends_with(": T2").all()
    assert_allclose(rows["estimate"], sensor.predict(NEW)["estimate"], atol=0.015)
    assert set(rows["reason"][300:320]) == {""}  # It is repaired, and the correction goes.


def test_a_thermocouple_that_drifts_away_is_named(sensor):
    rows = sensor.predict(moved(NEW, "T3", slice(100, 300), np.linspace(0, 40, 200)))
    named = rows.filter(status="suspect-input")["reason"][:6]
    assert len(named)
    assert named.str.ends_with(": T3").all()


def test_a_furnace_that_really_runs_hotter_is_believed_and_accepted(sensor):
    frame = moved(NEW, "y", slice(100, None), 0.06 * 6)
    for name in ("T1", "T2", "T3"):
        frame = moved(frame, name, slice(100, None), 25 * 6)
    rows = sensor.predict(frame)
    assert rows["reason"][100].startswith("outside the range")
    assert (rows["status"][130:] == "ok").mean() > 0.95
    assert rmse(rows, frame, slice(130, None)) < 0.025


def test_a_range_that_has_grown_shrinks_when_the_plant_has_left_it():
    frame = plant(4000)
    for start in (400, 3900):
        frame = moved(frame, "c", slice(start, start + 60), 9 * np.sin(np.arange(60) / 19))
    status = fit(frame[:300], "ridge").predict(frame[300:])["status"].to_numpy()
    assert [np.sum(status[at : at + 60] == "out-of-range") >= 5 for at in (100, 3600)] == [True] * 2


def test_results_that_move_with_a_tag_show_a_real_change_and_go_back_with_it(sensor):
    frame = moved(moved(NEW, "b", slice(100, 200), -30 * 12), "y", slice(100, 200), 0.04 * 12)
    rows = sensor.predict(frame)
    assert rows["reason"][105] == "has moved to a new level, and the lab results with it: b"
    assert set(rows["status"][112:260]) == {"ok"}
    assert rmse(rows, frame, slice(115, 260)) < 0.03


def test_a_dead_instrument_is_never_accepted(sensor):
    rows = sensor.predict(changed(NEW, "b", slice(100, None), 4.0))
    assert rows["reason"][104:].str.contains("taken for dead: b").all()
    assert rmse(rows, NEW) < 0.04


@pytest.mark.parametrize("offset", [0.08, 1.0])
def test_a_new_grade_gets_its_own_level(sensor, offset):
    heats = np.arange(101, 500, 4)
    frame = moved(changed(NEW, "grade", heats, "C"), "y", heats, offset)
    rows = sensor.predict(frame)
    assert rows["reason"][101] == "has a value that is new: grade"
    assert set(rows["status"][heats[6:]]) == {"ok"}
    assert max(rmse(rows, frame, part) for part in (heats[20:], heats[20:] + 1)) < 0.03


def test_a_grade_that_steps_by_itself_is_not_held_for_ever():
    frame = FRAME.with_columns(grade=np.array(list("AAAB"))[np.arange(900) % 4])
    heats = np.arange(103, 500, 4)
    new = moved(frame[400:], "y", heats, 1.0)
    rows = fit(frame[:400]).predict(new)
    assert rmse(rows, new, slice(heats[3], None)) < 0.03


def test_one_pot_steps_and_has_its_instrument_re_ranged_without_touching_the_others():
    frame = plant(1500).with_columns(pot=pl.int_range(1500) % 3)
    own, sensor = np.arange(99, 900, 3), fit(frame[:600], group="pot")
    new = moved(moved(frame[600:], "y", own, 1.0), "b", own[100:], 5000)
    rows = sensor.predict(new)
    assert rmse(rows, new, own[3:100]) < 0.03
    assert rmse(rows, new, own[150:]) < 0.04
    others = rows.with_columns(y=new["y"]).filter(new["pot"] != 0)
    assert rmse(others, others) < 0.025
    assert not others["reason"].str.contains("re-ranged|suspect").any()


def test_a_level_that_the_lab_gave_wrongly_is_taken_back(sensor):
    rows = sensor.predict(moved(NEW, "y", slice(100, 120), 1.0))
    assert rows["estimate"][110] > 1.2
    assert_allclose(rows["estimate"][121:], sensor.predict(NEW)["estimate"][121:], atol=0.015)


def test_an_analyser_that_leaps_and_sticks_is_not_a_new_level(sensor):
    rows = sensor.predict(changed(NEW, "y", slice(100, 140), 1.2345))
    assert rows["reason"][104:140].str.contains("repeat while the plant moves").all()
    assert rmse(rows, NEW, slice(104, None)) < 0.03


def test_three_zeros_act_as_no_results(sensor):
    zeros, blank = (sensor.predict(changed(NEW, "y", slice(80, 83), v)) for v in (0.0, np.nan))
    assert_allclose(numbers(zeros), numbers(blank), rtol=1e-9)
    assert set(zeros["status"][81:84]) == {"suspect-lab"}


def test_a_lab_that_rounds_coarsely_is_not_taken_for_stuck():
    frame = FRAME.with_columns(pl.col("y").round(1))
    assert (fit(frame[:400]).predict(frame[400:])["status"] == "ok").mean() > 0.98


def test_far_results_that_keep_coming_reach_the_models():
    """Every third heat is of a product that only a number in the table tells from the others."""
    frame = plant(1200).with_columns(code=wander(np.random.default_rng(5), 1200, 0.0))
    heats = np.arange(402, 1200, 3)
    frame = moved(changed(frame, "code", heats, 2 + frame["code"][heats] / 50), "y", heats, 1.0)
    rows = fit(frame[:400]).predict(frame[400:])
    assert (rows["status"][-300:] == "suspect-lab").mean() < 0.05
    assert rmse(rows, frame[400:], slice(-300, None)) < 0.3


def test_the_gravest_fault_gives_the_status_and_the_reason_names_them_all(sensor):
    frame = changed(changed(NEW, "y", slice(90, None), np.nan), "c", 100, np.nan)
    frame = changed(frame, "b", 100, 1e6)
    row = sensor.predict(frame).row(100, named=True)
    assert row["status"] == "out-of-range"
    assert row["reason"] == (
        "has leapt out of range, and is not used: b; missing: c; the lab result is stale"
    )
    slightly_outside = changed(changed(NEW, "y", 99, 4.5), "c", 100, 3.5)
    assert sensor.predict(slightly_outside)["status"][100] == "suspect-lab"


def test_a_tag_that_is_logged_at_its_own_pace_is_missing_only_when_it_is_late():
    frame = changed(FRAME, "c", np.flatnonzero(np.arange(900) % 3), np.nan)
    rows = fit(frame[:400]).predict(changed(frame[400:], "c", slice(200, 230), np.nan))
    assert_array_equal(np.flatnonzero(rows["status"] == "missing-input"), np.arange(203, 230))


def test_an_addition_that_is_no_longer_made_is_not_frozen():
    frame = FRAME.with_columns(pl.col("c").clip(0) * (pl.int_range(900) < 500))
    assert "frozen-input" not in fit(frame[:400]).predict(frame[400:])["status"]


TRACE = plant(700).with_columns((pl.col("y") - 0.45).clip(0) ** 2)


@pytest.mark.parametrize(
    ("target", "bounds", "low", "high"),
    [
        ("y", None, 0, np.inf),
        ("Thickness deviation", None, -np.inf, np.inf),
        ("y", "none", -np.inf, np.inf),
        ("y", (-0.001, 0.01), -0.001, 0.01),
        ("厚度偏差", "0..", 0, np.inf),
    ],
)
def test_estimates_and_bands_keep_to_the_bounds(target, bounds, low, high):
    frame = TRACE.rename({"y": target})
    issued = numbers(sublance.fit(frame[:400], target, bounds=bounds).predict(frame[400:]))
    assert issued.min() == low if np.isfinite(low) else issued.min() < -0.001
    assert issued.max() == high if np.isfinite(high) else issued.max() > 0.01


def test_a_target_that_does_turn_negative_is_followed_there():
    frame = plant(900).with_columns(pl.col("y") - (pl.int_range(900) - 400).clip(0) / 500)
    rows = fit(frame[:400]).predict(frame[400:])
    assert rmse(rows, frame[400:], slice(-150, None)) < 0.03


@pytest.mark.parametrize("bounds", ["5..1", "low", "1..2..3", "100..200"])
def test_bounds_that_cannot_be_are_refused(bounds):
    with pytest.raises(sublance.SublanceError, match="bounds"):
        fit(TRACE, bounds=bounds)


def test_a_result_below_a_limit_counts_as_half_of_it():
    is_low = FRAME["y"] < 0.42
    written = FRAME.with_columns(pl.when(is_low).then(pl.lit("<0.42")).otherwise("y").alias("y"))
    halved = FRAME.with_columns(pl.when(is_low).then(0.21).otherwise("y").alias("y"))
    sensor = fit(written, "ridge")
    assert_allclose(numbers(sensor.backtest), numbers(fit(halved, "ridge").backtest))
    assert "counts as half of it" in str(sensor)
    assert "suspect-lab" not in sensor.backtest["status"]


FAULTS = st.tuples(
    st.sampled_from(["T1", "T2", "b", "c", "y", "all", "grade"]),
    st.sampled_from(["shift", "scale", "stick", "zero", "blank", "ramp"]),
    st.integers(300, 420),
    st.sampled_from([1, 3, 12, 60]),
    st.sampled_from([-30.0, -4.0, 3.0, 7.0, 1000.0]),
)


def with_fault(frame, name, kind, start, length, size):
    rows = np.arange(start, min(start + length, len(frame)))
    if name == "grade":
        return moved(changed(frame, name, rows, kind), "y", rows, size / 10)
    for each in ("T1", "T2", "T3", "b", "c") if name == "all" else (name,):
        values, step = frame[each].to_numpy()[rows], size * FRAME[each].std()
        faulty = {"shift": values + step, "scale": values / abs(size), "stick": values[0]}
        faulty |= {"zero": 0.0, "blank": np.nan, "ramp": values + step * (rows - start) / length}
        frame = changed(frame, each, rows, faulty[kind])
    return frame


def check_cuts(faults, options):
    frame = furnace(440).with_columns(pot=pl.int_range(440) % 2)
    for fault in faults:
        frame = with_fault(frame, *fault)
    job = job_of(
        frame, model="ridge", test=140, ignore=[] if "group" in options else "pot", **options
    )
    (sensor, _), readings, results = build(job, silent), job.stream.readings, job.stream.results
    runs = []
    for size in (1000, 17, 1):
        twin, parts = store.fork(sensor), []
        for start in range(job.cut, len(readings), size):
            within = (results.sample >= start) & (results.sample < start + size)
            parts.append(twin.run(readings[start : start + size], results[within]).own)
            if size == 17:
                twin = store.loads(store.dumps(twin), "it", type(twin))
        runs.append(Estimates.then(*parts))
    assert ((runs[0].low <= runs[0].estimate) & (runs[0].estimate <= runs[0].high)).all()
    for run in runs[1:]:
        assert_array_equal(run.reason, runs[0].reason)
        assert_allclose([run.estimate, run.high], [runs[0].estimate, runs[0].high], 1e-6, 1e-9)


OPTIONS = st.sampled_from([{}, {"delay": 3}, {"ahead": 2}, {"group": "pot"}])


@settings(max_examples=6)
@given(st.lists(FAULTS, min_size=2, max_size=5), OPTIONS)
def test_whatever_happens_the_picture_does_not_depend_on_cuts_or_restarts(faults, options):
    check_cuts(faults, options)


@pytest.mark.slow
@settings(max_examples=300)
@given(st.lists(FAULTS, min_size=2, max_size=8), OPTIONS)
def test_the_same_over_many_faults(faults, options):
    check_cuts(faults, options)
