"""A new sensor beside the running one: compared on the same events, put in, and taken out."""

import hashlib
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any, Self

import numpy as np

from sublance.base import store
from sublance.base.errors import SublanceError, listing
from sublance.engine.application import Application
from sublance.engine.loading import application_in
from sublance.live import replay
from sublance.live.blocks import block_of, respelled
from sublance.live.records import Position, Reading, Records, Result, Version
from sublance.plants import folders
from sublance.training.verdict import figures, gain, verdict_of

_LATEST_READINGS = 1000


@dataclass
class Fitted:
    """What a fit wrote, as it is offered to the service."""

    application: Application
    origin: str
    """The digest of its files, by which the journal knows it again."""
    path: Path

    @classmethod
    def at(cls, path: Path) -> Self:
        application, digest = folders.open_application(path), hashlib.sha256()
        for file in folders.stored_files(path):
            digest.update(file.read_bytes())
        return cls(application, digest.hexdigest(), path.absolute())


def name_of(path: Path) -> str:
    """A file is served under its stem, and a folder under its whole name."""
    return path.resolve().name if path.is_dir() else path.stem


def running(records: Records) -> Application:
    """The running version as it was fitted, which is enough to know its layout and options."""
    version = records.version()
    assert version is not None
    application = application_in(
        records.file(version.number), f"A sensor in {records.journal.path}"
    )
    apply_settings(application, version)
    return application


def read_settings(records: Records, offered: Fitted | None) -> None:
    """Note what may have been edited in the running version's folder, such as a mill's limits.

    It is looked for where it was last seen. If it is gone from there, the last settings hold.
    """
    version = records.version()
    assert version is not None
    if not (offered and offered.origin == version.origin):
        last_seen = Path(version.path) if version.path else None
        offered = Fitted.at(last_seen) if last_seen and last_seen.exists() else None
    if offered and offered.origin == version.origin:
        settings = store.dumps([offered.application.outputs, offered.application.options])
        records.set_settings(version.number, str(offered.path), settings)


def apply_settings(application: Application, version: Version) -> None:
    if version.settings:
        settings = store.loads(version.settings, "A sensor's settings in the journal", list)
        application.outputs, application.options = settings


def put_in(records: Records, new: Fitted) -> None:
    """Make `new` the running version, from the first reading that its own history lacks."""
    if records.version():
        _check_alike(records, new.application)
    start = replay.join_on(store.fork(new.application), records, records.position().readings)
    records.add_version(store.dumps(new.application), new.origin, start)


def roll_back(records: Records) -> None:
    version = records.version()
    if version is None or version.previous is None:
        raise SublanceError("This is the sensor's first version: there is none to go back to.")
    records.set_version(version.previous)


def compare(records: Records, new: Application) -> dict[str, Any]:
    """Both sensors on the rows after the new one's history, each knowing only what had arrived."""
    _check_alike(records, new)
    start, scored, count = replay.join_on(new, records, records.position().readings), [], 0
    seen: set[object] = {r.reading for r in records.used_results(start - replay.LOOK_BACK, start)}
    for readings, results in replay.events_after(records, new.layout, Position(start, 0)):
        labs = records.results_of(readings[0].number, readings[-1].number + 1) if readings else {}
        for part, arrivals in _cut_at_corrections(readings, results, seen):
            estimates = new.run(block_of(new.layout, part, arrivals)).answers.estimate.tolist()
            for reading, estimate in zip(part, estimates, strict=True):
                count += reading.kind == "row"
                if (lab := labs.get(reading.number)) and not lab.declined:
                    scored.append(
                        (lab.value, reading.answer["estimate"], estimate, reading.baseline)
                    )
    table = np.array(scored, float).reshape(-1, 4)
    lab_values, old, ours, last_lab = table[np.isfinite(table).all(axis=1)].T
    overlap = max(new.layout.delay.rows + new.ahead.rows, 1)
    found = gain(ours - lab_values, old - lab_values, overlap)
    return {
        "rows": count,
        "running": figures(lab_values, old),
        "new": figures(lab_values, ours),
        "last_lab": figures(lab_values, last_lab),
        "gain": found and found._asdict(),
        "verdict": verdict_of(found, len(lab_values)),
    }


def _cut_at_corrections(
    readings: list[Reading], results: list[Result], seen: set[object]
) -> list[tuple[list[Reading], list[Result]]]:
    """A correction rewrites the past, so the rows before it must have been answered by then."""
    cuts = set()
    for result in results:
        if result.reading in seen:
            cuts.add(result.arrived)
        seen.add(result.reading)
    return [
        (
            [reading for reading in readings if start <= reading.number < stop],
            [result for result in results if start <= result.arrived < stop],
        )
        for start, stop in pairwise([0, *sorted(cuts), np.inf])
    ]


def _check_alike(records: Records, new: Application) -> None:
    old = running(records)

    def traits(application: Application) -> dict[str, object]:
        layout = application.layout
        return {
            "target": application.target,
            "--group": layout.group,
            "--ahead": str(application.ahead),
            "use of a time column": bool(layout.time),
            "use of UTC offsets": layout.utc_offset is not None,
        }

    for (what, ours), theirs in zip(traits(old).items(), traits(new).values(), strict=True):
        if ours != theirs:
            raise SublanceError(
                f"The new sensor differs from the running one in its {what} ({theirs}, not "
                f"{ours}): fit it alike, or serve it under a name of its own."
            )
    if latest := records.newest(_LATEST_READINGS):
        needed = new.layout.needed
        sent = {name for reading in latest for name in respelled(reading.values, needed)}
        if lacking := [name for name in needed if name not in sent]:
            raise SublanceError(f"The new sensor needs {listing(lacking)}, which readings lack.")
