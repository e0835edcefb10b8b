"""Reports, in a real browser."""

import json
import re

import numpy as np
import polars as pl
import pytest
from languages import english_in
from made_up import changed, fit, plant

import sublance
from sublance.base.languages import in_language
from sublance.report import fit as fit_report
from sublance.report.fit import write_report
from sublance.report.reliability import reliability
from sublance.training.recipes import MODELS

HOSTILE = '</script><img src=x onerror="alert(1)"><b>'


def embedded_charts(path):
    """The figures of a report, where it takes no browser to check them."""
    found = re.findall(
        r'</div>\n<script type="application/json">(.*)</script>', path.read_text("utf-8")
    )
    return [json.loads(text) for text in found]


@pytest.fixture(scope="module")
def sensor():
    frame = plant(300, minutes=60).rename({"a": "喷煤", "b": "Дутьё", "c": HOSTILE})
    return fit(frame, unit="%")


def test_the_report_draws_zooms_exports_and_keeps_names_as_text(sensor, open_report, tmp_path):
    sensor.report(tmp_path / "report.html")
    page = open_report(tmp_path / "report.html")
    assert "better than the last lab value" in page.inner_text(".verdict")
    labels = page.locator(".chart .ytick").all_text_contents()
    assert {"喷煤", "Дутьё", HOSTILE} <= set(labels)
    assert page.locator("img").count() == 0

    chart = page.locator(".chart").first
    span, box = "chart => chart.layout.xaxis.range", chart.bounding_box()
    whole = chart.evaluate(span)
    page.mouse.move(box["x"] + 300, box["y"] + 150)
    page.mouse.down()
    page.mouse.move(box["x"] + 600, box["y"] + 150, steps=5)
    page.mouse.up()
    start, stop = chart.evaluate(span)
    assert whole[0] < start < stop < whole[1]

    with page.expect_download() as download:
        page.click("button[data-file]")
    rows = pl.read_csv(download.value.path())
    miss = (rows["estimate"] - rows["lab"]).abs().mean()
    assert f"{miss:#.2g} %" == page.locator(".card b").first.inner_text()

    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert page.evaluate("document.querySelector('.chart svg').getBoundingClientRect().width") < 700


def test_a_slip_is_drawn_off_the_scale_and_sways_no_card_and_every_group_is_listed(
    open_report, tmp_path
):
    frame = plant(720).with_columns(pot=pl.int_range(720) % 24)
    frame = changed(frame.with_columns(pl.col("y") * 40_000), "y", 600, 1_800_000)
    fit(frame, "ridge", group="pot").report(tmp_path / "report.html")
    page = open_report(tmp_path / "report.html")
    assert float(page.locator(".card b").first.inner_text().replace(",", "")) < 1000
    chart = page.locator(".chart").first
    assert chart.evaluate("chart => chart.layout.updatemenus[0].buttons.length") == 24
    assert chart.locator(".textpoint").all_text_contents() == ["1.8e+06"]
    assert not any("e" in label for label in chart.locator(".ytick").all_text_contents())


def test_a_swipe_over_a_chart_scrolls_a_phone(sensor, browser, tmp_path):
    sensor.report(tmp_path / "report.html")
    with browser.new_context(
        viewport={"width": 390, "height": 800}, is_mobile=True, has_touch=True
    ) as phone:
        page = phone.new_page()
        page.goto((tmp_path / "report.html").as_uri())
        page.wait_for_selector("body[data-drawn]")
        chart, span = page.locator(".chart").first, "chart => chart.layout.yaxis.range"
        chart.evaluate("chart => chart.scrollIntoView()")
        before, whole = page.evaluate("scrollY"), chart.evaluate(span)
        touch = phone.new_cdp_session(page)
        for kind, points in [
            ("touchStart", [350]),
            *(("touchMove", [y]) for y in range(330, 150, -30)),
            ("touchEnd", []),
        ]:
            touch.send(
                "Input.dispatchTouchEvent",
                {"type": kind, "touchPoints": [{"x": 220, "y": y} for y in points]},
            )
        page.wait_for_function(f"() => scrollY > {before + 100}")
        assert chart.evaluate(span) == whole
        assert page.evaluate("document.documentElement.scrollWidth") == 390


def test_a_chinese_report_holds_no_english_even_in_its_charts(sensor, open_report, tmp_path):
    with in_language("zh"):
        sensor.report(tmp_path / "report.html")
        assert not english_in(str(sensor))
    page = open_report(tmp_path / "report.html")
    tips = page.locator(".modebar-btn").evaluate_all("all => all.map((each) => each.dataset.title)")
    assert tips
    assert not english_in(page.inner_text("body"))
    assert not re.search("[A-Za-z]", "".join([*tips, *page.locator(".xtick").all_text_contents()]))


def test_every_input_is_a_driver_once_with_the_same_figure_in_chart_and_table(tmp_path):
    random = np.random.default_rng(1)
    frame = plant(200).with_columns(
        **{f"x{n}": random.normal(0, 10.0 ** (n % 4), 200) for n in range(22)}
    )
    frame = frame.with_columns(twin=pl.col("a") + random.normal(0, 0.01, 200))
    sensor = fit(frame, "ridge", history=False)
    write_report(sensor.fitted, sensor.tested, tmp_path / "report.html", alone=False)
    [bars] = [
        c["data"][0]
        for c in embedded_charts(tmp_path / "report.html")
        if c["data"][0].get("type") == "bar"
    ]
    assert set(bars["y"]) == {"a &amp; twin", "b", "c", *(f"x{n}" for n in range(22))}
    rows = re.findall(
        r"<tr><th>(.*?)</th><td>.*?</td><td>(.*?)</td>",
        (tmp_path / "report.html").read_text("utf-8"),
    )
    in_table = {name: float(cell) for name, cell in rows if name in bars["y"]}
    assert in_table == pytest.approx(dict(zip(bars["y"], bars["x"], strict=True)), rel=0.006)


