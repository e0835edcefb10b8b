"""Yields, fits, audits and the commands, on the simulated shop and on the real one."""

import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from languages import english_in
from made_up import changed, run
from pytest import approx
from scipy.optimize import linprog
from steel_reports import assert_is_legible, english_in_report

import sublance
from sublance import SublanceError
from sublance.base.languages import in_english, in_language
from sublance.plants import alloy
from sublance.plants.alloy.alloy_file import read_alloys
from sublance.plants.alloy.config import SCHEMA
from sublance.plants.alloy.heats import read_heats
from sublance.plants.alloy.practice import learn_practice
from sublance.plants.alloy.simulator import ALLOYS, GRADES, Shop, shop_config
from sublance.plants.draft import as_toml

CONVERTER = Path(__file__).parents[2] / "examples" / "alloy" / "converter.toml"


@pytest.fixture(scope="module")
def config(tmp_path_factory):
    path = tmp_path_factory.mktemp("shop") / "shop.toml"
    path.write_text(as_toml(shop_config(), SCHEMA), "utf-8")
    return path


@pytest.fixture(scope="module")
def fitted(config):
    return alloy.fit(Shop(200).table()[:180], ALLOYS, config, elements=["Mn"])


@pytest.fixture(scope="module")
def converter(shared):
    return [shared / "data" / f"converter-{name}.xlsx" for name in ("heats", "alloys")]


def ladle_of(*files):
    heats = read_heats(*files)
    return alloy.Ladle(heats.config, learn_practice(heats))


@pytest.mark.parametrize("config", [CONVERTER, None], ids=["shipped", "guessed"])
def test_the_real_yields_are_the_hand_values(converter, config):
    rows = alloy.yields(*converter, config)
    assert rows.columns == ["heat", "C", "Mn", "flag", "reason"]
    assert rows["heat"][:3].to_list() == ["7A06878", "7A06877", "7A06876"]
    by_hand = [[0.913405, 0.883638], [0.866518, 0.920269], [1.012028, 0.967153]]
    assert rows["C", "Mn"][:3].to_numpy() == approx(np.array(by_hand), abs=5e-7)
    assert [rows[e].count() for e in ("C", "Mn")] == [809, 249]
    assert [rows[e].median() for e in ("C", "Mn")] == approx([0.926, 0.900], abs=5e-4)
    over = rows.filter(pl.col("C") > 1)
    assert len(over) == 157 and (over["flag"] != "").all()
    assert "weight" in rows.filter(heat="7A06638", flag="impossible")["reason"].item()


def test_a_russian_file_in_tonnes_needs_no_configuration(tmp_path):
    lines = [
        "№ плавки;Марка;Масса стали, т;Mn на повалке, %;Mn конечный, %;ФМн78, т;МнС17 (кг)",
        "0012;Ст3;100;0,10;0,70;0,5;500",
        "0013;Ст3;100;0,10;0,45;0,5;",
        "0014;Ст3;100;0,10;0,05;0,5;-",
        "0015;Ст3;100;0,10;0,70;0,5;сбой",
        "0016;Ст3;100;0,10;0,70;0,5;обрыв",
        "0017;Ст3;100;0,10;0,70;0,5;сбой",
    ]
    (tmp_path / "плавки.csv").write_text("\n".join(lines), "utf-8")
    listed = "Материал;Mn, %;Si, %;Цена, руб/кг;Остаток, т\nФМн78;78;2;95;1,5\nМнС17;66;17;88;\n"
    (tmp_path / "сплавы.csv").write_text(listed, "utf-8")
    rows = alloy.yields(tmp_path / "плавки.csv", tmp_path / "сплавы.csv")
    assert rows["heat"][0] == "0012"
    assert rows["Mn"].to_list() == approx([600 / 720, 350 / 390, -50 / 390, None, None, None])
    assert rows["flag"].to_list() == ["", "", "impossible", *["doubtful"] * 3]
    alloys = read_alloys(tmp_path / "сплавы.csv")
    assert alloys.price.tolist() == [95_000, 88_000]
    assert alloys.supply["stock_kg"].tolist() == [1500, np.inf]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("alloy,Mn,price\na,0.7,1\nb,65-70,1\nc,0.8,1\n", "row 3.*65-70"),
        ("alloy,Mn,price\na,0.7,1\nb,66,1\nc,0.8,1\n", "Mn fraction of b"),
        ("alloy,Mn,price\na,0.7,1\nb,0.6,\n", "price of b"),
        ("alloy,Mn,Mn,price\na,0.7,0.6,1\n", "two columns"),
        ("alloy,Mn\na,0.7\n", "one for the price"),
    ],
)
def test_an_unclear_alloy_list_is_refused(tmp_path, text, words):
    (tmp_path / "alloys.csv").write_text(text)
    with pytest.raises(SublanceError, match=words):
        read_alloys(tmp_path / "alloys.csv")


