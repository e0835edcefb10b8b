"""Live readings as the columns that a file of them would have."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from sublance.base.arrays import Floats
from sublance.base.names import match
from sublance.io.join import joined
from sublance.io.order import Ordered
from sublance.io.reading import Table
from sublance.io.stream import weighted_sum
from sublance.live.journal import Reading
from sublance.live.messages import Cell, number_of, text_of
from sublance.training.condition import condition_columns, parse_condition
from sublance.training.spec import Join, Spec

Values = dict[str, Cell]
_TIME = "\0time"


@dataclass
class Layout:
    """What a sensor wants of a live reading."""

    spec: Spec

    @cached_property
    def joins(self) -> list[Join]:
        """The joins by time. Whatever table a tag was in, it now comes in a reading."""
        return [
            replace(join, on=_TIME, columns={n: n for n in join.columns if n in self.needed})
            for join in self.spec.joins
            if not join.by_key and set(join.columns) & set(self.needed)
        ]

    @cached_property
    def window(self) -> float:
        """Over how many seconds fast tags are averaged, if any are."""
        return max((join.window for join in self.joins), default=0.0)

    @cached_property
    def reach(self) -> float:
        """How far back the readings go that a row draws on."""
        return max([self.window, *(join.max_age for join in self.joins)])

    @cached_property
    def needed(self) -> list[str]:
        spec = self.spec
        means = {join.mean_of(name): name for join in spec.joins for name in join.columns}
        tested = condition_columns(spec.when) if spec.when else []
        inputs = [means.get(name, name) for name in spec.read_inputs]
        return list(dict.fromkeys([*inputs, *(match(name, inputs) or name for name in tested)]))

    @cached_property
    def names(self) -> list[str]:
        """The needed tags, and the others that it looks at."""
        spec = self.spec
        labels = [name for name in (spec.group, spec.key) if name]
        return list(dict.fromkeys([*self.needed, *labels, *spec.only, *spec.constants]))

    @cached_property
    def worded(self) -> set[str]:
        """The columns of text."""
        comparisons = parse_condition(self.spec.when) if self.spec.when else []
        tested = [n for part in comparisons for n, _, value in part if np.isnan(number_of(value))]
        return {*self.spec.categories, *tested, *(match(n, self.needed) or n for n in tested)}

    def key_of(self, reading: Reading) -> str:
        return text_of(reading.values.get(self.spec.key or "")) or reading.id

    def cells(self, rows: Sequence[Reading], around: Sequence[Reading]) -> "LiveCells":
        """The columns of `rows`. Joined tags come from the readings `around`, which hold them."""
        values = [respelled(row.values, self.names) for row in rows]
        if self.joins:
            asking, fast = self._ordered(rows, []), self._ordered(around, self.needed)
            for join in self.joins:
                asking = joined(asking, fast.table, join, replace(self.spec, time=_TIME))
            found = asking.table.frame.drop(_TIME).to_dicts()
            # A sender may work out a mean itself.
            values = [
                own | {name: cell for name, cell in more.items() if self._lacks(own, name)}
                for own, more in zip(values, found, strict=True)
            ]
        return LiveCells(self, values)

    def _lacks(self, values: Values, name: str) -> bool:
        return name in self.needed or values.get(name) is None

    def _ordered(self, readings: Sequence[Reading], names: list[str]) -> Ordered:
        cells = LiveCells(self, [respelled(reading.values, self.names) for reading in readings])
        seconds, places = np.array([r.time for r in readings]), np.arange(len(readings))
        columns = {
            name: pl.Series(cells.texts(name), dtype=pl.String).replace("", None)
            if name in self.worded or name == self.spec.group
            else pl.Series(cells.numbers(name), nan_to_null=True)
            for name in [*names, *filter(None, [self.spec.group])]
        }
        stamps = (seconds * 1e6).round().astype("datetime64[us]")
        table = Table("the readings", pl.DataFrame({_TIME: stamps, **columns}), places, [_TIME])
        return Ordered(table, stamps.astype(np.int64) / 1e6, places, places[:0], [])


@dataclass
class LiveCells:
    layout: Layout
    rows: list[Values]

    def __len__(self) -> int:
        return len(self.rows)

    def has(self, name: str) -> bool:
        return True  # a tag that a reading lacks is blank

    def is_text(self, name: str) -> bool:
        return name in self.layout.worded

    def numbers(self, name: str) -> Floats:
        spec, name = self.layout.spec, self._own(name)
        if name in spec.sums:
            return weighted_sum(self, name, spec)
        numbers = np.array([number_of(row.get(name)) for row in self.rows])
        for code in spec.missing.get(name, ()):
            numbers[numbers == code] = np.nan
        return numbers

    def texts(self, name: str) -> list[str]:
        name = self._own(name)
        return [text_of(row.get(name)) for row in self.rows]

    def _own(self, name: str) -> str:
        """A condition may spell a column in its own way."""
        names = self.layout.names
        return name if name in names else match(name, names) or name


def respelled(values: Values, names: Collection[str]) -> Values:
    """`values`, with any of `names` that differs in case or spacing put right."""
    lacking = [name for name in names if name not in values]
    if not lacking:
        return values
    right = {given: match(given, lacking) for given in values if given not in names}
    return {right.get(given) or given: cell for given, cell in values.items()}
