"""A sensor's own fit again, on the events of its journal."""

from pathlib import Path
from typing import Any

import polars as pl

from sublance.api.fitting import FittedSensor
from sublance.base.names import match
from sublance.base.progress import Progress
from sublance.engine.application import Application
from sublance.engine.formulas.parser import name_and_formula
from sublance.engine.intake.formulas import Formulas
from sublance.io.options import FILE_OPTIONS
from sublance.plants import folders
from sublance.training.clocks import arrange
from sublance.training.condition import within
from sublance.training.job import prepare, read_for
from sublance.training.options import FitOptions
from sublance.training.roles import matching
from sublance.training.sources import main_table


def options_for(application: Application, tables: list[pl.DataFrame]) -> FitOptions:
    """The options of the application's fit, as they apply to its exported tables.

    What the fit found out about clocks and lab columns is now stated, since a journal need not
    show it again. What names a column that was never sent, or a period before the journal, goes.
    """
    layout, columns = application.layout, [name for table in tables for name in table.columns]
    options = {n: value for n, value in application.options.items() if n not in FILE_OPTIONS}
    columns = [name for name in columns if name not in layout.without]
    sums = {
        name: terms
        for name, terms in (options.get("sums") or {}).items()
        if all(match(term.partition(" (mean of ")[0], columns) for term in terms)
    }

    formulas = [
        item
        for item in options.get("formula") or []
        if name_and_formula(item)[0] in _formulas_in(application)
    ]

    def sent(items: list[str]) -> list[str]:
        known = [*columns, *sums, *(name_and_formula(item)[0] for item in formulas)]
        names = [n for item in items for n in ([item] if match(item, known) else item.split(","))]
        return [name for name in names if matching(name, known)]

    options |= {
        name: sent(options.get(name) or []) for name in ("inputs", "ignore", "text", "zeros")
    }
    options |= {
        "target": layout.lab[0],
        "each": None,
        "ignore": [*options["ignore"], *(n for n in layout.without if any(n in t for t in tables))],
        "time": layout.time,
        "key": layout.key,
        "group": layout.group,
        "reported": layout.reported,
        "sums": sums or None,
        "formula": formulas,
        "events": {
            n: kind for n, kind in (options.get("events") or {}).items() if match(n, columns)
        },
        "lab": list(dict.fromkeys([*sent(options.get("lab") or []), *sent(layout.lab[1:])])),
        "missing": [
            m for m in options.get("missing") or [] if "=" not in m or sent([m.rpartition("=")[0]])
        ],
    }
    periods = options.pop("exclude", None) or []
    return FitOptions.of(options | {"exclude": _periods_within(periods, tables, options)})


def _formulas_in(application: Application) -> list[str]:
    """Those that the sensor uses. The columns of the others may never have been sent."""
    stages = [stage for stage in application.pipeline.stages if isinstance(stage, Formulas)]
    return [*application.layout.formulas, *(name for stage in stages for name in stage.formulas)]


def refit(
    application: Application, tables: list[pl.DataFrame], out: Path, progress: Progress
) -> str:
    """Write the new sensor with its report, or a plant's new folder. Gives the fit's summary."""
    if application.plant:
        return folders.fitting_of(application.plant).refit(application, [*tables], out, progress)
    job = prepare(tables, options_for(application, tables))
    job.spec.only = job.intake.layout.only = application.layout.only
    job.intake.layout.only_case_matters = application.layout.only_case_matters
    job.intake.layout.renamed = application.layout.renamed
    sensor = FittedSensor(job, progress)
    sensor.application.outputs = application.outputs  # A stand's sensor keeps its mill's limits.
    sensor.save(out)
    sensor.report(out.with_suffix(".html"))
    return str(sensor)


def _periods_within(
    periods: list[str], tables: list[pl.DataFrame], given: dict[str, Any]
) -> list[str]:
    """Row numbers meant rows of the first file, so only times and keys can still apply."""
    options = FitOptions.of(given)
    if not (periods and (options.time or options.key)):
        return []
    main = main_table(read_for(tables, options), options.target, one_file=False)[0]
    rows, spec = arrange(main, options)
    return [period for period in periods if within(period, rows, spec.time, spec.key).any()]