def test_a_word_among_doses_is_unknown_and_a_blank_is_none(tmp_path):
    table = Shop(60).table()
    cells = ["Bad", None, "Bad", *map(str, table["SiMn"][3:])]
    table.with_columns(SiMn=pl.Series(cells)).write_csv(tmp_path / "heats.csv")
    costs = alloy.audit(tmp_path / "heats.csv", ALLOYS).rows["cost"]
    others = table[1, ALLOYS["alloy"][1:].to_list()].to_numpy() @ ALLOYS["price"][1:].to_numpy()
    assert costs[:3].to_list() == approx([None, others.item() / 1000, None])


def test_the_fitted_yield_is_the_true_one_though_history_hides_it(fitted):
    found = fitted.summary["elements"]["Mn"]
    assert abs(found["dose_slope"]) < 0.15
    assert fitted.practice["grades"][""]["yield"]["Mn"][0] == approx(0.91, abs=0.01)
    assert "operators compensate" in str(fitted)


def on_grade(shop, kg, rows):
    final = {e: values[rows] for e, values in shop.finals(kg).items()}
    final["Ceq"] = final["C"] + final["Mn"] / 6
    return np.mean(
        [
            all(low <= final[e][i] <= high for e, (low, high) in GRADES[grade].items())
            for i, grade in enumerate(shop.grades[rows])
        ]
    )


def advised(config, seed, count, chance, step_kg):
    """After a fit on 1,000 heats: the chance promised, the share on grade, and the cost ratio."""
    shop, listed, later = Shop(1000 + count, seed), read_alloys(ALLOYS), slice(1000, None)
    ladle, kg = ladle_of(shop.table()[:1000], ALLOYS, config), shop.operators_kg.copy()
    ladle.config.settings["step_kg"], promised = {"*": step_kg}, []
    for row in range(1000, len(kg)):
        advice = ladle.advise(listed, chance=chance, **shop.heat(row))
        kg[row] = list(advice["additions_kg"].values())
        promised.append(advice["chance"])
    assert min(promised) >= chance
    ours, theirs = (np.mean(doses[later] @ listed.price) for doses in (kg, shop.operators_kg))
    return np.mean(promised), on_grade(shop, kg, later), ours / theirs


# At a low chance, the luck of one shop's fit is itself worth two points, so shops are pooled.
@pytest.mark.parametrize(
    ("chance", "shops", "count", "step_kg"),
    [
        (0.95, 1, 200, 0),
        pytest.param(0.95, 1, 500, 0, marks=pytest.mark.slow),
        *(pytest.param(chance, 8, 500, 0, marks=pytest.mark.slow) for chance in (0.8, 0.9, 0.99)),
        pytest.param(0.95, 2, 300, 5, marks=pytest.mark.slow),
    ],
)
def test_advised_heats_are_on_grade_as_promised_and_cheaper(config, chance, shops, count, step_kg):
    found = [advised(config, seed, count, chance, step_kg) for seed in range(shops)]
    promised, seen, cost_ratio = np.mean(found, axis=0)
    print(f"promised {promised:.3f}, on grade {seen:.3f}, cost {cost_ratio:.3f} of the operators'")
    assert seen == approx(promised, abs=0.02 if count * shops >= 500 else 0.03)
    assert cost_ratio < 1


