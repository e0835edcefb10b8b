"""The daily models, the ranking, and the commands on files as smelters write them."""

import json
import re
import tomllib
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from made_up import call, run
from numpy.testing import assert_allclose
from plant_reports import assert_is_translated, cards_of, checked_page, words_of_report

import sublance
from sublance.base.shell import command_line
from sublance.plants import alumina
from sublance.plants.alumina.ranking import rank_pots
from sublance.plants.alumina.report import simulated_results
from sublance.plants.alumina.simulator import simulate_line

CHINESE = {
    "Date": "日期",
    "Time": "时间",
    "Pot": "槽号",
    "Current (kA)": "系列电流",
    "Voltage (V)": "工作电压",
    "Feed (kg)": "氧化铝下料量",
    "Metal tapped (kg)": "出铝量",
    "Metal level (cm)": "铝水平",
    "Resistance (uOhm)": "槽电阻",
    "Bath level (cm)": "电解质水平",
    "Molar ratio": "分子比",
    "Al2O3 (%)": "氧化铝浓度",
    "Beam move (mm)": "阳极移动",
    "Operation": "作业",
    "Sampled": "取样时间",
    "Reported": "报出时间",
}
RUSSIAN_NAMES = (
    "Дата;Время;№ электролизера;Сила тока;Напряжение;Расход глинозема;Вылито металла;"
    "Уровень металла;Сопротивление;Уровень электролита;КО;Концентрация глинозема;"
    "Перемещение анода;Операция;Время отбора;Время выдачи"
)
RUSSIAN = dict(zip(CHINESE, RUSSIAN_NAMES.split(";"), strict=True))


@pytest.fixture(scope="module")
def line():
    return simulate_line(pots=8, days=100, seed=2, log_days=3, step_minutes=5)


@pytest.fixture(scope="module")
def daily(line):
    return line.daily


@pytest.fixture(scope="module")
def fitted(line):
    return alumina.fit(line[:3])


@pytest.mark.parametrize(
    ("names", "encoding"),
    [(CHINESE, "gb18030"), pytest.param(RUSSIAN, "cp1251", marks=pytest.mark.slow)],
)
def test_other_languages_and_units_give_the_same_line(
    small_line, small_tracked, names, encoding, tmp_path
):
    daily, log, analyses, _ = small_line
    log = log.with_columns(pl.col("Current (kA)", "Voltage (V)") * 1000)
    daily = daily.with_columns(pl.col("Metal tapped (kg)") / 1000)
    analyses = analyses.with_columns(pl.col("Pot").cast(pl.String).str.zfill(4))
    for name, table in (("a.csv", daily), ("b.csv", log), ("c.csv", analyses)):
        text = table.rename(names, strict=False).write_csv(separator=";", decimal_comma=True)
        (tmp_path / name).write_text(text, encoding)
    call(tmp_path, "alumina", "init", "a.csv", "b.csv", "c.csv")
    columns = tomllib.loads((tmp_path / "alumina.toml").read_text("utf-8"))["columns"]
    assert len(columns) == 19  # all but the beam's position
    assert columns["log_current"] == {"column": names["Current (kA)"], "unit": "A"}
    files = ["c.csv", "b.csv", "a.csv", "--config", "alumina.toml", "--json"]
    found = json.loads(call(tmp_path, "alumina", "track", *files).stdout)
    expected = small_tracked.summary
    for part in ("between_analyses", "warnings", "slope_alarm"):
        assert found[part] == pytest.approx(expected[part])
    assert found["pots"] == [pytest.approx(pot) for pot in expected["pots"]]


def test_a_counter_of_shots_serves_as_the_feed(small_line, tmp_path):
    whole = small_line.log[:900].filter(pl.col("Feed (kg)") >= 0)
    shots = (pl.col("Feed (kg)") / 1.8).round().cum_sum().over("Pot").alias("Shots")
    whole.with_columns(shots).drop("Feed (kg)").write_csv(tmp_path / "log.csv")
    assert "cannot be trusted" in str(alumina.track(tmp_path / "log.csv"))
    call(tmp_path, "alumina", "init", "log.csv")
    config = tmp_path / "alumina.toml"
    config.write_text(
        config.read_text("utf-8").replace("counter = false", "counter = true"), "utf-8"
    )
    found = alumina.track(tmp_path / "log.csv", config)
    assert "cannot be trusted" not in str(found)
    assert (
        found.estimates["estimate"] - alumina.track(whole).estimates["estimate"]
    ).abs().mean() < 0.02


