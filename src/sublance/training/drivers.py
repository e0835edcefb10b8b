"""Finds a sensor's drivers, and what the plant's history shows each to do to the target."""

from dataclasses import replace

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform

from sublance.base.arrays import Floats, Ints
from sublance.engine.sensor.drivers import Driver, Response, each_alone
from sublance.engine.sensor.timing import previous_in_group
from sublance.numerics.linear import one_blas_thread
from sublance.numerics.step_responses import StepResponses, step_responses
from sublance.training.job import Job

_TOGETHER = 0.95
"""Tags that all correlate at least so well are one driver."""
_EDGES = np.array([0, 1, 2, 3, 4, 6, 8, 11, 15, 20, 25])
_SAMPLES_IN_THE_LAGS = 4
"""Where samples are many rows apart, the lags are stretched to span at least so many."""
_MOST_SAMPLES, _MOST_CELLS, _MOST_WITH_A_PAST = 3000, 5_000_000, 30
_MOST_NOISE_LAGS, _SAMPLES_FOR_A_NOISE_LAG, _FEWEST_SAMPLES = 8, 40, 20
_LEAST_OWN_SHARE = 0.02
"""Of a driver's variance. With less, it has hardly moved but with others."""
_INTERVAL, _CLEARLY = 1.9, 2.3
"""In standard deviations: half a 90 % interval, with room for the prior's pull; a clear sign."""