def test_no_estimate_uses_its_own_or_a_later_analysis(fitted, config):
    table = Shop(200).table()[:180]
    altered = changed(table, "final_Mn", slice(150, None), table["final_Mn"][150:] + 0.05)
    other = alloy.fit(altered, ALLOYS, config, elements=["Mn"]).element_fits["Mn"]
    for title, estimates in fitted.element_fits["Mn"].estimates.items():
        assert estimates[other.cut : 151] == approx(other.estimates[title][other.cut : 151])
    assert fitted.element_fits["Mn"].estimates["Default"][179] < other.estimates["Default"][179]


def test_the_baselines_are_what_they_say(fitted):
    trial, table = fitted.element_fits["Mn"], Shop(200).table()[:180]
    rows = range(trial.cut, 180)
    means = [table[:row].filter(grade=table["grade"][row])["final_Mn"].mean() for row in rows]
    error = np.sqrt(np.mean((table["final_Mn"].to_numpy()[trial.cut :] - means) ** 2))
    assert trial.summary["scores"]["Grade's mean"]["final_rmse"] == approx(error)
    assert trial.summary["scores"]["Mass balance, fixed yield"]["final_rmse"] > 1.5 * error


def test_the_saved_sensors_run_on_the_plants_own_columns(fitted, tmp_path):
    fitted.save(tmp_path)
    new = Shop(200).table()[180:]
    blind = new.drop(pl.selectors.starts_with("final"))
    for model, usual in (("blend", new["final_Mn"].to_numpy()), ("pso-bp", 0.91)):
        estimates = sublance.load(tmp_path / f"Mn-{model}.sensor").predict(blind)["estimate"]
        assert np.abs(estimates.to_numpy() - usual).mean() < 0.04
    heat = Shop(200).heat(190)
    assert alloy.load(tmp_path).advise(ALLOYS, **heat) == fitted.advise(ALLOYS, **heat)
    (tmp_path / "yields.json").write_text('{"format": 1}')
    with pytest.raises(SublanceError, match="damaged"):
        alloy.load(tmp_path)


def test_the_audit_agrees_with_a_programme_written_out(config):
    table = Shop(40).table()
    rows, used = (
        alloy.audit(table, ALLOYS, config).rows,
        table[ALLOYS["alloy"].to_list()].to_numpy(),
    )
    contents, prices = ALLOYS["C", "Mn", "Si", "P", "S"].to_numpy().T, ALLOYS["price"].to_numpy()
    for kg, cheapest in zip(used, rows["cheapest"], strict=True):
        given = contents @ kg
        limits = [*-given[:3], *given * [1.001, 1.001, 1.001, 1.05, 1.05]]
        bounds = [(0, most) for most in np.maximum(kg, np.quantile(used, 0.995, axis=0))]
        best = linprog(prices / 1000, np.vstack([-contents[:3], contents]), limits, bounds=bounds)
        assert cheapest == approx(best.fun, abs=0.05)
    assert rows["cost"].to_numpy() == approx(used @ prices / 1000)


@pytest.fixture(scope="module")
def audit(converter):
    return alloy.audit(*converter, CONVERTER)


def test_the_real_audit_holds_the_doubtful_alloy(audit):
    found, eighth = audit.summary, audit.rows[::8]
    assert found["held"] == ["硅铝合金FeAl30Si25"] and found["cost"] == approx(24_800, abs=50)
    assert eighth["saving"].sum() / eighth["cost"].sum() == approx(0.038, abs=0.001)
    assert found["saving_if_prices_hold"] == approx(0.048, abs=0.001)
    held = next(each for each in found["alloys"] if each["alloy"] in found["held"])
    assert held["cheapest_kg"] == approx(held["used_kg"])
    lower = next(each for each in found["aiming_lower"] if each["element"] == "Mn")
    assert lower["inside_then"] < lower["inside_now"] == approx(0.94, abs=0.005)


