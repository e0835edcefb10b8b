"""Tells a whole journal from a damaged one."""

import sqlite3
from pathlib import Path

from sublance.base.errors import SublanceError
from sublance.base.languages import _
from sublance.engine.loading import application_in

_GAPS = "SELECT 1 FROM readings GROUP BY sensor HAVING max(number) - min(number) + 1 != count(*)"
_GARBLED = """
SELECT 1 FROM readings WHERE NOT json_valid(cells) UNION ALL
SELECT 1 FROM results WHERE NOT json_valid(cells)
"""


class DamagedError(SublanceError):
    def __init__(self, path: Path, how: object) -> None:
        super().__init__(
            _(
                "{path} is damaged, or is no journal ({how}). Restore a backup with `sublance "
                "journal restore`.",
                path=path,
                how=how,
            )
        )


def check_structure(db: sqlite3.Connection, path: Path, *, with_indexes: bool) -> None:
    """Every page is read. Checking the indexes against the tables takes several times as long."""
    check = "integrity_check" if with_indexes else "quick_check"
    try:
        (found,) = db.execute(f"PRAGMA {check}(1)").fetchone()
        if found == "ok" and db.execute(_GAPS).fetchone():
            raise DamagedError(path, _("some readings are lacking"))
    except sqlite3.OperationalError as error:
        if error.sqlite_errorcode != sqlite3.SQLITE_ERROR:  # Such as a busy or failing disk.
            raise
        found = error
    except sqlite3.DatabaseError as error:
        found = error
    if found != "ok":
        raise DamagedError(path, str(found).splitlines()[-1])


def check_whole(db: sqlite3.Connection, path: Path) -> None:
    """Also that each event can be read, and that each sensor in it opens."""
    check_structure(db, path, with_indexes=True)
    if db.execute(_GARBLED).fetchone():
        raise DamagedError(path, _("an event is garbled"))
    tables = {name for (name,) in db.execute("SELECT name FROM sqlite_master")}
    for table in tables & {"versions", "bases"}:
        for (file,) in db.execute(f"SELECT file FROM {table}"):
            application_in(file, _("A sensor in {path}", path=path))
