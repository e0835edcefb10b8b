"""What must hold for every model."""

from dataclasses import replace
from functools import cache

import numpy as np
import polars as pl
import pytest
from made_up import QUICK, changed, fit, job_of, numbers, plant
from numpy.testing import assert_allclose, assert_array_equal

from sublance.base import store
from sublance.base.messages import Remark
from sublance.base.progress import silent
from sublance.engine.events import Estimates, LabResults
from sublance.engine.sensor.machine import Sensor
from sublance.training.build import build
from sublance.training.recipes import MODELS

every_model = pytest.mark.parametrize("model", MODELS)
# Once it is trained, a network from a searched start runs on the same code as `bp`.
SEARCHED = ("ga-bp", "pso-bp")


def case(*values, quick):
    return pytest.param(*values, marks=() if quick else pytest.mark.slow)


every_model_in_use = pytest.mark.parametrize(
    "model", [case(model, quick=model not in SEARCHED) for model in MODELS]
)
TIMINGS = [(1, 0, 170), (8, 4, 140), (3, 1, 140)]


@pytest.mark.parametrize(
    ("model", "delay", "ahead", "now"),
    [
        case(model, *timing, quick=model == "ridge" or timing == TIMINGS[number % len(TIMINGS)])
        for number, model in enumerate(MODELS, start=1)
        for timing in TIMINGS
    ],
)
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
    for name in ("estimate", "low", "high", "baseline"):
        assert_allclose(getattr(ours, name), getattr(theirs, name), rtol=1e-7)
    assert_array_equal(ours.status, theirs.status)
    assert_array_equal(ours.reason, theirs.reason)


CLOCKS = [{"delay": 8, "ahead": 4}, {"delay": "70min", "ahead": "1h"}, {"group": "pot", "delay": 2}]


@cache
def awkward_run(model, clock):
    """The job, its sensor before the test rows, and the estimates of those rows in one block."""
    job = awkward_job(model, **CLOCKS[clock])
    sensor, _ = build(job, silent)
    return job, sensor, run_in_blocks(store.fork(sensor), job, 1000)


@pytest.mark.parametrize(
    ("model", "clock"),
    [
        *(case(model, 0, quick=model not in SEARCHED) for model in MODELS),
        ("blend", 1),
        ("blend", 2),
        ("esn", 2),
    ],
)
def test_blocks_of_any_size_give_the_same_estimates(model, clock):
    job, sensor, whole = awkward_run(model, clock)
    assert {"gap", "missing-input", "out-of-range", "suspect-lab", "stopped"} <= set(whole.status)
    for size in (7, 1):
        assert_same(run_in_blocks(store.fork(sensor), job, size), whole)


@every_model_in_use
def test_a_restart_with_samples_pending_changes_nothing(model):
    def restart(sensor, row):
        assert len(sensor.pending)
        return store.loads(store.dumps(sensor), "the state", Sensor)

    job, sensor, whole = awkward_run(model, 0)
    assert_same(run_in_blocks(store.fork(sensor), job, 9, restart), whole)


@every_model_in_use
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
@pytest.mark.parametrize("count", [4, pytest.param(100, marks=pytest.mark.slow)])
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


def handed_in(sample, value, arrived, wait=1):
    """Results as a live plant gives them."""
    columns = np.broadcast_arrays(np.atleast_1d(sample), value, arrived, wait)
    sample, value, arrived, wait = (column.copy() for column in columns)
    return LabResults(sample, 1.0 * value[:, None], wait, np.full(len(sample), -np.inf), arrived)


NO_RESULTS = handed_in(0, 0, 0)[:0]


def ready(rows=300, **options):
    """A sensor that has seen 200 rows of three pots, and the readings and targets of all rows."""
    frame = plant(rows, minutes=30).with_columns(pot=pl.int_range(rows) % 3)
    job = job_of(frame, model="ridge", test=rows - 200, **options)
    sensor, _ = build(job, silent)
    return sensor, job.stream.readings, frame["y"].to_numpy()


def unruly_results(job):
    """The test rows' results: half of them live and late, and some corrected or withdrawn."""
    random, results = np.random.default_rng(0), job.stream.results
    results = results[results.sample >= job.cut]
    is_live = random.random(len(results)) < 0.5
    live, again = results[is_live], results[random.random(len(results)) < 0.2]
    live.arrived = live.sample + random.integers(1, 20, len(live))
    live.wait, live.reported = np.minimum(live.wait, 1), np.full(len(live), -np.inf)
    again.arrived = again.sample + random.integers(1, 9, len(again))
    again.values = again.values + random.choice([0.01, np.nan], (len(again), 1))
    return results[~is_live].then(live, again)


LOOKS_AHEAD = [
    {"ahead": 1},
    *CLOCKS[:2],
    {"group": "pot", "delay": 2, "ahead": 1},
    {"group": "pot", "delay": "2h", "ahead": "4h"},
]


