"""Advice that rests on a shop's practice, and its replay, against the truth and a real shop."""

import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from made_up import changed, run
from polars.testing import assert_frame_equal
from pytest import approx
from steel_reports import assert_is_legible
from trim_shop import ALLOYS as TRIMS
from trim_shop import TrimShop

from sublance import SublanceError
from sublance.io.reading import read_tables
from sublance.plants import alloy
from sublance.plants.alloy.config import SCHEMA, draft
from sublance.plants.alloy.heats import heats_in, read_heats
from sublance.plants.alloy.practice import learn_practice
from sublance.plants.alloy.simulator import ALLOYS, Shop, shop_config
from sublance.plants.alloy.windows import inside
from sublance.plants.alloy.wording.advice import advice_text
from sublance.plants.draft import as_toml

CONVERTER = Path(__file__).parents[2] / "examples" / "alloy" / "converter.toml"
TRIM = {"initial": {"Cr": 10.8}, "window": {"Cr": (11.35, 11.65)}}


@pytest.fixture(scope="module")
def config(tmp_path_factory):
    """The trim shop's, as `init` drafts it, with the weight as tapped."""
    document = draft(read_tables([TrimShop(60, 0).table()]))
    document["settings"]["weight"] = "tapped"
    path = tmp_path_factory.mktemp("trim") / "shop.toml"
    path.write_text(as_toml(document, SCHEMA), "utf-8")
    return path


@pytest.fixture(scope="module")
def converter(shared):
    return [
        *(shared / "data" / f"converter-{name}.xlsx" for name in ("heats", "alloys")),
        CONVERTER,
    ]


def ladle_of(*files):
    heats = read_heats(*files)
    return alloy.Ladle(heats.config, learn_practice(heats))


def advised_kg(replay, operators_kg):
    """All the heats' doses, with the advice in place of the later ones', and which those are."""
    advised = replay.rows.select(pl.selectors.ends_with("advised (kg)")).to_numpy()
    return np.vstack([operators_kg[: -len(advised)], advised]), slice(-len(advised), None)


def test_a_trim_is_advised_at_the_yield_that_fit_printed(config, tmp_path):
    fitted = alloy.fit(TrimShop(120, 1).table(), TRIMS, config, elements=["Cr"])
    fitted.save(tmp_path)
    advice = alloy.load(tmp_path).advise(TRIMS, 60_000, **TRIM, aim={"Cr": 11.5})
    share, _, heats = fitted.summary["yields"][""]["Cr"]
    assert share == approx(0.96, abs=0.02) and heats > 115
    assert f"{share:.3f}" in str(fitted) and f"Cr {share:.3f}" in advice_text(advice)
    by_hand = 60_000 * 0.7 / (62 * 0.96 - 11.5)
    assert advice["additions_kg"]["FeCr fines"] + advice["additions_kg"]["FeCr LC"] == approx(
        by_hand, rel=0.08
    )


def test_a_heat_that_needs_more_than_any_before_it_is_advised_with_a_word(config):
    ladle = ladle_of(TrimShop(120, 1).table(), TRIMS, config)
    advice = ladle.advise(TRIMS, 60_000, initial={"Mn": 0.1}, window={"Mn": (0.6, 0.7)})
    assert advice["additions_kg"]["FeMn LC"] > ladle.practice["largest_kg"]["FeMn LC"]
    assert "larger dose" in advice["notes"][-1]


@pytest.mark.parametrize("seed", range(3))
def test_a_yield_differs_by_alloy_where_the_heats_show_it_and_only_there(config, seed):
    def differences(*files):
        return ladle_of(*files).practice["yield_differences"]

    found = differences(TrimShop(300, seed, fines=0.75).table(), TRIMS, config)
    assert found == {"Cr": {"FeCr fines": approx(0.75 - 0.96, abs=0.05)}}
    assert differences(TrimShop(300, seed).table(), TRIMS, config) == {}
    # These operators top up from one bin whenever they foresee a poor yield.
    assert differences(Shop(300, seed).table(), ALLOYS, None) == {}


def test_a_yield_that_the_user_gives_an_alloy_is_kept_and_the_others_are_learned(config):
    listed = TRIMS.with_columns(pl.Series("Cr yield", [None, 0.75, None, None]))
    ladle = ladle_of(TrimShop(300, 0, fines=0.75).table(), listed, config)
    advice = ladle.advise(listed, 60_000, **TRIM)
    assert advice["alloy_yields"] == {"FeCr fines": {"Cr": 0.75}}
    assert advice["yields"]["Cr"][0] == approx(0.96, abs=0.02)


