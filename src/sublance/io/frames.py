"""Gives a table back in the frame library that the data came in."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl

from sublance.base.arrays import Ints
from sublance.io.reading import Source

Data = Source | Sequence[Source]
"""A path, a pandas or polars frame, or a list of these."""


def sources_of(data: Any) -> list[Source]:
    return list(data) if isinstance(data, list | tuple) else [data]


@dataclass
class Origin:
    """How data came in. It holds none of the data, which may be large."""

    pandas_frame: Any = None
    """The class of the frames, if they were pandas frames."""
    indexes: Sequence[Any] = ()
    """The index of each source, or None for one that has none."""

    @classmethod
    def of(cls, data: Data) -> Self:
        sources: list[Any] = sources_of(data)
        if not (sources and hasattr(sources[0], "iloc")):
            return cls()
        return cls(type(sources[0]), [s.index if hasattr(s, "iloc") else None for s in sources])

    def given_back(
        self, rows: pl.DataFrame, source: int | None = None, places: Ints | None = None
    ) -> Any:
        """`rows` as they are, or as a pandas frame.

        Row i answers row `places[i]` of source number `source`, or no row of it if that is -1. A
        pandas frame takes that source's order and index, so its columns can be assigned to it.
        """
        if self.pandas_frame is None:
            return rows
        frame = self.pandas_frame({column.name: column.to_numpy() for column in rows})
        if source is None or places is None or (index := self.indexes[source]) is None:
            return frame
        own = np.flatnonzero(places >= 0)
        own, others = own[np.argsort(places[own], kind="stable")], np.flatnonzero(places < 0)
        frame = frame.iloc[np.append(own, others)]
        labels = index[places[own]]
        frame.index = (
            labels.append(_further(index, frame.iloc[len(own) :])) if len(others) else labels
        )
        return frame


def like(data: Data, rows: pl.DataFrame) -> Any:
    """`rows` in the frame library that `data` came in."""
    return Origin.of(data).given_back(rows)


def _further(index: Any, rows: Any) -> Any:
    """Labels for rows that the frame did not have, such as those still to come."""
    if index.dtype.kind in "iu":
        return rows.set_axis(index.max() + 1 + np.arange(len(rows))).index
    first = rows.set_index(rows.columns[0]).index
    if index.dtype.kind == "M" and index.dtype == first.dtype and first.is_unique:
        return first
    return rows.set_axis([f"next {number + 1}" for number in range(len(rows))]).index
