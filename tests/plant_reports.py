"""What holds for every report on a rolling mill or a pot line."""

import html
import json
import re

from languages import english_in

from sublance.base.languages import in_language

_CHARTS = """() => [...document.querySelectorAll(".chart")].map((chart) => ({
  titles: [chart.layout.xaxis.title.text, chart.layout.yaxis.title.text],
  names: chart.data.filter((trace) => trace.type != "heatmap").map((trace) => trace.name),
  keys: chart.querySelectorAll(".legendtext, .colorbar").length,
}))"""
_OVERFLOWS = """() => [...document.querySelectorAll("table, .chart svg.main-svg")]
  .map((part) => part.getBoundingClientRect().right - document.body.getBoundingClientRect().right)
"""


def words_of_report(fitted, folder, language="en"):
    """Its text, and the labels of its charts. The report is left in the folder, as report.html."""
    with in_language(language):
        fitted.report(folder / "report.html", simulated=True)
    page = (folder / "report.html").read_text("utf-8")
    body = page.partition("<body>")[2].partition("<footer>")[0]
    data = re.findall(r'<script type="application/json">(\{.*?)</script>', body)
    labels = re.findall(r'"(?:name|text)":(".*?")', "".join(data))
    text = re.sub(r"(?s)<(script|style).*?</\1>|<[^>]*>", "\n", body)
    return "\n".join([html.unescape(text), *map(json.loads, labels)])


def cards_of(words):
    """The figure on each of a report's cards, by the words that follow it."""
    return {meaning: float(figure) for figure, meaning in re.findall(r"\n([\d.]+).*\n(.+)", words)}


def assert_is_translated(fitted, folder, column_names=()):
    for language in ("zh", "ru"):
        with in_language(language):
            text = f"{fitted}\n{words_of_report(fitted, folder, language)}"
        for name in column_names:
            text = text.replace(name, "")
        assert english_in(text) == []


def checked_page(fitted, folder, open_report, charts):
    """The report in Russian, whose words are longest. All is labelled, and it fits on A4."""
    words_of_report(fitted, folder, "ru")
    page = open_report(folder / "report.html")
    assert page.locator(".card b").first.bounding_box()["y"] < 400
    drawn = page.evaluate(_CHARTS)
    assert len(drawn) == charts
    for chart in drawn:
        assert all(chart["titles"] + chart["names"]), chart
        assert chart["keys"], chart
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert max(page.evaluate(_OVERFLOWS)) < 1
    return page
