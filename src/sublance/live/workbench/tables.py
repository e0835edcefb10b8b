"""How the files were read, and their trends. A copy of each table is kept, to zoom in on."""

import hashlib
import json
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from sublance.base.arrays import Floats
from sublance.base.files import atomic_write, write_text
from sublance.base.languages import _, current_language
from sublance.base.progress import Progress
from sublance.base.release import RELEASE
from sublance.io.reading import ReadOptions, Table, missing_codes, parse_missing, read_tables
from sublance.io.reading.summary import GAP_STEPS, summarise
from sublance.live.workbench.folder import NotFoundError, WorkFolder
from sublance.report.charts import thinned

_MOST_POINTS, _SPARK_WIDTH, _KEPT_READINGS = 3000, 60, 4


@dataclass
class Reading:
    """Some files, read with some options."""

    work: WorkFolder
    paths: list[Path]
    options: ReadOptions
    missing: list[str]

    @property
    def folder(self) -> Path:
        files = [(self.work.path / path).stat() for path in self.paths]
        changes = [(file.st_size, file.st_mtime_ns) for file in files]
        said = repr([RELEASE, current_language(), self.paths, changes, self.options, self.missing])
        return self.work.cache / hashlib.sha256(said.encode()).hexdigest()[:20]

    @property
    def described(self) -> Path:
        return self.folder / "tables.json"

    def read(self, progress: Progress) -> None:
        """Write `described`, and the copies beside it."""
        missing, folder = parse_missing(self.missing), self.folder
        descriptions = []
        for number, table in enumerate(read_tables(self.paths, self.options)):
            frame = _without_codes(table, missing)
            with atomic_write(folder / f"{number}.parquet") as file:
                frame.write_parquet(file, compression="lz4")
            summary = summarise(table, missing)
            in_order = frame.sort(table.times[0]) if table.times else frame
            for column in summary["columns"]:
                if column["kind"] == "number":
                    column["spark"] = _spark(in_order[column["name"]].to_numpy())
            summary["notes"] = [*table.notes, *table.rejections(frame.columns)]
            descriptions.append(summary)
        write_text(json.dumps(descriptions), folder / self.described.name)
        by_age = sorted(self.work.cache.iterdir(), key=lambda each: -each.stat().st_mtime)
        for old in by_age[_KEPT_READINGS:]:
            shutil.rmtree(old, ignore_errors=True)

    def trend(
        self, table: int, column: str, time: str, key: str, ends: Sequence[datetime | float] | None
    ) -> dict[str, Any]:
        """A column against `time`, or else against the rows' numbers, between `ends` if any.

        Each point's label is how `--exclude` would name its row.
        """
        try:
            names = list(dict.fromkeys(filter(None, [column, time, key])))
            with (self.folder / f"{table}.parquet").open("rb") as file:
                cells = pl.read_parquet(file, columns=names)
            x = cells[time] if time else pl.Series(np.arange(1, cells.height + 1))
            label = cells[key] if key and not time else x
            points = pl.DataFrame({"x": x, "y": cells[column].cast(pl.Float64), "label": label})
            points = points.drop_nulls().sort("x")
            steps = np.diff(np.unique(points["x"].to_physical()))
            if ends:
                points = points.filter(pl.col("x").is_between(ends[0], ends[1]))
        except (OSError, pl.exceptions.PolarsError) as error:
            raise NotFoundError(_("There is no trend of {name}.", name=column[:80])) from error
        places, moments = thinned(points["y"].to_numpy(), _MOST_POINTS), points["x"].to_physical()
        gaps = np.zeros(len(places), int)
        if len(places) > 1 and len(steps):
            # A gap that is narrower than the chart can show would only break the line up.
            least = max(GAP_STEPS * np.median(steps), np.ptp(moments.to_numpy()) / _MOST_POINTS)
            gaps = np.cumsum(np.diff(moments, prepend=moments[0]) > least)[places]
        drawn = points[places]
        return {
            "x": drawn["x"].to_list(),
            "y": drawn["y"].to_list(),
            "labels": list(map(_label, drawn["label"])),
            "after_gaps": (np.flatnonzero(np.diff(gaps)) + 1).tolist(),
        }


def _label(cell: object) -> str:
    return f"{cell:.15g}" if isinstance(cell, float) else str(cell)


def _without_codes(table: Table, missing: Mapping[str | None, Sequence[float]]) -> pl.DataFrame:
    """A code such as -9999 would flatten the chart. Zeros stay, since they may show the stops."""
    columns = []
    for cells in table.frame:
        if cells.dtype == pl.Float64:
            codes = [code for code in missing_codes(cells.name, cells.to_numpy(), missing) if code]
            cells = cells.set(cells.is_in(codes).fill_null(False), None) if codes else cells
        columns.append(cells)
    return pl.DataFrame(columns)


def _spark(values: Floats) -> list[list[int] | None]:
    """For each stretch of the rows, its lowest and highest as per cent of the range, if it has any.

    >>> _spark(np.array([1.0, np.nan, 3.0, 2.0]))
    [[0, 0], None, [100, 100], [50, 50]]
    """
    if not np.isfinite(values).any():
        return []
    lowest, highest = np.nanmin(values), np.nanmax(values)
    heights = 100 * (values - lowest) / (highest - lowest or 1)
    stretches = np.array_split(heights, min(_SPARK_WIDTH, len(heights)))
    return [
        [round(np.nanmin(part)), round(np.nanmax(part))] if np.isfinite(part).any() else None
        for part in stretches
    ]
