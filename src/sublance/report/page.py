"""One HTML file that needs nothing else."""

from importlib.metadata import version
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from sublance.files import PathLike, write_text
from sublance.report.summary import number, percent


def write_page(template: str, path: PathLike, simulated: bool = False, **content: Any) -> None:
    pages = Environment(
        loader=PackageLoader("sublance.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters |= {"number": number, "percent": percent}
    pages.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False}
    plotly = (files("plotly") / "package_data" / "plotly.min.js").read_text("utf-8")
    page = pages.get_template(template).render(
        plotly=plotly, version=version("sublance"), simulated=simulated, **content
    )
    write_text(page, path)
