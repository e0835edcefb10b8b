"""What a fit would make of the form, before anything is fitted. A worker runs these."""

from contextlib import suppress
from importlib import import_module
from typing import Any

import numpy as np
import polars as pl

from sublance.base.errors import SublanceError, listing
from sublance.base.languages import _, joined, translated
from sublance.base.progress import Progress
from sublance.io.order import texts
from sublance.io.reading import Table, read_tables
from sublance.live.workbench.folder import WorkFolder
from sublance.live.workbench.forms import typed_of
from sublance.live.workbench.setups import Setup, options_of_form, schema_of
from sublance.plants.alloy.alloy_file import read_alloys
from sublance.plants.draft import unplaced
from sublance.report.summary import dead_times, timing_sentence
from sublance.training.job import Job, prepare_tables, read_for
from sublance.training.recipes import recipe_of

_MOST_STOPS = 500


def drafted(work: WorkFolder, setup: Setup, progress: Progress) -> Setup:
    """The form of a plant, filled in as its `init` would."""
    if setup.plant == "alloy" and setup.alloys not in setup.files:
        setup.alloys = _alloy_list_among(work, setup.files)
    config = import_module(f"sublance.plants.{setup.plant}.config")
    document = config.draft(read_tables(setup.paths(work)))
    setup.columns = {role: entry for role, entry in document["columns"].items() if entry}
    setup.options = typed_of(document["settings"], options_of_form(setup.plant))
    return setup


def _alloy_list_among(work: WorkFolder, names: list[str]) -> str:
    for name in names:
        with suppress(SublanceError):
            read_alloys(work.file(name))
            return name
    return ""


def checked(work: WorkFolder, setup: Setup, progress: Progress) -> dict[str, Any]:
    return _checked_plant(work, setup) if setup.plant else _checked_sensor(work, setup)


def _checked_plant(work: WorkFolder, setup: Setup) -> dict[str, Any]:
    document, schema = setup.plant_config().document, schema_of(setup.plant)
    if setup.plant == "alloy":
        read_alloys(setup.alloy_list(work))
    notes = schema.losses(document)
    if left := unplaced(document, read_tables(setup.paths(work))):
        sentence = _("Columns with no role: {columns}.", columns=listing(left, 60))
        notes.append(joined([sentence, translated(schema.unplaced)]))
    return {"name": setup.sensor_name, "notes": notes}


def _checked_sensor(work: WorkFolder, setup: Setup) -> dict[str, Any]:
    """What is known when, and which rows are left out."""
    options, files = setup.fit_options(), setup.paths(work)
    tables = read_for(files, options)
    job = prepare_tables(tables, options, len(files) == 1)
    recipe_of(job)  # It refuses a method or a parameter that does not exist.
    spec, delays = job.spec, dead_times(job)
    own = next((table for table in tables if table.find(spec.target)), tables[0])
    columns = [(name, "input", delays.get(name, "")) for name in spec.inputs]
    columns += [(name, "lab", job.late.get(name, "")) for name in spec.lab_columns]
    columns += [(name, "ignore", reason) for name, reason in job.left_out.items()]
    return {
        "name": setup.sensor_name,
        "timing": timing_sentence(job),
        "notes": job.notes,
        "columns": [{"name": name, "role": role, "why": why} for name, role, why in columns],
        "training_rows": job.cut,
        "test_rows": len(job.stream.readings) - job.cut,
        "table": own.name,
        "time": spec.time,
        "key": spec.key,
        "stops": _stops(job, own),
    }


def _stops(job: Job, table: Table) -> list[list[Any]]:
    """The first and last row of each stop or excluded period: as times, or as rows' numbers."""
    spec, labels, is_stopped = job.spec, job.stream.labels, ~job.stream.readings.running
    if spec.time:
        places = labels[spec.time]
    else:
        if key := spec.key or spec.evident_key:
            stopped = Table(table.name, labels.filter(is_stopped), np.flatnonzero(is_stopped))
            is_stopped = np.isin(texts(table, key), texts(stopped, key))
        else:
            is_stopped = np.isin(
                np.arange(table.frame.height) + 1, labels["row"].filter(is_stopped)
            )
        places = pl.Series(np.arange(len(is_stopped)) + 1)
    edges = np.flatnonzero(np.diff(is_stopped, prepend=False, append=False)).reshape(-1, 2)
    longest = np.argsort(edges[:, 0] - edges[:, 1])[:_MOST_STOPS]
    return [[places[int(first)], places[int(after) - 1]] for first, after in edges[longest]]
