"""The blast furnace application, and the shape that all plants share."""

import json
import tomllib

import numpy as np
import polars as pl
import pytest
from made_up import run
from numpy.testing import assert_allclose

import sublance
from sublance.engine.events import Estimates, repeated
from sublance.plants import silicon
from sublance.plants.config import PlantConfig
from sublance.plants.silicon.config import SCHEMA, outlook_of
from sublance.plants.silicon.paper import run_paper
from sublance.plants.silicon.scores import calibration
from sublance.plants.silicon.simulator import simulate_furnace

CASTS = simulate_furnace(400)


@pytest.fixture(scope="module")
def real(shared):
    return shared / "data" / "blast-furnace-1000.xls"


@pytest.fixture(scope="module")
def furnace():
    return silicon.fit(CASTS[:380])


def test_init_finds_the_roles_in_chinese_and_keeps_edits(real, tmp_path):
    run(tmp_path, "silicon", "init", real)
    columns = tomllib.loads((tmp_path / "silicon.toml").read_text("utf-8"))["columns"]
    assert columns == {
        "silicon": {"column": "Si", "unit": "%"},
        "lab": ["S"],
        "blast": "风量",
        "coal": "喷煤",
    }
    assert "exists" in run(tmp_path, "silicon", "init", real, fails=True).stderr


@pytest.mark.parametrize(
    ("document", "message"),
    [
        ({}, "must name the column for 'silicon'"),
        ({"plant": "alloy"}, "is for 'alloy'"),
        ({"columns": {"silicon": "Si", "silikon": "Si"}}, "unknown role 'silikon'"),
        ({"columns": {"silicon": {"column": "Si", "unit": "ppm"}}}, "one of %, fraction"),
        ({"columns": {"silicon": 5}}, 'silicon cannot be 5: give a column as "name"'),
        ({"columns": {"silicon": "Si"}, "settings": {"window": [0.7, 0.3]}}, "window cannot be"),
        ({"columns": {"silicon": "Si"}, "settings": {"casts": 4}}, "casts cannot be 4"),
    ],
)
def test_a_bad_configuration_is_explained(document, message):
    with pytest.raises(sublance.SublanceError, match=message):
        PlantConfig.of(document, SCHEMA, "plant.toml")


def test_the_real_furnace_is_scored_by_hand_and_its_chances_hold(real):
    fitted = silicon.fit(real)
    si = np.round(pl.read_excel(real)["Si"].to_numpy() * 100).astype(int)  # whole hundredths
    for ahead, found in enumerate(fitted.scores, 1):
        change = si[700:] - si[700 - ahead : -ahead]
        assert found["hit_rate"]["last_cast"] == np.mean(abs(change) <= 10)
        assert found["call"]["always_steady"] == np.mean(abs(change) <= 5)
        assert found["calibration"]["call"]["calibrated"]
        assert found["calibration"]["window"]["calibrated"]


def test_the_band_holds_90_per_cent_of_the_chance():
    document = {"columns": {"silicon": "Si"}, "settings": {"window": [0.4, 0.6], "resolution": 0}}
    estimate, low, high, last = np.array([[0.5], [0.4], [0.6], [0.45]])
    outlook = outlook_of(PlantConfig.of(document, SCHEMA, ""))
    found = outlook.of(Estimates(estimate, low, high, last, repeated((), 1)))
    assert_allclose(
        [found[name][0] for name in ("below_window", "above_window", "falling", "rising")],
        [0.05, 0.05, 0.05, 0.5],
    )


def test_overconfident_chances_are_found_out():
    random = np.random.default_rng(0)
    chance = random.random(1000)
    happened = random.random(1000) < chance
    assert calibration(chance, happened)["calibrated"]
    assert not calibration(chance.round(), happened)["calibrated"]


def test_the_forecast_is_what_the_ordinary_sensors_say(furnace, tmp_path):
    furnace.save(tmp_path)
    CASTS[380:].write_csv(tmp_path / "new.csv")
    casts = json.loads(run(tmp_path, "silicon", "forecast", ".", "new.csv", "--json").stdout)
    for cast in casts:
        rows = sublance.load(tmp_path / f"silicon-{cast['cast']}.sensor").predict(CASTS[380:])
        assert cast["estimate"] == pytest.approx(rows["estimate"][-1])
        assert cast["last"] == CASTS["Si"][-1]
        assert cast["falling"] + cast["steady"] + cast["rising"] == pytest.approx(1)
    assert len(casts) == 3


def test_silicon_as_a_fraction_gives_the_same_forecast(furnace):
    other = silicon.fit(CASTS[:380].with_columns(pl.col("Si") / 100))
    numbers = ["estimate", "high", "probability", "above_window"]
    assert_allclose(other.forecast().select(numbers), furnace.forecast().select(numbers), rtol=1e-6)


@pytest.mark.parametrize("seeds", [3, pytest.param(30, marks=pytest.mark.slow)])
def test_the_papers_set_up_is_nowhere_near_its_claim(real, seeds):
    found = run_paper(real, seeds=seeds)
    assert found["baseline"]["mre"] == pytest.approx(0.160, abs=5e-4)
    for start in ("GA start", "Random start"):
        assert len(set(found[start]["mre"])) == seeds
        assert 0.13 < np.median(found[start]["mre"]) < 0.18


def test_the_demo_draws_its_report(open_report, tmp_path):
    run(tmp_path, "demo", "silicon")
    page = open_report(tmp_path / "demo" / "simulated-silicon.html")
    assert "Simulated data." in page.inner_text("body")
    assert page.locator(".chart svg.main-svg").count() >= 3
