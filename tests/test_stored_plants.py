"""The folders that each plant's released `fit` wrote, from simulated histories."""

import json
from pathlib import Path

import polars as pl
import pytest
from made_up import run
from polars.testing import assert_frame_equal
from stored.recorded import assert_agrees, plain, unpack

import sublance
from sublance.plants import alloy, levelling, silicon, thickness


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def tables(part):
    return sorted(Path(part).iterdir())


@pytest.mark.parametrize(
    ("plant", "part"),
    [
        ("silicon", "next"),
        ("alloy", "next"),
        ("thickness", "prepared"),
        ("alumina", "next"),
    ],
)
def test_a_plants_sensors_give_their_estimates_before_and_after_saving(plant, part):
    for name, recorded in unpack(f"plant-{plant}", ".")["sensors"].items():
        sensor = sublance.load(Path("fitted") / name)
        sensor.save("again.sensor")
        for each in (sensor, sublance.load("again.sensor")):
            assert_agrees(plain(each.predict(tables(part))), recorded, name)


def test_a_furnace_forecasts_as_it_did():
    answers, furnace = unpack("plant-silicon", "."), silicon.load("fitted")
    assert_agrees(plain(furnace.forecast()), answers["at-the-end"])
    for part in ("next", "overlap"):
        assert_agrees(plain(furnace.forecast(tables(part))), answers["next"], part)


def test_the_command_updates_a_furnace_in_place():
    answers = unpack("plant-silicon", ".")
    done = run(".", "silicon", "forecast", "fitted", *tables("next"), "--update", "--json")
    assert_agrees(json.loads(done.stdout), answers["next"])
    assert_agrees(plain(silicon.load("fitted").forecast()), answers["next"])


def test_a_ladle_keeps_its_yields_and_its_advice_before_and_after_saving():
    answers, ladle = unpack("plant-alloy", "."), alloy.load("fitted")
    ladle.save("again")
    for each in (ladle, alloy.load("again")):
        request = each.request("alloys.csv", 80_000, **answers["heat"])
        assert_agrees(json.loads(json.dumps(request)), answers["request"])
    # The search for a recipe stops near the best one, so only its inputs are exact.
    advice = ladle.advise("alloys.csv", 80_000, **answers["heat"])
    assert_agrees(advice, answers["advice"], rtol=0.01)


def test_a_mills_sensors_give_their_estimates_in_whole_steps_before_and_after_saving():
    answers = unpack("plant-levelling", ".")
    withheld = {row["Coil"] for row in answers["next"] if row["status"] == "withheld"}
    for name, recorded in answers["sensors"].items():
        sensor = sublance.load(Path("fitted") / name)
        sensor.save("again.sensor")
        for each in (sensor, sublance.load("again.sensor")):
            rows = each.predict(tables("prepared"))
            assert set(rows.filter(status="withheld")["Coil"]) == withheld
            assert (rows["status"] == "ok").sum() >= 6
            for new, old in zip(rows.to_dicts(), recorded, strict=True):
                if new["status"] == "ok":
                    assert new["estimate"] == round(old["estimate"], 2)
                    assert (new["low"], new["high"]) == (
                        round(old["low"], 3),
                        round(old["high"], 3),
                    )
                elif new["status"] == "limited":
                    assert abs(new["estimate"]) < abs(old["estimate"])


def test_a_mill_gives_the_presets_that_it_gave():
    answers = unpack("plant-levelling", ".")
    assert_agrees(plain(levelling.load("fitted").preset(tables("next"))), answers["next"])


def test_a_mill_knows_its_old_bars_and_goes_on_through_an_update():
    answers, mill = unpack("plant-levelling", "."), levelling.load("fitted")
    rows = plain(mill.preset(tables("rolled"), update=True))
    assert {row["status"] for row in rows[:10]} == {"already-seen"}
    assert_agrees(rows, answers["rolled"])
    assert not any("fit again" in note for note in mill.notes)
    mill.save("fitted")
    assert_agrees(plain(levelling.load("fitted").preset(tables("next"))), answers["after-rolled"])


def test_a_stand_knows_its_last_coil():
    new = unpack("plant-thickness", ".")["next"]
    rows = plain(thickness.load("fitted").estimate(tables("overlap")))
    assert {row["status"] for row in rows[: -len(new)]} == {"already-seen"}
    assert_agrees(rows[-len(new) :], new)


def test_a_stand_estimates_as_it_did_and_goes_on_through_an_update():
    answers, stand = unpack("plant-thickness", "."), thickness.load("fitted")
    assert_agrees(plain(stand.estimate(tables("next"), update=True)), answers["next"])
    stand.save("fitted")
    rows = thickness.load("fitted").estimate(tables("after-next"))
    assert_agrees(plain(rows), answers["after-next"])


def test_a_stand_prepares_the_table_that_it_did():
    unpack("plant-thickness", ".")
    prepared = thickness.load("fitted").prepare(tables("next"))
    assert_frame_equal(prepared, pl.read_csv(*tables("prepared"), try_parse_dates=True))


def test_an_old_stand_is_opened_without_a_write_and_takes_a_coil_in_pieces():
    answers, log = unpack("plant-thickness", "."), pl.read_csv(*tables("next"))
    written = {path: path.read_bytes() for path in tables("fitted")}
    stand = thickness.load("fitted")
    parts = [stand.estimate(piece, update=True) for piece in log.iter_slices(13)]
    assert_agrees(plain(pl.concat(parts)), answers["next"])
    assert {path: path.read_bytes() for path in tables("fitted")} == written


def test_an_old_stand_whose_configuration_lost_an_input_is_refused():
    unpack("plant-thickness", ".")
    config = Path("fitted/stand.toml")
    config.write_text(config.read_text("utf-8").replace('"Width (mm)", ', ""), "utf-8")
    with pytest.raises(sublance.SublanceError, match="not fitted with the configuration"):
        thickness.load("fitted")
