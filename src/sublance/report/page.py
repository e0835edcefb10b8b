"""One HTML file that needs nothing else."""

from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from sublance.base.files import PathLike, write_text
from sublance.base.languages import Language, catalogue, current_language
from sublance.base.release import RELEASE
from sublance.report.summary import number, percent

_SCRIPT = "plotly.min.js"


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
    pages.filters |= {"number": number, "percent": percent}
    pages.globals |= {"version": RELEASE, "language": language}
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
