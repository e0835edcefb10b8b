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
from furnace import CASTS, FITTED, NEW, fitted_furnace
from languages import english_in
from made_up import changed, run
from numpy.testing import assert_allclose
from polars.testing import assert_frame_equal
from steel_reports import assert_is_legible, english_in_report
from stored.recorded import assert_agrees, plain, unpack

import sublance
from sublance.base.languages import in_language
from sublance.engine.events import Estimates, repeated
from sublance.plants import silicon
from sublance.plants.chances import calibration
from sublance.plants.config import PlantConfig
from sublance.plants.draft import as_toml
from sublance.plants.silicon import tested_casts
from sublance.plants.silicon.config import SCHEMA, outlook_of
from sublance.plants.silicon.paper import run_paper
from sublance.plants.silicon.wording import forecast_lines


@pytest.fixture(scope="module")
def real(shared):
    return shared / "data" / "blast-furnace-1000.xls"


@pytest.fixture(scope="module")
def furnace():
    return fitted_furnace()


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


@pytest.mark.parametrize("casts", [1, pytest.param(3, marks=pytest.mark.slow)])
def test_the_real_furnace_is_scored_by_hand_and_its_chances_hold(real, casts, tmp_path):
    config = tmp_path / "plant.toml"
    config.write_text(f'[columns]\nsilicon = "Si"\nlab = "S"\n[settings]\ncasts = {casts}')
    fitted = silicon.fit(real, config)
    si = np.round(pl.read_excel(real)["Si"].to_numpy() * 100).astype(int)  # whole hundredths
    for ahead, found in enumerate(fitted.scores, 1):
        change = si[700:] - si[700 - ahead : -ahead]
        assert found["hit_rate"]["last_cast"] == np.mean(abs(change) <= 10)
        assert found["call"]["always_steady"] == np.mean(abs(change) <= 5)
        assert all(check["calibrated"] for check in found["calibration"].values())
    # This furnace falls below its window far less often than a symmetric band says.
    outlook = fitted.application.outputs[0]
    assert all(below < 0.5 for below, _inside, _above in outlook.window_factors)
    assert not any(fitted.forecast()["caution"])


def outlook_with(**settings):
    document = {"columns": {"silicon": "Si"}, "settings": settings}
    return outlook_of(PlantConfig.of(document, SCHEMA, ""))


def test_the_windows_chances_are_corrected_only_by_the_results_that_were_known(tmp_path):
    # Each band fills the window, which gives 5 % to each side. But every tenth cast is high.
    lab = np.where(np.arange(101) % 10 == 0, 0.7, 0.5)
    bands = np.outer([0.5, 0.4, 0.6, 0.5], np.ones(101))
    tested = tested_casts.TestedCasts(*bands, lab, known=np.arange(101.0))
    factors = tested.window_factors(outlook_with(window=[0.4, 0.6], resolution=0))
    assert_allclose(factors[0], 1)
    assert_allclose(factors[100], [(0 + 3) / (5 + 3), (90 + 3) / (90 + 3), (10 + 3) / (5 + 3)])

    config = tmp_path / "plant.toml"
    config.write_text('[columns]\nsilicon = "Si"\nlab = "S"\n[settings]\ncasts = 2\ndelay = 3')
    silicon.fit(CASTS[:60], config).save(tmp_path)
    for ahead, each in enumerate(tested_casts.read_tested(tmp_path / "tested-casts.json", 2), 1):
        known = each.known.astype(int)
        assert known.tolist() == [max(row - ahead - 1, 0) for row in range(18)]
        assert (each.last == each.lab[known - 1])[known > 0].all()


def test_chances_that_did_not_hold_are_marked_and_those_not_tested_say_so(furnace, tmp_path):
    furnace.save(tmp_path)
    path = tmp_path / "tested-casts.json"
    tested = tested_casts.read_tested(path, 3)
    tested[0] = tested[0]._replace(lab=tested[0].lab + 1)
    tested_casts.write_tested(tested, path)
    casts = silicon.load(tmp_path).forecast()
    lines = forecast_lines(casts, furnace.config)
    assert lines[1].count("*") == 3 and "leaving the window did not hold" in lines[4]
    assert lines[4].startswith("* Next cast: The chances of rising, steady or falling did not hold")
    assert sublance.load(tmp_path).application.outputs[0].checks[0] == ["off", "off"]
    assert casts["above_window"][0] > 5 * furnace.forecast()["above_window"][0]

    # The check is of the window as it now stands, and with no test casts nothing is claimed.
    config = tmp_path / "furnace.toml"
    config.write_text(config.read_text("utf-8").replace("[0.3, 0.7]", "[0.0, 5.0]"), "utf-8")
    assert set(silicon.load(tmp_path).forecast()["window_chances"]) == {"hold"}
    path.unlink()
    assert "have not been checked" in silicon.load(tmp_path).forecast()["caution"][0]
    path.write_text("[[[0.5], [0.4]]]")
    with pytest.raises(sublance.SublanceError, match="damaged"):
        silicon.load(tmp_path)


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
    estimate, low, high, last = np.array([[0.5], [0.4], [0.6], [0.45]])
    outlook = outlook_with(window=[0.4, 0.6], resolution=0)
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
    NEW.write_csv(tmp_path / "new.csv")
    (tmp_path / "tested-casts.json").unlink()
    asked = ["silicon", "forecast", ".", "new.csv", "--json", "--lang", "zh"]
    casts = json.loads(run(tmp_path, *asked).stdout)
    for cast in casts:
        rows = sublance.load(tmp_path / f"silicon-{cast['cast']}.sensor").predict(NEW)
        assert cast["estimate"] == pytest.approx(rows["estimate"][-1])
        assert cast["last"] == NEW["Si"][-1]
        assert cast["falling"] + cast["steady"] + cast["rising"] == pytest.approx(1)
    assert len(casts) == 3 and casts[0]["caution"].startswith("The chances have not been checked")


