"""Recipes against hand values and brute force, and chances against plain simulation."""

import itertools
import json
import re

import numpy as np
import pytest
from languages import english_in
from pytest import approx

from sublance import SublanceError
from sublance.base.languages import in_english, in_language
from sublance.plants.alloy import advise_json
from sublance.plants.alloy.wording.advice import advice_text

HIGH = {"alloy": "high", "C": 0.07, "Mn": 0.75, "P": 0.002, "price": 7000}
LOW = {"alloy": "low", "C": 0.01, "Mn": 0.80, "P": 0.001, "price": 11000}
COKE = {"alloy": "coke", "C": 0.96, "price": 4000}


def request(**changes):
    return {
        "alloys": [HIGH, LOW],
        "steel_kg": 80_000,
        "yield": {"C": 1, "Mn": 0.9},
        "initial": {"C": 0.06, "Mn": 0.10},
        "window": {"C": [0, 0.13], "Mn": [1.30, 1.50]},
    } | changes


def doses(advice):
    return np.array(list(advice["additions_kg"].values()))


def finals(asked, kg, yields=None, steel_kg=None):
    """The mass balance, written out. `kg` is (..., alloys)."""
    steel, yields = asked["steel_kg"] if steel_kg is None else steel_kg, yields or asked["yield"]
    found = {}
    for element, start in asked["initial"].items():
        added = kg @ [alloy.get(element, 0) for alloy in asked["alloys"]]
        found[element] = (start * steel + 100 * yields.get(element, 1) * added) / (
            steel + kg.sum(-1)
        )
    return found | {"Ceq": found["C"] + found["Mn"] / 6}


def inside(asked, found):
    windows = asked["window"].items()
    return np.all(
        [(a - 1e-9 <= found[e]) & (found[e] <= b + 1e-9) for e, (a, b) in windows], axis=0
    )


@pytest.mark.parametrize(("weight", "kg"), [("final", 2175.4), ("tapped", 2227.6)])
def test_the_hand_check_under_each_meaning_of_the_weight(weight, kg):
    alloys = [{"alloy": "SiMn", "Mn": 0.664, "price": 8150}]
    asked = request(alloys=alloys, steel_kg=1e5, window={"Mn": [1.4, None]}, weight=weight)
    advice = advise_json(asked)
    assert advice["additions_kg"]["SiMn"] == approx(kg, abs=0.05)
    assert advice["cost"] == approx(kg * 8.15, abs=0.5)
    assert advice["chance"] == 1 and json.loads(json.dumps(advice, allow_nan=False)) == advice


@pytest.mark.parametrize("scale", [1e-6, 1, 1e6])
def test_two_alloys_meet_two_limits_in_any_currency(scale):
    alloys = [alloy | {"price": alloy["price"] * scale} for alloy in (HIGH, LOW)]
    by_hand = np.linalg.solve([[7 - 0.13, 1 - 0.13], [67.5 - 1.3, 72 - 1.3]], [5600, 96_000])
    assert doses(advise_json(request(alloys=alloys))) == approx(by_hand)


def small_case(seed):
    random = np.random.default_rng(seed)
    alloys = [
        alloy
        | {
            "price": alloy["price"] * random.uniform(0.7, 1.3),
            "step_kg": step,
            "min_kg": step * int(random.choice([0, 0, 7])),
            "always_kg": step * int(random.choice([0, 0, 0, 2])),
            str(random.choice(["stock_kg", "max_kg"])): step * random.uniform(20, 70),
        }
        for alloy, step in ((HIGH, 25), (LOW, 25), (COKE, 4))
    ]
    carbon = random.uniform(0.1, 0.25)
    window = {
        "C": [carbon, carbon + 0.03],
        "Mn": [1.2, 1.3],
        "P": [0, random.uniform(0.022, 0.024)],
    }
    window["Ceq"] = [0, carbon + random.uniform(0.2, 0.25)]
    initial = {"C": 0.05, "Mn": 0.1, "P": 0.02}
    return request(
        alloys=alloys, window=window, initial=initial, total_kg=random.uniform(1300, 1600)
    )


