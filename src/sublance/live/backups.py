"""Copies a journal out of its state folder and back, whole or not at all."""

import os
import secrets
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from sublance.base.errors import SublanceError
from sublance.base.files import replacing
from sublance.base.languages import _, ngettext
from sublance.live.journal import ARCHIVE, FILE, NoJournalError, new_name, refuse_newer
from sublance.live.soundness import DamagedError, check_whole

STAGED = "restored.sqlite"
"""A checked copy in the state folder, which takes the journal's place when that is next opened."""
_BESIDE_THE_JOURNAL = (f"{FILE}-wal", f"{FILE}-shm", FILE, "checkpoints")


class NotRestoredError(SublanceError):
    def __init__(self, folder: Path, cause: str) -> None:
        super().__init__(
            _(
                "Cannot replace the journal in {folder}: {cause}. If another program has a file "
                "open there, close it, and restore again.",
                folder=folder,
                cause=cause,
            )
        )


class Contents(NamedTuple):
    sensors: int
    readings: int
    results: int

    def described(self) -> str:
        return _(
            "{readings} and {results} of {sensors}",
            readings=ngettext("{count:,} reading", "{count:,} readings", self.readings),
            results=ngettext("{count:,} result", "{count:,} results", self.results),
            sensors=ngettext("{count:,} sensor", "{count:,} sensors", self.sensors),
        )


def back_up(folder: Path, out: Path) -> Contents:
    """It changes nothing in the journal, whose format may be that of any release so far."""
    if not (folder / FILE).is_file():
        raise NoJournalError(folder)
    if folder.resolve() in out.resolve().parents:
        raise SublanceError(
            _("Keep the backup outside {folder}, and best on another disk.", folder=folder)
        )
    with _checked_copy(folder / FILE, out) as copy:
        return _contents(copy)


def copy_in(backup: Path, target: Path) -> Contents:
    """Check a backup, and lay it in a state folder. Renamed to `STAGED`, it will be the journal."""
    if not backup.is_file():
        raise SublanceError(_("There is no file {path}.", path=backup))
    with _checked_copy(backup, target) as copy:
        if _format(copy) > 1:  # The files that these list are no part of a backup.
            copy.execute("DELETE FROM checkpoints")
        # A broker knows a service by its journal's name, and the original may still be running.
        (name,) = copy.execute("SELECT name FROM journal").fetchone()
        if name != _name_in(target.with_name(FILE)):
            copy.execute("UPDATE journal SET name = ?", [new_name()])
        return _contents(copy)


def put_in_place(folder: Path) -> Path | None:
    """Let the staged copy be the journal. Gives the folder to which the former one has gone.

    The caller holds the folder's lock. The copy moves last, so a crash only puts this off.
    If a file cannot be moved, as on Windows while it is open, the restore is given up.
    """
    former = folder / f"replaced-{datetime.now():%Y%m%d-%H%M%S}-{secrets.token_hex(2)}"
    names = [*_BESIDE_THE_JOURNAL, *([] if _archive_leads_up_to(folder) else [ARCHIVE])]
    try:
        with ExitStack() as undo:
            undo.callback((folder / STAGED).unlink)
            if present := [name for name in names if (folder / name).exists()]:
                former.mkdir()
                undo.callback(former.rmdir)
            for name in present:
                undo.callback((folder / name).rename(former / name).rename, folder / name)
            (folder / STAGED).rename(folder / FILE)
            undo.pop_all()
    except OSError as error:
        raise NotRestoredError(folder, error.strerror or str(error)) from error
    return former if former.exists() else None


def origins_in(path: Path) -> dict[str, set[str]]:
    """For each sensor of a journal of today's format, the digests of the files that it has run."""
    origins: dict[str, set[str]] = {}
    with closing(sqlite3.connect(path)) as db:
        query = "SELECT name, origin FROM sensors JOIN versions USING (sensor)"
        for name, origin in db.execute(query) if _format(db) > 1 else ():
            origins.setdefault(name, set()).add(origin)
    return origins


@contextmanager
def _checked_copy(source: Path, target: Path) -> Iterator[sqlite3.Connection]:
    """The copy is made in one step, so it is of one moment however busy the service is."""
    try:
        with replacing(target) as draft:
            os.close(os.open(draft, os.O_CREAT | os.O_EXCL, 0o600))
            with closing(sqlite3.connect(draft, isolation_level=None)) as copy:
                with closing(sqlite3.connect(source)) as original:
                    original.backup(copy)
                copy.execute("PRAGMA journal_mode = DELETE")  # So that it is one file.
                refuse_newer(source, _format(copy))
                check_whole(copy, source)
                yield copy
    except sqlite3.OperationalError as error:
        raise SublanceError(
            _(
                "Cannot copy {source} to {target}: {error}.",
                source=source,
                target=target,
                error=error,
            )
        ) from error
    except sqlite3.DatabaseError as error:
        raise DamagedError(source, error) from error


def _format(db: sqlite3.Connection) -> int:
    return db.execute("PRAGMA user_version").fetchone()[0]


def _contents(db: sqlite3.Connection) -> Contents:
    tables = ("sensors", "readings", "results")
    return Contents(*(db.execute(f"SELECT count(*) FROM {t}").fetchone()[0] for t in tables))


def _name_in(path: Path) -> str | None:
    """It is read without a change, since a damaged journal is to be set aside as it is."""
    try:
        with closing(sqlite3.connect(f"{path.resolve().as_uri()}?immutable=1", uri=True)) as db:
            return db.execute("SELECT name FROM journal").fetchone()[0]
    except sqlite3.Error:
        return None


def _archive_leads_up_to(folder: Path) -> bool:
    """Whether the archive ends, for each sensor, just where the staged copy begins."""
    if not (folder / ARCHIVE).exists():
        return False
    ends = "SELECT sensor, max(number) + 1 FROM readings GROUP BY sensor"
    starts = "SELECT sensor, min(number) FROM readings GROUP BY sensor"
    try:
        with (
            closing(sqlite3.connect(folder / ARCHIVE)) as old,
            closing(sqlite3.connect(folder / STAGED)) as new,
        ):
            return set(old.execute(ends)) <= set(new.execute(starts))
    except sqlite3.Error:
        return False
