"""A heat's tables of events are rolled up alike for a fit, for files and for the service."""

from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest
from hosted import command
from made_up import changed, fit, job_of, numbers
from numpy.testing import assert_allclose
from test_agreement import assert_same, own_answers

import sublance
from sublance import SublanceError
from sublance.live.playback import messages_of

START = datetime(2026, 1, 13)
HISTORY, HEATS = 110, 130


def ladle(seed=0):
    """Simulated dips, heatings, additions with their twin of times, and a total of gas."""
    random = np.random.default_rng(seed)
    dips, arcs, amounts, added, gas = [], [], [], [], []
    for heat in range(1, HEATS + 1):
        now, temperature = START + timedelta(hours=2 * heat), random.normal(1580, 15)
        lime, lime_time = (random.uniform(100, 400) if random.random() < 0.6 else None), None
        for dip in range(random.integers(2, 5)):
            if dip:
                minutes, power = int(random.integers(2, 9)), random.uniform(4, 9)
                start = now + timedelta(minutes=1)
                arcs.append((heat, start, start + timedelta(minutes=minutes), power))
                if dip == 1 and lime:
                    lime_time, temperature = start, temperature - 0.04 * lime
                now += timedelta(minutes=minutes + 3)
                temperature += 0.6 * power * minutes - (minutes + 3)
            dips.append((heat, now, temperature + random.normal(0, 0.5)))
        amounts.append((heat, lime))
        added.append((heat, lime_time))
        gas.append((heat, random.uniform(5, 15)))
    tables = [
        (dips, ["heat", "time", "y"]),
        (arcs, ["heat", "start", "end", "Power"]),
        (amounts, ["heat", "Lime"]),
        (added, ["heat", "Lime"]),
        (gas, ["heat", "Gas"]),
    ]
    return [pl.DataFrame(rows, names, orient="row") for rows, names in tables]


def heats(tables, first, last):
    return [table.filter(pl.col("heat").is_between(first, last)) for table in tables]


def fitted(tables, **options):
    return fit(heats(tables, 1, HISTORY), "ridge", key="heat", test=0, **options)


def test_the_totals_are_those_of_a_hand_calculation():
    dips, arcs, *others = ladle()
    job = job_of([dips, arcs, *others], key="heat")
    made = job.stream.readings.values[:, job.spec.input_tags.index("Power x minutes so far")]
    expected = [
        sum(
            p * (end - start).seconds / 60
            for h, start, end, p in arcs.rows()
            if h == heat and end <= at
        )
        for heat, at, _ in dips.rows()
    ]
    assert_allclose(made, expected)


@pytest.mark.parametrize(("stamp", "unit"), [("start", 1), ("end", 60)])
def test_one_time_and_a_duration_say_as_much_as_two_times(stamp, unit, inside):
    dips, arcs, *others = ladle()
    # Some heatings are still going on at the next dip.
    arcs = arcs.with_columns(pl.col("end") + pl.duration(minutes=3 * (pl.col("heat") % 2)))
    length = (pl.col("end") - pl.col("start")).dt.total_seconds() / unit
    tables = (
        [dips, arcs, *others],
        [dips, arcs.select("heat", stamp, "Power", Duration=length), *others],
    )
    new = [heats(each, HISTORY + 1, HEATS) for each in tables]
    expected, sensor = fitted(tables[0]).predict(new[0]), fitted(tables[1])
    assert_allclose(numbers(sensor.predict(new[1])), numbers(expected), rtol=1e-6)
    answers = inside(sensor).play(messages_of(sensor.application.layout, new[1]))
    assert_same(own_answers([a for a in answers if a["status"] != "collected"]), expected)


def test_a_heating_whose_power_is_lost_is_not_taken_for_none():
    tables = ladle()
    dips, arcs, *others = heats(tables, HISTORY + 1, HISTORY + 2)
    rows = fitted(tables).predict([dips, changed(arcs, "Power", 0, np.nan), *others])
    lost = rows.filter(status="missing-input")
    assert lost["time"].to_list() == dips.filter(heat=HISTORY + 1)["time"][1:].to_list()


def test_a_total_with_no_time_is_left_out_unless_it_is_named():
    assert "no time" in job_of(ladle(), key="heat").left_out["Gas"]
    assert {"Gas", "Lime so far"} <= {*job_of(ladle(), key="heat", inputs=["Gas"]).spec.inputs}


@pytest.mark.parametrize("ignored", ["samples so far", "* so far"])
def test_the_count_of_samples_is_not_left_out_since_a_first_sample_would_then_be_ok(ignored):
    with pytest.raises(SublanceError, match="samples so far cannot be left out"):
        job_of(ladle(), key="heat", ignore=[ignored])


def test_the_configuration_overrules_what_is_made_of_a_column():
    inputs = job_of(ladle(), key="heat", events={"Power": "latest"}).spec.inputs
    assert [name for name in inputs if "Power" in name] == ["Power, latest"]