def every_recipe(asked):
    choices = []
    for alloy in asked["alloys"]:
        kg = np.arange(0, alloy.get("stock_kg", alloy.get("max_kg")), alloy["step_kg"])
        choices.append(kg[(kg >= alloy["always_kg"]) & ((kg == 0) | (kg >= alloy["min_kg"]))])
    kg = np.stack(np.meshgrid(*choices), -1).reshape(-1, 3)
    return kg[kg.sum(axis=1) <= asked["total_kg"]]


@pytest.mark.parametrize("cases", [60, pytest.param(1000, marks=pytest.mark.slow)])
def test_recipes_and_refusals_agree_with_brute_force(cases):
    solved = 0
    for asked in map(small_case, range(cases)):
        kg = every_recipe(asked)
        kg = kg[inside(asked, finals(asked, kg))]
        if not len(kg):
            with pytest.raises(SublanceError, match="Infeasible"):
                advise_json(asked)
            continue
        advice, solved = advise_json(asked), solved + 1
        assert (kg == doses(advice)).all(axis=1).any()
        assert advice["cost"] == approx((kg @ [a["price"] for a in asked["alloys"]]).min() / 1000)
    assert 0.3 < solved / cases < 0.95


def test_alloys_that_differ_only_in_name_share_a_dose_within_their_stocks():
    twins = [HIGH | {"alloy": name, "stock_kg": 620, "step_kg": 50} for name in "abc"]
    advice = advise_json(request(alloys=twins, window={"Mn": [1.3, 1.5]}))
    assert doses(advice).tolist() == [600, 600, 300]  # 1,450.2 kg are needed


def uncertain_case(**changes):
    spread = {"yield": {"C": [0.9, 0.06], "Mn": [0.9, 0.03]}, "steel_kg": [80_000, 1600]}
    window = {"C": [0.17, 0.23], "Mn": [1.25, 1.5], "Ceq": [0, 0.47]}
    return request(alloys=[HIGH, LOW, COKE], window=window) | spread | changes


def simulated_chance(asked, kg, count=200_000):
    random = np.random.default_rng(1)
    yields = {e: random.normal(*each, count) for e, each in asked["yield"].items()}
    return inside(asked, finals(asked, kg, yields, random.normal(*asked["steel_kg"], count))).mean()


@pytest.mark.parametrize("chance", [0.6, 0.8, 0.9, 0.95, 0.98])
def test_the_chance_is_the_one_asked_for(chance):
    asked = uncertain_case(chance=chance)
    advice = advise_json(asked)
    assert not advice["centred"] and chance <= advice["chance"] < chance + 0.006
    assert simulated_chance(asked, doses(advice)) == approx(advice["chance"], abs=0.006)


def test_no_recipe_with_that_chance_is_much_cheaper():
    alloys = [HIGH | {"step_kg": 10}, COKE | {"step_kg": 2}]
    asked = uncertain_case(alloys=alloys, chance=0.9)
    advice = advise_json(asked)
    grid = np.array(list(itertools.product(range(1400, 1560, 10), range(0, 40, 2))))
    least = min(kg @ [7, 4] for kg in grid if simulated_chance(asked, kg, 20_000) >= 0.9)
    assert advice["chance"] >= 0.9 and advice["cost"] == approx(least, rel=0.004)


def test_a_chance_out_of_reach_gives_the_centre_with_its_true_chance():
    asked = uncertain_case(window={"C": [0.22, 0.24], "Mn": [1.30, 1.38]}, plant_on_grade=0.93)
    advice = advise_json(asked)
    assert advice["centred"] and advice["plant_on_grade"] == 0.93
    assert advice["chemistry"]["C"]["estimate"] == approx(0.23, abs=5e-4)
    assert advice["chemistry"]["Mn"]["estimate"] == approx(1.34, abs=2e-3)
    assert advice["chance"] == approx(simulated_chance(asked, doses(advice)), abs=0.01)


def test_an_element_can_be_ruled_out_beside_a_margin():
    asked = uncertain_case(
        alloys=[HIGH, LOW, COKE, HIGH | {"alloy": "V", "V": 0.01, "price": 6000}]
    )
    asked["window"]["V"], asked["initial"]["V"] = [0, 0], 0
    advice = advise_json(asked)
    assert advice["additions_kg"]["V"] == 0 and advice["chance"] >= 0.95


