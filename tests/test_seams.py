"""Files as a plant really sends them: late, out of order, corrected, and typed in advance."""

import subprocess
import sys
from datetime import datetime, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest
from made_up import call, changed, core, fit, numbers, plant, times
from numpy.testing import assert_allclose, assert_array_equal

import sublance
from sublance.base import store
from sublance.engine.history import overlap, record
from sublance.io.writing import save_csv

HOURLY = plant(400, minutes=60)
KEYED = plant(400).insert_column(0, pl.Series("heat", [f"A{n}" for n in range(850, 1250)]))
CLOCKS = {"time": (HOURLY, {}), "key": (KEYED, {"key": "heat"}), "neither": (plant(400), {})}


def after(sensor, *files, last):
    """The estimates of the `last` file, once the others have been taken in."""
    sensor = sublance.SoftSensor(sensor.application)
    for rows in files:
        sensor.predict(rows, update=True)
    return numbers(sensor.predict(last))


def blank(frame, rows, names=("a", "b", "c", "y")):
    for name in names:
        frame = changed(frame, name, rows, np.nan)
    return frame


@pytest.mark.parametrize("clock", CLOCKS)
@pytest.mark.parametrize("wrong", [0.03, 4.0], ids=["learned", "held"])
def test_a_result_corrected_in_the_next_export_is_as_if_it_had_been_right(clock, wrong):
    frame, options = CLOCKS[clock]
    sensor = fit(frame[:200], "ridge", **options)
    right = numbers(sensor.predict(frame[200:300]))
    sensor.predict(changed(frame, "y", 230, frame["y"][230] + wrong)[200:260], update=True)
    assert_allclose(numbers(sensor.predict(frame[180:300]))[80:], right[60:], rtol=1e-7)
    assert sensor.notes == ["Results that were corrected: 1."]


def test_so_is_one_among_the_last_rows_of_the_fit():
    right, mended = fit(HOURLY[:200]), fit(changed(HOURLY[:200], "y", 190, HOURLY["y"][190] + 0.03))
    found, expected = (numbers(sensor.predict(HOURLY[180:]))[20:] for sensor in (mended, right))
    assert_allclose(found, expected, rtol=1e-7)


def test_a_result_that_the_model_was_built_on_needs_a_new_fit_and_says_so():
    sensor = fit(HOURLY[:200], "svr")
    rows = sensor.predict(changed(HOURLY, "y", 150, 0.4)[140:220])
    assert_allclose(numbers(rows)[60:], numbers(sensor.predict(HOURLY[140:220]))[60:])
    sensor.predict(changed(HOURLY, "y", 150, 0.4)[140:220])
    assert sensor.notes[-1].startswith("Results that were not learned: 1. The sensor was fitted on")


def test_results_that_are_held_or_fall_in_a_stop_are_counted():
    sensor = fit(HOURLY[:200], "ridge", when="b > 100")
    sensor.predict(changed(changed(HOURLY[200:], "b", slice(10, 13), 0.0), "y", 50, 4.5))
    stopped, held = sensor.notes
    assert stopped.startswith("Results that were not learned: 3. The sample was taken while")
    assert held.startswith("Results that were not learned: 1. It is far from its estimate")


@pytest.mark.parametrize("timed", [True, False])
def test_a_result_is_learned_thirteen_days_and_many_thousand_rows_late(timed, tmp_path):
    frame = plant(600 + 13 * 1440, every=20, minutes=1 if timed else None)
    sensor, lacking = fit(frame[:500], "ridge"), changed(frame, "y", 520, np.nan)
    for part in lacking[500:-50].iter_slices(7000):
        sensor.predict(part, update=True)
        sensor.save(tmp_path / "y.sensor")
        sensor = sublance.load(tmp_path / "y.sensor")
    without, late = (sensor.predict(rows[510:])[-50:] for rows in (lacking, frame))
    assert sensor.notes == ["Results for earlier rows that were learned now: 1."]
    assert np.abs(numbers(late) - numbers(without))[:, 0].min() > 1e-9


def test_rows_past_the_stated_time_are_counted():
    frame = plant(4000, minutes=60)
    sensor = fit(frame[:200], "ridge")
    sensor.predict(frame[200:3900], update=True)
    rows = sensor.predict(frame)
    assert rows["estimate"].count() == 100
    assert sensor.notes[0].startswith(
        "Rows that are older than the sensor can still learn from: 2,8"
    )


