"""Runs a sensor over the test rows as it would have run in the plant, beside the baselines."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from sublance.base.arrays import Bools, Floats, Ints
from sublance.base.progress import Progress
from sublance.base.store import fork
from sublance.engine.application import Application
from sublance.engine.events import Estimates
from sublance.engine.sensor.machine import Sensor
from sublance.engine.sensor_estimator import SensorEstimator
from sublance.io.answers import labelled
from sublance.training.build import build, refit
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
    sensors: dict[int, Sensor]
    """The sensor as it stood before certain rows, the last of which is the end."""

    def application(self) -> Application:
        """The job's intake with this sensor, after the last row."""
        job, columns = self.job, self.job.spec.sensor_columns()
        whole = job.intake.with_estimators(
            {row: [SensorEstimator(columns, sensor)] for row, sensor in self.sensors.items()}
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

    def rows(self) -> pl.DataFrame:
        issued = self.estimates
        numbers = {
            "lab": self.lab,
            "estimate": issued.estimate,
            "low": issued.low,
            "high": issued.high,
        }
        words = {"status": issued.status, "reason": issued.reason}
        return labelled(self.job.stream.labels[self.job.cut :], numbers | self.baselines | words)


def backtest(job: Job, progress: Progress, recipe: Recipe = recipe_of) -> tuple[Sensor, Backtest]:
    """The sensor as it stands after the last row, and how it did on the test rows."""
    sensor, samples = build(job, progress, recipe)
    readings, results, cut = job.stream.readings, job.stream.results, job.cut
    unseen = None if job.spec.ordered else fork(sensor).run(readings[cut:], results[:0]).own
    estimates = samples.run(sensor, cut, len(readings), progress, "Backtesting")
    if job.options.adapt:
        refit(sensor.blend, samples)

    due = job.timing.schedule(readings, 0, results).due
    if unseen is not None:  # rows in no order are all estimated by the model of the training rows
        estimates, due = unseen, np.where(results.sample < cut, due, len(readings))
    y, group = results.values[:, 0], readings.group[results.sample]
    suspect = (due < len(readings)) & ~np.isin(results.sample, np.concatenate(samples.learned))
    rows, asking = np.arange(cut, len(readings)), readings.group[cut:]
    trusted = ~suspect
    last, _ = last_and_mean(due, group, y, rows, asking)
    _, mean = last_and_mean(due[trusted], group[trusted], y[trusted], rows, asking)
    after_suspect, _ = last_and_mean(due, group, suspect.astype(float), rows, asking)

    lab, held, tested = np.full(len(rows), np.nan), np.zeros(len(rows), bool), results.sample >= cut
    lab[results.sample[tested] - cut], held[results.sample[tested] - cut] = (
        y[tested],
        suspect[tested],
    )
    baselines = {"last_lab": last if job.spec.ordered else last * np.nan, "mean": mean}
    sensors = samples.kept | {len(readings): sensor}
    return sensor, Backtest(
        job, lab, estimates, baselines, held, held | (after_suspect > 0), sensors
    )


def last_and_mean(
    due: Ints, group: Ints, y: Floats, rows: Ints, asking: Ints
) -> tuple[Floats, Floats]:
    """For each row, the last and the mean of its group's known results, or else of all groups'."""

    def within(lanes: Ints, lane: Ints) -> tuple[Floats, Floats]:
        stride = max(due.max(), rows.max(initial=0)) + 1
        order = np.argsort(lanes * stride + due, kind="stable")
        keys, values = (lanes * stride + due)[order], np.append(np.nan, y[order])
        start, stop = (
            np.searchsorted(keys, lane * stride),
            np.searchsorted(keys, lane * stride + rows, "right"),
        )
        sums, count = (
            np.append(0, np.cumsum(y[order])),
            np.where(stop > start, stop - start, np.nan),
        )
        return values[np.where(stop > start, stop, 0)], (sums[stop] - sums[start]) / count

    lanes = np.unique(np.append(group, asking), return_inverse=True)[1]
    last, mean = within(lanes[: len(group)], lanes[len(group) :])
    any_last, any_mean = within(np.zeros_like(group), np.zeros_like(asking))
    return np.where(np.isnan(last), any_last, last), np.where(np.isnan(mean), any_mean, mean)
