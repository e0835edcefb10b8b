"""Opens a state folder, and brings a journal of format 1 up to date in one transaction."""

import hashlib
import logging
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from pathlib import Path

from sublance.base.errors import SublanceError
from sublance.base.files import LockedError, locked
from sublance.base.languages import _
from sublance.live.backups import STAGED, NotRestoredError, put_in_place
from sublance.live.journal import (
    ADDED_IN_FORMAT_2,
    FILE,
    FORMAT,
    Journal,
    NoJournalError,
    make_journal,
)
from sublance.live.records import Records
from sublance.live.soundness import DamagedError, check_structure

_log = logging.getLogger(__name__)

# Its checkpoints hold no raw rows, so they are dropped, and the first start runs all the events.
_FROM_FORMAT_1 = """
ALTER TABLE sensors ADD added INTEGER;
ALTER TABLE versions ADD origin TEXT;
ALTER TABLE versions ADD start INTEGER;
UPDATE versions SET origin = sha256(file),
    start = (SELECT count FROM checkpoints WHERE version = versions.version AND base);
CREATE TABLE settings (version INTEGER PRIMARY KEY, path TEXT, settings BLOB);
DROP TABLE checkpoints;
CREATE TABLE checkpoints (
    version INTEGER, readings INTEGER, results INTEGER, digest TEXT,
    PRIMARY KEY (version, readings, results));
DROP INDEX readings_by_time;
ALTER TABLE readings ADD outputs TEXT;
ALTER TABLE readings ADD sample INTEGER;
ALTER TABLE readings ADD remarks TEXT;
UPDATE readings SET sample = kind = 'row';
DROP INDEX results_by_first;
ALTER TABLE results DROP first;
ALTER TABLE results ADD declined INTEGER;
ALTER TABLE results ADD sample_time REAL;
ALTER TABLE results ADD sample_key INTEGER;
ALTER TABLE results ADD sample_group INTEGER;
UPDATE results SET declined = NOT used OR (latest AND suspect), sample_key = 0, sample_group = 0;
CREATE INDEX results_by_arrival ON results (sensor, arrived);
"""


def make(folder: Path) -> None:
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise SublanceError(
            _("Cannot keep the state in {folder}: {error}.", folder=folder, error=error)
        ) from error


def held(folder: Path) -> AbstractContextManager[None]:
    """Raises `LockedError` if the folder has its writer already."""
    busy = _(
        "Another sublance is using {folder}: stop it, or choose another --state.", folder=folder
    )
    return locked(folder / "lock", 0, busy)


@contextmanager
def writing(folder: Path, create: bool = False) -> Iterator[Journal]:
    """The journal, for its only writer. Raises `LockedError` if the folder has one already."""
    if create:
        make(folder)
    elif not folder.is_dir():
        raise NoJournalError(folder)
    with held(folder), opened(folder, create) as journal:
        yield journal


@contextmanager
def opened(folder: Path, create: bool) -> Iterator[Journal]:
    """The same, for one who holds the folder. A damaged journal is refused."""
    if (folder / STAGED).exists():
        try:
            put_in_place(folder)
        except NotRestoredError as error:
            _log.error("%s", error)
    log = folder / f"{FILE}-wal"
    if create and not (folder / FILE).exists():
        if log.exists() or (folder / "checkpoints").exists():
            raise DamagedError(
                folder / FILE, _("it is gone, though the rest of its state is there")
            )
        make_journal(folder)
    # Its log outlasts only a crash, and is then not sure to be the log of this very file.
    had_log = log.exists()
    with closing(Journal(folder)) as journal:
        with journal.failing_clearly():
            check_structure(journal.db, journal.path, with_indexes=had_log)
        if journal.format < FORMAT:
            with journal.transaction():
                _from_format_1(journal)
        yield journal


@contextmanager
def reading(folder: Path) -> Iterator[Journal]:
    """The journal and its archive as they stand now, whatever a service adds meanwhile."""
    with closing(Journal(folder)) as journal:
        if journal.format < FORMAT:
            try:
                with writing(folder):
                    pass
            except LockedError:
                raise SublanceError(
                    _(
                        "An older sublance is serving {folder}: start the service anew with this "
                        "one.",
                        folder=folder,
                    )
                ) from None
        journal.include_archive()
        with journal.snapshot():
            yield journal


def _from_format_1(journal: Journal) -> None:
    db = journal.db
    db.create_function("sha256", 1, lambda file: hashlib.sha256(file).hexdigest())
    # `executescript` would end the transaction.
    for statement in (_FROM_FORMAT_1 + ADDED_IN_FORMAT_2).split(";"):
        db.execute(statement)
    _name_training_rows(journal)
    db.execute("PRAGMA user_version = 2")


def _name_training_rows(journal: Journal) -> None:
    """Format 1 numbered a version's training rows back from its end, below zero.

    Those of the nth version lay a further n << 32 down.
    """
    db = journal.db
    query = "SELECT DISTINCT sensor, -reading >> 32 FROM results WHERE reading < 0"
    for sensor, nth in db.execute(query).fetchall():
        query = "SELECT file FROM versions WHERE sensor = ? ORDER BY version LIMIT 1 OFFSET ?"
        (file,) = db.execute(query, (sensor, nth)).fetchone()
        rows = Records(journal, sensor).opened(file).history.rows
        query = (
            "SELECT rowid, reading FROM results "
            "WHERE sensor = ? AND reading < 0 AND -reading >> 32 = ?"
        )
        for result, number in db.execute(query, (sensor, nth)).fetchall():
            place = number + (nth << 32)
            db.execute(
                "UPDATE results SET reading = NULL, sample_time = ?, sample_key = ?, "
                "sample_group = ? WHERE rowid = ?",
                (rows.time.item(place), rows.key.item(place), rows.group.item(place), result),
            )
