"""Formulas: what they mean, what is refused, and that they go wherever a column does."""

import math
from datetime import timedelta

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from made_up import call, fit, numbers, plant, times
from numpy.testing import assert_allclose

import sublance
from sublance import SublanceError
from sublance.engine.formulas.parser import Known, parse

CELLS = {
    "CaO": np.array([42.0]),
    "SiO2": np.array([35.0]),
    "Coal (t/h)": np.array([8.0]),
    "Blank": np.array([np.nan]),
    "风温": np.array([1200.0]),
    "Grade": np.array(["Q235 B"], object),
    "Start": np.array([600.0]),
    "End": np.array([2400.0]),
}
KINDS = {"Grade": "text", "Start": "time", "End": "time"}
COLUMNS = {name: Known(name, KINDS.get(name, "number")) for name in CELLS}


def value(text):
    return parse(text, COLUMNS, "--formula").values(CELLS, 1)[0]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("CaO / SiO2", 1.2),
        ("cao-sio2-1", 6),
        ("1000 * Coal (t/h) / 4 / 2", 1000),
        ("-Coal (t/h)^2", -64),
        ("2^3^2", 512),
        ("（风温－200）×2", 2000),
        ("max(CaO; SiO2) + sqrt(16)", 46),
        ("if(Grade = q235 b, 1, 2)", 1),
        ("30 < SiO2 < 40 and not CaO < 40", 1),
        ("End - Start", 30),
        ("hours(End - Start)", 0.5),
        ("fill(Blank, 3)", 3),
        ("Blank > 1 or CaO > 1", 1),
        ("Blank + 1", math.nan),
        ("CaO / 0", math.nan),
        ("ln(-CaO)", math.nan),
    ],
)
def test_a_formula_gives_what_a_hand_calculation_does(text, expected):
    assert value(text) == pytest.approx(expected, nan_ok=True)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("CaO / SiO3", "SiO2"),
        ("(CaO + 1", "closing bracket"),
        ("CaO +", "at its end"),
        ("__import__('os')", "no function"),
        ("End + 1", "is a time"),
        ("(" * 40 + "CaO" + ")" * 40, "nested"),
        ("CaO+" * 600 + "1", "longer"),
    ],
)
def test_a_refusal_names_its_cause(text, cause):
    with pytest.raises(SublanceError, match=cause):
        value(text)


ARITHMETIC = st.recursive(
    st.sampled_from(["CaO", "SiO2", "2", "0.5", "3e1"]),
    lambda inner: st.one_of(
        st.tuples(inner, st.sampled_from(["+", " - ", "*"]), inner).map("".join),
        inner.map("({})".format),
        inner.map("abs({})".format),
        inner.map("-{} / 4".format),
    ),
    max_leaves=8,
)


@settings(derandomize=True, deadline=None)
@given(ARITHMETIC)
def test_arithmetic_agrees_with_python(text):
    assert value(text) == pytest.approx(eval(text, {"CaO": 42.0, "SiO2": 35.0}), abs=1e-6)


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.lists(st.sampled_from([*CELLS, *"+-*/^(),<='\" 1", "if", "min", "and", "not", "x"])))
def test_any_text_is_worked_out_or_refused(pieces):
    try:
        term = parse(" ".join(pieces), COLUMNS, "--formula")
    except SublanceError as error:
        assert str(error).endswith((".", "?"))
    else:
        assert term.values(CELLS, 1).shape == (1,)


def test_a_saved_formula_is_the_column_made_by_hand(tmp_path):
    frame = plant(minutes=60)
    by_hand = frame.with_columns(Ratio=pl.col("b") / pl.col("a"))
    fit(frame[:200], "ridge", formula=["Ratio = b / a"], inputs=["Ratio"]).save(tmp_path / "y")
    expected = fit(by_hand[:200], "ridge", inputs=["Ratio"]).predict(by_hand[200:])
    assert_allclose(numbers(sublance.load(tmp_path / "y").predict(frame[200:])), numbers(expected))


def test_a_difference_of_times_is_an_input():
    random = np.random.default_rng(0)
    minutes, tapped = random.integers(10, 50, 200), times(200, 60)
    frame = pl.DataFrame(
        {
            "Tapped": tapped,
            "Cast": [at + timedelta(minutes=int(n)) for at, n in zip(tapped, minutes, strict=True)],
            "y": 1600 - 1.5 * minutes + random.normal(size=200),
        }
    )
    sensor = fit(frame, "ridge", formula=["Wait = Cast - Tapped"])
    assert sensor.summary["test"]["rmse"] < 1.3


def test_a_formula_of_the_target_is_no_input():
    sensor = fit(plant(), "ridge", formula=["Share = y / a"])
    assert "Share" not in sensor.summary["inputs"]


@pytest.mark.parametrize("more", [[], ["--each", "pot"]])
def test_the_command_takes_a_formula_as_its_target_and_in_its_condition(tmp_path, more):
    plant().with_columns(pot=pl.lit("A")).write_csv(tmp_path / "casts.csv")
    options = ["--formula", "Points = 100 * y", "--when", "b / a > 14", "--model", "ridge"]
    done = call(tmp_path, "fit", "casts.csv", "--target", "Points", *options, *more)
    assert "better" in done.stdout and "no-better" not in done.stdout
