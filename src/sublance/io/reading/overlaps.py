"""Rows that come twice, because exports overlap."""

import numpy as np
import polars as pl

from sublance.base.languages import ngettext
from sublance.io.reading.table import Table


def count_overlaps_once(table: Table) -> None:
    """Count once each row of a stacked table that an earlier part holds too.

    Rows that repeat within one part are the plant's own, and stay.
    """
    counts = [count for _name, count in table.parts]
    part = pl.Series(np.repeat(np.arange(len(counts)), counts))
    label = _label(table, part)
    if label is None:
        return
    rows = pl.DataFrame({"label": label, "part": part}).with_row_index("at").drop_nulls("label")
    rows = rows.filter(pl.col("part").min().over("label") < pl.col("part").max().over("label"))
    if rows.is_empty():
        return
    rows = rows.with_columns(cells=table.frame[rows["at"]].hash_rows())
    turn = pl.int_range(pl.len()).over("part", "label", "cells")
    rows = rows.with_columns(repeats=~pl.struct("label", "cells", turn).is_first_distinct())
    repeats = rows.filter("repeats")["at"]
    if repeats.is_empty():
        return
    keep = np.ones(len(part), dtype=bool)
    keep[repeats.to_numpy()] = False
    table.notes.append(
        ngettext(
            "The files overlap, so {count:,} repeated row counts once.",
            "The files overlap, so {count:,} repeated rows count once.",
            len(repeats),
        )
    )

    # Where most shared labels have the same cells, the rest were completed or corrected since.
    amended = rows.filter(~pl.col("repeats")).filter(pl.col("label").is_duplicated())
    if 0 < amended["label"].n_unique() <= len(repeats) and _names_rows(label, part):
        _keep_last_version(table, amended)
        keep[amended.filter(~pl.col("label").is_last_distinct())["at"].to_numpy()] = False
        table.notes.append(
            ngettext(
                "{count:,} row of the overlap differs between the files. The values in the file "
                "given last are used.",
                "{count:,} rows of the overlap differ between the files. The values in the file "
                "given last are used.",
                amended["label"].n_unique(),
            )
        )

    table.frame, table.rows = table.frame.filter(keep).rechunk(), table.rows[keep]
    table.offsets = {name: offsets[keep] for name, offsets in table.offsets.items()}
    kept = np.bincount(part.to_numpy()[keep], minlength=len(counts)).tolist()
    table.parts = [(name, count) for (name, _before), count in zip(table.parts, kept, strict=True)]


def _label(table: Table, part: pl.Series) -> pl.Series | None:
    """The clock, or else a column such as a heat number. Without one, rows may just be alike."""
    if table.times:
        clock = table.times[0]
        moments = table.frame[clock].dt.epoch("ms")
        return (
            moments - 1000 * pl.Series(table.offsets[clock]) if clock in table.offsets else moments
        )
    return next((cells for cells in table.frame if _names_rows(cells, part)), None)


def _names_rows(cells: pl.Series, part: pl.Series) -> bool:
    rows = pl.DataFrame({"cell": cells, "part": part}).drop_nulls()
    return 2 * len(rows) > len(cells) and rows.n_unique() == len(rows)


def _keep_last_version(table: Table, amended: pl.DataFrame) -> None:
    """Fill the blanks in each row's later versions from its earlier ones."""
    versions = table.frame[amended["at"]].select(pl.all().forward_fill().over(amended["label"]))
    table.frame = pl.DataFrame(
        [cells.clone().scatter(amended["at"], versions[cells.name]) for cells in table.frame]
    )
