"""`sublance alumina`."""

import sys
from contextlib import nullcontext
from pathlib import Path

from sublance.base.files import sole_update
from sublance.base.languages import _
from sublance.cli.output import AsJson, check_outputs, print_json, progress_shown, write_estimates
from sublance.cli.plant import (
    Config,
    Files,
    Fitted,
    Folder,
    Rows,
    Update,
    check_rows,
    plant_commands,
)

commands = plant_commands("alumina", "Pot line: alumina concentration between bath analyses.")


@commands.command()
def fit(
    files: Files, config: Config = None, out: Folder = Path("alumina"), as_json: AsJson = False
) -> None:
    """Fit sensors to the daily reports, follow the log if there is one, and rank the pots."""
    _run(files, config, out / "alumina.html", as_json, daily_models=True)


@commands.command()
def track(
    files: Files, config: Config = None, out: Folder = Path("alumina"), as_json: AsJson = False
) -> None:
    """Alumina between analyses, lean-bath warnings and the worst pots, with no daily sensors."""
    _run(files, config, out / "pots.html", as_json, daily_models=False)


@commands.command()
def estimate(folder: Fitted, files: Files, out: Rows = None, update: Update = False) -> None:
    """Go on from where the folder's log ended, with a newer log, newer analyses, or both."""
    from sublance.plants import alumina
    from sublance.plants.alumina.folder import save_folder

    check_rows(out, folder, files)
    with sole_update(folder) if update else nullcontext():
        line = alumina.load(folder)
        with progress_shown() as progress:
            rows = line.estimate(files, update=True, progress=progress)
        # The estimates go first: if they cannot be written, the rows are still new to the filter.
        write_estimates(rows, out)
        if update:
            save_folder(line.application, folder)
    for note in line.notes:
        print(note, file=sys.stderr)


def _run(
    files: Files, config: Path | None, report: Path, as_json: bool, daily_models: bool
) -> None:
    from sublance.plants.alumina import line

    check_outputs([report, *(report.parent / name for name in line.SAVED)], files)
    with progress_shown() as progress:
        found = (line.fit if daily_models else line.track)(files, config, progress=progress)
        found.save(report.parent)
        found.report(report)
    if as_json:
        print_json(found.summary)
    else:
        print(found, _("Report: {path}, with the other files beside it", path=report), sep="\n")
