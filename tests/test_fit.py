"""What `fit` makes of a table: its order, its columns and its baselines."""

from datetime import datetime

import numpy as np
import polars as pl
import pytest
from made_up import changed, core, fit, job_of, numbers, plant, times, wander
from numpy.testing import assert_allclose, assert_array_equal

import sublance
from sublance import SublanceError

FRAME = plant(200)
RANDOM = np.random.default_rng(5)


def targets(job):
    return job.stream.results.values[:, 0]


@pytest.mark.parametrize(
    ("column", "reason"),
    [
        (np.arange(200.0), "a counter or an id"),
        (np.cumsum(RANDOM.integers(1, 4, 200)), "a counter or an id"),
        (np.cumsum(RANDOM.random(200)), "a counter or an id"),
        (np.arange(200) // 8, "a counter or an id"),
        (RANDOM.permutation(200) + 7000, "a counter or an id"),
        ([f"{n:04}" for n in range(200)], "an id or free text"),
        (np.full(200, 3.5), "constant"),
        (np.full(200, np.nan), "empty, or nearly so, in the training rows"),
        (FRAME["y"] * 100, "a copy or a rescaling of the target"),
        ((32 - FRAME["y"] * 180).round(1), "a copy or a rescaling of the target"),
    ],
)
def test_useless_columns_are_named_and_left_out(column, reason):
    job = job_of(FRAME.with_columns(pl.Series("odd", column)))
    assert (job.spec.inputs, job.left_out) == (["a", "b", "c"], {"odd": reason})


def test_a_close_measurement_and_a_whole_number_reading_stay_inputs():
    near = FRAME["y"] + RANDOM.normal(0, 0.002, 200)
    frame = FRAME.with_columns(near=near, whole=RANDOM.integers(1600, 1700, 200))
    assert job_of(frame).spec.inputs == ["a", "b", "c", "near", "whole"]


def test_columns_filled_only_with_the_target_are_lab_columns():
    frame = plant(200, every=4).with_columns(s=pl.col("y") + pl.col("c"))
    assert job_of(frame).spec.lab_columns == ["s"]
    assert job_of(frame, inputs="a,s").spec.inputs == ["a", "s"]


def test_a_lab_column_counts_only_as_history():
    frame = FRAME.with_columns(s=pl.col("y") + RANDOM.normal(0, 0.002, 200)).drop("a", "b")
    cheat, honest = (
        fit(frame, model="ridge", lab=lab).summary["test"]["rmse"] for lab in ([], "s")
    )
    assert cheat < 0.005 < 0.04 < honest


def test_rows_are_sorted_by_an_evident_time_or_a_given_key():
    order = RANDOM.permutation(200)
    timed = job_of(plant(200, minutes=5)[order])
    keyed = job_of(FRAME.with_columns(heat=pl.format("H{}", pl.int_range(200)))[order], key="heat")
    for job, by in ((timed, "time"), (keyed, "heat")):
        assert_array_equal(targets(job), FRAME["y"])
        assert f"Rows were sorted by {by}." in job.notes


def test_an_evident_key_only_reverses_a_file_that_runs_newest_first():
    frame = FRAME.with_columns(heat=pl.format("7A{}", pl.int_range(1000, 1200)))
    assert_array_equal(targets(job_of(frame.reverse())), FRAME["y"])
    mixed = pl.concat([frame[:100].reverse(), frame[100:].reverse()])
    assert_array_equal(targets(job_of(mixed)), mixed["y"])


def test_a_doubled_daylight_saving_hour_keeps_its_order():
    clock = times(200, 10, datetime(2026, 10, 24, 12)).dt.replace_time_zone("UTC")
    wall = clock.dt.convert_time_zone("Europe/Berlin").dt.replace_time_zone(None)
    assert wall.n_unique() == 194
    assert_array_equal(targets(job_of(FRAME.with_columns(wall))), FRAME["y"])


@pytest.mark.parametrize(
    ("delay", "ahead", "back"),
    [
        (1, 0, 1),
        (8, 0, 8),
        (1, 1, 1),
        (8, 4, 11),
        ("90min", 0, 2),
        ("1h", 2, 2),
        ("30min", "90min", 2),
        (1, "2h", 3),
    ],
)
def test_the_baselines_use_just_the_results_then_known(delay, ahead, back):
    rows = fit(plant(200, minutes=60), model="ridge", delay=delay, ahead=ahead, test=50).backtest
    assert_array_equal(rows["last_lab"], FRAME["y"].shift(back)[150:])
    assert_allclose(rows["mean"], (FRAME["y"].cum_sum() / np.arange(1, 201)).shift(back)[150:])


def test_a_report_time_holds_a_result_back():
    frame = plant(200, minutes=60).with_columns(ready=pl.col("time").dt.offset_by("150m"))
    rows = fit(frame.select(frame.columns[::-1]), model="ridge", test=50).backtest
    assert_array_equal(rows["last_lab"], FRAME["y"].shift(3)[150:])


def test_undefined_figures_are_none():
    summary = fit(changed(FRAME, "y", slice(190, None), 0.0), model="ridge", test=10).summary
    assert [summary["test"][key] for key in ("n", "mre", "r", "r2")] == [10, None, None, None]
    assert summary["verdict"] == "too-little-data"


def test_the_furnace_file_as_it_was_saved(shared):
    path = shared / "data" / "blast-furnace-1000.xls"
    summary = sublance.fit(path, "Si", lab="S", ahead=1, test=48).summary
    assert (summary["inputs"], summary["lab_columns"]) == (["喷煤", "风量"], ["S"])
    assert summary["baselines"]["last_lab"]["rmse"] == pytest.approx(0.1208, abs=5e-5)
    assert summary["baselines"]["last_lab"]["mre"] == pytest.approx(0.160, abs=5e-4)
    assert summary["test"]["rmse"] == pytest.approx(0.105, abs=0.003)


# Process knowledge


def test_the_gas_furnace_has_its_known_dead_time(shared):
    job = job_of(shared / "data" / "gas-furnace.csv", target="CO2")
    assert job.survey.dead_times.tolist() == [3]


@pytest.mark.parametrize(("every", "late"), [(1, 11), (20, 45)])
def test_a_planted_dead_time_is_found_and_used(every, late):
    random = np.random.default_rng(0)
    a, b, c = (wander(random, 300 * every) for _ in range(3))
    y = np.roll(a, late) + 0.5 * b + 0.1 * random.normal(size=len(a))
    y[np.arange(len(y)) % every > 0] = np.nan
    sensor = fit(pl.DataFrame({"a": a, "b": b, "c": c.cumsum(), "y": y}), model="ridge")
    assert f"a: {late} rows; b: acts at once; c: no clear delay" in str(sensor)
    assert sensor.summary["test"]["rmse"] < 0.15


def test_stops_neither_train_nor_leak_into_lags():
    stop = np.r_[60:70, 160:170]
    runs = []
    for junk in (0.0, 7.0):
        frame = changed(changed(changed(FRAME, "b", stop, junk), "a", stop, junk), "y", stop, junk)
        runs.append(fit(frame, when="b > 100").backtest)
    assert runs[0].equals(runs[1])
    assert runs[0]["status"][20:31].to_list() == ["stopped"] * 10 + ["gap"]


def test_an_excluded_period_is_not_learned():
    frame = plant(200, minutes=60)
    spoilt = changed(frame, "y", slice(24, 72), 0.9)
    ours, theirs = (
        fit(f, model="ridge", exclude="2026-01-14..2026-01-15") for f in (frame, spoilt)
    )
    assert ours.backtest.equals(theirs.backtest)


@pytest.mark.parametrize(
    "when",
    [
        "__import__('os').getcwd()",
        "a >",
        "a > 1 and",
        "a > b",
        "y > 0",
        "nothing > 1",
        "a > 1 " * 999,
    ],
)
def test_a_bad_condition_is_refused(when):
    with pytest.raises(SublanceError):
        job_of(FRAME, when=when)


def two_pots():
    first, second = plant(150, 1, minutes=1440), plant(150, 2, minutes=1440)
    return pl.concat([first.with_columns(pot=1), second.with_columns(pl.col("y") + 1, pot=2)])


def test_shuffled_pots_give_the_same_result_as_sorted():
    frame = two_pots()
    ours, theirs = (fit(f, group="pot").backtest for f in (frame, frame[RANDOM.permutation(300)]))
    assert ours.equals(theirs)
    assert (ours["estimate"] - ours["lab"]).abs().mean() < 0.03


def test_no_history_crosses_between_groups():
    sensor = fit(two_pots(), group="pot", delay=2, model="ridge")
    rows, state = sensor.backtest, core(sensor)
    own = rows.select(pl.col("lab").shift(2).over("pot")).to_series()
    assert_array_equal(rows["last_lab"][4:], own[4:])
    last, previous = (
        state.log.features[:, state.features.columns(k)[0]] for k in ("result", "previous")
    )
    assert_allclose(state.features.plant_target(last)[-50:], rows["last_lab"][-50:])
    assert_allclose(previous[2:], state.log.features[:-2, 0])


def test_rows_in_no_order_are_estimated_one_by_one(shared):
    path, target = (
        shared / "data" / "concrete.xls",
        "Concrete compressive strength(MPa, megapascals)",
    )
    sensor = sublance.fit(path, target, order=False)
    summary = sensor.summary
    assert summary["baselines"]["last_lab"]["rmse"] is None
    assert summary["test"]["rmse"] < 0.35 * summary["baselines"]["mean"]["rmse"]
    mixes = pl.read_excel(path)[:50, :8]
    assert_allclose(numbers(sensor.predict(mixes.reverse()))[::-1], numbers(sensor.predict(mixes)))


@pytest.mark.parametrize("irregular", [False, True])
@pytest.mark.parametrize("how", ["copied", "interpolated"])
def test_filled_in_lab_values_count_once(how, irregular):
    frame = plant(900)
    sampled = np.cumsum(
        np.random.default_rng(1).integers(4, 9, 200) if irregular else np.full(200, 6)
    )
    sparse = frame.with_columns(pl.when(pl.int_range(900).is_in([0, *sampled])).then("y"))
    filled = sparse.with_columns(
        pl.col("y").forward_fill() if how == "copied" else pl.col("y").interpolate()
    )
    expected = job_of(sparse).stream.results.sample
    assert_array_equal(job_of(filled).stream.results.sample[: len(expected) - 1], expected[:-1])

    sensor = fit(filled[:600], model="ridge")
    whole = numbers(sensor.predict(filled[600:]))
    parts = [sensor.predict(part, update=True) for part in filled[600:].iter_slices(7)]
    assert_allclose(numbers(pl.concat(parts)), whole, rtol=1e-8)


def test_chance_repeats_are_samples():
    slow = np.round(0.45 + 0.02 * wander(np.random.default_rng(0), 600, 0.97), 2)
    assert np.mean(np.diff(slow) == 0) > 0.5
    assert len(targets(job_of(plant(600).with_columns(y=slow)))) == 600


def test_the_held_debutanizer_has_a_sample_every_tenth_row(shared):
    job = job_of(shared / "data" / "debutanizer-held.csv")
    assert set(np.diff(job.stream.results.sample)) == {10}


def test_a_grade_is_an_input_and_a_new_one_gets_a_sound_answer():
    grade = RANDOM.choice(["HRB400", "Q235", "20钢"], 400)
    offset = pl.Series(grade).replace_strict({"HRB400": 0.3, "Q235": 0.0, "20钢": -0.3})
    frame = plant(400).with_columns(grade=grade, y=pl.col("y") + offset)
    sensor = fit(frame[:300])
    assert sensor.summary["inputs"] == ["a", "b", "c", "grade"]
    assert sensor.summary["test"]["rmse"] < 0.04
    row = sensor.predict(frame[300:301].with_columns(grade=pl.lit("X70"))).row(0, named=True)
    assert abs(row["estimate"] - plant(400)["y"][300]) < 0.15
    assert "grade" in row["reason"]


def test_codes_for_no_value_are_blank_in_fit_and_predict():
    coded, blank = (changed(plant(300), "b", [5, 80, 250], value) for value in (0, np.nan))
    ours, theirs = fit(coded[:200], model="ridge"), fit(blank[:200], model="ridge")
    assert "In b, 0 stands for no value" in str(ours)
    assert ours.predict(coded[200:]).equals(theirs.predict(blank[200:]))
    assert job_of(coded, missing="b=none").spec.missing == {}


def test_a_sum_is_an_input_that_predict_works_out_too():
    sums = {"mix": {"a": 0.012, "b": -0.04 / 30}}
    ours = fit(FRAME[:150], model="ridge", sums=sums, inputs="mix")
    by_hand = FRAME.select("y", mix=0.012 * pl.col("a") - 0.04 / 30 * pl.col("b"))
    theirs = fit(by_hand[:150], model="ridge")
    assert ours.inputs == ["a", "b"]
    assert_allclose(numbers(ours.predict(FRAME[150:])), numbers(theirs.predict(by_hand[150:])))
    with pytest.raises(SublanceError, match="cannot use y"):
        job_of(FRAME, sums={"leak": {"a": 1, "y": 1}})


def test_a_column_copied_down_with_the_target_is_a_lab_column():
    frame = (
        plant(600, every=6).with_columns(s=pl.col("y") + pl.col("c")).fill_null(strategy="forward")
    )
    assert job_of(frame).spec.lab_columns == ["s"]


def test_a_long_spell_without_results_makes_no_lab_columns():
    assert job_of(changed(FRAME, "y", slice(60), np.nan)).spec.inputs == ["a", "b", "c"]


def test_a_set_point_that_the_target_keeps_to_is_no_copy():
    aim = RANDOM.choice([2.0, 2.5, 3.1, 4.4], 200)
    frame = FRAME.with_columns(aim=aim, y=aim + RANDOM.normal(0, 0.005, 200))
    assert "aim" in job_of(frame).spec.inputs


def test_a_copy_with_a_few_amended_values_is_still_a_copy():
    frame = changed(FRAME.with_columns(twin=pl.col("y")), "twin", [9, 40, 77, 101], 0.9)
    assert job_of(frame).left_out == {"twin": "a copy or a rescaling of the target"}


@pytest.mark.parametrize("options", [{"group": "pot"}, {"order": False, "test": 0.5}])
def test_a_counter_is_found_within_groups_and_before_a_shuffle(options):
    frame = FRAME.with_columns(pot=pl.int_range(200) % 2, count=10 * pl.int_range(200))
    if "group" in options:
        frame = frame.with_columns(pl.col("count") + 5000 * pl.col("pot"))
    assert job_of(frame, **options).left_out["count"] == "a counter or an id"


@pytest.mark.parametrize("how", ["in uneven time", "rounded hard", "after a blank spell"])
def test_noise_that_was_filled_in_is_not_a_win(how):
    every, random = 24 if how == "rounded hard" else 6, np.random.default_rng(2)
    frame = plant(100 * every, every=every, minutes=20)
    frame = frame.with_columns(y=0 * pl.col("y") + random.normal(5, 0.3, len(frame)))
    if how == "in uneven time":
        jitter = pl.Series(random.integers(-300, 300, len(frame)) * 1000).cast(pl.Duration("ms"))
        frame = frame.with_columns(pl.col("time") + jitter)
    filled = {
        "in uneven time": pl.col("y").interpolate_by(pl.col("time").dt.epoch()),
        "rounded hard": pl.col("y").interpolate().round(2),
        "after a blank spell": pl.when(pl.int_range(pl.len()) > 150).then(
            pl.col("y").forward_fill()
        ),
    }
    summary = fit(frame.with_columns(filled[how]), model="ridge").summary
    assert 28 <= summary["test"]["n"] <= 30
    assert summary["verdict"] == "no-better"


def test_grades_that_look_like_numbers_are_text(tmp_path):
    grades = RANDOM.choice(["304", "430", "316L"], 200)
    FRAME.with_columns(grade=grades, mill=RANDOM.choice([1, 2, 5], 200)).write_csv(
        tmp_path / "t.csv"
    )
    assert list(job_of(tmp_path / "t.csv", text="mill").spec.categories) == ["grade", "mill"]


def test_a_blank_term_of_a_sum_can_mean_none():
    frame = changed(FRAME, "c", slice(None, None, 2), np.nan)
    job = job_of(frame, sums={"both": {"a": 1, "c": 2}}, inputs="both", zeros="c")
    assert_allclose(job.stream.readings.values[:, 0], frame["a"] + 2 * frame["c"].fill_null(0))


def test_a_delay_of_over_half_the_training_rows_is_explained():
    with pytest.raises(SublanceError, match="Too few results"):
        fit(plant(60), delay=25)
