"""Several tables, each on its own clock."""

from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest
from made_up import changed, core, fit, job_of, numbers, plant, times
from numpy.testing import assert_allclose, assert_array_equal

import sublance

FAST = plant(6000, minutes=1)
PROCESS = FAST.drop("y")
LAB = FAST.select("time", y=pl.col("y").rolling_mean(30), s=pl.col("c") * 2)[29::30]


def test_fast_tags_give_their_latest_value_and_their_mean_before_the_sample():
    job = job_of([PROCESS, LAB])
    assert job.spec.inputs[:2] == ["a", "a (mean of 30 min)"]
    assert job.spec.lab_columns == ["s"]
    assert_array_equal(job.stream.readings.values[:, 0], FAST["a"][29::30])
    assert_allclose(job.stream.readings.values[:, 1], FAST["a"].rolling_mean(30)[29::30])


def test_a_join_agrees_with_polars_and_leaves_stale_values_out():
    ragged = PROCESS.filter(np.random.default_rng(0).random(6000) < 0.1)
    job = job_of([LAB, ragged], max_age="10min")
    theirs = LAB.join_asof(ragged, on="time", tolerance="10m")["a"]
    assert theirs.null_count() > 20
    assert_array_equal(job.stream.readings.values[:, 0], theirs.to_numpy())
    assert f"{theirs.count()} of 200 rows match" in "".join(job.notes)


def test_a_join_uses_only_the_past():
    later = changed(PROCESS, "a", slice(4800, None), 70.0)
    ours, theirs = (numbers(fit([p, LAB], model="ridge").backtest) for p in (PROCESS, later))
    assert_allclose(ours[:20], theirs[:20], rtol=1e-12)
    assert abs(ours[20, 0] - theirs[20, 0]) > 1e-3


def test_predict_joins_as_fit_did_and_runs_on_without_the_lab():
    sensor = fit([PROCESS[:4200], LAB[:140]], model="ridge", test=0)
    whole = fit([PROCESS, LAB], model="ridge").backtest
    assert_allclose(numbers(sensor.predict([LAB[140:], PROCESS[4200:]])), numbers(whole), rtol=1e-8)
    for data in (PROCESS[4200:], [PROCESS[4200:], LAB[140:150]]):
        rows = sensor.predict(data)
        assert rows["time"].equals(whole["time"])
        assert (rows["estimate"] - whole["lab"]).abs().max() < 0.04


def test_a_repeated_key_never_multiplies_rows():
    heats = plant(100).with_columns(heat=pl.format("H{}", pl.int_range(100)))
    process = pl.concat([changed(heats[:10], "a", slice(None), 0.5), heats[:98]]).drop("y")
    job = job_of([heats.select("heat", "y"), process], key="heat")
    assert_array_equal(job.stream.readings.values[:, 0], [*heats["a"][:98], np.nan, np.nan])
    assert (
        "98 of 100 rows match (the first that does not: H98). Its keys that repeat, and whose "
        "last rows count: 10." in job.notes[1]
    )

    sensor = fit([heats[:80].select("heat", "y"), process], key="heat", model="ridge")
    assert sensor.predict(process[90:])["heat"].to_list() == heats["heat"][80:98].to_list()


def test_each_pot_is_joined_to_its_own_readings():
    pots = [plant(3000, seed, minutes=1).with_columns(pot=pl.lit(f"P{seed}")) for seed in (1, 2)]
    lab = pl.concat([pot.select("time", "pot", "y")[29::30] for pot in pots])
    job = job_of([pl.concat(pots).drop("y"), lab], group="pot")
    for index, pot in enumerate(pots):
        assert_array_equal(job.stream.readings.values[index::2, 0], pot["a"][29::30])


def test_tables_with_nothing_in_common_are_refused():
    with pytest.raises(sublance.SublanceError, match="cannot be joined"):
        job_of([LAB.drop("time"), PROCESS])
    with pytest.raises(sublance.SublanceError, match="starts after"):
        job_of([LAB, PROCESS.with_columns(pl.col("time") + timedelta(days=365))])


def test_the_ore_plant_as_it_was_saved(shared):
    sensor = sublance.fit(shared / "data" / "ore-plant.xlsx", "指标A (index A)", delay="1h")
    summary = sensor.summary
    assert (summary["rows"], len(summary["inputs"]), len(summary["lab_columns"])) == (240, 6, 3)
    assert sensor.backtest.to_series()[-1] == datetime(2022, 1, 22, 23, 50)


def test_frequent_updates_lose_no_result_that_is_sampled_at_an_odd_minute():
    lab = FAST.select("time", "y")[
        np.arange(20, 6000, 30) + np.random.default_rng(0).integers(-9, 9, 200)
    ]
    sensor = fit([PROCESS[:4200], lab[:140]], model="ridge")
    for row in range(4290, 6000, 60):
        reported = lab.filter(pl.col("time") < PROCESS["time"][row - 45])
        sensor.predict([PROCESS[:row], reported], update=True)
    assert core(sensor).log.learned.sum() == len(reported) - 1


def test_stops_stay_out_of_window_means():
    stopped = changed(PROCESS, "b", slice(3000, 3010), 0.0)
    ours, theirs = (
        job_of([changed(stopped, "a", slice(3000, 3010), junk), LAB], when="b > 100")
        for junk in (40.0, 60.0)
    )
    assert_array_equal(ours.stream.readings.values, theirs.stream.readings.values)


def test_a_doubled_hour_is_not_joined_to_its_own_future():
    def wall(start):
        clock = times(200, 60, start).dt.replace_time_zone("UTC")
        return clock.dt.convert_time_zone("Europe/Berlin").dt.replace_time_zone(None)

    frame, start = plant(200), datetime(2026, 10, 21)
    lab = frame.select(wall(start + timedelta(minutes=30)), "y")
    job = job_of([frame.select(wall(start), "a"), lab])
    assert_array_equal(job.stream.readings.values[:, 0], frame["a"])