def test_an_order_overrules_its_grade_unless_it_is_blank_or_contradicts_itself():
    orders = pl.DataFrame({"Mn min": [1.3, None, 1.6, 0], "Mn aim": [1.35, None, None, None]})
    table = Shop(4).table().with_columns(*orders, grade=pl.lit("Rebar"))
    heats = read_heats(table, ALLOYS, None)
    heats.config.settings["grades"] = shop_config()["settings"]["grades"]
    found = heats_in([table], heats.alloys, heats.config)
    assert [found.orders.window_of(row)["Mn"][0] for row in range(4)] == [1.3, 1.25, 1.25, 1.25]
    assert [found.orders.aims_of(row) for row in range(2)] == [{"Mn": 1.35}, {}]
    assert "contradict each other in 1 of the orders" in found.notes[-1]


def test_slips_in_the_record_do_not_teach(config):
    table = TrimShop(120, 1).table()
    slipped = changed(changed(table, "Initial Mn", 30, 40.0), "Final Mn", 60, 6.0)
    heat = {"window": {"Mn": (0.55, 0.65)}, "chance": 0.5}
    for initial in ({}, {"Mn": 0.3}):
        sound, other = (
            ladle_of(each, TRIMS, config).advise(TRIMS, 60_000, initial=initial, **heat)
            for each in (table, slipped)
        )
        assert other["cost"] == approx(sound["cost"], rel=0.05)
    # With its alloy's column lost, manganese must not be taken to come by itself.
    with pytest.raises(SublanceError, match="Give the yield of manganese"):
        ladle_of(table.drop("FeMn LC"), TRIMS, config).advise(TRIMS, 60_000, **heat)


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow)


@pytest.mark.parametrize("planned", [True, slow(False)])
@pytest.mark.parametrize(
    ("seeds", "count", "constants"),
    [
        ([3], 150, {}),
        slow([21, 22, 23], 400, {}),
        slow([24, 25, 26], 400, {"fines": 0.7, "habit": 0.15}),
        slow([27, 28, 29], 400, {"fines": 0.85, "lab": 0.06, "habit": 0.03}),
    ],
)
def test_in_a_shop_that_trims_to_orders_the_chances_come_true(
    config, seeds, count, constants, planned
):
    found = []
    for shop in (TrimShop(200 + count, seed, **constants) for seed in seeds):
        replay = alloy.replay(shop.table(), TRIMS, config, planned=planned, last=count)
        kg, later = advised_kg(replay, shop.operators_kg)
        figures = [
            replay.summary[key] for key in ("chance", "on_grade", "advised_chance", "saving")
        ]
        found.append([*figures, shop.on_grade(kg)[later].mean()])
        assert replay.summary["heats"] == count
        assert replay.summary["on_grade"] == approx(shop.on_grade(shop.operators_kg)[later].mean())
    stated, real, promised, saving, kept = np.mean(found, axis=0)
    print(
        f"operators {stated:.3f}, {real:.3f}; advice {promised:.3f}, {kept:.3f}; {saving:.3f} off"
    )
    assert [stated, promised] == approx([real, kept], abs=1.3 / np.sqrt(count * len(seeds)))
    assert promised >= stated


@pytest.mark.slow
@pytest.mark.parametrize("planned", [True, False])
def test_where_operators_compensate_the_chances_come_true(planned, tmp_path):
    document, found = shop_config(), []
    narrow = {"C": [0.21, 0.23], "Mn": [1.37, 1.43], "Si": [0.455, 0.495]}
    document["settings"]["grades"] = document["settings"]["grades"] | {"Rebar": narrow}
    (tmp_path / "shop.toml").write_text(as_toml(document, SCHEMA), "utf-8")
    for shop in (Shop(500, seed) for seed in (31, 32)):
        replay = alloy.replay(shop.table(), ALLOYS, tmp_path / "shop.toml", planned=planned)
        kg, later = advised_kg(replay, shop.operators_kg)
        figures = [
            replay.summary[key] for key in ("chance", "on_grade", "advised_chance", "saving")
        ]
        found.append([*figures, inside(shop.finals(kg), replay.heats.orders.limits)[later].mean()])
    stated, real, promised, saving, kept = np.mean(found, axis=0)
    print(
        f"operators {stated:.3f}, {real:.3f}; advice {promised:.3f}, {kept:.3f}; {saving:.3f} off"
    )
    assert [stated, promised] == approx([real, kept], abs=0.04) and saving > 0.03


