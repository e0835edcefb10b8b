"""Runs a saved sensor on over new files."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from sublance.base.arrays import Floats, Ints, Texts
from sublance.base.errors import SublanceError
from sublance.base.progress import Progress
from sublance.base.store import fork, stored
from sublance.engine.events import Estimates
from sublance.engine.sensor.log import Log
from sublance.engine.sensor.machine import Sensor
from sublance.engine.spec import Spec
from sublance.io import stream
from sublance.io.assemble import assemble
from sublance.io.condition import condition_columns
from sublance.io.order import Ordered, texts
from sublance.io.reading import ReadOptions, Source
from sublance.io.resume import find_overlap

_YEAR = 330 * 86400


@stored("application")
class SensorFile:
    """All that a sensor file holds."""

    spec: Spec
    sensor: Sensor
    bookmark: stream.Bookmark

    def __post_init__(self) -> None:
        self.sensor.timing.step = self.spec.step
        kept = len(self.sensor.log)
        self.bookmark = stream.Bookmark(
            self.bookmark.keys[-kept:], self.bookmark.labs[-kept:].copy()
        )


@dataclass
class Prediction:
    rows: pl.DataFrame
    after: SensorFile
    """The sensor as it stands after the last row."""
    notes: list[str]


class Coming(NamedTuple):
    estimates: Estimates
    time: Floats
    last_result: Floats
    """The newest result that each estimate knew."""


def predict(
    saved: SensorFile, sources: Sequence[Source], options: ReadOptions, progress: Progress
) -> Prediction:
    spec, bookmark, sensor = saved.spec, saved.bookmark, fork(saved.sensor)
    log = sensor.log
    rows = assemble(sources, spec, options, log.time[-1])
    time = np.zeros(len(rows)) if rows.seconds is None else rows.seconds
    readings, labs = stream.readings_of(rows, spec, time), stream.labs_of(rows.table, spec)
    reported = stream.reported_of(rows.table, spec)
    seen, places = find_overlap(rows, readings, labs, log.readings, bookmark, spec)
    fresh = np.flatnonzero(~seen)
    if rows.seconds is not None:
        _refuse_stray_date(rows, rows.seconds, fresh)
    if spec.when and not log.running[-1]:  # a stop goes on until a cell says otherwise
        tested = [rows.table.column(name) for name in condition_columns(spec.when)]
        blank = np.all([rows.table.frame[name].is_null() for name in tested], axis=0)
        readings.running &= ~np.logical_and.accumulate(blank)
    new_rows, new = (rows.take(fresh), readings[fresh]) if seen.any() else (rows, readings)
    new.time = stream.clock_of(new_rows, spec, log.time[-1], bookmark.keys[-1:])

    # A row that was seen may since have got its result, or a correction of it.
    again = np.flatnonzero((places >= 0) & np.isfinite(labs[:, 0]))
    written = np.vstack([bookmark.labs, labs[fresh]])
    written[places[again]] = labs[again]
    reported_at = np.append(np.full(len(log), np.nan), reported[fresh])
    reported_at[places[again]] = reported[again]
    samples = stream.samples_of(
        written, np.append(log.time, new.time), np.append(log.group, new.group), spec
    )
    before = stream.samples_of(bookmark.labs, log.time, log.group, spec)[:, 0]
    samples[: len(log)][np.isclose(samples[: len(log), 0], before, rtol=1e-7, atol=0)] = np.nan
    results = stream.results_of(
        samples, np.append(log.time, new.time), reported_at, log.first, spec
    )
    sensor.pending = sensor.pending[~np.isin(sensor.pending.sample, results.sample)]
    amended = log.learned[results.sample[results.sample < log.end] - log.first]

    def watch(now: Log, _: Ints) -> None:
        progress("Estimating", (now.end - log.end) / len(new))

    # Rows made up past the lab's last sample must not end the history: its next sample is earlier.
    real = len(new) if spec.key else int(np.count_nonzero(new_rows.table.rows))
    estimates = sensor.run(new[:real], results, watch=watch).own
    keys = bookmark.keys + (texts(new_rows.table, spec.key) if spec.key else [])
    after = last = SensorFile(spec, sensor, stream.Bookmark(keys, written[: len(log) + real]))
    if real < len(new):
        last = SensorFile(spec, fork(sensor), after.bookmark)
        estimates = estimates.then(last.sensor.run(new[real:], results[:0], watch=watch).own)

    labels = stream.labels_of(rows.table, rows.places, spec)
    parts = [
        _unestimated(labels.filter(seen), "already-seen", "the sensor's history holds this row"),
        stream.labelled(labels[fresh], _columns(estimates)),
    ]
    if len(rows.unplaced):
        nameless = labels.clear(len(rows.unplaced))
        parts.append(_unestimated(nameless, "no-time", f"the row has no {spec.time or spec.key}"))
    if spec.ahead:
        parts.append(_rows_to_come(last, labels, readings.group, rows.seconds))
    notes = [*rows.table.notes, *(note for note in rows.notes if "are in order" not in note)]
    notes += rows.table.rejections([*spec.results, *spec.read_inputs])
    if amended.any():
        notes.append(
            f"{amended.sum()} results differ from those that the sensor has already learned. "
            "They are not learned again: to correct them, fit anew."
        )
    return Prediction(pl.concat(parts, how="vertical_relaxed"), after, notes)


def _refuse_stray_date(rows: Ordered, seconds: Floats, fresh: Ints) -> None:
    """With a mistyped year as its end, a sensor would take all true rows for already seen."""
    if len(fresh) > 2 and seconds[-1] - seconds[-2] > max(_YEAR, 20 * np.ptp(seconds[:-1])):
        raise SublanceError(
            f"{rows.table.place(len(rows) - 1)} is dated a year or more after all other rows: "
            "mend its date, or leave it out."
        )


def _unestimated(labels: pl.DataFrame, status: str, reason: str) -> pl.DataFrame:
    columns = _columns(Estimates.none(labels.height, ()))
    columns["status"][:], columns["reason"][:] = status, reason
    return stream.labelled(labels, columns)


def _columns(estimates: Estimates) -> dict[str, Floats | Texts]:
    names = ("estimate", "low", "high", "status", "reason")
    return {name: getattr(estimates, name) for name in names}


def still_to_come(saved: SensorFile, groups: Ints | None = None) -> Coming:
    """Estimates for the rows that a sensor looks ahead to, taken to come at the usual pace.

    They are for each of `groups` in turn, or else for the group of the last row.
    """
    estimates, time = saved.sensor.to_come(
        saved.sensor.log.group[-1:] if groups is None else groups
    )
    return Coming(estimates, time, estimates.baseline)


def _rows_to_come(
    saved: SensorFile, labels: pl.DataFrame, group: Ints, seconds: Floats | None
) -> pl.DataFrame:
    # The last row of each group in the file lends its labels.
    last = np.sort(len(group) - 1 - np.unique(group[::-1], return_index=True)[1])
    spec, (estimates, time, _) = saved.spec, still_to_come(saved, group[last])
    number, lender = np.divmod(np.arange(len(time)), len(last))
    lender = last[lender]
    columns = _columns(estimates)
    columns["reason"] = np.array(
        [f"still to come{'; ' * bool(reason)}{reason}" for reason in estimates.reason], object
    )

    def continued(column: pl.Series) -> pl.Series:
        if column.name == spec.group:
            return column
        if column.dtype == pl.Datetime and seconds is not None:
            later = ((time - seconds[lender]) * 1e6).round().astype("timedelta64[us]")
            return column + pl.Series(later)
        if column.dtype.is_integer():
            return pl.Series(column.name, labels.height + np.arange(1, len(time) + 1))
        return pl.Series(column.name, [f"next {n}" for n in number + 1])

    return stream.labelled(pl.DataFrame([continued(c) for c in labels[lender]]), columns)
