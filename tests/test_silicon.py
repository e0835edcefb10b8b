"""The blast furnace application, and the shape that all plants share."""

import json
import os
import subprocess
import sys
import tomllib
from datetime import timedelta

import numpy as np
import polars as pl
import pytest
from made_up import changed, run
from numpy.testing import assert_allclose
from polars.testing import assert_frame_equal
from stored.recorded import assert_agrees, plain, unpack

import sublance
from sublance.engine.events import Estimates, repeated
from sublance.plants import silicon
from sublance.plants.chances import calibration
from sublance.plants.config import PlantConfig
from sublance.plants.silicon.config import SCHEMA, outlook_of
from sublance.plants.silicon.paper import run_paper
from sublance.plants.silicon.simulator import simulate_furnace
from sublance.plants.silicon.wording import forecast_lines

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


def test_the_real_furnace_is_scored_by_hand_and_its_forecast_owns_up(real, tmp_path):
    fitted = silicon.fit(real)
    si = np.round(pl.read_excel(real)["Si"].to_numpy() * 100).astype(int)  # whole hundredths
    for ahead, found in enumerate(fitted.scores, 1):
        change = si[700:] - si[700 - ahead : -ahead]
        assert found["hit_rate"]["last_cast"] == np.mean(abs(change) <= 10)
        assert found["call"]["always_steady"] == np.mean(abs(change) <= 5)
        assert found["calibration"]["call"]["calibrated"]
        # This furnace leaves its window half as often as stated, and the forecast must say so.
        left = np.mean((si[700:] < 30) | (si[700:] > 70))
        assert found["calibration"]["window"]["worst"]["seen"] == pytest.approx(left)
    fitted.save(tmp_path)
    casts = silicon.load(tmp_path).forecast()
    assert set(casts["window_chances"]) == {"off"} and set(casts["call_chances"]) == {"hold"}
    lines = forecast_lines(casts, fitted.config)
    assert lines[1].count("*") == lines[1].count("% *") == 2
    assert lines[4].startswith("* Next cast: The chances of leaving the window did not hold")
    assert sublance.load(tmp_path).application.outputs[0].checks[2] == ["hold", "off"]

    # The check is of the window as it now stands, and with no test casts nothing is claimed.
    config = tmp_path / "furnace.toml"
    config.write_text(config.read_text("utf-8").replace("[0.3, 0.7]", "[0.0, 5.0]"), "utf-8")
    assert set(silicon.load(tmp_path).forecast()["window_chances"]) == {"hold"}
    (tmp_path / "tested-casts.json").unlink()
    assert "have not been checked" in silicon.load(tmp_path).forecast()["caution"][0]


def sampled(casts, seed):
    """One to three rows a cast, of which the first has its readings and the last its analysis."""
    random, rows = np.random.default_rng(seed), []
    for cast in casts.to_dicts():
        for sample in range(count := random.integers(1, 4)):
            later = {"Time": cast["Time"] + timedelta(minutes=25 * sample)}
            later["Top pressure (kPa)"] = cast["Top pressure (kPa)"] if sample == 0 else 200.0
            off = 0.02 * (count - 1 - sample)
            rows.append(cast | later | {"Si": cast["Si"] + off, "S": cast["S"] + off / 10})
    return pl.DataFrame(rows, casts.schema)


@pytest.mark.parametrize("without", [[], ["Time"]], ids=["timed", "numbered"])
def test_where_casts_are_sampled_several_times_next_is_the_next_cast(without, tmp_path):
    config = tmp_path / "plant.toml"
    config.write_text('[columns]\nsilicon = "Si"\ncast = "Cast"\nlab = "S"\n[settings]\ncasts = 1')
    once = silicon.fit(CASTS[:80].drop(without), config)
    often = silicon.fit(sampled(CASTS[:80], 0).drop(without), config)
    assert often.scores[0]["n"] == 24 and "are of 80 casts" in str(often)
    assert_same(often.forecast(), once.forecast())

    new, wanted = sampled(CASTS[80:92], 1).drop(without), once.forecast(CASTS[80:92].drop(without))
    assert_same(often.forecast(new), wanted)
    for start in range(0, len(new), 4):  # Exports begin and end in the middle of a cast.
        often.forecast(new[max(start - 1, 0) : start + 4], update=True)
    assert_same(often.forecast(), wanted)
    assert often.application.history.end == 92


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
    # No bin of these is far out, but all are out the same way.
    stated = np.repeat([0.1, 0.2, 0.4], 100)
    assert not calibration(stated, np.tile(np.arange(100), 3) < 100 * stated - 8)["calibrated"]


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


def assert_same(found, wanted):
    assert_frame_equal(found, wanted, rel_tol=1e-7)


def update_alone(path, data):
    sensor = sublance.load(path)
    sensor.predict(data, update=True)
    sensor.save(path)


def test_any_cuts_with_a_save_between_give_the_answers_of_the_whole(furnace, tmp_path):
    furnace.save(tmp_path)
    whole = sublance.load(tmp_path).predict(CASTS[380:])
    for start, seen, stop in ((380, 380, 381), (378, 381, 390), (390, 390, 400)):
        loaded = silicon.load(tmp_path)
        rows = sublance.load(tmp_path).predict(CASTS[start:stop])[:-1]
        rows = rows.filter(pl.col("status") != "already-seen")
        assert_same(rows, whole[seen - 380 : stop - 380])
        loaded.forecast(CASTS[start:stop], update=True)
        loaded.save(tmp_path)
    assert_same(silicon.load(tmp_path).forecast(), furnace.forecast(CASTS[380:]))
    assert sublance.load(tmp_path / "silicon-3.sensor").application.history.end == 400


