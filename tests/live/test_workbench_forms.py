"""What the workbench makes of a form and of a table, with no service."""

from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from made_up import plant

from sublance.base.errors import SublanceError
from sublance.base.options import as_plain
from sublance.base.progress import silent
from sublance.io.reading import ReadOptions
from sublance.live.workbench import checks
from sublance.live.workbench.folder import WorkFolder
from sublance.live.workbench.forms import fields_of, typed_of, values_of
from sublance.live.workbench.setups import Setup, options_of_form
from sublance.live.workbench.tables import Reading

ALLOY = options_of_form("alloy")


@pytest.fixture
def work(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    WorkFolder(tmp_path).make()
    return WorkFolder(tmp_path)


@pytest.mark.parametrize("name", ["", "silicon", "alloy", "levelling", "thickness", "alumina"])
def test_typing_each_default_as_the_form_shows_it_changes_nothing(name):
    options = options_of_form(name)
    typed = {field["name"]: field["default"] for field in fields_of(options)}
    for key, value in values_of(typed, options).items():
        checked = as_plain(options[key].checked(value, key))
        assert str(checked) == str(options[key].default) or checked == as_plain(
            options[key].default
        )


@given(
    chance=st.floats(0.5, 0.9).map(lambda share: round(share, 6)),
    steps=st.dictionaries(st.text(max_size=8), st.floats(0, 1e6), min_size=1, max_size=3),
)
def test_a_drafted_value_comes_back_from_its_field(chance, steps):
    values = {"chance": chance, "step_kg": steps}
    assert values_of(typed_of(values, ALLOY), ALLOY) == values


@given(st.text('01.,，{}[]=e-+ a"\n', max_size=12))
def test_any_typing_is_a_value_or_a_refusal_beside_its_field(text):
    try:
        options = Setup(options={"target": "y", "test": text}).fit_options()
    except SublanceError as error:
        assert error.option == "test"
    else:
        assert options.test >= 0


def test_a_long_trend_keeps_its_spike_and_its_gap_and_leaves_out_codes(work):
    start, values = datetime(2026, 1, 1), np.sin(np.arange(20_000) / 500)
    values[7777], values[100:140] = 9, -9999
    minutes = np.arange(20_000) + 3000 * (np.arange(20_000) >= 15_000)
    times = [start + timedelta(minutes=int(each)) for each in minutes]
    pl.DataFrame({"t": times, "y": values}).reverse().write_csv("files/a[1].csv")
    reading = Reading(work, [work.file("a[1].csv")], ReadOptions(), ["-9999"])
    reading.read(silent)
    whole = reading.trend(0, "y", "t", "", None)
    assert len(whole["x"]) <= 3000 and (max(whole["y"]), round(min(whole["y"]))) == (9, -1)
    assert len(whole["after_gaps"]) == 2
    assert whole["x"][whole["after_gaps"][1] - 1] <= times[14_999]
    assert whole["x"][whole["after_gaps"][1]] >= times[15_000]
    assert reading.trend(0, "y", "t", "", (times[7700], times[7800]))["x"] == times[7700:7801]


@pytest.mark.parametrize("clock", ["time", "key", "row"])
def test_a_period_that_is_marked_on_the_trend_is_the_one_that_is_shaded(clock, work):
    frame = plant(120, minutes=10)
    if clock != "time":
        frame = frame.drop("time")
    if clock == "key":
        frame = frame.with_columns(heat=pl.format("H{}", 95 + pl.int_range(120)))
    frame.write_csv("files/a.csv")
    time, key = ("time" if clock == "time" else ""), ("heat" if clock == "key" else "")
    reading = Reading(work, [work.file("a.csv")], ReadOptions(), [])
    reading.read(silent)
    points = reading.trend(0, "a", time, key, None)
    period = f"{points['labels'][3]}..{points['labels'][19]}"
    setup = Setup(files=["a.csv"], options={"target": "y", "key": key, "exclude": [period]})
    assert checks.checked(work, setup, silent)["stops"] == [[points["x"][3], points["x"][19]]]
