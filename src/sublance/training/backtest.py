"""Runs a sensor over the test rows as it would have run in the plant, beside the baselines."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from sublance.base.arrays import Bools, Floats, Ints
from sublance.base.languages import _
from sublance.base.progress import Progress
from sublance.base.store import fork
from sublance.engine.application import Application
from sublance.engine.events import Estimates
from sublance.engine.sensor.drivers import Driver
from sublance.engine.sensor.machine import Sensor
from sublance.engine.sensor_estimator import SensorEstimator
from sublance.io.answers import labelled, rows_shown
from sublance.training.build import build
from sublance.training.drivers import find_drivers
from sublance.training.job import Job
from sublance.training.recipes import Recipe, recipe_of
from sublance.training.verdict import Figures, Gain, figures, gain, verdict_of


@dataclass
class Backtest:
    """One entry a test row. `lab` is NaN where there was no sample."""

    job: Job
    lab: Floats
    estimates: Estimates
    baselines: dict[str, Floats]
    suspect: Bools
    """Results that were held as suspect and never confirmed."""
    tainted: Bools
    """Rows whose own result, or whose last-lab baseline, is such a result."""
    learned: Ints
    """The samples of all the rows whose results were learned."""
    sensors: dict[int, Sensor]
    """The sensor as it stood before certain rows, the last of which is the end."""

    @cached_property
    def drivers(self) -> list[Driver]:
        return find_drivers(self.job, self.learned)

    def application(self) -> Application:
        """The job's intake with this sensor, after the last row."""
        job, columns = self.job, self.job.spec.sensor_columns()
        whole = job.intake.with_estimators(
            {
                row: [SensorEstimator(columns, sensor, self.drivers)]
                for row, sensor in self.sensors.items()
            }
        )
        whole.options = job.options.plain()
        return whole

    @property
    def figures(self) -> Figures:
        scored, issued = np.isfinite(self.lab), self.estimates
        inside = (issued.low <= self.lab) & (self.lab <= issued.high)
        coverage = float(inside[scored].mean()) if scored.any() else None
        return figures(self.lab, issued.estimate) | {"coverage": coverage}

    @property
    def baseline_figures(self) -> dict[str, Figures]:
        return {name: figures(self.lab, values) for name, values in self.baselines.items()}

    @property
    def judged(self) -> Bools:
        """The rows that the verdict rests on: one typing slip must not decide it either way."""
        return np.isfinite(self.lab) & ~self.tainted

    @property
    def rival(self) -> str:
        """The stronger baseline."""
        errors = {name: self.errors(values) for name, values in self.baselines.items()}
        return min(errors, key=lambda name: np.nan_to_num(errors[name] @ errors[name], nan=np.inf))

    def errors(self, estimates: Floats) -> Floats:
        return (estimates - self.lab)[self.judged]

    @property
    def gain(self) -> Gain | None:
        ours, theirs = self.errors(self.estimates.estimate), self.errors(self.baselines[self.rival])
        return gain(ours, theirs, self.job.survey.lag)

    @property
    def verdict(self) -> str:
        return verdict_of(self.gain, int(self.judged.sum()))

    @property
    def shown(self) -> Bools:
        """The test rows that are listed."""
        keys = self.job.stream.keys
        return rows_shown(keys, self.job.spec)[self.job.cut :]

    def rows(self) -> pl.DataFrame:
        issued = self.estimates
        numbers = {
            "lab": self.lab,
            "estimate": issued.estimate,
            "low": issued.low,
            "high": issued.high,
        }
        words = {"status": issued.status, "reason": issued.reason}
        rows = labelled(self.job.stream.labels[self.job.cut :], numbers | self.baselines | words)
        return rows.filter(self.shown)