def test_no_cast_ahead_is_estimated_from_what_came_after_it_was_issued(furnace, tmp_path):
    furnace.save(tmp_path)
    new = CASTS[380:]
    altered = changed(new, "Si", slice(10, None), new["Si"][10:] + 0.05)
    altered = changed(altered, "Coal (t/h)", slice(10, None), new["Coal (t/h)"][10:] + 0.5)
    ours, theirs = (sublance.load(tmp_path).predict(casts) for casts in (new, altered))
    for cast in (1, 2, 3):
        outputs = pl.selectors.starts_with(f"cast{cast}_")
        assert_same(ours.select(outputs)[: 10 + cast], theirs.select(outputs)[: 10 + cast])
        assert ours[f"cast{cast}_estimate"][10 + cast] != theirs[f"cast{cast}_estimate"][10 + cast]


def test_a_corrected_result_is_said_and_leaves_no_trace(furnace, tmp_path):
    furnace.save(tmp_path)
    config = tmp_path / "furnace.toml"
    edited = config.read_text("utf-8") + "# Checked by the day shift.\n"
    loaded = silicon.load(tmp_path)
    loaded.forecast(changed(CASTS[380:], "Si", 12, CASTS["Si"][392] + 0.06), update=True)
    loaded.save(tmp_path)
    config.write_text(edited, "utf-8")
    CASTS[380:].write_csv(tmp_path / "new.csv")
    done = run(tmp_path, "silicon", "forecast", ".", "new.csv", "--update")
    assert "corrected: 1." in done.stderr and config.read_text("utf-8") == edited
    assert_same(silicon.load(tmp_path).forecast(), furnace.forecast(CASTS[380:]))


@pytest.mark.parametrize("cast", [1, 3])
def test_a_sensor_that_was_updated_alone_passes_its_casts_on(furnace, cast, tmp_path):
    furnace.save(tmp_path)
    update_alone(tmp_path / f"silicon-{cast}.sensor", CASTS[380:])
    assert_same(silicon.load(tmp_path).forecast(), furnace.forecast(CASTS[380:]))


def test_a_correction_that_reached_only_one_file_reaches_them_all(furnace, tmp_path):
    furnace.save(tmp_path)
    corrected = changed(CASTS[370:380], "Si", 7, CASTS["Si"][377] + 0.06)
    update_alone(tmp_path / "silicon-2.sensor", corrected)
    later = (tmp_path / "silicon-3.sensor").stat().st_mtime + 60
    os.utime(tmp_path / "silicon-2.sensor", (later, later))
    wanted = furnace.forecast(corrected)
    assert_same(silicon.load(tmp_path).forecast(), wanted)
    assert (wanted["estimate"] != furnace.forecast()["estimate"]).all()


def test_a_format_1_folder_takes_up_the_casts_of_one_updated_sensor(tmp_path):
    answers, folder = unpack("plant-silicon", tmp_path), tmp_path / "fitted"
    update_alone(folder / "silicon-1.sensor", list((tmp_path / "next").iterdir()))
    before = {path: path.read_bytes() for path in folder.iterdir()}
    assert_agrees(plain(silicon.load(folder).forecast()), answers["next"])
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def test_a_sensor_of_another_fit_in_the_folder_is_refused(furnace, tmp_path):
    furnace.save(tmp_path)
    other = sublance.fit(CASTS[:60].drop("Time"), "Si", ahead=2, model="ridge")
    other.save(tmp_path / "silicon-2.sensor")
    with pytest.raises(sublance.SublanceError, match=r"silicon-2.sensor .* the same fit"):
        silicon.load(tmp_path)


def test_a_furnace_whose_tags_are_in_a_table_of_their_own_updates_like_its_sensors(tmp_path):
    def tables(casts):
        return [casts.select("Time", "Si", "S"), casts.drop("Cast", "Si", "S")]

    config = tmp_path / "plant.toml"
    config.write_text('[columns]\nsilicon = "Si"\nlab = "S"\n[settings]\ncasts = 2')
    silicon.fit(tables(CASTS[:100]), config).save(tmp_path)
    alone = sublance.load(tmp_path / "silicon-2.sensor").predict(tables(CASTS[100:120]))
    update_alone(tmp_path / "silicon-1.sensor", tables(CASTS[100:110]))
    casts = silicon.load(tmp_path).forecast(tables(CASTS[110:120]))
    assert casts["estimate"][1] == pytest.approx(alone["estimate"][-1])


def test_the_window_and_dead_band_may_be_edited_in_the_folder(furnace, tmp_path):
    furnace.save(tmp_path)
    config = tmp_path / "furnace.toml"
    text = config.read_text("utf-8").replace("[0.3, 0.7]", "[5.0, 6.0]")
    config.write_text(text.replace("dead_band = 0.05", "dead_band = 4.0"), "utf-8")
    casts = silicon.load(tmp_path).forecast()
    assert_allclose(casts.select("below_window", "steady"), 1)


@pytest.mark.parametrize("plant", ["silicon", "alloy"])
def test_opening_a_folder_imports_nothing_that_fits_or_plots(plant, tmp_path):
    unpack(f"plant-{plant}", tmp_path)
    script = "import sublance, sys; sublance.load('fitted'); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    for unwanted in ("sublance.training", "sublance.report", "plotly", "sklearn", "highspy"):
        assert unwanted not in modules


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


def test_the_report_draws(furnace, open_report, tmp_path):
    furnace.report(tmp_path / "silicon.html", simulated=True)
    page = open_report(tmp_path / "silicon.html")
    assert "Simulated data." in page.inner_text("body")
    assert page.locator(".chart svg.main-svg").count() >= 3