@pytest.mark.parametrize(
    ("options", "sizes"),
    [
        *((options, (13, 1000)) for options in LOOKS_AHEAD[:-1]),
        *(case(options, (1,), quick=False) for options in LOOKS_AHEAD[:-1]),
        (LOOKS_AHEAD[-1], (1, 13, 1000)),
    ],
)
def test_looking_ahead_in_blocks_gives_what_was_to_come_after_each_reading(options, sizes):
    job = awkward_job("ridge", **options)
    sensor, _ = build(job, silent)
    readings, results = job.stream.readings, unruly_results(job)
    in_hand = np.maximum(results.sample, results.arrived)

    single, own, ahead = store.fork(sensor), [], []
    for row in range(job.cut, len(readings)):
        own.append(single.run(readings[[row]], results[in_hand == row]).own)
        if readings.running[row]:
            ahead.append(single.to_come(readings.group[[row]])[0][-1:])
        else:
            ahead.append(Estimates.none(1, (Remark("stopped"),)))

    for size in sizes:
        twin, blocks = store.fork(sensor), []
        for start in range(job.cut, len(readings), size):
            within = (in_hand >= start) & (in_hand < start + size)
            blocks.append(twin.run(readings[start:][:size], results[within], look_ahead=True))
        assert_same(Estimates.then(*(block.own for block in blocks)), Estimates.then(*own))
        assert_same(Estimates.then(*(block.ahead for block in blocks)), Estimates.then(*ahead))


@pytest.mark.parametrize(
    ("arrived", "wait", "first_to_know"),
    [(0, 1, 204), (0, 3, 210), (211, 1, 213), (211, 0, 213), (205, 3, 210), (211, 3, 213)],
)
def test_a_result_is_known_once_it_has_both_arrived_and_waited(arrived, wait, first_to_know):
    sensor, readings, _ = ready(group="pot")
    issued = sensor.run(readings[200:], handed_in(201, 0.4321, arrived, wait)).own
    assert 200 + np.flatnonzero(np.isclose(issued.baseline, 0.4321))[0] == first_to_know


def test_results_that_are_due_together_are_learned_in_order_of_sample():
    sensor, readings, y = ready()
    sensor.run(readings[200:210], NO_RESULTS)
    for sample in (207, 203, 205):
        sensor.run(readings[:0], handed_in(sample, y[sample], 210))
    assert_allclose(sensor.run(readings[210:211], NO_RESULTS).own.baseline, y[207])


def test_each_result_that_is_not_learned_is_declined_with_its_reason():
    sensor, readings, y = ready(1400)
    readings.running[1290] = False
    sensor.run(readings[200:1300], handed_in(1280, y[1280], 0))

    def reasons(samples, values):
        declined = sensor.run(readings[:0], handed_in(samples, values, 1300)).declined
        return {sample: remark.code for sample, remark in declined.items()}

    assert reasons([275, 276, 1280, 1290, 1295], [y[275], y[276], 0.4, 0.4, 4.5]) == {
        275: "unmatched:too-old",
        1280: "unmatched:learned",
        1290: "unmatched:stopped",
        1295: "suspect",
    }
    assert reasons([1280, 1294], np.nan) == {1280: "unmatched:learned"}
    assert reasons(1295, y[1295]) == {}
    assert_allclose(sensor.run(readings[1300:1301], NO_RESULTS).own.baseline, y[1295])


@pytest.mark.parametrize(("value", "withdrawn_at"), [(0.45, 206), (4.5, 208)], ids=["due", "held"])
def test_a_withdrawn_result_leaves_no_trace(value, withdrawn_at):
    sensor, readings, _ = ready()
    without = store.fork(sensor).run(readings[200:220], NO_RESULTS).own
    issued = sensor.run(readings[200:220], handed_in(205, [value, np.nan], [206, withdrawn_at]))
    assert_same(issued.own[withdrawn_at - 200 :], without[withdrawn_at - 200 :])
    assert issued.declined == {}


@pytest.mark.parametrize("size", [100, 20_000])
def test_a_far_off_result_is_learned_in_its_time_and_keeps_only_its_own_row(size):
    sensor, readings, y = ready(12_000, group="pot")
    # Pot 0 has a newer result by the time that its own arrives, and pot 1 has none.
    results = handed_in([201, 202, 3000], y[[201, 202, 3000]], [11_000, 11_000, 0], wait=4)
    blocks = []

    def watch_size(log, _):
        assert len(log) < 5400  # the memory, and one stretch

    for start in range(200, len(readings), size):
        within = (results.sample >= start) & (results.sample < start + size)
        blocks.append(sensor.run(readings[start:][:size], results[within], watch=watch_size).own)
    baseline = np.append(np.zeros(200), Estimates.then(*blocks).baseline)
    assert_allclose(baseline[[10_999, 11_002, 11_001]], y[[199, 202, 3000]])
    assert not len(sensor.pending)
    assert len(sensor.log) < 1.5 * sensor.memory


def test_rows_that_have_left_the_log_still_count_towards_a_wait():
    sensor, readings, _ = ready(3100, group="pot")
    pot = readings.group[201]
    readings.group[210:3050] = readings.group[200]  # The pot has two more rows, and then a rest.
    sensor.run(readings[200:3000], handed_in(201, 0.4321, arrived=3000, wait=4))
    issued = sensor.run(readings[3000:], NO_RESULTS).own
    knew = np.isclose(issued.baseline[readings.group[3000:] == pot], 0.4321)
    assert knew[:3].tolist() == [False, True, True]


def test_copies_of_a_sensor_go_on_without_touching_each_other():
    sensor, readings, y = ready()
    sensor.run(readings[200:201], NO_RESULTS)
    saved, twin = store.dumps(sensor), store.fork(sensor)
    other = replace(readings, values=readings.values[::-1])
    for row in range(201, 210):
        twin.run(other[[row]], handed_in(row - 1, 0.5, row))
    assert store.dumps(sensor) == saved

    saved_twin, restarted = store.dumps(twin), store.loads(saved, "it", Sensor)
    results = handed_in(np.arange(200, 210), y[200:210], 0)
    assert_same(*(each.run(readings[201:220], results).own for each in (sensor, restarted)))
    assert store.dumps(twin) == saved_twin
