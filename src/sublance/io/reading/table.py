"""A table as it was understood."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import polars as pl

from sublance.base.arrays import Floats, Ints
from sublance.base.detection_limits import value_beyond_limit
from sublance.base.errors import SublanceError, listing, unknown_column
from sublance.base.languages import _
from sublance.base.names import match
from sublance.io.reading.draft import Rejected
from sublance.io.reading.numbers import to_numbers
from sublance.io.reading.options import ReadOptions


@dataclass(eq=False)
class Table:
    """Every column is Float64 (finite or null), Datetime (naive wall clock) or String."""

    name: str
    """It is stored and compared, so a name that we give is kept `in_english`. A sentence that
    takes it for a gap words it in its own language."""
    frame: pl.DataFrame
    rows: Ints  # each row's number in its file, from 1
    times: list[str] = field(default_factory=list)  # the evident clock first
    aliases: dict[str, str] = field(default_factory=dict)
    offsets: dict[str, Ints] = field(default_factory=dict)  # seconds ahead of UTC
    units: dict[str, str] = field(default_factory=dict)
    rejected: dict[str, Rejected] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    decided: ReadOptions = field(default_factory=ReadOptions)
    parts: list[tuple[str, int]] = field(default_factory=list)  # if stacked: (name, row count)
    source: int | None = None  # which of the sources it came from, unless it was stacked

    def find(self, name: str) -> str | None:
        """The column that `name` means, or None."""
        columns = self.frame.columns
        found = name if name in columns else match(name, dict.fromkeys([*columns, *self.aliases]))
        return found if found is None or found in columns else self.aliases[found]

    def column(self, name: str) -> str:
        """The column that `name` means, or an error that suggests one."""
        found = self.find(name)
        if found is None:
            raise unknown_column(self.name, name, self.frame.columns)
        return found

    def numbers(self, name: str) -> Floats:
        """A column's numbers, with NaN for every other cell. The array may be read-only."""
        cells = self.frame[self.column(name)]
        if cells.dtype == pl.Datetime:
            raise SublanceError(
                _(
                    "Column {column!r} of {source} holds times, not numbers.",
                    column=cells.name,
                    source=self.name,
                )
            )
        if cells.dtype == pl.String:
            cells = to_numbers(cells, self.decided.decimal)
        return cells.to_numpy()

    def with_names(self, names: Mapping[str, str]) -> "Table":
        """The table with some columns under other names.

        An export that spans a tag's renaming has both names, and the old one fills the blanks.
        """
        found = {own: name for given, name in names.items() if (own := self.find(given))}
        if not found:
            return self
        frame = self.frame
        for own, name in found.items():
            if (old := self.find(name)) and old not in found:
                if frame[old].dtype == frame[own].dtype or not frame[own].count():
                    frame = frame.with_columns(pl.coalesce(own, old).cast(frame[old].dtype))
                frame = frame.drop(old)

        def moved(by_column: dict[str, Any]) -> dict[str, Any]:
            kept = {own: item for own, item in by_column.items() if own in frame.columns}
            return {found.get(own, own): item for own, item in kept.items()}

        return replace(
            self,
            frame=frame.rename(found),
            times=list(moved(dict.fromkeys(self.times))),
            aliases={a: found.get(to, to) for a, to in self.aliases.items() if to in frame.columns},
            offsets=moved(self.offsets),
            units=moved(self.units),
            rejected=moved(self.rejected),
        )

    def rejections(self, names: Iterable[str]) -> list[str]:
        """A sentence for each of these columns that had text among its numbers."""
        notes: list[str] = []
        for name in dict.fromkeys(filter(None, map(self.find, names))):
            missing, limits = list[str](), list[str]()
            for word, (count, row) in self.rejected.get(name, {}).items():
                found = limits if value_beyond_limit(word) is not None else missing
                found.append(
                    _("{word!r} ({count:,}, from row {row})", word=word, count=count, row=row)
                )
            if missing:
                notes.append(
                    _(
                        "Text in {column} counts as missing: {words}.",
                        column=name,
                        words=listing(missing, 4),
                    )
                )
            if limits:
                notes.append(
                    _(
                        "In {column}, a value below a limit counts as half of it, and one above a "
                        "limit as that limit: {words}.",
                        column=name,
                        words=listing(limits, 4),
                    )
                )
        return notes

    def place(self, index: int) -> str:
        """Where row `index` of the frame stands in its file, for a message."""
        return _("{source}, row {row}", source=self._part_holding(index), row=self.rows[index])

    def _part_holding(self, index: int) -> str:
        for name, count in self.parts:
            if index < count:
                return name
            index -= count
        return self.name