@one_blas_thread()
def find_drivers(job: Job, believed: Ints) -> list[Driver]:
    """From the latest rows, and those of their samples that are `believed`. Most telling first."""
    spec, features, readings = job.spec, job.survey.features, job.stream.readings
    if not spec.input_tags:
        return []
    results = job.stream.results[np.isin(job.stream.results.sample, believed)]
    y = features.lab_scaling.standardise(results.values)[:, 0]
    first = max(len(readings) - _MOST_CELLS // len(spec.input_tags), 0)
    kept = np.flatnonzero(np.isfinite(y) & (results.sample >= first))[-_MOST_SAMPLES:]
    standard = features.input_scaling.standardise(readings.values[first:, : len(spec.input_tags)])
    standard[~readings.running[first:]] = np.nan
    drivers = _grouped(job, standard)
    if len(kept) < _FEWEST_SAMPLES:
        return drivers
    past = _Past(job, standard, readings.group[first:], results.sample[kept] - first)
    return _with_responses(drivers, past, y[kept], job)


def _grouped(job: Job, standard: Floats) -> list[Driver]:
    """A fast tag's latest value and its mean are one, and so are tags that move together."""
    spec, rank = job.spec, job.survey.ranked.argsort()
    alone = each_alone([spec.tag_behind(name) for name in spec.input_tags])
    numeric = [each for each in alone if each.columns[0] not in spec.categories]
    drivers = [each for each in alone if each.columns[0] in spec.categories]
    centred = np.nan_to_num(standard[:, [each.tags[0] for each in numeric]])
    centred -= centred.mean(axis=0)
    centred /= np.linalg.norm(centred, axis=0) + 1e-300
    alike, clusters = centred.T @ centred, np.ones(len(numeric), np.int32)
    if len(numeric) > 1:
        apart = squareform((1 - np.abs(alike)).clip(0), checks=False)
        clusters = fcluster(linkage(apart, "complete"), 1 - _TOGETHER, "distance")
    for cluster in np.unique(clusters):
        members = np.flatnonzero(clusters == cluster)
        signs = np.where(alike[members[0], members] < 0, -1.0, 1.0)
        own = [numeric[member] for member in members]
        tags = np.concatenate([each.tags for each in own])
        drivers.append(
            Driver(
                [each.columns[0] for each in own],
                tags,
                signs.repeat([len(each.tags) for each in own]),
            )
        )
    return sorted(drivers, key=lambda driver: rank[driver.tags].min())


class _Past:
    """The inputs before each sample, within its own group."""

    def __init__(self, job: Job, standard: Floats, group: Ints, samples: Ints) -> None:
        spec, order = job.spec, group.argsort(kind="stable")
        self._standard, self._at = standard[order], order.argsort()[samples]
        self._start = group[order].searchsorted(group[samples])
        previous = previous_in_group(group[samples])
        self.stride, self.edges, self._holds = 1, _EDGES[:2], spec.ordered
        if spec.ordered and not spec.has_events:
            apart = np.median(self._at - self._at[previous])
            self.stride, self.edges = max(int(_SAMPLES_IN_THE_LAGS * apart / _EDGES[-1]), 1), _EDGES
        lags = min(len(samples) // _SAMPLES_FOR_A_NOISE_LAG + 1, _MOST_NOISE_LAGS)
        self.earlier = _earlier(previous, lags if spec.ordered else 0)

    def present(self, tags: Ints) -> Floats:
        return np.nan_to_num(self._standard[self._at][:, tags])

    def windows(self, driver: Driver) -> Floats:
        """Its mean over each window of lags. Blanks, and rows before the group's first, hold."""
        signed = self._standard[:, driver.tags] * driver.signs
        counts = np.isfinite(signed).sum(axis=1)
        signal = np.nansum(signed, axis=1) / counts.clip(1)
        if self._holds:
            signal = signal[np.maximum.accumulate(np.arange(len(signal)) * (counts > 0))]
        ends, start = self._at[:, None] + 1 - self.edges * self.stride, self._start[:, None]
        totals = np.append(0, signal.cumsum())[np.maximum(ends, start)]
        totals += np.minimum(ends - start, 0) * signal[start]
        return -np.diff(totals) / np.diff(self.edges * self.stride)


def _earlier(previous: Ints, lags: int) -> Ints:
    """The samples before each in its group, or -1. There are only so many lags as most have."""
    previous = np.append(np.where(previous == np.arange(len(previous)), -1, previous), -1)
    columns = [np.arange(len(previous) - 1)]
    while len(columns) <= lags and np.mean(previous[columns[-1]] >= 0) > 0.7:
        columns.append(previous[columns[-1]])
    return np.column_stack(columns)[:, 1:]


def _with_responses(drivers: list[Driver], past: _Past, y: Floats, job: Job) -> list[Driver]:
    spec, features = job.spec, job.survey.features
    texts = [driver for driver in drivers if driver.columns[0] in spec.categories]
    numeric = [driver for driver in drivers if driver not in texts]
    windows = np.empty((len(y), len(numeric), len(past.edges) - 1))
    for place, driver in enumerate(numeric):
        windows[:, place] = past.windows(driver)
    levels = np.array([tag for driver in texts for tag in driver.tags], np.int64)
    # The least telling get no past, or a wide table would take minutes.
    long, short = windows[:, :_MOST_WITH_A_PAST], windows[:, _MOST_WITH_A_PAST:, 0]
    lasting, static = step_responses(
        long, past.edges, np.hstack([short, past.present(levels)]), y, past.earlier
    )
    partners = _partners(windows, y, past.earlier)
    names = [*(driver.name for driver in numeric), spec.target]
    unit, scaling = features.target_spread, features.input_scaling

    responses = {}
    for place, driver in enumerate(numeric):
        if place < _MOST_WITH_A_PAST:
            found, own = lasting, place
        else:
            found, own = static, place - _MOST_WITH_A_PAST
        rows = (past.edges * past.stride)[1 : found.steps.shape[1] + 1] - 1
        responses[driver] = Response(
            rows,
            unit * found.steps[own],
            unit * _INTERVAL * found.sd[own],
            [names[partner] for partner in partners[place]],
            unit * _opposed(found, own),
        )
    for driver in texts:
        tags = driver.tags
        own_levels = short.shape[1] + np.flatnonzero(np.isin(levels, tags))
        # Each row is the standardised inputs when the text has one of its values.
        chosen = (np.eye(len(tags)) - scaling.centre[tags]) / scaling.spread[tags]
        change = chosen @ static.steps[own_levels, 0]
        responses[driver] = Response(
            np.zeros(len(change), np.int64), unit * change, np.full(len(change), np.nan)
        )
    return [replace(driver, response=responses[driver]) for driver in drivers]


def _opposed(found: StepResponses, driver: int) -> Floats:
    """At the lag where the periods most clearly differ in sign, if they do."""
    steps = found.period_steps[:, driver]
    clearness = steps / found.period_sd[:, driver]
    both_ways = np.minimum(clearness.max(axis=0), -clearness.min(axis=0))
    at = steps[:, both_ways.argmax()]
    return np.array([at.min(), at.max()]) if both_ways.max() > _CLEARLY else np.empty(0)


def _partners(windows: Floats, y: Floats, earlier: Ints) -> list[list[int]]:
    """For each driver, those that it never moved without. One past the last stands for the lab.

    It never moved alone if others give its level, or if they and the lab's results give its moves.
    """
    used, (_, drivers, width) = (earlier >= 0).all(axis=1), windows.shape
    recent = min(width, 3)
    columns = np.hstack([windows[used, :, :recent].reshape(used.sum(), -1), y[earlier[used]]])
    owner = np.append(np.arange(drivers).repeat(recent), np.full(earlier.shape[1], drivers))
    if len(columns) < 2 * len(owner):
        return [[] for _ in range(drivers)]
    gram = np.atleast_2d(np.cov(columns.T)) + 1e-9 * np.eye(len(owner))
    presents = np.arange(drivers) * recent

    def left_by(column: int, others: Ints) -> tuple[float, Floats]:
        """The variance that they leave, and how much each of them weighs."""
        weights = np.linalg.solve(gram[np.ix_(others, others)], gram[others, column])
        left = gram[column, column] - weights @ gram[others, column]
        return left, np.abs(weights) * np.sqrt(gram[others, others])

    partners = []
    for driver, column in enumerate(presents.tolist()):
        rest, found = np.delete(np.arange(len(owner)), column), list[int]()
        own_moves = left_by(column, rest[owner[rest] == driver])[0]
        for others, whole in (
            (presents[presents != column], gram[column, column]),
            (rest, own_moves),
        ):
            left, weights = left_by(column, others)
            if not found and left < _LEAST_OWN_SHARE * whole:
                sizes = np.bincount(owner[others], weights * (owner[others] != driver))
                found = [
                    int(each) for each in np.argsort(-sizes)[:3] if sizes[each] > 0.25 * sizes.max()
                ]
        partners.append(found)
    return partners