def test_the_network_is_8_19_1_and_the_split_is_70_15_15_by_time(fitted):
    models = fitted.models
    network = models.network.fitted.blend.members[0].model
    assert len(network.weights_) == (8 + 1) * 19 + 19 + 1
    validation, test = (
        models.part(name)["time"].dt.ordinal_day() for name in ("validation", "test")
    )
    # The analyses of day 85 are still in the lab when the test begins.
    assert (validation.min(), validation.max(), test.min(), test.max()) == (71, 84, 86, 100)
    assert models.network.lab_columns == ["Molar ratio"]
    # The validation rows shown are those that stopped the training.
    scale = network.target_range_.reach[0] * models.network.fitted.features.lab_scaling.spread[0]
    stopped_at = np.sqrt(network.validation_curve_[network.best_epoch_]) * scale
    assert models.scores["validation"]["network"]["rmse"] == pytest.approx(stopped_at, rel=0.05)


def test_the_last_days_samples_reach_no_estimate_and_a_slip_among_them_no_verdict(daily, fitted):
    last, analysis = pl.col("Date") == daily["Date"].max(), pl.col("Al2O3 (%)")
    changed = daily.with_columns(pl.col("Al2O3 (%)", "Molar ratio") + 0.3 * last)
    changed = changed.with_columns(analysis * (1 + 9 * (last & (pl.col("Pot") == 108))))
    found, expected = alumina.fit(changed).models, fitted.models
    assert_allclose(found.rows["default", "network"], expected.rows["default", "network"][:-1])
    assert np.abs(found.tested.errors(found.tested.estimates.estimate)).max() < 2


def test_the_saved_sensors_are_ordinary_ones(daily, fitted, tmp_path):
    fitted.save(tmp_path)
    new = daily.tail(8).with_columns(pl.col("Date") + timedelta(days=1)).drop("Al2O3 (%)")
    for name in ("alumina.sensor", "alumina-network.sensor"):
        estimates = sublance.load(tmp_path / name).predict(new)["estimate"]
        assert len(estimates) == 8
        assert estimates.is_between(1.5, 4).all()


def test_pots_are_ranked_by_hand_values():
    days = [date(2026, 1, 1) + timedelta(days=n) for n in range(4)]
    reports = pl.DataFrame(
        {
            "Date": days * 3,
            "Pot": ["good"] * 4 + ["bad"] * 4 + ["fair"] * 4,
            "Current": 400.0,
            "Metal tapped": [3060.0] * 4 + [2800, 2900, None, 2850] + [6000, 0, 6000, 0],
            "Al2O3": [1.5, 2, 3, 3.5, 1.2, 4, 4, 2, 2, 2, None, 3.6],
        }
    )
    pots = alumina.track(reports).pots
    assert pots["pot"].to_list() == ["bad", "fair", "good"]
    assert_allclose(pots["current_efficiency"], np.array([2850, 3000, 3060]) / 3221.76)
    assert_allclose(pots["in_window"], [1 / 4, 2 / 3, 1])


def test_a_pot_that_is_far_out_of_the_window_is_not_excused_by_its_other_measures():
    """It has no anode effect and the best efficiency, and each other pot is a little bad."""
    pot, hour = np.divmod(np.arange(10 * 240), 240)
    rows = pl.DataFrame(
        {"pot": pot.astype(str), "time": hour, "seconds": 3600.0 * hour, "hours": 1.0}
        | {"estimate": np.where(hour < np.where(pot, pot, 223), 4.0, 2.5), "effect": hour < pot}
        | {"warning": False, "rich": False, "status": "ok"}
    )
    tapped = 3000.0 - 10 * np.arange(10)
    daily = pl.DataFrame({"pot": np.arange(10).astype(str), "current": 400.0, "tapped": tapped})
    pots = rank_pots(daily, rows, (1.5, 3.5))
    assert "".join(pots["pot"]) == "0987654321"
    assert pots["in_window"][0] == pytest.approx(0.07, abs=0.001)
    assert pots["trouble"].to_list() == ["rich", *["anode_effects_a_day"] * 7, None, None]


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda log, lab: log.drop("Beam move (mm)", "Operation"), "role operations has no column"),
        (lambda log, lab: log.rename({"Operation": "Crew"}), "have no role: Crew."),
        (lambda log, lab: log.drop("Operation").with_columns(pl.nth(-1) * 0), "show none"),
        (lambda log, lab: log, "No analyses"),
        (lambda log, lab: [log, lab.drop("Reported")], "counts as known 24h after"),
        (lambda log, lab: log.rename({"Feed (kg)": "Shots"}), r"set shot_kg to [01]\.\d"),
    ],
)
def test_a_lacking_role_or_figure_is_named(small_line, spoil, words):
    line = alumina.track(spoil(small_line.log[:300], small_line.analyses))
    assert re.search(words, str(line))


