"""`sublance compare`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from sublance.base.languages import _
from sublance.cli.fit_options import Config, Files, Request, fit_options_without
from sublance.cli.options import takes_options
from sublance.cli.output import AsJson, check_outputs, print_json, progress_shown
from sublance.training.options import FitOptions


@takes_options(fit_options_without("each", "model"))
def compare(
    typed: dict[str, Any],
    files: Files = None,
    models: Annotated[
        list[str] | None,
        typer.Option(metavar="NAMES", help="Such as blend,svr,bp. Default: all of them."),
    ] = None,
    out: Annotated[Path, typer.Option(metavar="HTML", help="The report.")] = Path("compare.html"),
    config: Config = None,
    as_json: AsJson = False,
) -> None:
    """Backtest every method on the same rows, and rank them."""
    from sublance.api.compare import Comparison
    from sublance.training.job import prepare
    from sublance.training.recipes import MODELS

    request = Request(files, config, typed)
    check_outputs([out], request.paths)
    # A --config file that was written for fit may choose a model, and here every model runs.
    options = FitOptions.of(request.given | {"model": None, "settings": None})
    with progress_shown() as progress:
        comparison = Comparison.of(prepare(request.files, options), models or MODELS, progress)
        comparison.report(out)
    if as_json:
        print_json(comparison.summary)
    else:
        print(comparison, _("Report: {path}", path=out), sep="\n")