def backtest(job: Job, progress: Progress, recipe: Recipe = recipe_of) -> tuple[Sensor, Backtest]:
    """The sensor as it stands after the last row, and how it did on the test rows."""
    sensor, samples = build(job, progress, recipe)
    readings, results, cut = job.stream.readings, job.stream.results, job.cut
    before_test = None if job.spec.ordered else fork(sensor)
    estimates = samples.run(sensor, cut, len(readings), progress, _("Backtesting"))
    if job.options.adapt:
        sensor.blend.refit(*samples.arrays())

    due = job.timing.schedule(readings, 0, results).due
    if before_test:  # Rows in no order are all estimated from the training rows alone.
        estimates = before_test.run(readings[cut:], results[:0]).own
        due = np.where(results.sample < cut, due, len(readings))
    y, group = results.values[:, 0], readings.group[results.sample]
    learned = np.concatenate(samples.learned)
    suspect = (due < len(readings)) & ~np.isin(results.sample, learned)

    rows, asking, trusted = np.arange(cut, len(readings)), readings.group[cut:], ~suspect
    last = last_and_mean(due, group, y, rows, asking).last
    if not job.spec.ordered:
        last = np.full(len(rows), np.nan)
    mean = last_and_mean(due[trusted], group[trusted], y[trusted], rows, asking).mean
    last_is_suspect = last_and_mean(due, group, suspect.astype(float), rows, asking).last > 0

    tested = results.sample >= cut
    lab, held = np.full(len(rows), np.nan), np.zeros(len(rows), bool)
    lab[results.sample[tested] - cut] = y[tested]
    held[results.sample[tested] - cut] = suspect[tested]
    return sensor, Backtest(
        job,
        lab,
        estimates,
        baselines={"last_lab": last, "mean": mean},
        suspect=held,
        tainted=held | last_is_suspect,
        learned=learned,
        sensors=samples.kept | {len(readings): sensor},
    )


class Baselines(NamedTuple):
    last: Floats
    mean: Floats


def last_and_mean(due: Ints, group: Ints, y: Floats, rows: Ints, asking: Ints) -> Baselines:
    """For each row, the last and the mean of its group's known results, or else of all groups'.

    Args:
        due: For each result, the first row that knows it.
        group: The group of each result.
        y: The value of each result.
        rows: The rows to give baselines for.
        asking: The group of each of those rows.

    Pot 7 has results at rows 1 and 3. Pot 9 has none, so it borrows those:

    >>> due, pots, y = np.array([1, 3]), np.array([7, 7]), np.array([2.0, 4.0])
    >>> last_and_mean(due, pots, y, rows=np.array([0, 2, 3]), asking=np.array([7, 7, 9]))
    Baselines(last=array([nan,  2.,  4.]), mean=array([nan,  2.,  3.]))
    """
    lanes = np.unique(np.append(group, asking), return_inverse=True)[1]
    own = _within_lanes(due, lanes[: len(group)], y, rows, lanes[len(group) :])
    pooled = _within_lanes(due, np.zeros_like(group), y, rows, np.zeros_like(asking))
    has_own = ~np.isnan(own.last)
    return Baselines(
        np.where(has_own, own.last, pooled.last), np.where(has_own, own.mean, pooled.mean)
    )


def _within_lanes(due: Ints, lane: Ints, y: Floats, rows: Ints, asking: Ints) -> Baselines:
    """The same for groups that are numbered from 0, and NaN where a row's group has no result."""
    # A result's key sorts it by lane and then by when it is due, so a row knows a run of them.
    stride = max(due.max(), rows.max(initial=0)) + 1
    keys = lane * stride + due
    order = keys.argsort(kind="stable")
    keys, y = keys[order], y[order]
    start = keys.searchsorted(asking * stride)
    stop = keys.searchsorted(asking * stride + rows, side="right")
    sums, count = np.append(0, y.cumsum()), np.where(stop > start, stop - start, np.nan)
    return Baselines(
        np.where(stop > start, y[stop - 1], np.nan), (sums[stop] - sums[start]) / count
    )
