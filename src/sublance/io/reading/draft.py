"""What the steps of reading hand to one another."""

from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from sublance.base.arrays import Ints
from sublance.base.languages import _, in_english
from sublance.base.names import match
from sublance.io.reading.options import ReadOptions

Rejected = dict[str, tuple[int, int]]  # word -> (count, first row)
MOST_WORDS = 50


@dataclass(eq=False)
class Column:
    """A column whose cells may still be text."""

    name: str
    cells: pl.Series
    rows: Ints  # each cell's row in the file
    unit: str = ""
    unnamed: bool = False
    aliases: tuple[str, ...] = ()
    offsets: Ints | None = None
    rejected: Rejected = field(default_factory=dict)

    @property
    def is_text(self) -> bool:
        return self.cells.dtype == pl.String

    @property
    def is_time(self) -> bool:
        return self.cells.dtype == pl.Datetime

    @property
    def filled(self) -> int:
        return len(self.cells) - self.cells.null_count()

    def take(self, index: Ints) -> "Column":
        offsets = None if self.offsets is None else self.offsets[index]
        cells, rows = self.cells.gather(index), self.rows[index]
        return replace(self, cells=cells, rows=rows, offsets=offsets, rejected=dict(self.rejected))

    def become(self, values: pl.Series, words: pl.Series | None = None) -> None:
        """Take `values` as the cells, and count by word those cells that this leaves empty."""
        words = self.cells if words is None else words
        self.cells = values
        if values.null_count():
            self.count_words(words, (values.is_null() & words.is_not_null()).arg_true())

    def count_words(self, words: pl.Series, places: pl.Series) -> None:
        """Note the cells at these places as text among the numbers."""
        if not len(places):
            return
        cells = pl.DataFrame(
            {"word": words.gather(places).cast(pl.String), "row": self.rows[places.to_numpy()]}
        )
        counts = cells.group_by("word").agg(pl.len(), pl.col("row").min()).sort("row", "word")
        found = {word: (count, row) for word, count, row in counts.head(MOST_WORDS).rows()}
        if len(rest := counts[MOST_WORDS:]):
            found[in_english(_("(other text)"))] = (int(rest["len"].sum()), rest["row"][0])
        add_rejected(self.rejected, found)


@dataclass(eq=False)
class ReadJob:
    """The reading of one file or sheet. `read_tables` describes what it is given."""

    name: str
    options: ReadOptions
    earlier: ReadOptions
    expected: tuple[str, ...] = ()
    decided: ReadOptions = field(default_factory=ReadOptions)
    notes: list[str] = field(default_factory=list)
    is_workbook: bool = False

    def keeps_text(self, name: str) -> bool:
        return match(name, {*self.options.text, *self.earlier.text}) is not None

    def expects(self, name: str) -> bool:
        return match(name, set(self.expected)) is not None


def add_rejected(total: Rejected, more: Rejected) -> None:
    for word, (count, row) in more.items():
        before, first = total.get(word, (0, row))
        total[word] = (before + count, first)


def row_numbers(first: int, count: int) -> Ints:
    return np.arange(first, first + count, dtype=np.int64)
