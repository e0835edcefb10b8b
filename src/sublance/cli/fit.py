"""`sublance fit`."""

import re
from pathlib import Path
from typing import Annotated

import typer

from sublance.cli.fit_options import MODEL_NAMES, Request, Settings, takes_fit_options
from sublance.cli.output import AsJson, check_outputs, print_json, progress_shown, write_rows
from sublance.errors import SublanceError

_TABLES = (".csv", ".tsv", ".txt", ".xls", ".xlsx", ".xlsm", ".parquet", ".html", ".toml")


@takes_fit_options
def fit(
    request: Request,
    out: Annotated[
        Path | None,
        typer.Option(metavar="SENSOR", help="The report goes beside it. Default: TARGET.sensor."),
    ] = None,
    model: Annotated[
        str | None, typer.Option(metavar="NAME", help=f"Default: {MODEL_NAMES}.")
    ] = None,
    settings: Settings = None,
    backtest: Annotated[
        Path | None, typer.Option(metavar="CSV", help="Also write the backtest's rows.")
    ] = None,
    write_config: Annotated[
        Path | None, typer.Option(metavar="TOML", help="Also write the options, for --config.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Build a sensor, backtest it, and write it with its report."""
    from sublance.fitting import FittedSensor
    from sublance.training import options as toml
    from sublance.training.job import prepare

    options = request.options(model=model, settings=request.settings(settings))
    out = out or Path(
        re.sub(r"[\W_]+", "-", options.target).strip("-")[:60] or "target"
    ).with_suffix(".sensor")
    check_outputs([out], request.paths)
    if out.suffix.lower() in _TABLES:
        raise SublanceError(f"--out names the sensor file, such as {out.stem}.sensor, not {out}.")
    report = out.with_suffix(".html")
    check_outputs([out, report, backtest, write_config], request.files)
    with progress_shown() as progress:
        progress("Reading the files", 0.0)
        sensor = FittedSensor(prepare(request.files, options), progress)
        progress("Writing the report", 0.0)
        sensor.save(out)
        sensor.report(report)
        if backtest:
            write_rows(sensor.backtest, backtest)
        if write_config:
            toml.write_config(options, request.files_from(write_config.parent), write_config)
    if as_json:
        print_json(sensor.summary)
    else:
        print(f"{sensor}\nSensor: {out}\nReport: {report}")
