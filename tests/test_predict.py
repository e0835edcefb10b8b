"""Going on from where a sensor's history ended."""

from dataclasses import replace
from datetime import timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest
from made_up import changed, core, fit, numbers, plant
from numpy.testing import assert_allclose

import sublance

TIMED = plant(300, minutes=60)
KEYED = plant(300).insert_column(0, pl.Series("heat", [f"A{n}" for n in range(850, 1150)]))
BARE = plant(300).with_row_index("counter", 1)
KINDS = {"time": (TIMED, {}), "key": (KEYED, {"key": "heat"}), "neither": (BARE, {})}


@pytest.fixture(scope="module", params=KINDS)
def case(request):
    frame, options = KINDS[request.param]
    return frame, fit(frame[:200], model="ridge", delay=2, **options).application


def test_rows_already_seen_get_no_estimate(case):
    frame, sensor = case[0], sublance.SoftSensor(case[1])
    direct = numbers(sensor.predict(frame[200:]))
    for first in (0, 150, 199):
        rows = sensor.predict(frame[first:])
        assert rows["status"][: 200 - first].unique().to_list() == ["already-seen"]
        assert rows["estimate"].null_count() == 200 - first
        assert_allclose(numbers(rows)[200 - first :], direct)
    assert set(sensor.predict(frame[100:150])["status"]) == {"already-seen"}


def test_updates_in_parts_equal_one_run(case):
    frame, sensor = case[0], sublance.SoftSensor(case[1])
    whole = numbers(sensor.predict(frame[200:]))
    parts = [
        sensor.predict(frame[a:b], update=True) for a, b in ((200, 201), (201, 260), (260, 300))
    ]
    assert_allclose(numbers(pl.concat(parts)), whole, rtol=1e-9)


def test_results_that_come_with_the_next_file_are_learned(case):
    frame, sensor = case[0], sublance.SoftSensor(case[1])
    whole = numbers(sensor.predict(frame[200:]))
    sensor.predict(changed(frame[200:250], "y", [48, 49], np.nan), update=True)
    assert_allclose(numbers(sensor.predict(frame[240:]))[10:], whole[50:], rtol=1e-9)


def test_a_correction_in_the_next_file_is_learned(case):
    frame, sensor = case[0], sublance.SoftSensor(case[1])
    sensor.predict(changed(frame[200:250], "y", 45, 4.5), update=True)
    assert not core(sensor).log.learned[245]
    sensor.predict(frame[240:], update=True)
    log = core(sensor).log
    assert (log.learned[245], log.result[245, 0]) == (True, frame["y"][245])


@pytest.mark.parametrize("kind", ["time", "key"])
def test_a_long_gap_resets_the_lags_and_says_so(kind):
    frame, options = KINDS[kind]
    sensor = fit(frame[:200], model="ridge", **options)
    rows = sensor.predict(frame[260:], update=True)
    assert (rows["status"][0], rows["status"][1]) == ("gap", "ok")
    state = core(sensor)
    features, owners = state.log.features[200], state.features.owners
    past = state.features.columns("previous", "lag", "smoothed")
    assert_allclose(features[past], features[owners[past]])


def test_equal_readings_in_a_steady_plant_are_not_taken_for_a_repeat():
    frame = plant(300).with_columns(pl.col("a", "b", "c").gather(pl.int_range(300) // 7 * 7))
    assert frame.row(199)[:3] == frame.row(200)[:3]
    rows = fit(frame[:200], model="ridge").predict(frame[200:].drop("y"))
    assert rows["estimate"].null_count() == 0


@pytest.mark.parametrize("ahead", [1, 3, "2h"])
def test_rows_to_come_get_the_estimates_that_they_will_be_issued(ahead):
    sensor, count = fit(TIMED[:200], model="ridge", ahead=ahead), int(str(ahead)[0])
    early, later = sensor.predict(TIMED[200:250]), sensor.predict(TIMED[200:])
    assert early.height == 50 + count
    assert early["time"][-1] == TIMED["time"][249] + timedelta(hours=count)
    assert early["reason"][-1] == "still to come"
    assert_allclose(numbers(early), numbers(later)[: 50 + count], rtol=1e-9)


def test_a_row_without_a_time_is_written_but_not_estimated():
    new = TIMED[200:210].with_columns(pl.when(pl.int_range(10) != 4).then("time"))
    rows = fit(TIMED[:200], model="ridge").predict(new)
    assert (rows.height, rows["status"][-1], rows["estimate"].null_count()) == (10, "no-time", 1)


def test_pandas_in_gives_pandas_out():
    frame = pd.DataFrame(TIMED.to_dict(as_series=False)).set_index("time")
    sensor = fit(frame[:200], model="ridge")
    rows = sensor.predict(frame[200:])
    assert isinstance(rows, pd.DataFrame) and isinstance(sensor.backtest, pd.DataFrame)
    expected = fit(TIMED[:200], model="ridge").predict(TIMED[200:])
    assert_allclose(rows["estimate"], expected["estimate"])


@pytest.mark.parametrize("zoned_first", [True, False])
def test_a_file_with_offsets_follows_one_without(zoned_first):
    zoned = TIMED.with_columns(pl.col("time").dt.replace_time_zone("Asia/Shanghai"))
    old, new = (zoned, TIMED) if zoned_first else (TIMED, zoned)
    expected = fit(TIMED[:200], model="ridge").predict(TIMED[195:])
    assert fit(old[:200], model="ridge").predict(new[195:]).equals(expected)


def test_converters_with_their_own_numbering_lose_no_heat():
    converter = pl.int_range(300) % 2
    frame = plant(300).with_columns(
        converter=converter, heat=100_000 * (converter + 1) + pl.int_range(300)
    )
    sensor = fit(frame[:200], model="ridge", group="converter", key="heat")
    assert sensor.backtest["converter"].n_unique() == 2
    assert (
        sensor.predict(frame[190:])["estimate"].is_null().to_list() == [True] * 10 + [False] * 100
    )


def test_new_heats_of_the_last_day_are_new_where_stamps_are_dates():
    frame = TIMED.with_columns(pl.col("time").dt.truncate("1d"))
    rows = fit(frame[:200], model="ridge").predict(frame[197:])
    assert rows["estimate"].is_null().to_list() == [True] * 3 + [False] * 100


@pytest.mark.parametrize(("row", "days"), [(7, 13_000), (7, 30), (99, 13_000)])
def test_a_row_with_a_mistyped_date_is_set_aside_with_its_result(row, days):
    is_wrong, sensor = pl.int_range(100) == row, fit(TIMED[:200], model="ridge")
    rows = sensor.predict(
        TIMED[200:].with_columns(pl.col("time") + pl.duration(days=days * is_wrong))
    )
    assert f"row {row + 1} is dated" in sensor.notes[-1]
    assert rows["status"][-1] == "set-aside"
    assert rows[:-1].equals(sensor.predict(TIMED[200:].filter(~is_wrong)))


def test_a_clock_in_plain_seconds_orders_the_rows_and_labels_the_answers():
    clock = TIMED.columns[0]
    sensor = fit(TIMED[:200], model="ridge")
    dated = sensor.predict(TIMED[200:])
    counted = TIMED[200:].with_columns(pl.col(clock).dt.epoch("s").cast(float)).rename({clock: "t"})
    sensor.application.layout = replace(sensor.application.layout, time="t", time_in_seconds=True)
    rows = sensor.predict(counted.sample(fraction=1, shuffle=True, seed=0))
    assert rows["t"].equals(counted["t"])
    assert_allclose(numbers(rows), numbers(dated))
