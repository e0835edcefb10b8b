"""What must hold for every model."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from made_up import QUICK, changed, fit, job_of, numbers, plant
from numpy.testing import assert_allclose, assert_array_equal

from sublance.base import store
from sublance.base.progress import silent
from sublance.engine.sensor.machine import Sensor
from sublance.training.build import build
from sublance.training.recipes import MODELS

every_model = pytest.mark.parametrize("model", MODELS)


@every_model
@pytest.mark.parametrize(("delay", "ahead", "now"), [(1, 0, 170), (8, 4, 140), (3, 1, 140)])
def test_no_estimate_uses_the_future(model, delay, ahead, now):
    frame = plant(200).with_columns(s=pl.col("y") * pl.col("a"))
    options = {"delay": delay, "ahead": ahead, "lab": "s", "test": 60}
    newest_input, newest_result = now - ahead, now - delay - max(ahead - 1, 0)
    altered = frame
    for name in frame.columns:
        unknown = slice((newest_result if name in "ys" else newest_input) + 1, None)
        altered = changed(altered, name, unknown, frame[name].to_numpy()[unknown] * 1.3 + 0.05)
    before, after = (numbers(fit(f, model, **options).backtest) for f in (frame, altered))
    assert_allclose(after[: now - 139], before[: now - 139], rtol=1e-9)
    assert abs(after[now - 139, 0] - before[now - 139, 0]) > 1e-6  # and it uses all that it may


def awkward_job(model, **options):
    """Blanks, a wild value, a typing slip, a step, a long gap and a stop, all in the test rows."""
    frame = plant(420, every=2, minutes=30)
    frame = changed(changed(frame, "a", [230, 231, 300], np.nan), "b", 250, 1e6)
    frame = changed(frame, "y", slice(330, None), frame["y"].to_numpy()[330:] + 1)
    frame = changed(changed(frame, "y", 260, 4.5), "c", slice(380, 385), -9)
    frame = frame.with_columns(pot=pl.int_range(420) // 2 % 3)
    frame = pl.concat([frame[:280], frame[280:].with_columns(pl.col("time").dt.offset_by("9d"))])
    return job_of(frame, model=model, settings=QUICK.get(model), test=220, when="c > -8", **options)


def run_in_blocks(sensor, job, size, between=lambda sensor, row: sensor):
    readings, results, issued = job.stream.readings, job.stream.results, []
    for start in range(job.cut, len(readings), size):
        within = (results.sample >= start) & (results.sample < start + size)
        issued.append(sensor.run(readings[start : start + size], results[within]).own)
        sensor = between(sensor, start)
    return issued[0].then(*issued[1:])


def assert_same(ours, theirs):
    for name in ("estimate", "low", "high"):
        assert_allclose(getattr(ours, name), getattr(theirs, name), rtol=1e-7)
    assert_array_equal(ours.status, theirs.status)
    assert_array_equal(ours.reason, theirs.reason)


CLOCKS = [{"delay": 8, "ahead": 4}, {"delay": "70min", "ahead": "1h"}, {"group": "pot", "delay": 2}]


@pytest.mark.parametrize(
    ("model", "options"),
    [
        *((model, CLOCKS[0]) for model in MODELS),
        ("blend", CLOCKS[1]),
        ("blend", CLOCKS[2]),
        ("esn", CLOCKS[2]),
    ],
)
def test_blocks_of_any_size_give_the_same_estimates(model, options):
    job = awkward_job(model, **options)
    sensor, _ = build(job, silent)
    whole = run_in_blocks(store.fork(sensor), job, 1000)
    assert {"gap", "missing-input", "out-of-range", "suspect-lab", "stopped"} <= set(whole.status)
    for size in (7, 1):
        assert_same(run_in_blocks(store.fork(sensor), job, size), whole)


@every_model
def test_a_restart_with_samples_pending_changes_nothing(model, tmp_path):
    def restart(sensor, row):
        assert len(sensor.pending)
        store.save(sensor, tmp_path / "state")
        return store.load(tmp_path / "state", Sensor)

    job = awkward_job(model, delay=8, ahead=4)
    sensor, _ = build(job, silent)
    assert_same(
        run_in_blocks(store.fork(sensor), job, 9, restart), run_in_blocks(sensor, job, 1000)
    )


@every_model
@pytest.mark.parametrize("rows", [6000, pytest.param(100_000, marks=pytest.mark.slow)])
def test_state_stops_growing(model, rows, tmp_path):
    frame = plant(rows + 300, seed=3)
    sensor, sizes = fit(frame[:300], model), []
    for part in frame[300:].iter_slices(rows // 6):
        assert np.isfinite(numbers(sensor.predict(part, update=True))).all()
        sensor.save(tmp_path / "state")
        sizes.append((tmp_path / "state").stat().st_size)
    assert max(sizes[3:]) < 1.15 * max(sizes[:3])


@every_model
def test_a_planted_signal_is_a_win(model):
    assert fit(plant(400, seed=1), model).verdict == "better"


def useless(seed, walk):
    random = np.random.default_rng(seed)
    y = random.normal(size=300)
    columns = {f"x{i}": random.normal(size=300) for i in range(4)}
    return pl.DataFrame(columns | {"y": 20 + (y.cumsum() if walk else y)})


@pytest.mark.parametrize("walk", [True, False])
@pytest.mark.parametrize("count", [10, pytest.param(100, marks=pytest.mark.slow)])
def test_useless_inputs_are_not_a_win(walk, count):
    verdicts = [fit(useless(seed, walk)).verdict for seed in range(count)]
    assert verdicts.count("better") <= 0.05 * count


@every_model
def test_no_model_wins_on_a_random_walk(model):
    assert fit(useless(7, walk=True), model).verdict == "no-better"


@every_model
def test_fitting_is_repeatable_and_leaves_the_global_random_state(model, tmp_path):
    state = np.random.get_state()[1].copy()  # noqa: NPY002
    for name in "ab":
        fit(plant(120), model).save(tmp_path / name)
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()
    assert_array_equal(np.random.get_state()[1], state)  # noqa: NPY002


def test_the_backtest_is_what_predict_would_have_said():
    frame = plant(300, every=2)
    whole = fit(frame, delay=5, ahead=2, test=100).backtest
    early = fit(frame[:200], delay=5, ahead=2, test=0)
    assert_allclose(numbers(early.predict(frame[200:]))[:100], numbers(whole), rtol=1e-8)


def test_a_late_correction_is_learned_and_the_slip_never_is():
    job = job_of(plant(300), test=100)
    sensor, _ = build(job, silent)
    readings, results = job.stream.readings[200:], job.stream.results[200:]
    slip = replace(results, values=np.where(results.sample[:, None] == 250, 10, 1) * results.values)
    correction = replace(results[[50]], arrived=np.array([254]))
    clean = store.fork(sensor).run(readings, results).own
    mended = sensor.run(readings, slip.then(correction)).own
    assert np.abs(mended.estimate - clean.estimate).max() < 0.02
    assert mended.status[51] == "suspect-lab"
    assert sensor.log.learned[250]
    assert sensor.log.result[250, 0] == results.values[50, 0]
