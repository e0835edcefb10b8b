"""Reports, in a real browser."""

import json

import polars as pl
import pytest
from made_up import changed, fit, plant, run

from sublance.report.fit import write_report
from sublance.training.recipes import MODELS

HOSTILE = '</script><img src=x onerror="alert(1)"><b>'


def test_the_report_draws_zooms_exports_and_keeps_names_as_text(open_report, tmp_path):
    frame = plant(300, minutes=60).rename({"a": "喷煤", "b": "Дутьё", "c": HOSTILE})
    sensor = fit(frame, unit="%")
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


def test_a_report_without_its_shared_script_says_what_it_needs(browser, tmp_path):
    sensor = fit(plant(120), "ridge")
    write_report(sensor.fitted, sensor.tested, tmp_path / "report.html", alone=False)
    with browser.new_page() as page:
        page.goto((tmp_path / "report.html").as_uri())
        assert "needs plotly.min.js" in page.locator(".chart").first.inner_text()


@pytest.mark.parametrize(
    "options", [{"test": 0}, {"order": False}, {"group": "pot"}, {"history": False}]
)
def test_every_kind_of_fit_has_a_report(open_report, tmp_path, options):
    fit(plant(120).with_columns(pot=pl.int_range(120) % 2), **options).report(tmp_path / "r.html")
    assert "What moves y" in open_report(tmp_path / "r.html").inner_text("body")


def test_compare_ranks_every_model_with_the_baselines_and_draws_each(open_report, tmp_path):
    plant(200).write_csv(tmp_path / "table.csv")
    ranking = json.loads(run(tmp_path, "compare", "table.csv", "--target", "y", "--json").stdout)[
        "ranking"
    ]
    assert {entry["model"] for entry in ranking} == {*MODELS, "last_lab", "mean"}
    assert [entry["rmse"] for entry in ranking] == sorted(entry["rmse"] for entry in ranking)
    svr = next(entry for entry in ranking if entry["model"] == "svr")
    assert svr["rmse"] == pytest.approx(fit(plant(200), "svr").summary["test"]["rmse"])
    assert (
        0
        < svr["over_baseline"]["low"]
        < svr["over_baseline"]["value"]
        < svr["over_baseline"]["high"]
    )

    headings = set(open_report(tmp_path / "compare.html").locator("h3").all_inner_texts())
    pictures = {"Ridge trace", "Cross-validation error", "Operating regions", "Training"}
    assert pictures | {"GA convergence", "PSO convergence"} <= headings