def test_advice_that_is_cheaper_only_by_being_riskier_is_not_called_better(tmp_path):
    document, shop = shop_config(), Shop(240, 31)
    narrow = {"C": [0.21, 0.23], "Mn": [1.37, 1.43], "Si": [0.455, 0.495]}
    document["settings"] |= {"grades": {"Rebar": narrow}, "step_kg": {}}
    (tmp_path / "shop.toml").write_text(as_toml(document, SCHEMA), "utf-8")
    files = shop.table(), ALLOYS, tmp_path / "shop.toml"
    equal, unplanned = (alloy.replay(*files, planned=is_so, last=30) for is_so in (True, False))
    assert min(equal.summary["saving"], unplanned.summary["saving"]) > 0.03
    assert unplanned.summary["calibration"]["calibrated"]
    assert [equal.summary["verdict"], unplanned.summary["verdict"]] == ["better", "no-better"]
    from_aim = (shop.table()[210:].filter(grade="Rebar")["final_Mn"] - 1.4).abs().mean()
    miss = equal.summary["usual_miss"]["Mn"]
    assert miss["from_aim"] == approx(from_aim) and miss["expected"] < 1.1 * from_aim


@pytest.mark.parametrize("delay", [slow(1), 3])
def test_no_advice_uses_its_own_or_a_later_analysis(config, delay, tmp_path):
    late = tmp_path / "late.toml"
    late.write_text(config.read_text("utf-8").replace('delay = "1"', f'delay = "{delay}"'), "utf-8")
    table = TrimShop(66, 2).table()
    # The heats from 40 on are replayed, and what was learned is renewed for heat 65.
    unknown = 66 - delay
    replayed = []
    for start in (66, unknown, unknown - 1):
        altered = changed(table, "Final Cr", slice(start, None), table["Final Cr"][start:] + 0.1)
        replayed.append(
            alloy.replay(altered, TRIMS, late, last=26).rows.drop("on_grade", "counted")
        )
    assert_frame_equal(replayed[0], replayed[1])
    assert_frame_equal(replayed[0][:-1], replayed[2][:-1])
    assert replayed[0]["chance"][-1] != replayed[2]["chance"][-1]


def test_a_real_plan_gets_the_operators_rate_unless_it_is_unlike_theirs(converter):
    ladle, manganese = ladle_of(*converter), "锰硅合金FeMn68Si18(合格块)"
    plan = {manganese: 1500, "钒氮合金(进口)": 5, "钒铁(FeV50-B)": 40, "石油焦增碳剂": 75}
    plan |= {"硅铝钙": 25, "碳化硅(55%)": 132}

    def advice(kg):
        heat = {"grade": "HRB400B", "initial": {"C": 0.06}, "planned": plan | {manganese: kg}}
        return ladle.advise(converter[1], 72_000, **heat)

    usual, short = advice(1500), advice(1100)
    assert usual["planned"]["chance"] == approx(0.81, abs=0.05)
    assert usual["chance"] >= usual["planned"]["chance"] and usual["saving"] > 0
    assert usual["additions_kg"]["硅铝合金FeAl30Si25"] == 0  # Its price is in doubt.
    assert short["planned"]["chance"] < 0.01 and short["additions_kg"][manganese] > 1300
    assert any("less manganese" in note for note in short["notes"])


@pytest.mark.slow
def test_the_real_replay_states_the_operators_rate_and_is_cheaper(converter):
    replay = alloy.replay(*converter)
    found, rows = replay.summary, replay.rows.filter("counted")
    assert found["heats"] > 500 and found["chance"] == approx(found["on_grade"], abs=0.05)
    assert found["saving"] >= 0.03 and (rows["advised_chance"] >= rows["chance"]).all()


def test_the_replay_command_writes_its_rows_and_its_report(config, tmp_path, open_report):
    name = "<img src=x onerror=alert(1)>"
    table = TrimShop(70, 4).table().rename({"FeMo": name})
    changed(table, name, 69, -5).reverse().write_csv(tmp_path / "heats.csv")
    TRIMS.with_columns(pl.col("Material").replace("FeMo", name)).write_csv(tmp_path / "list.csv")
    asked = ["alloy", "replay", "heats.csv", "--alloys", "list.csv", "--config", config, "--json"]
    found, rows = json.loads(run(tmp_path, *asked).stdout), pl.read_csv(tmp_path / "replay.csv")
    assert rows["heat"].to_list() == list(range(5070, 5035, -1))
    assert found["left_out"] == [{"heat": "5070", "reason": "An addition is not a weight."}]
    assert found["saving_in_all"] == approx(rows["saving"].sum(), abs=0.5)
    page = open_report(tmp_path / "replay.html")
    assert name in page.inner_text("body") and "EUR a heat" in page.inner_text("body")
    assert_is_legible(page, charts=3)
    with pytest.raises(SublanceError, match="needs 30 to learn from"):
        alloy.replay(table, tmp_path / "list.csv", config, last=50)
