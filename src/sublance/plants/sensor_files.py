"""For a plant whose folder holds ordinary sensors: those files as one application, and back.

The files are all that is stored, so no other copy can come to disagree with them.
"""

from pathlib import Path

from sublance.base import store
from sublance.base.errors import SublanceError
from sublance.base.languages import _
from sublance.base.shell import command_line
from sublance.engine.application import Application
from sublance.engine.loading import load_application
from sublance.engine.parts.assembly import assembled, taken_apart
from sublance.engine.parts.in_step import bring_into_step, have_same_clocks, have_same_rows


def open_together(paths: list[Path]) -> Application:
    """One that was updated alone passes its rows on to the others. No file is written."""
    sensors = {path: load_application(path) for path in paths}
    leader = max(paths, key=lambda path: (sensors[path].history.end, path.stat().st_mtime_ns))
    others = [path for path in paths if path != leader]
    for path in others:
        if not have_same_clocks(sensors[path], sensors[leader]):
            raise SublanceError(
                _(
                    "{first} and {second} do not come from the same fit: fit the folder again.",
                    first=path,
                    second=leader,
                )
            )
    bring_into_step(sensors[leader], [sensors[path] for path in others])
    for path in others:
        if not have_same_rows(sensors[path], sensors[leader]):
            raise SublanceError(
                _(
                    "{ahead} has been updated with rows that {behind} has not had, and cannot "
                    "pass them on. Give them to it with `{command}`, or fit the folder again.",
                    ahead=leader,
                    behind=path.name,
                    command=command_line("sublance", "predict", path, "FILE", "--update"),
                )
            )
    return assembled(list(sensors.values()))


def save_apart(application: Application, paths: list[Path]) -> None:
    """If this is cut short, `open_together` brings the files that were left behind up to date."""
    for sensor, path in zip(taken_apart(application.for_saving()), paths, strict=True):
        store.save(sensor, path)