def test_each_saving_is_what_easing_that_limit_gives():
    advice = advise_json(request())
    eased = {
        "highest C": {"C": [0, 0.14], "Mn": [1.3, 1.5]},
        "lowest Mn": {"C": [0, 0.13], "Mn": [1.29, 1.5]},
    }
    savings = {n: advice["cost"] - advise_json(request(window=w))["cost"] for n, w in eased.items()}
    assert {each["limit"]: each["saving"] for each in advice["binding"]} == approx(
        savings, rel=0.03
    )
    short, more = (advise_json(request(alloys=[HIGH | {"stock_kg": kg}, LOW])) for kg in (300, 310))
    limit = next(each for each in short["binding"] if each["limit"] == "stock of high")
    assert limit["saving"] == approx(short["cost"] - more["cost"])


@pytest.mark.parametrize("scale", [1, 1e6])
@pytest.mark.parametrize("spread", [0, 0.03])
def test_high_carbon_ferromanganese_alone_is_infeasible_for_carbon(scale, spread):
    asked = request(
        alloys=[HIGH | {"price": 7000 * scale}],
        initial={"C": 0.20, "Mn": 0.1, "P": 0.01},
        window={"Mn": [1.40, None], "C": [None, 0.22], "P": [0, 0.045]},
    )
    with pytest.raises(SublanceError, match=r"^Infeasible: .*: carbon \(C\).*manganese") as refusal:
        advise_json(asked | {"yield": {"C": 1, "Mn": [0.9, spread]}})
    assert "phosphorus" not in str(refusal.value)


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"alloys": [LOW | {"stock_kg": 100}]}, "manganese.*stock or largest dose of low"),
        ({"alloys": [LOW | {"step_kg": 1000}]}, "manganese.*weighing steps"),
        ({"total_kg": 500}, "manganese.*500 kg added"),
        ({"initial": {"C": 0.125, "Mn": 0.1}}, "Infeasible: .*: carbon"),
        ({"planned": {"gold": 5}}, "'gold', which is not in the alloy list"),
        ({"planned": {"high": -5}}, "planned kg of high"),
        ({"planned": {"high": 5, "HIGH": 5}}, "high twice"),
        ({"planned": [5, 5]}, "a value for each alloy"),
        ({"aim": {"Mn": 1.6}}, "aim for Mn must be a number from 1.3 to 1.5"),
        ({"alloys": [HIGH | {"yield": {"Mn": 90}}]}, "Mn yield of high"),
        ({"alloys": [LOW | {"always_kg": 9, "stock_kg": 5}]}, "always"),
        ({"initial": {"C": 0.06}}, "initial content of manganese"),
        ({"yield": {"C": 1}}, "yield of manganese"),
        ({"yield": {"C": 1, "Mn": 90}}, "yield of Mn must be"),
        ({"window": {"Mn": [1.5, 1.3]}}, "highest Mn"),
        ({"window": {"Xx": [0, 1]}}, "not an element"),
        ({"window": {"Ceq": 0.5}}, "two limits"),
        ({"steel_kg": float("nan")}, "weight"),
        ({"steel_kg": True}, "weight"),
        ({"chance": 95}, "chance"),
        ({"alloys": "alloys.csv"}, "as a list"),
        ({"alloys": [HIGH] * 201}, "1 to 200"),
        ({"alloys": [HIGH, HIGH]}, "twice"),
        ({"alloys": [HIGH | {"Mn": 75}]}, "Mn fraction of high"),
        ({"alloys": [HIGH | {"price": -1}]}, "price of high"),
        ({"windows": {}}, "no key 'windows'"),
        ({"steel_kg": [80_000, -1]}, "its spread"),
        ({"anchor": [1]}, "'anchor' must be an object"),
        ({"anchor": {"final": {"Mn": "1.4"}}}, "'anchor.final.Mn' must be a number"),
    ],
)
def test_a_bad_request_is_told_why(changes, words):
    with in_language("zh"), pytest.raises(SublanceError) as refusal:
        advise_json(request(**changes))
    assert re.search(words, in_english(str(refusal.value)))
    assert english_in(str(refusal.value)) == []


def test_advice_is_worded_in_the_language_of_each_request_and_is_english_as_json():
    # The second request finds the list's doubts kept from the first.
    asked = uncertain_case(alloys=[HIGH | {"stock_kg": 500}, LOW, COKE | {"price": 0}])
    asked["window"]["S"], asked["initial"]["S"] = [0, 0.04], 0.02
    english = advise_json(asked)
    assert english["slips"] and english["notes"] and english["binding"]
    for language in ("zh", "ru"):
        with in_language(language):
            advice = advise_json(asked)
            assert english_in(advice_text(advice)) == []
        assert in_english(advice) == english


