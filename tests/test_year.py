"""What happens to a plant in a year: from outside on simulated rows, and put into real series."""

import json
import shlex
import subprocess
import sys
from functools import cache

import numpy as np
import polars as pl
import pytest
from made_up import changed
from numpy.testing import assert_allclose

import sublance

SERIES = {"debutanizer": 2, "sinter-stack": 3, "turbine-nox": 4, "silicon": 1, "rolling-force": 1}
"""Each is cut to 600 results, and sampled on every so many rows."""
FIRST_ROWS = {"turbine-nox": 8000}
"""Its own analyser sticks in the first year."""
RESULTS_TO_FIT, RESULTS_BEFORE = 300, 20


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow)


@pytest.mark.parametrize(
    "arguments",
    [
        "--seed 1 cold-stop-in-training",
        slow("--seed 1 new-grade"),
        *(slow(f"--seed {seed} --size {size}") for seed, size in ((0, 1), (2, 0.5), (3, 2))),
    ],
)
def test_the_outside_trials_hold(shared, arguments):
    command = shlex.join([sys.executable, "-m", "sublance"])
    call = [sys.executable, shared / "trials", "--command", command, *arguments.split()]
    done = subprocess.run(call, capture_output=True, text=True)
    assert not done.returncode, done.stdout + done.stderr


class Real:
    """A real series, its sensor, and that sensor's errors on the rows that follow, undisturbed."""

    def __init__(self, shared, name):
        self.every = every = SERIES[name]
        frame = pl.read_csv(shared / "tasks" / f"{name}.csv", infer_schema_length=None)
        frame = frame[FIRST_ROWS.get(name, 0) :][: 600 * every].cast(float)
        sampled = pl.int_range(len(frame)) % every == 0
        frame = frame.with_columns(y=pl.when(sampled).then("truth"))
        training, self.new = frame[: RESULTS_TO_FIT * every], frame[RESULTS_TO_FIT * every :]
        self.sensor = sublance.fit(training.drop("truth"), "y")
        self.event, self.spread = RESULTS_BEFORE * every, training["truth"].std()
        self.usual = self.run(self.new)
        # The tag that matters most, among those that keep well away from zero.
        tags = [tag for tag in self.sensor.inputs if training[tag].min() > training[tag].std()]
        self.tag = max(
            tags, key=lambda tag: abs(np.corrcoef(training[tag], training["truth"])[0, 1])
        )
        self.tag_spread = training[self.tag].std()

    def run(self, frame):
        rows = self.sensor.predict(frame.drop("truth"))
        return rows.with_columns(error=rows["estimate"] - frame["truth"])

    def after(self, first, last=None):
        """The rows from so many results after the event, to so many."""
        return slice(self.event + first * self.every, last and self.event + last * self.every)

    def worsening(self, rows, part):
        return np.linalg.norm(rows["error"][part]) / np.linalg.norm(self.usual["error"][part])

    def with_target_moved(self, frame, by):
        by = by * (np.arange(len(frame)) >= self.event)
        return frame.with_columns(pl.col("y", "truth") + by)


@cache
def _real(shared, name):
    return Real(shared, name)


@pytest.fixture(params=["debutanizer", *map(slow, list(SERIES)[1:])])
def real(request, shared):
    return _real(shared, request.param)


def share_ok(rows):
    return (rows["status"] == "ok").mean()


def test_a_step_is_followed_without_leaving_the_span_of_the_two_levels(real):
    step = 20 * real.spread
    rows = real.run(real.with_target_moved(real.new, step))
    assert real.worsening(rows, real.after(10)) < 1.3
    assert -step - 3 * real.spread < rows["error"].min() < rows["error"].max() < 3 * real.spread


def test_campaigns_of_two_products_are_followed_from_their_first_result(real):
    other = (np.arange(len(real.new)) - real.event) // (30 * real.every) % 2 == 0
    frame = real.with_target_moved(real.new, 15 * real.spread * other)
    last_result = frame["y"].shift().forward_fill()
    later = real.after(10)
    errors = real.run(frame)["error"][later]
    assert np.linalg.norm(errors) < 1.05 * np.linalg.norm((last_result - frame["truth"])[later])


@pytest.mark.parametrize("code", [0.0, -1.0, 99999.0])
def test_codes_from_the_lab_do_no_harm(real, code):
    samples = real.event + real.every * np.arange(4)
    rows = real.run(changed(real.new, "y", samples, code))
    assert_allclose(rows["error"], real.run(changed(real.new, "y", samples, np.nan))["error"])
    assert share_ok(rows[real.after(1, 4)]) == 0


def test_a_stuck_analyser_shows_and_is_soon_forgotten(real):
    samples = real.event + real.every * np.arange(40)
    rows = real.run(changed(real.new, "y", samples, real.new["y"][real.event]))
    assert share_ok(rows[real.after(8, 40)]) == 0
    assert real.worsening(rows, real.after(45)) < 1.3


def test_a_stop_logged_as_zeros_shows_and_does_no_harm(real):
    frame, stop = real.new, real.after(0, 4)
    for name in (*real.sensor.inputs, "y"):
        frame = changed(frame, name, stop, 0 * frame[name][stop])
    rows = real.run(frame)
    assert rows["reason"][stop].str.contains("stopped").all()
    assert real.worsening(rows, real.after(6, 50)) < 1.5


@pytest.mark.parametrize("fault", ["another unit", "a thousand times", "an offset"])
def test_a_re_ranged_instrument_is_named_and_then_corrected(real, fault):
    values = real.new[real.tag][real.after(0)]
    faulty = {
        "another unit": 0.06 * values,
        "a thousand times": 1000 * values,
        "an offset": values + 10 * real.tag_spread,
    }
    rows = real.run(changed(real.new, real.tag, real.after(0), faulty[fault]))
    assert rows["reason"][real.event : real.event + 6].str.contains(real.tag).all()
    assert real.worsening(rows, real.after(100)) < 1.5
    assert share_ok(rows[real.after(100)]) > share_ok(real.usual[real.after(100)]) - 0.1


@pytest.mark.slow
def test_few_rows_of_any_real_series_are_out_of_range(shared):
    for name, task in json.loads((shared / "tasks" / "anchors.json").read_text()).items():
        frame = pl.read_csv(shared / "tasks" / f"{name}.csv", infer_schema_length=None)
        frame, cut = frame.drop("truth").cast(float), int(0.7 * len(frame))
        rows = sublance.fit(frame[:cut], "y", delay=task["delay"]).predict(frame[cut:])
        assert (rows["status"] == "out-of-range").mean() <= (0.25 if len(frame) < 400 else 0.1)