def test_daily_reports_that_lack_a_role_say_what_cannot_be_done(daily):
    assert "no column is named for alumina" in str(alumina.fit(daily.drop("Al2O3 (%)")))
    assert "no column is named for tapped" in str(alumina.track(daily.drop("Metal tapped (kg)")))


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda line: line.analyses, "no daily reports"),
        (lambda line: line.daily.drop("Al2O3 (%)", "Metal tapped (kg)"), "column for alumina"),
        (lambda line: line.log.drop("Feed (kg)"), "must name the column for log_feed"),
        (lambda line: line.log.rename({"Pot": "Unit"}), "holds several pots"),
        (lambda line: line.log.with_columns(pl.col("Voltage (V)") * 1000), "check its unit"),
        (lambda line: [line.log, line.analyses.cast({"Sampled": pl.Date})], "dates alone"),
    ],
)
def test_unfit_tables_are_explained(small_line, spoil, message):
    with pytest.raises(sublance.SublanceError, match=message):
        alumina.track(spoil(small_line))


def test_an_input_is_never_written_over(small_line, tmp_path):
    small_line.log.write_csv(tmp_path / "alumina-estimates.csv")
    done = call(tmp_path, "alumina", "track", "alumina-estimates.csv", "--out", ".", fails=True)
    assert "written over" in done.stderr


def test_a_pots_name_stays_text(small_line, open_report, tmp_path):
    name = "=<img src=x onerror=alert(1)>"
    line = alumina.track(small_line.log[:300].filter(Pot=101).with_columns(Pot=pl.lit(name)))
    line.save(tmp_path)
    line.report(tmp_path / "pots.html")
    assert name in open_report(tmp_path / "pots.html").inner_text("table")
    assert pl.read_csv(tmp_path / "pot-ranking.csv")["pot"].to_list() == ["'" + name]


def test_the_report_quotes_the_manuals_figures():
    manual = (Path(__file__).parents[2] / "docs" / "alumina.md").read_text("utf-8")
    assert [row for row in simulated_results() if f"| {' | '.join(row)} |" not in manual] == []


def test_the_report_opens_with_the_usual_miss_beside_plain_practice(fitted, tmp_path):
    words, found = words_of_report(fitted, tmp_path), fitted.summary["between_analyses"]
    for part in ("Simulated data.", "A slope alarm", "8-19-1", "Test: errors"):
        assert part in words
    cards = cards_of(words.partition("The pots, worst first")[0])
    assert cards["is the estimate's usual miss of the alumina in the bath"] == round(
        found["mae"], 2
    )
    plain = [size for meaning, size in cards.items() if "plain practice" in meaning]
    assert plain == [round(min(found["mae_last_analysis"], found["mae_pot_mean"]), 2)]


def test_the_report_is_translated_fits_on_paper_and_reaches_any_pot(fitted, open_report, tmp_path):
    assert_is_translated(fitted, tmp_path)
    page = checked_page(fitted, tmp_path, open_report, charts=9)
    pots = page.locator("#pot option").all_inner_texts()
    assert sorted(map(int, pots)) == list(range(101, 109))
    page.select_option("#pot", pots[-1])
    drawn = page.evaluate("document.querySelector('#chosen .chart').data[2].y.at(-1)")
    assert drawn == round(fitted.estimates.filter(pot=pots[-1])["estimate"][-1], 2)


def test_a_long_ranking_is_printed_whole(daily, open_report, tmp_path):
    reports = pl.concat(daily[:80].with_columns(pl.col("Pot") + 8 * copy) for copy in range(4))
    assert "only ranks the pots" in words_of_report(alumina.track(reports), tmp_path)
    page = open_report(tmp_path / "report.html")
    assert page.locator("tbody tr:visible").count() == 20
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert page.locator("tbody tr:visible").count() == 32


def test_the_filter_says_that_it_cannot_explain_its_estimates(line, fitted):
    sensor = sublance.SoftSensor(fitted.found.application)
    with pytest.raises(sublance.SublanceError, match="`sublance fit` wrote"):
        sensor.predict(line.log[-8:], explain=True)
    with pytest.raises(sublance.SublanceError, match="`sublance fit` wrote"):
        sensor.what_if({"Feed (kg)": 1})


@pytest.mark.slow
def test_the_demo_beats_plain_practice_and_quotes_its_paths(tmp_path):
    printed = run(tmp_path, "demo", "alumina", "--out", "pot line").stdout
    assert "beats plain practice" in printed
    assert command_line(Path("pot line", "simulated-log.csv")) in printed
    assert "Simulated data." in (tmp_path / "pot line/simulated-alumina.html").read_text("utf-8")
