"""A shop's folder as one application, and the advice that it gives for a request in JSON."""

import shutil

import polars as pl
import pytest
from made_up import changed
from numpy.testing import assert_allclose
from polars.testing import assert_frame_equal
from steel_shop import FITTED, NEW, fitted_shop
from stored.recorded import assert_agrees, unpack

import sublance
from sublance import SublanceError
from sublance.plants import alloy, folders
from sublance.plants.alloy.advice_request import advise_among, advise_shop
from sublance.plants.alloy.simulator import ALLOYS

ANALYSED = NEW.drop_nulls()
HEAT = {"steel_kg": 80_000, "grade": "Rebar", "initial": {"C": 0.06, "Mn": [0.1, 0.01]}}
PLAIN = {
    "alloys": [{"alloy": "FeMn", "price": 8000, "Mn": 0.75}],
    "steel_kg": 100_000,
    "initial": {"Mn": 0.1},
    "yield": {"Mn": 0.5},
    "window": {"Mn": [1.2, 1.5]},
}


@pytest.fixture
def folder(tmp_path):
    fitted_shop().save(tmp_path / "shop")
    return tmp_path / "shop"


@pytest.fixture(scope="module")
def options(tmp_path_factory):
    fitted_shop().save(folder := tmp_path_factory.mktemp("shop"))
    return folders.open_application(folder).options


def update(path, heats):
    """Gives the rows and the notes."""
    sensor = sublance.load(path)
    rows = sensor.predict(heats, update=True)
    folders.save(sensor, path)
    return rows, sensor.notes


def assert_same(found, wanted):
    assert_frame_equal(found, wanted, rel_tol=1e-7)


def test_each_element_is_what_its_own_sensor_says_in_per_cent(folder):
    rows = sublance.load(folder).predict(NEW)
    for element, factor in (("C", 1), ("Mn", 100)):
        alone = sublance.load(folder / f"{element}-blend.sensor").predict(NEW)
        for name in ("estimate", "low", "high"):
            assert_allclose(rows[f"{element}_{name}"], factor * alone[name], rtol=1e-7)
        assert rows[f"{element}_status"].to_list() == alone["status"].to_list()
    assert rows["estimate"].to_list() == rows["C_estimate"].to_list()


def test_a_shop_says_why_but_leaves_what_if_to_the_mass_balance(folder):
    shop, parts = sublance.load(folder), pl.selectors.matches("^(base|due to)")
    rows = shop.predict(NEW[:5], explain=True)
    assert_allclose(rows.select(parts).sum_horizontal(), rows["C_estimate"])
    with pytest.raises(SublanceError, match=r"cannot tell.*alloy advise"):
        shop.what_if({"SiMn": +100})


def test_any_cuts_with_a_save_between_give_the_answers_of_the_whole(folder):
    whole = sublance.load(folder).predict(NEW)
    pieces = [update(folder, NEW[start:stop])[0] for start, stop in ((0, 1), (1, 14), (14, 30))]
    assert_same(pl.concat(pieces), whole)


def test_an_element_that_comes_in_a_later_export_is_learned_and_corrects_nothing(folder):
    whole = sublance.load(folder).predict(ANALYSED)
    update(folder, ANALYSED[:10].drop("final_C"))
    rows, notes = update(folder, ANALYSED)
    assert_same(rows[10:], whole[10:])
    assert any("learned now" in note for note in notes)
    assert not any("corrected" in note for note in notes)


def test_a_zero_is_an_element_that_was_not_analysed(folder):
    zeros = NEW.with_columns(pl.col("final_C", "final_Mn").fill_null(0))
    assert_same(sublance.load(folder).predict(zeros), sublance.load(folder).predict(NEW))


def test_no_estimate_uses_its_own_or_a_later_analysis(folder):
    altered = changed(NEW, "final_Mn", slice(10, None), NEW["final_Mn"][10:] + 0.0003)
    ours, theirs = (sublance.load(folder).predict(heats) for heats in (NEW, altered))
    assert_same(ours[:11], theirs[:11])
    assert ours["Mn_estimate"][-1] < theirs["Mn_estimate"][-1]
    assert_allclose(ours["C_estimate"], theirs["C_estimate"], rtol=1e-7)


def test_an_update_that_was_cut_short_is_finished_by_giving_it_again(folder):
    whole = sublance.load(folder).predict(ANALYSED)
    behind = (folder / "Mn-blend.sensor").read_bytes()
    update(folder, ANALYSED[:10])
    (folder / "Mn-blend.sensor").write_bytes(behind)
    update(folder, ANALYSED[:10])
    assert_same(sublance.load(folder).predict(ANALYSED[10:]), whole[10:])


