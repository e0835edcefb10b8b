"""What holds for every report on a furnace or a steel shop."""

import json
import re

from languages import english_in

_CHARTS = """() => [...document.querySelectorAll(".chart")].map((chart) => ({
  data: chart.data, layout: chart.layout,
  title_end: chart.querySelector(".xtitle").getBoundingClientRect().right,
  drawn: chart.querySelector("svg").getBoundingClientRect().right,
}))"""
_A4_WITHIN_MARGINS = 680  # pixels in 180 mm


def assert_is_legible(page, charts):
    """It opens with its verdict and figures, labels all that it draws, and fits on paper."""
    for opening in (".verdict b", ".card b"):
        assert page.locator(opening).first.bounding_box()["y"] < 400
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    left = page.evaluate("document.body.getBoundingClientRect().left")
    drawn = page.evaluate(_CHARTS)
    assert len(drawn) >= charts
    for chart in drawn:
        layout, traces = chart["layout"], chart["data"]
        assert layout["xaxis"]["title"]["text"]
        assert layout["yaxis"]["title"]["text"] or layout["yaxis"]["type"] == "category"
        assert all(trace["name"] for trace in traces)
        assert layout["showlegend"] or len(traces) == 1
        assert chart["title_end"] <= chart["drawn"] <= left + _A4_WITHIN_MARGINS + 1
        for trace in (each for each in traces if "error_y" in each):
            bars = trace["y"], trace["error_y"]["arrayminus"], trace["error_y"]["array"]
            for height, down, up in zip(*bars, strict=True):
                assert height - down > -1e-4 and height + up < 100.0001


def english_in_report(path):
    """In its text and in the words of its charts."""
    body = path.read_text("utf-8").partition("<body>")[2].partition("<footer>")[0]
    figures = re.findall(r'<script type="application/json">(.*?)</script>', body)
    labels = re.findall(r'"(?:name|text)": "(.*?)"', json.dumps(list(map(json.loads, figures))))
    text = re.sub(r"<script.*?</script>|<[^>]*>", "\n", body)
    return english_in("\n".join([text, *labels]).replace("the frame", ""))  # which is a name