@pytest.mark.parametrize("clock", ["time", "key"])
def test_day_two_after_day_three_is_put_in_its_place_and_its_results_are_learned(clock):
    frame, options = CLOCKS[clock]
    sensor = fit(frame[:200], "ridge", **options)
    sensor.predict(frame[200:224], update=True)
    sensor.predict(frame[248:272], update=True)
    rows = sensor.predict(frame[224:248], update=True)
    assert rows["reason"].str.contains("came after newer rows").all()
    assert "Results for earlier rows that were learned now: 24." in sensor.notes
    sensor.predict(frame[272:300], update=True)
    log = core(sensor).log
    assert_array_equal(log.result[log.learned, 0][200:], frame["y"][200:299])


def test_a_late_sample_between_joined_samples_is_learned():
    fast = plant(3000, minutes=1)
    process, lab = fast.drop("y"), fast.select("time", y=pl.col("y").rolling_mean(10))[9::10]
    sensor = fit([process[:2000], lab[:200]], "ridge")
    sensor.predict([process[2000:2500], pl.concat([lab[200:220], lab[221:250]])], update=True)
    sensor.predict([process[2500:], lab[215:]], update=True)
    log = core(sensor).log
    assert log.learned[220] and log.result[220, 0] == lab["y"][220]
    assert log.values[220, 1] == pytest.approx(process["a"][2200:2210].mean())


def test_a_day_sheet_with_its_stamps_typed_in_advance_is_estimated_at_night():
    sensor, day = fit(HOURLY[:200], "ridge"), HOURLY[200:224]
    whole = numbers(sensor.predict(day))
    sensor.predict(blank(day, slice(12, None)), update=True)
    night = sensor.predict(day, update=True)
    assert set(night["status"][:12]) == {"already-seen"}
    assert_allclose(numbers(night)[12:], whole[12:], rtol=1e-9)


def test_so_is_a_lab_sheet_with_its_stamps_typed_in_advance_beside_the_tags():
    fast = plant(2400, minutes=1)
    process, lab = fast.drop("y"), fast.select("time", "y")[9::10]
    sensor = fit([process[:2000], lab[:200]], "ridge")
    whole = numbers(sensor.predict([process[2000:], lab[200:]]))
    sensor.predict([process[2000:2200], blank(lab[200:], slice(20, None), "y")], update=True)
    assert_allclose(
        numbers(sensor.predict([process[2000:], lab[200:]]))[20:], whole[20:], rtol=1e-9
    )


