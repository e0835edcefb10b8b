"""A link's part of the journal: how far it has read, and which lab results it has handed on."""

import json
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from sublance.live.journal import Journal

_KEPT_SECONDS = 60 * 86400
"""Far longer than a result can be corrected. One that is forgotten is only refused again."""


class Handed(NamedTuple):
    """What a link last said of one sample."""

    origin: str
    """The table, query or file that it came from."""
    values: str


@dataclass
class LinkMarks:
    """A mark is committed after the events that it stands for, and repeats of those are harmless.

    So whatever is lost in a crash is only read again, and no event is lost or taken twice.
    """

    journal: Journal
    link: str

    def marks(self) -> dict[str, Any]:
        rows = self.journal.db.execute("SELECT name, value FROM marks WHERE link = ?", [self.link])
        return {name: json.loads(value) for name, value in rows}

    def set_marks(self, marks: Mapping[str, object]) -> None:
        """A mark of None is dropped."""
        rows = [(self.link, name, json.dumps(value)) for name, value in marks.items()]
        self.journal.db.executemany("REPLACE INTO marks VALUES (?, ?, ?)", rows)
        self.journal.db.execute("DELETE FROM marks WHERE link = ? AND value = 'null'", [self.link])

    def handed(self, sensor: int, sample: str) -> Handed | None:
        query = "SELECT origin, cells FROM handed WHERE sensor = ? AND link = ? AND sample = ?"
        row = self.journal.db.execute(query, (sensor, self.link, sample)).fetchone()
        return row and Handed(*row)

    def add_handed(self, sensor: int, samples: Iterable[tuple[str, Handed]]) -> None:
        now, db = time.time(), self.journal.db
        rows = [(sensor, self.link, sample, *handed, now) for sample, handed in samples]
        db.executemany("REPLACE INTO handed VALUES (?, ?, ?, ?, ?, ?)", rows)
        db.execute("DELETE FROM handed WHERE at < ?", [now - _KEPT_SECONDS])