def test_the_real_audit_names_the_swap_in_the_files_currency(audit):
    saved, sentence = audit.rows["saving"], str(audit).splitlines()[1]
    assert sentence.startswith(
        "The main change is more 钒氮合金(进口) in place of 氮化钒铁FeV55N11-A"
    )
    assert f"save {saved.mean():,.0f} 元 a heat, and {saved.sum():,.0f}"[:-3] in sentence


def test_the_audit_moves_nothing_between_alloys_that_differ_only_in_name():
    twin = ALLOYS.filter(alloy="SiMn").with_columns(alloy=pl.lit("SiMn, bin 2"))
    second = pl.when(pl.int_range(pl.len()) % 3 == 0).then("SiMn").otherwise(0)
    table = Shop(30).table().with_columns(pl.col("SiMn") - second, second.alias("SiMn, bin 2"))
    rows = alloy.audit(table, pl.concat([ALLOYS, twin])).rows
    first, other = (rows[f"{name} (kg)"] - table[name] for name in ("SiMn", "SiMn, bin 2"))
    assert (first * other).min() > -1e-6 and (first + other).abs().max() > 1


@pytest.mark.parametrize("name", ["alloys-max-heading.csv", "alloys-percent-cells.xlsx"])
def test_lists_as_suppliers_write_them_give_their_carbon(shared, name):
    heat = {
        "yields": {"C": 0.95, "Mn": 0.9, "Si": 0.8},
        "initial": {"C": 0.06, "Mn": 0.1, "Si": 0.01},
    }
    window = {"C": (0.19, 0.25) if "percent" in name else (0, 0.12), "Mn": (1.25, 1.55)}
    path = shared / "faults" / "files" / name
    advice = alloy.advise(path, 80_000, window=window | {"Si": (0.35, 0.6)}, **heat)
    assert (
        advice["chemistry"]["C"]["estimate"] > 0.08
        and 1200 < advice["final_steel_kg"] - 80_000 < 2500
    )


def test_a_list_gives_yields_by_alloy_and_names_the_columns_that_it_does_not_use(tmp_path):
    text = "Alloy,C max %,Mn min %,Recovery %,Sizing,Price (USD/t)\n"
    text += "a,7,75,88,10-50,900\nb,1,80,,5,1400"
    (tmp_path / "alloys.csv").write_text(text)
    listed = read_alloys(tmp_path / "alloys.csv")
    assert listed.records()[0] == {
        "alloy": "a",
        "price": 900,
        "C": 0.07,
        "Mn": 0.75,
        "yield": {"Mn": 0.88},
    }
    heat = {"yields": {"Mn": 0.9}, "initial": {"Mn": 0.1}, "window": {"Mn": (1, 2)}}
    [note] = alloy.advise(tmp_path / "alloys.csv", 80_000, **heat)["notes"]
    assert "not used: Sizing." in note and listed.currency == "USD"


def test_real_advice_admits_that_the_operators_do_better(converter):
    ladle = ladle_of(*converter, CONVERTER)
    advice = ladle.advise(converter[1], 72_000, grade="hrb400b", initial={"C": 0.06})
    assert advice["centred"] and advice["chance"] < 0.5 < advice["plant_on_grade"]
    assert advice["additions_kg"]["硅铝合金FeAl30Si25"] <= 100
    with pytest.raises(SublanceError, match="grade 'HRB999'"):
        ladle.advise(converter[1], 72_000, grade="HRB999", window={"C": (0.2, 0.25)})


