"""`sublance fit`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

from sublance.base.errors import SublanceError, listing
from sublance.base.languages import _
from sublance.cli import fit_options
from sublance.cli.fit_options import Config, Files, Request, fit_options_without
from sublance.cli.options import takes_options
from sublance.cli.output import AsJson, check_outputs, print_json, progress_shown, write_rows
from sublance.training.options import FitOptions

_NOT_SENSORS = (".csv", ".tsv", ".txt", ".xls", ".xlsx", ".xlsm", ".parquet", ".html", ".toml")


def _option(metavar: str, text: str, *flags: str) -> Any:
    return typer.Option(*flags, metavar=metavar, help=text)


@takes_options(fit_options_without())
def fit(
    typed: dict[str, Any],
    files: Files = None,
    out: Annotated[
        Path | None,
        _option("SENSOR", "The report goes beside it. Default: TARGET.sensor. For many, a folder."),
    ] = None,
    backtest: Annotated[Path | None, _option("CSV", "Also write the backtest's rows.")] = None,
    config: Config = None,
    write_config: Annotated[
        Path | None, _option("TOML", "Also write the options, for --config.")
    ] = None,
    as_json: AsJson = False,
    settings: Annotated[
        list[str] | None,
        _option("NAME=VALUE", "A parameter of the model. May be repeated.", "--set"),
    ] = None,
    jobs: Annotated[
        int | None, _option("N", "Processes for many sensors. Default: one a core.")
    ] = None,
    cluster: Annotated[str | None, _option("ADDRESS", "A Dask scheduler to build them on.")] = None,
) -> None:
    """Build a sensor, backtest it, and write it with its report."""
    from sublance.api import fleet
    from sublance.api.fitting import FittedSensor
    from sublance.training import job

    request = Request(files, config, typed)
    if settings:
        request.add_settings(settings)
    options = FitOptions.of(request.given)
    check_outputs([backtest, write_config], request.files)
    with progress_shown() as progress:
        progress(_("Reading the files"), 0.0)
        tables, one_file = job.read_for(request.files, options), len(request.files) == 1
        targets = fleet.targets_of(tables, options)
        if options.each or len(targets) > 1:
            out = out or Path("sensors")
            if backtest or out.is_file():
                raise SublanceError(
                    _("For many sensors, --out is a folder, and each report has its backtest.")
                )
            many = fleet.run_fleet(tables, options, one_file, out, jobs, cluster, progress)
            summary: object = many.outcomes
            lines, failed = (
                [str(many), _("Overview: {path}", path=out / "overview.html")],
                many.failed,
            )
        else:
            out = out or Path(f"{fleet.file_stem(targets[0])}.sensor")
            _check_sensor_path(out, request)
            report = out.with_suffix(".html")
            check_outputs([out, report, backtest, write_config], request.files)
            prepared = job.prepare_tables(tables, replace(options, target=targets[0]), one_file)
            del tables  # a long table is most of the memory
            sensor = FittedSensor(prepared, progress)
            progress(_("Writing the report"), 0.0)
            sensor.save(out)
            sensor.report(report)
            if backtest:
                write_rows(sensor.backtest, backtest)
            summary, failed = sensor.summary, []
            lines = [str(sensor), _("Sensor: {path}", path=out), _("Report: {path}", path=report)]
    if write_config:
        fit_options.write_config(options, request.files, write_config)
    if as_json:
        print_json(summary)
    else:
        print(*lines, sep="\n")
    if failed:
        raise SublanceError(_("These sensors could not be built: {names}.", names=listing(failed)))


def _check_sensor_path(out: Path, request: Request) -> None:
    check_outputs([out], request.paths)
    if out.suffix.lower() in _NOT_SENSORS:
        raise SublanceError(
            _(
                "--out names the sensor file, such as {stem}.sensor, not {path}.",
                stem=out.stem,
                path=out,
            )
        )
