"""Faults from the field: tags, bands and lab results."""

import numpy as np
import polars as pl
import pytest
from made_up import changed, fit, numbers, plant
from numpy.testing import assert_allclose, assert_array_equal

import sublance
from sublance import SublanceError

FRAME = plant(700)
NEW = FRAME[400:]


@pytest.fixture(scope="module")
def sensor():
    return fit(FRAME[:400])


def estimates(sensor, frame):
    return sensor.predict(frame)["estimate"].to_numpy()


def test_a_constant_tag_is_left_out_and_cannot_move_the_estimate():
    sensor = fit(FRAME[:400].with_columns(fixed=14.62))
    assert "fixed (constant)" in str(sensor)
    same, moved = (sensor.predict(NEW.with_columns(fixed=value)) for value in (14.62, 14.63))
    assert same.equals(moved)


def test_the_units_of_a_tag_do_not_matter(sensor):
    scaled = FRAME.with_columns(pl.col("a") * 1e-9, pl.col("b") * 1e6)
    assert_allclose(estimates(fit(scaled[:400]), scaled[400:]), estimates(sensor, NEW), rtol=1e-8)


def test_more_tags_than_rows_fit_with_a_note():
    X = np.random.default_rng(0).normal(size=(40, 60))
    X[:, 1] = X[:, 0]
    sensor = fit(pl.DataFrame(X).with_columns(y=X[:, 0] + X[:, 2]))
    assert np.isfinite(numbers(sensor.backtest)).all()
    assert sensor.verdict == "too-little-data"
    assert "very little data" in str(sensor)


def test_a_flag_that_first_turns_on_late_is_named():
    frame = FRAME.with_columns(flag=(pl.int_range(700) >= 545).cast(float))
    rows = fit(frame[:400]).predict(frame[400:])
    assert (rows["estimate"] - NEW["y"]).abs().max() < 0.1
    assert rows["reason"].str.contains("flag").to_list() == [False] * 145 + [True] * 155


def test_a_missing_column_is_named(sensor):
    with pytest.raises(SublanceError, match="no column 'b'"):
        sensor.predict(NEW.drop("b"))


@pytest.mark.parametrize(
    ("value", "rows", "status"),
    [
        (np.nan, 50, "missing-input"),
        (1e9, 50, "out-of-range"),
        (51.0, slice(40, 51), "frozen-input"),
    ],
)
def test_a_bad_input_still_gets_an_estimate_and_a_status(sensor, value, rows, status):
    row = sensor.predict(changed(NEW, "a", rows, value)).row(50, named=True)
    assert (row["status"], row["reason"][-3:]) == (status, ": a")
    assert abs(row["estimate"] - NEW["y"][50]) < 0.15


def test_without_lab_results_the_status_goes_stale_and_the_band_widens(sensor):
    rows = sensor.predict(NEW.drop("y"))
    assert (rows["status"][0], rows["status"][20]) == ("ok", "stale-lab")
    width = (rows["high"] - rows["low"]).to_numpy()
    assert width[20] > width[0]
    assert ((rows["estimate"] - NEW["y"]) ** 2).mean() ** 0.5 < 0.03


def test_coverage_recovers_after_a_step(sensor):
    y = NEW["y"].to_numpy() + 3 * NEW["y"].std() * (np.arange(300) >= 60)
    estimate, low, high = numbers(sensor.predict(NEW.with_columns(y=y))).T
    assert ((low <= estimate) & (estimate <= high)).all()
    assert 0.85 <= ((low <= y) & (y <= high))[100:].mean() <= 0.97


@pytest.mark.parametrize("factor", [10, 100, 0.1, -1])
def test_a_mistyped_result_acts_as_no_result(sensor, factor):
    slip, blank = (changed(NEW, "y", 80, NEW["y"][80] * f) for f in (factor, np.nan))
    assert_allclose(estimates(sensor, slip), estimates(sensor, blank), rtol=1e-9)


def test_a_mistyped_result_in_training_does_no_harm(sensor):
    spoilt = fit(changed(FRAME[:400], "y", [3, 150, 350], 45.0))
    assert spoilt.verdict == "better"
    assert np.abs(estimates(spoilt, NEW) - estimates(sensor, NEW)).mean() < 0.003


def test_three_results_on_a_new_level_are_accepted(sensor):
    y = NEW["y"].to_numpy() + 2.0 * (np.arange(300) >= 60)
    rows = sensor.predict(NEW.with_columns(y=y))
    assert_array_equal(rows["status"][60:64], ["ok", "suspect-lab", "suspect-lab", "ok"])
    assert np.abs(rows["estimate"].to_numpy() - y)[66:].max() < 0.4


def test_a_result_changes_nothing_before_it_is_reported():
    frame = plant(400, minutes=30, every=4)
    sensor, sample = fit(frame[:300], delay="90min"), 40
    assert f"{frame['time'][300 + sample]:%H:%M}" == "02:00"
    other = changed(frame[300:], "y", sample, frame["y"][300 + sample] + 0.03)
    moved = np.abs(estimates(sensor, other) - estimates(sensor, frame[300:])) > 1e-12
    assert f"{frame['time'][300 + int(moved.argmax())]:%H:%M}" == "03:30"


@pytest.mark.parametrize("code", [9999, -999, 1e25, 1e308])
def test_a_code_that_the_lab_repeats_is_never_a_new_level(sensor, code):
    coded, blank = (changed(NEW, "y", slice(80, 90), value) for value in (code, np.nan))
    assert_allclose(estimates(sensor, coded), estimates(sensor, blank), rtol=1e-9)


def test_three_wild_results_that_disagree_are_not_a_step(sensor):
    wild, blank = (changed(NEW, "y", [80, 81, 82], v) for v in ([4.5, -3.0, 4.6], np.nan))
    assert_allclose(estimates(sensor, wild), estimates(sensor, blank), rtol=1e-9)


@pytest.mark.parametrize(
    ("files", "target", "options", "rmse"),
    [
        (["blank-addition.csv"], "End temp", {}, 1.1),
        (["events-heats.csv", "events-arc.csv"], "End temp", {"key": "Heat"}, 1.1),
        (["on-change-lab.csv", "on-change-tags.csv"], "Fe", {}, 0.12),
    ],
)
def test_blanks_and_events_are_read_as_the_plant_means_them(shared, files, target, options, rmse):
    sensor = sublance.fit([shared / "faults/files" / name for name in files], target, **options)
    assert sensor.summary["test"]["rmse"] < rmse
    assert "missing-input" not in sensor.backtest["status"]