def test_the_sensors_of_an_earlier_fit_in_the_folder_stay_out(folder):
    shutil.copy(folder / "Mn-bp.sensor", folder / "Si-blend.sensor")
    assert "Si_estimate" not in sublance.load(folder).predict(FITTED[-1:]).columns


def test_a_format_1_folder_gives_the_estimates_and_advice_that_it_gave(tmp_path):
    answers, folder = unpack("plant-alloy", tmp_path), tmp_path / "fitted"
    shop = sublance.load(folder)
    rows = shop.predict(list((tmp_path / "next").iterdir()))
    for element in ("C", "Mn"):
        recorded = [row["estimate"] for row in answers["sensors"][f"{element}-blend.sensor"]]
        assert_agrees(rows[f"{element}_estimate"].to_list(), recorded)

    request = answers["heat"] | {"steel_kg": 80_000}
    with pytest.raises(SublanceError, match="send the list as alloys"):
        advise_shop(shop.application.options, request)
    advice = advise_shop(shop.application.options, request | {"alloys": ALLOYS.to_dicts()})
    assert_agrees(advice, answers["advice"], rtol=0.01)


def test_rows_that_cannot_be_passed_on_are_asked_for_and_advice_goes_on(tmp_path):
    unpack("plant-alloy", tmp_path)
    folder, heats = tmp_path / "fitted", list((tmp_path / "next").iterdir())
    wanted = sublance.load(folder).predict(heats)[5:]
    heats = pl.read_csv(heats[0])
    # As in a file of format 1, it no longer has the additions behind its sums.
    leader = sublance.load(folder / "C-blend.sensor")
    leader.predict(heats[:5], update=True)
    leader.application.snapshots = [leader.application.pipeline]
    leader.save(folder / "C-blend.sensor")
    with pytest.raises(SublanceError, match=r"predict .*Mn-blend.sensor FILE --update"):
        sublance.load(folder)
    assert alloy.load(folder).practice
    update(folder / "Mn-blend.sensor", heats[:5])
    assert_same(sublance.load(folder).predict(heats[5:]), wanted)


def test_a_request_gets_the_advice_of_the_fitted_ladle(folder, options):
    heat = HEAT | {
        "yields": {"Si": [0.7, 0.02]},
        "stock_kg": {"FeMn high carbon": 100},
        "chance": 0.9,
    }
    assert advise_shop(options, heat) == alloy.load(folder).advise(ALLOYS, **heat)


def test_what_a_request_gives_overrules_the_shop(options):
    asked = PLAIN | {"weight": "final", "plant_on_grade": 0.25, "step_kg": {"*": 0}}
    advice = advise_shop(options, asked)
    assert advice["additions_kg"] == pytest.approx({"FeMn": 1100 / 0.75 / 0.5}, rel=1e-3)
    assert advice["plant_on_grade"] == 0.25


@pytest.mark.parametrize(
    ("wrong", "words"),
    [
        ({"steel_kg": None}, "steel_kg: Field required"),
        ({"steel_kg": "80000"}, "steel_kg.*valid number"),
        ({"alloys": "alloys.csv"}, "alloys.*valid list"),
        ({"grade": ["Rebar"]}, "grade.*valid string"),
        ({"stock_kg": {"Gold": 5}}, "'Gold', which is not in the alloy list"),
        ({"yield": {}, "yields": {}}, "give one of them"),
        ({"heat": "H1"}, "unknown key 'heat'"),
    ],
)
def test_a_bad_request_is_refused_in_a_sentence(options, wrong, words):
    with pytest.raises(SublanceError, match=words):
        advise_shop(options, HEAT | wrong)


def test_a_plain_request_goes_to_a_shop_only_if_it_names_or_needs_one(options):
    one, two = {"north": options}, {"north": options, "south": options}
    assert advise_among(one, PLAIN) == advise_among(two, PLAIN) == alloy.advise_json(PLAIN)
    assert advise_among(two, PLAIN | {"shop": "south"}) == advise_shop(options, PLAIN)
    assert advise_shop(options, PLAIN) != alloy.advise_json(PLAIN)
    for request in (HEAT, PLAIN | {"yield": None}, PLAIN | {"alloys": None, "yield": {"Mn": 0.9}}):
        assert advise_among(one, request) == advise_shop(options, request)
        with pytest.raises(SublanceError, match="name one of north, south as shop"):
            advise_among(two, request)
    with pytest.raises(SublanceError, match="Give the yield of manganese"):
        advise_among({}, PLAIN | {"yield": None})
    with pytest.raises(SublanceError, match=r"no shop 'east'\. They are: north"):
        advise_among(one, PLAIN | {"shop": "east"})