@pytest.mark.parametrize("minutes", [10, 60])
@pytest.mark.parametrize("shared", [0, 2])
def test_exports_cut_anywhere_in_the_autumn_clock_change_lose_no_row(minutes, shared):
    start = datetime(2026, 10, 25) - timedelta(minutes=205 * minutes)
    utc = times(230, minutes, start).dt.replace_time_zone("UTC")
    frame = plant(230).insert_column(
        0, utc.dt.convert_time_zone("Europe/Berlin").dt.replace_time_zone(None)
    )
    sensor = fit(frame[:200], "ridge")
    whole = numbers(sensor.predict(frame[200:]))
    for cut in range(204, 206 + 120 // minutes):
        rest = after(sensor, frame[200:cut], last=frame[cut - shared :])
        assert_allclose(rest[shared:], whole[cut - 200 :], rtol=1e-9, err_msg=f"cut at {cut}")


def test_a_last_row_with_a_mistyped_day_does_not_hold_up_the_next_file():
    sensor, stray = fit(HOURLY[:200], "ridge"), HOURLY[399:].with_columns(y=None)
    found = after(sensor, HOURLY[200:220].vstack(stray), last=HOURLY[220:240])
    assert_allclose(found, numbers(sensor.predict(HOURLY[200:240]))[20:], rtol=1e-9)


@pytest.mark.parametrize("index", [None, "time", "shuffled"])
@pytest.mark.parametrize("ahead", [0, 1])
def test_a_pandas_frame_gets_its_own_index_back(index, ahead):
    frame = pd.DataFrame(HOURLY.to_dict(as_series=False))
    frame = frame.set_index("time") if index == "time" else frame
    sensor, new = fit(frame.iloc[:200], "ridge", ahead=ahead), frame.iloc[200:].copy()
    new = new.sample(frac=1, random_state=0) if index == "shuffled" else new
    new["est"] = sensor.predict(new)["estimate"]
    assert_allclose(new.sort_index()["est"], sensor.predict(HOURLY[200:])["estimate"][:200])
    assert sensor.backtest.index.equals(frame.index[140:200])


def test_pots_that_share_an_index_each_get_their_own_estimate():
    pots = [plant(150, seed, minutes=60).with_columns(pot=pl.lit(f"P{seed}")) for seed in (2, 1)]
    frame = pd.DataFrame(pl.concat(pots).to_dict(as_series=False)).set_index("time")
    old = frame.index < frame.index[100]
    sensor, new = fit(frame[old], "ridge", group="pot"), frame[~old].copy()
    new["est"] = sensor.predict(new)["estimate"]
    expected = sensor.predict(pl.concat([pot[100:] for pot in pots])).sort(
        "pot", descending=True, maintain_order=True
    )
    assert_allclose(new["est"], expected["estimate"])


def test_two_updates_at_once_both_count(tmp_path):
    fit(HOURLY[:200], "ridge").save(tmp_path / "y.sensor")
    save_csv(HOURLY[200:300], tmp_path / "0.csv")
    save_csv(HOURLY[300:], tmp_path / "1.csv")
    command = [sys.executable, "-m", "sublance", "predict", "y.sensor", "--update"]
    both = [
        subprocess.Popen([*command, f"{n}.csv", "--out", f"out{n}.csv"], cwd=tmp_path)
        for n in (0, 1)
    ]
    assert [process.wait() for process in both] == [0, 0]
    assert sublance.load(tmp_path / "y.sensor").application.history.end == 400


def test_the_command_says_what_it_did_not_learn(tmp_path):
    fit(HOURLY[:200], "ridge").save(tmp_path / "y.sensor")
    save_csv(changed(HOURLY[200:], "y", 50, 4.5), tmp_path / "new.csv")
    assert "not learned: 1." in call(tmp_path, "predict", "y.sensor", "new.csv").stderr


def test_a_lab_column_may_stand_in_a_table_of_its_own():
    heats = KEYED.with_columns(s=2 * pl.col("y") + 0.1 * pl.col("c"))
    tables = [heats.select("heat", *names) for names in ("y", "s", "abc")]
    apart = fit([table[:200] for table in tables], "ridge", key="heat", lab=["s"])
    together = fit(heats[:200], "ridge", key="heat", lab=["s"])
    found = apart.predict([table[200:] for table in tables])
    assert_allclose(numbers(found), numbers(together.predict(heats[200:])), rtol=1e-9)


def test_a_heat_that_was_estimated_before_its_sample_learns_its_result_later():
    process = KEYED.with_columns(time=times(400, 60)).drop("y")
    lab = KEYED.select("heat", "y", time=times(400, 60) + timedelta(minutes=20))
    sensor = fit([process[:200], lab[:200]], "ridge", key="heat")
    sensor.predict(process[200:210], update=True)
    rows = sensor.predict([process[200:220], lab[200:220]], update=True)
    assert rows["estimate"].is_null().to_list() == [True] * 10 + [False] * 10
    assert core(sensor).log.learned[200:219].all()


DATED = plant(400).insert_column(0, times(400, 8 * 60).dt.truncate("1d"))
TWICE_A_HEAT = plant(400).with_columns(heat=np.arange(400) // 2)
SHARED_LABELS = {"dates": (DATED, {}), "keys": (TWICE_A_HEAT, {"key": "heat"})}


@pytest.mark.parametrize("labels", SHARED_LABELS)
def test_rows_that_share_a_date_or_a_key_may_come_one_at_a_time(labels):
    frame, options = SHARED_LABELS[labels]
    sensor = fit(frame[:199], "ridge", **options)
    found = after(sensor, *frame[199:204].iter_slices(1), last=frame[204:210])
    assert_allclose(found, numbers(sensor.predict(frame[199:210]))[5:], rtol=1e-9)


@pytest.mark.parametrize("labels", [*SHARED_LABELS, "neither"])
@pytest.mark.parametrize(("row", "first_written"), [(210, 50.0), (219, 50.0), (219, np.nan)])
def test_a_reading_that_is_mended_in_the_next_export_makes_no_second_row(
    labels, row, first_written
):
    frame, options = (SHARED_LABELS | CLOCKS)[labels]
    sensor = fit(frame[:200], "ridge", **options)
    sensor.predict(changed(frame, "a", row, first_written)[:220], update=True)
    rows = sensor.predict(frame[:230], update=True)
    assert rows["estimate"].is_null().to_list() == [True] * 220 + [False] * 10
    assert sensor.application.history.end == 230 and not sensor.notes


@pytest.mark.parametrize("labels", ["dates", "pots", "keyed pots", "keyed coils"])
def test_a_cumulative_export_teaches_no_row_twice_once_its_start_is_forgotten(labels, monkeypatch):
    monkeypatch.setattr(record, "_UNTIMED_STEP", 3600.0)
    row = np.arange(2000)
    columns, options = {
        "dates": ({"time": times(2000, 160).dt.truncate("1d")}, {}),
        "pots": ({"time": times(2000, 240).gather(row // 7), "unit": row % 7}, {"group": "unit"}),
        "keyed pots": ({"no": row, "unit": row % 7}, {"group": "unit", "key": "no"}),
        "keyed coils": ({"no": row, "unit": row // 50}, {"group": "unit", "key": "no"}),
    }[labels]
    frame = plant(2000, every=5).with_columns(**columns)
    sensor = fit(frame[:200], "ridge", **options)
    for end in (1900, 1950, 2000):
        sensor.predict(frame[:end], update=True)
        assert sensor.application.history.end == end
    assert sensor.application.history.first > 0


def test_a_mistyped_last_row_is_dropped_by_a_cumulative_export_and_costs_no_history():
    frame = plant(3000, every=10, minutes=1)
    stray = frame[2901:2902].with_columns(pl.col("time") + timedelta(days=30))
    sensor = fit(frame[:300], "ridge")
    earlier = frame[:5].with_columns(pl.col("time") - timedelta(days=1))
    sensor.predict(frame[300:2900].vstack(stray), update=True)
    rows = sensor.predict(earlier.vstack(changed(frame, "y", 400, frame["y"][400] + 0.01)))
    assert rows["estimate"].count() == 100
    assert sensor.notes[1:] == ["Results that were corrected: 1."]


HEATS = KEYED.with_columns(time=times(400, 60)).drop("y")
SAMPLES = KEYED.select("heat", "y", time=times(400, 60) + timedelta(minutes=20))


@pytest.mark.parametrize("lab_is_cumulative", [True, False])
def test_a_heat_is_one_row_under_the_process_time_and_the_lab_time(lab_is_cumulative):
    sensor = fit([HEATS[:200], SAMPLES[:200]], "ridge", key="heat")
    for end in (220, 230, 240):
        start = 0 if lab_is_cumulative else end - 23
        sensor.predict([HEATS[:end], SAMPLES[start : end - 3]], update=True)
    log = core(sensor).log
    assert_array_equal(log.result[log.learned, 0], KEYED["y"][:237])


def test_a_second_sample_of_a_heat_is_no_correction_of_the_first():
    sensor = fit([HEATS[:200], SAMPLES[:200]], "ridge", key="heat")
    second = SAMPLES[199:200].with_columns(pl.col("time") + timedelta(minutes=9), y=0.45)
    rows = sensor.predict([HEATS[190:205], second.vstack(SAMPLES[200:205])])
    assert rows["estimate"].count() == 6


def test_a_heat_may_go_on_in_the_next_export_where_it_has_many_rows():
    rows = plant(400, every=4, minutes=1).with_columns(heat=np.arange(400) // 20)
    heats = plant(20, seed=1).select(heat=np.arange(20), weight="a")
    sensor = fit([rows[:310], heats], "ridge", key="heat", inputs=["a", "b", "weight"])
    found = numbers(sensor.predict([rows[308:], heats]))[2:]
    assert_allclose(found, numbers(sensor.predict([rows[310:], heats])), rtol=1e-9)


def test_heats_with_no_time_are_refused_by_a_sensor_that_has_a_clock():
    sensor = fit([HEATS[:200].drop("time"), SAMPLES[:200]], "ridge", key="heat")
    with pytest.raises(sublance.SublanceError, match="has no times"):
        sensor.predict(HEATS[200:].drop("time"))


@pytest.mark.parametrize("first_written", [70.0, np.nan])
def test_a_joined_tag_that_is_mended_in_the_next_export_counts_once_in_its_mean(first_written):
    fast = plant(2400, minutes=1)
    process, lab = fast.drop("y"), fast.select("time", y=pl.col("y").rolling_mean(10))[9::10]
    sensor = fit([process[:2000], lab[:200]], "ridge")
    early = [changed(process, "a", 2195, first_written)[2000:2200], lab[200:220]]
    found = after(sensor, early, last=[process, lab])
    assert_allclose(found[220:], numbers(sensor.predict([process, lab]))[220:], rtol=1e-9)


def test_fast_tags_beside_a_slow_lab_are_kept_for_weeks_and_not_for_a_thousand_samples(monkeypatch):
    monkeypatch.setattr(record, "_FEW_VALUES", 2000)
    fast = plant(200 * 48, minutes=30)
    process, lab = fast.drop("y"), fast.select("time", y=pl.col("y").rolling_mean(48))[47::48]
    sensor = fit([process[: 100 * 48], lab[:100]], "ridge")
    whole = numbers(sensor.predict([process, lab]))
    for day in range(110, 200, 10):
        sensor.predict([process[: day * 48], changed(lab, "y", 180, 0.45)[:day]], update=True)
        (tags,) = sensor.application.history.tables.values()
        assert len(tags.rows) < 40 * 48
    assert_allclose(numbers(sensor.predict([process, lab]))[190:], whole[190:], rtol=1e-7)


def test_a_copied_down_value_stops_being_a_sample_when_the_day_before_it_comes():
    frame = changed(HOURLY, "y", slice(None), HOURLY["y"].to_numpy()[np.arange(400) // 5 * 5])
    sensor = fit(frame[:300], "ridge")
    for part in (frame[323:350], frame[300:323], frame[350:]):
        sensor.predict(part, update=True)
    log = core(sensor).log
    assert log.number[log.learned & (log.number >= 300)].tolist() == list(range(300, 400, 5))


def test_a_sensor_too_large_to_open_again_does_not_replace_its_file(tmp_path, monkeypatch):
    sensor, path = fit(HOURLY[:200], "ridge"), tmp_path / "y.sensor"
    sensor.save(path)
    sensor.predict(HOURLY[200:], update=True)
    monkeypatch.setattr(store, "MAX_UNPACKED_BYTES", path.stat().st_size)
    with pytest.raises(sublance.SublanceError, match="not saved"):
        sensor.save(path)
    assert sublance.load(path).application.history.end == 200


def test_rows_that_share_a_date_are_known_again_when_a_blank_column_has_been_filled_in():
    sensor = fit(DATED[:200], "ridge")
    sensor.predict(blank(DATED, slice(None), "c")[200:206], update=True)
    assert sensor.predict(DATED[201:210])["estimate"].count() == 4


def test_a_cumulative_export_with_no_clock_is_known_where_the_plant_mostly_stands_still(
    monkeypatch,
):
    monkeypatch.setattr(record, "_UNTIMED_STEP", 3600.0)
    monkeypatch.setattr(overlap, "_MOST_SHIFTS", 20)
    frame = plant(1600, every=4)
    for name in "abc":
        frame = changed(frame, name, np.arange(1600) % 100 > 30, frame[name].mean())
    sensor = fit(frame[:1490], "ridge")
    assert sensor.predict(frame)["estimate"].count() == 110


def test_a_heats_record_that_is_amended_and_then_put_back_counts_as_it_last_stood():
    rows = plant(400, every=4, minutes=1).with_columns(heat=np.arange(400) // 20)
    heats = plant(20, seed=1).select(heat=np.arange(20), weight="a")
    sensor = fit([rows[:305], heats], "ridge", key="heat", inputs=["a", "b", "weight"])
    amended = [rows[305:310], changed(heats, "weight", 15, heats["weight"][15] + 1)]
    found = after(sensor, amended, last=[rows[310:], heats])
    assert_allclose(found, numbers(sensor.predict([rows[305:], heats]))[5:], rtol=1e-9)