def test_a_furnace_says_why_and_what_if_as_its_next_casts_sensor_does(furnace, tmp_path):
    furnace.save(tmp_path)
    whole, alone = sublance.load(tmp_path), sublance.load(tmp_path / "silicon-1.sensor")
    rows, parts = whole.predict(NEW, explain=True), pl.selectors.matches("^(base|due to)")
    assert_same(rows.select(parts), alone.predict(NEW, explain=True).select(parts))
    assert_allclose(rows.select(parts).sum_horizontal(), rows["cast1_estimate"])
    assert_same(rows.drop(parts), whole.predict(NEW))

    answer = whole.what_if({"Gas utilisation": +0.5})
    assert answer.summary == alone.what_if({"Gas utilisation": +0.5}).summary
    assert answer.rows["change"][-1] > 0  # Gas that does more of the work leaves the hearth hotter.


def assert_same(found, wanted):
    assert_frame_equal(found, wanted, rel_tol=1e-7)


def update_alone(path, data):
    sensor = sublance.load(path)
    sensor.predict(data, update=True)
    sensor.save(path)


def test_any_cuts_with_a_save_between_give_the_answers_of_the_whole(furnace, tmp_path):
    furnace.save(tmp_path)
    whole = sublance.load(tmp_path).predict(NEW)
    for start, seen, stop in ((100, 100, 101), (98, 101, 110), (110, 110, 120)):
        loaded = silicon.load(tmp_path)
        rows = sublance.load(tmp_path).predict(CASTS[start:stop])[:-1]
        rows = rows.filter(pl.col("status") != "already-seen")
        assert_same(rows, whole[seen - 100 : stop - 100])
        loaded.forecast(CASTS[start:stop], update=True)
        loaded.save(tmp_path)
    assert_same(silicon.load(tmp_path).forecast(), furnace.forecast(NEW))
    assert sublance.load(tmp_path / "silicon-3.sensor").application.history.end == 120


def test_no_cast_ahead_is_estimated_from_what_came_after_it_was_issued(furnace, tmp_path):
    furnace.save(tmp_path)
    new = NEW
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
    loaded.forecast(changed(NEW, "Si", 12, NEW["Si"][12] + 0.06), update=True)
    loaded.save(tmp_path)
    config.write_text(edited, "utf-8")
    NEW.write_csv(tmp_path / "new.csv")
    done = run(tmp_path, "silicon", "forecast", ".", "new.csv", "--update")
    assert "corrected: 1." in done.stderr and config.read_text("utf-8") == edited
    assert_same(silicon.load(tmp_path).forecast(), furnace.forecast(NEW))


@pytest.mark.parametrize("cast", [1, 3])
def test_a_sensor_that_was_updated_alone_passes_its_casts_on(furnace, cast, tmp_path):
    furnace.save(tmp_path)
    update_alone(tmp_path / f"silicon-{cast}.sensor", NEW)
    assert_same(silicon.load(tmp_path).forecast(), furnace.forecast(NEW))


def test_a_correction_that_reached_only_one_file_reaches_them_all(furnace, tmp_path):
    furnace.save(tmp_path)
    corrected = changed(FITTED[90:], "Si", 7, FITTED["Si"][97] + 0.06)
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
    other = silicon.fit(FITTED.with_columns(pl.col("Si") / 100))
    assert other.config.one("silicon").unit == "fraction"
    numbers = ["estimate", "high", "probability", "above_window"]
    assert_allclose(other.forecast().select(numbers), furnace.forecast().select(numbers), rtol=1e-6)


@pytest.mark.parametrize("seeds", [3, pytest.param(30, marks=pytest.mark.slow)])
def test_the_papers_set_up_is_nowhere_near_its_claim(real, seeds):
    found = run_paper(real, seeds=seeds)
    assert found["baseline"]["mre"] == pytest.approx(0.160, abs=5e-4)
    for start in ("GA start", "Random start"):
        assert len(set(found[start]["mre"])) == seeds
        assert 0.13 < np.median(found[start]["mre"]) < 0.18


def test_the_report_opens_with_the_usual_miss_beside_practice(furnace, open_report, tmp_path):
    furnace.report(tmp_path / "silicon.html", simulated=True)
    page = open_report(tmp_path / "silicon.html")
    assert "Simulated data." in page.inner_text("body")
    miss = np.abs(furnace.tests[0].estimates.estimate - FITTED["Si"][70:].to_numpy()).mean()
    figure, unit = page.inner_text(".card b").split()
    assert (float(figure), unit) == (pytest.approx(miss, rel=0.05), "%")
    assert "by repeating the last cast" in page.inner_text(".cards")
    assert_is_legible(page, charts=3)


@pytest.mark.parametrize("language", ["zh", "ru"])
def test_a_furnace_speaks_the_users_language(furnace, language, tmp_path):
    with in_language(language):
        furnace.report(tmp_path / "silicon.html")
        texts, summary = [str(furnace), as_toml(furnace.config.document, SCHEMA)], furnace.summary
    assert english_in("\n".join(texts)) == english_in_report(tmp_path / "silicon.html") == []
    assert summary == furnace.summary