def test_an_element_that_is_over_from_the_start_is_named_and_the_others_get_their_recipe():
    asked = uncertain_case(initial={"C": 0.06, "Mn": 0.1, "P": 0.05})
    advice = advise_json(asked | {"window": asked["window"] | {"P": [0, 0.03]}})
    assert advice["over_limit"] == ["P"] and advice["chance"] == 0
    assert advice["additions_kg"] == advise_json(asked)["additions_kg"]
    assert advice["chance_of_others"] == approx(0.95, abs=0.005)
    assert advice_text(advice).startswith("Off grade: phosphorus (P) is over its limit of 0.03 %")


def test_an_aim_is_met_and_an_alloys_own_yield_counts():
    poor = HIGH | {"yield": {"Mn": 0.6}}
    asked = request(alloys=[poor], window={"Mn": [1.3, 1.5]}, aim={"Mn": 1.45}, weight="final")
    assert doses(advise_json(asked)) == approx([800 * 1.35 / 0.75 / 0.6], abs=0.01)
    # At that yield it is dearer than the other for what stays in the steel.
    assert doses(advise_json(asked | {"alloys": [poor, LOW | {"price": 9000}]}))[0] == 0


@pytest.mark.parametrize("seed", range(8))
def test_a_plans_equal_is_no_dearer_and_no_less_likely(seed):
    random = np.random.default_rng(seed)
    plan = random.normal([600, 820, 80], [20, 20, 4]).round()
    alloys = [alloy | {"step_kg": 5 * (seed % 2)} for alloy in (HIGH, LOW, COKE)]
    asked = uncertain_case(
        alloys=alloys, planned=dict(zip(("high", "low", "coke"), plan, strict=True))
    )
    advice = advise_json(asked)
    assert advice["is_equal"] and advice["saving"] == approx((plan - doses(advice)) @ [7, 11, 4])
    assert advice["saving"] > 0 and advice["chance"] >= advice["planned"]["chance"]
    ours, theirs = (simulated_chance(asked, kg, 20_000) for kg in (doses(advice), plan))
    assert ours > theirs - 0.015 and theirs == approx(advice["planned"]["chance"], abs=0.015)


def test_with_no_window_a_plans_equal_delivers_the_same_elements():
    plan = {"high": 100, "low": 1000, "coke": 100}
    advice = advise_json({"alloys": [HIGH, LOW, COKE], "steel_kg": 80_000, "planned": plan})
    contents = np.array([[0.07, 0.01, 0.96], [0.75, 0.8, 0], [0.002, 0.001, 0]])
    shares = contents @ doses(advice) / (contents @ list(plan.values()))
    assert shares == approx([1, 1, 1.05], abs=0.0011)
    assert advice["saving"] > 0 and advice["chance"] is None


def test_a_plan_that_would_miss_is_mended_and_not_copied():
    advice = advise_json(uncertain_case(planned={"high": 700, "coke": 60}))
    assert not advice["is_equal"] and advice["planned"]["chance"] < 0.01
    assert advice["chance"] >= 0.95 and "manganese" in advice["notes"][-1]


def test_a_plan_that_overshoots_a_highest_content_need_not_keep_its_kilograms():
    # All the manganese from the high-carbon alloy gives 0.19 % C, where 0.13 is allowed.
    advice = advise_json(request(planned={"high": 1500}))
    assert doses(advice) == approx(doses(advise_json(request())))
    assert not advice["is_equal"] and "carbon" in advice["notes"][-1]


def test_slips_are_pointed_out_and_a_sound_list_has_none():
    sound = [HIGH, LOW, COKE, HIGH | {"alloy": "FeMn75C7", "price": 7200}]
    assert advise_json(request(alloys=sound))["slips"] == []
    odd = [LOW | {"alloy": "cheap", "price": 1100}, HIGH | {"alloy": "FeMn65", "Mn": 0.45}]
    odd.append(LOW | {"alloy": "heavy", "Si": 0.3})
    said = advise_json(request(alloys=sound + odd))["slips"]
    assert [("cheap" in s, "FeMn65" in s, "heavy" in s).index(True) for s in said] == [0, 1, 2]