def test_a_report_says_which_rows_it_cannot_draw_or_export(monkeypatch, tmp_path):
    sensor = fit(plant(600, every=3), "ridge")
    monkeypatch.setattr("sublance.report.charts.MOST_POINTS", 100)
    monkeypatch.setattr("sublance.report.charts.MOST_MARKERS", 50)
    for most, words in ((100, "rows that have a result"), (10, "too many to put in this page")):
        monkeypatch.setattr(fit_report, "_MOST_EXPORTED_ROWS", most)
        write_report(sensor.fitted, sensor.tested, tmp_path / "report.html", alone=False)
        text = (tmp_path / "report.html").read_text("utf-8")
        assert all(each in text for each in (words, "too many rows to draw", "an even selection"))
    # Among thinned rows, the result that is nearest in time may be another row's.
    assert embedded_charts(tmp_path / "report.html")[0]["layout"]["hovermode"] == "closest"


def test_the_pointer_shows_a_rows_own_result_as_a_plain_number(open_report, tmp_path):
    frame = plant(200, every=2).with_columns((pl.col("y") * 40_000).round())
    fit(frame, "ridge").report(tmp_path / "report.html")
    page = open_report(tmp_path / "report.html")
    chart, shown = page.locator(".chart").first, []
    for place in (10, 11):
        chart.evaluate(
            "(chart, at) => Plotly.Fx.hover(chart, { xval: chart.data[2].x[at] })", place
        )
        page.wait_for_timeout(100)  # Plotly draws the label a moment later.
        shown.append(chart.locator(".hoverlayer").text_content())
    assert f"Lab result : {frame['y'][150]:.0f}" in shown[0].replace(",", "")
    assert "Estimate" in shown[1]
    assert "Lab result" not in shown[1]


def test_no_error_bar_of_a_chance_leaves_0_to_100_per_cent():
    bins = [{"given": 0.05, "seen": 0.02, "error": 0.1}, {"given": 0.9, "seen": 0.95, "error": 0.1}]
    bars = reliability({"Low": bins})["data"][1]["error_y"]
    assert (bars["arrayminus"][0], bars["array"][1]) == pytest.approx((2, 5))


def test_a_report_without_its_shared_script_says_what_it_needs(sensor, browser, tmp_path):
    write_report(sensor.fitted, sensor.tested, tmp_path / "report.html", alone=False)
    with browser.new_page() as page:
        page.goto((tmp_path / "report.html").as_uri())
        assert "needs plotly.min.js" in page.locator(".chart").first.inner_text()


@pytest.mark.parametrize(
    "options", [{"test": 0}, {"order": False}, {"group": "pot"}, {"history": False}]
)
def test_every_kind_of_fit_has_a_report(open_report, tmp_path, options):
    frame = plant(120).with_columns(pot=pl.int_range(120) % 2)
    with in_language("ru"):
        fit(frame, **options).report(tmp_path / "report.html")
    text = open_report(tmp_path / "report.html").inner_text("body")
    assert "Что влияет на y" in text
    assert not english_in(text)


def test_compare_ranks_every_model_with_the_baselines_and_draws_each(open_report, tmp_path):
    comparison = sublance.compare(plant(140), "y", unit="%")
    ranking = comparison.summary["ranking"]
    assert {entry["model"] for entry in ranking} == {*MODELS, "last_lab", "mean"}
    assert [entry["rmse"] for entry in ranking] == sorted(entry["rmse"] for entry in ranking)
    svr = next(entry for entry in ranking if entry["model"] == "svr")
    assert svr["rmse"] == pytest.approx(fit(plant(140), "svr").summary["test"]["rmse"])
    gain = svr["over_baseline"]
    assert 0 < gain["low"] < gain["value"] < gain["high"]

    comparison.report(tmp_path / "compare.html")
    page = open_report(tmp_path / "compare.html")
    assert (
        page.inner_text(".verdict b") == f"The best method is {ranking[0]['model']}. Worth using."
    )
    assert page.locator(".card b").first.inner_text() == f"{ranking[0]['mae']:#.2g} %"
    pictures = {"Ridge trace", "Cross-validation error", "Operating regions", "Training"}
    assert pictures | {"GA convergence", "PSO convergence"} <= set(
        page.locator("h3").all_inner_texts()
    )
    for chart in embedded_charts(tmp_path / "compare.html"):
        layout = chart["layout"]
        assert layout["xaxis"]["title"]["text"]
        assert layout["yaxis"]["title"]["text"] or layout["yaxis"]["type"] == "category"
        assert layout["showlegend"] or len(chart["data"]) == 1

    with in_language("zh"):
        comparison.report(tmp_path / "compare.html")
        assert not english_in(str(comparison))
    assert not english_in(json.dumps(embedded_charts(tmp_path / "compare.html"), indent=0))
