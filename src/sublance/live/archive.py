"""Moves a journal's old events to an archive beside it, where a refit still finds them."""

import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from sublance.base import store
from sublance.base.errors import SublanceError
from sublance.base.files import locked
from sublance.base.languages import _
from sublance.engine.rows import NO_ID
from sublance.live import state_folder
from sublance.live.checkpoints import Checkpoints
from sublance.live.journal import ARCHIVE, Journal, time_indexes
from sublance.live.records import Records

_READINGS_AT_ONCE = 2000
"""The service waits while so many are deleted."""
# The newest result of all stays, or SQLite would give its number out again.
_OLD_RESULTS = """
sensor = :sensor AND rowid < (SELECT max(rowid) FROM main.results)
AND (reading < :stop OR (reading IS NULL AND arrived < :stop))
"""
_OLD_READINGS = "sensor = :sensor AND number < :stop"
_ARCHIVE = """
CREATE TABLE IF NOT EXISTS archive.readings AS SELECT * FROM main.readings WHERE FALSE;
CREATE TABLE IF NOT EXISTS archive.results AS SELECT 0 AS result, * FROM main.results WHERE FALSE;
CREATE TABLE IF NOT EXISTS archive.sensors (sensor INTEGER PRIMARY KEY, name TEXT);
CREATE UNIQUE INDEX IF NOT EXISTS archive.readings_in_order ON readings (sensor, number);
CREATE UNIQUE INDEX IF NOT EXISTS archive.results_in_order ON results (result);
CREATE INDEX IF NOT EXISTS archive.results_by_reading ON results (sensor, reading);
CREATE INDEX IF NOT EXISTS archive.results_declined ON results (sensor, reading) WHERE declined;
"""


def trim(folder: Path, keep_seconds: float) -> Iterator[tuple[str, int]]:
    """Gives each sensor's name with how many of its readings were moved. A service may be running.

    Whatever a sensor can still be given a result for stays, however old it is.
    """
    with state_folder.reading(folder) as journal:
        names = journal.names()
    busy = _("Another sublance is trimming {folder}.", folder=folder)
    with (
        locked(folder / "trim-lock", 0, busy),
        closing(Journal(folder)) as journal,
        journal.failing_clearly(),
    ):
        for name in names:
            yield name, _trim(Records.of(journal, name), name, time.time() - keep_seconds)


def _trim(records: Records, name: str, keep_from: float) -> int:
    journal = records.journal
    with journal.snapshot():
        version, position, first = records.version(), records.position(), records.first_number()
        stop = min(records.first_received_since(keep_from), position.readings - 1)
        if version is None or stop <= first:
            return 0
        application = Checkpoints(name, records, version).restore().for_saving()
    ids = application.history.rows.id
    stop = min(stop, int(ids[ids != NO_ID].min(initial=stop)))
    if stop <= first:
        return 0
    # With this state in it, the journal alone is still enough to go on from.
    file = store.dumps(application)
    with journal.transaction():
        records.set_base(version.number, position, file)

    for end in [*range(first + _READINGS_AT_ONCE, stop, _READINGS_AT_ONCE), stop]:
        chosen = {"sensor": records.sensor, "stop": end}
        _copy_to_archive(journal, chosen)
        with journal.transaction():
            if records.version() != version:
                raise SublanceError(
                    _("{name} was swapped meanwhile. Nothing is lost: trim again.", name=name)
                )
            journal.db.execute(f"DELETE FROM readings WHERE {_OLD_READINGS}", chosen)
            journal.db.execute(f"DELETE FROM results WHERE {_OLD_RESULTS}", chosen)
        journal.db.executescript("PRAGMA incremental_vacuum")
        time.sleep(0.02)  # SQLite does not queue writers, so the service needs a pause.
    return stop - first


def _copy_to_archive(journal: Journal, chosen: dict[str, int]) -> None:
    """They are on the archive's disk, and have been read back, before any is deleted."""
    db = journal.db
    db.execute("ATTACH ? AS archive", [str(journal.folder / ARCHIVE)])
    try:
        db.executescript(_ARCHIVE + time_indexes("archive"))
        copies = {
            "sensors": "SELECT sensor, name FROM main.sensors WHERE sensor = :sensor",
            "readings": f"SELECT * FROM main.readings WHERE {_OLD_READINGS}",
            "results": f"SELECT rowid, * FROM main.results WHERE {_OLD_RESULTS}",
        }
        with journal.snapshot():
            for table, rows in copies.items():
                db.execute(f"INSERT OR IGNORE INTO archive.{table} {rows}", chosen)
        again = {
            "readings": "sensor = :sensor AND number IN "
            f"(SELECT number FROM main.readings WHERE {_OLD_READINGS})",
            "results": f"result IN (SELECT rowid FROM main.results WHERE {_OLD_RESULTS})",
        }
        for table, where in again.items():
            kept = f"SELECT * FROM archive.{table} WHERE {where}"
            if db.execute(f"{copies[table]} EXCEPT {kept}", chosen).fetchone():
                raise SublanceError(
                    _(
                        "{archive} holds other events under the same numbers, so it is of another "
                        "journal: move it away, and trim again.",
                        archive=journal.folder / ARCHIVE,
                    )
                )
    finally:
        db.execute("DETACH archive")
