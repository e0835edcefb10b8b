"""One HTML file that needs nothing else."""

from functools import cache, partial
from importlib.resources import files
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from sublance.base.files import PathLike, write_text
from sublance.base.languages import Language, _, catalogue, current_language, joined, reworded
from sublance.base.release import RELEASE
from sublance.report.summary import number, percent, thousands

_SCRIPT = "plotly.min.js"
# How Plotly writes dates and numbers, where that differs from English. No month is named.
_CHART_FORMATS: dict[Language, dict[str, str]] = {
    "en": {},
    "zh": {"month": "%Y年%-m月", "dayMonth": "%-m月%-d日", "dayMonthYear": "%Y年%-m月%-d日"},
    "ru": {"month": "%m.%Y", "dayMonth": "%d.%m", "dayMonthYear": "%d.%m.%Y", "thousands": "\xa0"},
}


def chart_locale() -> dict[str, dict[str, str]]:
    """A locale for Plotly, in the current language. Its own English words are the keys."""
    words = {
        "Download plot": _("Save the chart as a picture"),
        "Download plot as a PNG": _("Save the chart as a picture"),
        "Image download succeeded": _("The picture is saved"),
        "Zoom": _("Zoom to a box"),
        "Pan": _("Drag the chart"),
        "Zoom in": _("Zoom in"),
        "Zoom out": _("Zoom out"),
        "Autoscale": _("Show everything"),
        "Reset axes": _("Reset the axes"),
        "Double-click to zoom back out": _("Double-click to zoom back out"),
        "Double-click on legend to isolate one trace": _("Double-click a name to show it alone"),
    }
    return {"dictionary": dict(words), "format": _CHART_FORMATS[current_language()]}


@cache
def _pages(language: Language) -> Environment:
    pages = Environment(
        loader=PackageLoader("sublance.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        extensions=["jinja2.ext.i18n"],
    )
    pages.install_gettext_translations(catalogue(language), newstyle=True)  # type: ignore[attr-defined]
    pages.policies["ext.i18n.trimmed"] = True
    pages.filters |= {"number": number, "percent": percent, "thousands": thousands}
    # A sensor may have been fitted while another language was set, so its notes are worded anew.
    pages.filters |= {"listed": partial(joined, separator=", "), "reworded": reworded}
    pages.globals |= {"version": RELEASE, "language": language, "chart_locale": chart_locale}
    pages.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False}
    return pages


def _script() -> str:
    return (files("plotly") / "package_data" / _SCRIPT).read_text("utf-8")


def write_page(
    template: str, path: PathLike, simulated: bool = False, alone: bool = True, **content: Any
) -> None:
    """A page that is not `alone` is 5 MB smaller, and needs `share_script` in its folder."""
    page = _pages(current_language()).get_template(template)
    write_text(page.render(plotly=alone and _script(), simulated=simulated, **content), path)


def share_script(folder: Path) -> None:
    write_text(_script(), folder / _SCRIPT)