def test_the_commands_give_a_recipe_or_one_sentence(tmp_path):
    (tmp_path / "alloys.csv").write_text(
        "alloy,C,Mn,price\nhigh,0.07,0.75,7000\nlow,0.01,0.8,11000"
    )
    asked = ["alloy", "advise", "--alloys", "alloys.csv", "--steel-kg", "80000"]
    asked += ["--yield", "C=1,Mn=0.9", "--initial", "C=0.06,Mn=0.10", "--json", "--window"]
    advice = json.loads(run(tmp_path, *asked, "C=0:0.13,Mn=1.30:1.50").stdout)
    assert advice["additions_kg"] == approx({"high": 729.7, "low": 674.6}, abs=0.1)
    refused = run(tmp_path, *asked, "C=0:0.065,Mn=1.3:", fails=True)
    assert "carbon" in refused.stderr and not refused.stdout
    over = ["alloy", "yields", "heats.csv", "--alloys", "alloys.csv", "--out", "alloys.csv"]
    assert "written over" in run(tmp_path, *over, fails=True).stderr


def test_the_reports_open_with_a_verdict_and_keep_names_as_text(fitted, tmp_path, open_report):
    fitted.report(tmp_path / "fit.html", simulated=True)
    page, of_mn = open_report(tmp_path / "fit.html"), fitted.element_fits["Mn"]
    assert "Simulated data" in page.inner_text("body")
    final = Shop(200).table()["final_Mn"][:180].to_numpy()
    misses = [
        np.abs(of_mn.estimates[title] - final)[of_mn.cut :].mean()
        for title in ("Default", "Grade's mean", "Mass balance, fixed yield")
    ]
    shown = [float(card.removesuffix(" %")) for card in page.locator(".card b").all_inner_texts()]
    assert shown == approx(misses, rel=0.05)
    assert_is_legible(page, charts=4)

    name = "<img src=x onerror=alert(1)>"
    listed = ALLOYS.with_columns(pl.col("alloy").replace("SiMn", name))
    alloy.audit(Shop(60).table().rename({"SiMn": name}), listed).report(tmp_path / "audit.html")
    page = open_report(tmp_path / "audit.html")
    assert name in page.inner_text("table") and "Worth trying" in page.inner_text(".verdict")
    assert_is_legible(page, charts=2)


def test_a_report_says_so_where_its_charts_leave_heats_out(fitted, tmp_path, monkeypatch):
    monkeypatch.setattr("sublance.plants.alloy.reports.fit.MOST_MARKERS", 100)
    fitted.report(tmp_path / "fit.html")
    assert "at most the latest 100 heats" in (tmp_path / "fit.html").read_text("utf-8")


def test_an_audit_of_recipes_that_are_the_cheapest_finds_little_to_gain(tmp_path):
    kept = ["SiMn", "FeSi75", "Carburiser"]
    audit = alloy.audit(Shop(10).table(), ALLOYS.filter(pl.col("alloy").is_in(kept)))
    assert audit.summary["verdict"] == "no-better" and "No swap" in str(audit)
    audit.report(tmp_path / "audit.html")
    assert "There is little to gain." in (tmp_path / "audit.html").read_text("utf-8")


@pytest.mark.parametrize("language", ["zh", "ru"])
def test_a_shop_speaks_the_users_language(fitted, config, language, tmp_path):
    table = changed(changed(Shop(60).table(), "final_Mn", 3, 9.0), "SiMn", 58, -5)
    with in_language(language):
        replay = alloy.replay(table, ALLOYS, config, last=3)
        for done in (fitted, alloy.audit(table, ALLOYS, config), replay):
            done.report(tmp_path / "report.html")
            assert english_in(str(done)) == english_in_report(tmp_path / "report.html") == []
        reasons = "\n".join(alloy.yields(table, ALLOYS, config)["reason"])
        assert reasons.strip() and english_in(reasons + as_toml(shop_config(), SCHEMA)) == []
    assert in_english(replay.summary) == alloy.replay(table, ALLOYS, config, last=3).summary
