"""`sublance compare`."""

from pathlib import Path
from typing import Annotated

import typer

from sublance.cli.fit_options import Request, takes_fit_options
from sublance.cli.output import AsJson, check_outputs, print_json, progress_shown


@takes_fit_options
def compare(
    request: Request,
    models: Annotated[
        list[str] | None,
        typer.Option(metavar="NAMES", help="Such as blend,svr,bp. Default: all of them."),
    ] = None,
    out: Annotated[Path, typer.Option(metavar="HTML", help="The report.")] = Path("compare.html"),
    as_json: AsJson = False,
) -> None:
    """Backtest every method on the same rows, and rank them."""
    from sublance.api.compare import Comparison
    from sublance.training.job import prepare
    from sublance.training.recipes import MODELS

    check_outputs([out], request.paths)
    options = request.options(model="blend", settings={})
    with progress_shown() as progress:
        comparison = Comparison.of(prepare(request.files, options), models or MODELS, progress)
        comparison.report(out)
    if as_json:
        print_json(comparison.summary)
    else:
        print(f"{comparison}\nReport: {out}")