def test_the_last_sample_is_estimated_from_the_first():
    tables = ladle()
    rows = fitted(tables, sample="last").predict(heats(tables, HISTORY + 1, HEATS))
    last = tables[0].group_by("heat", maintain_order=True).last()[HISTORY:]
    assert rows["time"].to_list() == last["time"].to_list()
    assert (rows["estimate"] - last["y"]).abs().mean() < 1.5


@pytest.mark.parametrize("sample", ["every", "last"])
def test_nothing_from_after_a_sample_moves_its_estimate(sample):
    tables = ladle()
    sensor = fitted(tables, sample=sample)
    dips, arcs, amounts, added, gas = heats(tables, HISTORY + 1, HEATS)
    expected = sensor.predict([dips, arcs, amounts, added, gas])
    heat, at = dips.filter(pl.col("heat") == HISTORY + 9).row(-1)[:2]
    unfinished = [(heat, at - timedelta(minutes=1), at + timedelta(seconds=1), 99.0)]
    arcs = arcs.vstack(pl.DataFrame(unfinished, arcs.schema, orient="row")).sort("end")
    dips = dips.with_columns(y=pl.col("y") + 30 * (pl.col("time") >= at))
    rows = sensor.predict([dips, arcs, amounts, added, gas.with_columns(pl.col("Gas") * 2)])
    earlier = pl.col("time") <= at
    assert_same(rows.filter(earlier), expected.filter(earlier))


@pytest.mark.parametrize("sample", ["every", "last"])
def test_files_cut_between_heats_answer_as_one_file(sample, tmp_path):
    tables = ladle(1)
    sensor, parts = fitted(tables, sample=sample), []
    whole = sensor.predict(heats(tables, HISTORY + 1, HEATS))
    for first in range(HISTORY + 1, HEATS, 5):
        parts.append(sensor.predict(heats(tables, first, first + 4), update=True))
        sensor.save(tmp_path / "y.sensor")
        sensor = sublance.load(tmp_path / "y.sensor")
    assert_same(pl.concat(parts), whole)


@pytest.mark.parametrize("together", [False, True])
def test_the_service_answers_as_the_files_do_across_restarts(inside, together):
    tables = ladle(2)
    sensor, new = fitted(tables), heats(tables, HISTORY + 1, HEATS)
    sent = messages_of(sensor.application.layout, new)
    service, answers = inside(sensor), []
    for start in range(0, len(sent), 37):
        answers += service.play(sent[start : start + 37], together=together)
        service.restart()
    answers = [answer for answer in answers if answer["status"] != "collected"]
    assert_same(own_answers(answers), sensor.predict(new))


def test_a_row_without_a_result_gives_the_temperature_between_dips():
    tables = ladle()
    dips, *others = heats(tables, HISTORY + 1, HISTORY + 1)
    asked = dips[:2].with_columns(y=pl.Series([dips["y"][0], None]))
    estimate = numbers(fitted(tables).predict([asked, *others]))[1, 0]
    assert estimate == pytest.approx(dips["y"][1], abs=6)


def test_a_heat_that_has_had_no_event_yet_is_estimated(tmp_path):
    tables = ladle()
    dips, *others = heats(tables, HISTORY + 1, HISTORY + 1)
    files = [tmp_path / f"{number}.csv" for number in range(5)]
    for file, table in zip(files, [dips[:1], *(table.clear() for table in others)], strict=True):
        table.write_csv(file)
    sensor = fitted(tables)
    assert sensor.predict(files)["status"].to_list() == ["no-lab"]
    assert any("no events" in note for note in sensor.notes)


@pytest.mark.parametrize("sample", ["every", "last"])
def test_the_journal_is_fitted_again_with_its_events_and_formulas(inside, tmp_path, sample):
    tables = ladle()
    sensor = fitted(tables, sample=sample, formula=["Squared = Power^2"])
    service = inside(sensor)
    service.play(
        messages_of(sensor.application.layout, heats(ladle_after(tables), 0, 999)), together=True
    )
    service.stack.close()
    command(tmp_path, "journal", "refit", "si", "--state", service.folder, "--out", "new.sensor")
    assert set(sublance.load(tmp_path / "new.sensor").inputs) == set(sensor.inputs)


def ladle_after(tables):
    """The same heats again, a month later."""
    later = pl.col(pl.Datetime) + timedelta(days=30)
    return [table.with_columns(later, pl.col("heat") + HEATS) for table in tables]


@pytest.mark.slow
def test_the_real_ladle_furnace_matches_tables_built_by_hand(shared):
    tables = sorted((shared / "data/ladle").glob("*.csv"))
    last = sublance.fit(tables, "Temperature", key="key", sample="last")
    assert last.summary["test"]["rmse"] <= 8.3
    rows = sublance.fit(tables, "Temperature", key="key").backtest
    later = rows.filter(~pl.col("key").is_first_distinct())
    assert (later["estimate"] - later["lab"]).fill_nan(None).abs().mean() <= 5.1
