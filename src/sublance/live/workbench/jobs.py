"""What a worker does, in the work folder. Each job calls what the command of its name calls."""

from collections import Counter
from importlib import import_module
from pathlib import Path
from typing import Any

import polars as pl

from sublance.api.fitting import fit as fit_sensor
from sublance.api.what_if import changeable_tags
from sublance.base.languages import LANGUAGES, in_language, reworded
from sublance.base.progress import Progress
from sublance.base.toml import read_toml
from sublance.io.writing import save_csv, save_table
from sublance.live import orders
from sublance.live.workbench.folder import FILES, WorkFolder
from sublance.live.workbench.setups import Setup
from sublance.plants.demo import demo_tables
from sublance.plants.folders import load, plants_in
from sublance.report.charts import thinned

_MOST_POINTS, _LAST_ROWS = 2000, 12


def in_each_language(content: Any) -> dict[str, Any]:
    """So that what is kept of a try follows the page's switch."""
    found = {}
    for language in LANGUAGES:
        with in_language(language):
            found[str(language)] = reworded(content)
    return found


def write_samples(progress: Progress) -> None:
    for name, rows in demo_tables().items():
        if not (FILES / name).exists():
            save_csv(rows, FILES / name)


def fit(work: WorkFolder, setup: Setup, folder: Path, report: Path, progress: Progress) -> Any:
    """It reads the try's own configuration, so the try's command gives the same sensor."""
    config, files = folder / setup.config_name, setup.paths(work)
    if setup.plant:
        alloy_list = [setup.alloy_list(work)] if setup.plant == "alloy" else []
        plant = import_module(f"sublance.plants.{setup.plant}")
        fitted = plant.fit(files, *alloy_list, config, progress=progress)
    else:
        fitted = fit_sensor(files, progress=progress, **read_toml(config))
    fitted.save(saved := setup.fitted_in(folder))
    fitted.report(report, simulated=setup.is_simulated)
    if not setup.plant:
        tags = changeable_tags(fitted.application)
    elif plants_in(saved):
        tags = changeable_tags(load(saved).application)
    else:  # A line whose pots were only ranked has no sensor.
        tags = []
    return in_each_language(fitted.headline._asdict() | {"tags": tags})


def predict(
    fitted: Path, files: list[Path], out: Path, explain: bool, progress: Progress
) -> dict[str, Any]:
    sensor = load(fitted)
    rows: pl.DataFrame = sensor.predict(files, explain=explain, progress=progress)
    save_table(rows, out)
    rows = rows.fill_nan(None)
    drawn = rows[thinned(rows["estimate"].to_numpy(), _MOST_POINTS)]
    return {
        "target": sensor.target,
        "rows": rows.height,
        "statuses": Counter(rows["status"]).most_common(),
        "notes": sensor.notes,
        "columns": rows.columns,
        "last_rows": rows.tail(_LAST_ROWS).rows(),
        "x": drawn.to_series(0).to_list(),
        **{name: drawn[name].to_list() for name in ("estimate", "low", "high")},
    }


def what_if(fitted: Path, changes: dict[str, str], progress: Progress) -> dict[str, Any]:
    answer = load(fitted).what_if(changes)
    return answer.summary | {"sentences": answer.sentences}


def give_orders(
    state: Path, actions: list[orders.Action], name: str, fitted: Path | None, progress: Progress
) -> None:
    for action in actions:
        orders.give(state, action, name, fitted)
