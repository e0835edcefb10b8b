"""Decides what is made of a heat's events and of its earlier samples, and says so."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from sublance.base.arrays import Bools, Floats
from sublance.base.errors import SublanceError
from sublance.base.languages import _
from sublance.base.names import match
from sublance.engine.history.events import as_events
from sublance.engine.intake.heat_samples import HeatSamples
from sublance.engine.layout import EventTable, Join, Total
from sublance.engine.rows import Rows
from sublance.engine.sensor.timing import steps
from sublance.io.order import seconds_of
from sublance.io.reading import Table
from sublance.io.source import name_column
from sublance.io.twins import is_time_of
from sublance.training.columns import MOST_LEVELS
from sublance.training.options import FitOptions
from sublance.training.spec import Spec
from sublance.training.vocabulary import (
    AMOUNT,
    DURATION,
    LEVEL,
    MINUTES,
    PER_TIME,
    RATE,
    SECONDS,
    START,
    meaning_of,
    plain,
)

_SEVERAL = 0.2
"""The share of heats that must have several rows. Fewer are amended records, or resamples."""
_MOST_SAMPLES_A_HEAT = 100
_FEWEST_EVENTS = 8
_ALWAYS = 0.95
"""A column that is filled for this share of the events does not write none as a blank."""
_MOST_USUAL_MINUTES = 30
"""Longer durations whose unit is not given are taken to be seconds."""


def plan_samples(training: Rows, y: Floats, spec: Spec, options: FitOptions) -> list[str]:
    """Put it in the spec if heats have several samples. `y` is the target on these rows."""
    sampled = training[np.isfinite(y) & (training.key != 0)]
    heats, firsts, counts = np.unique(sampled.key, return_index=True, return_counts=True)
    has_heats = spec.key and spec.time and spec.ordered and len(heats) > 1 and not spec.ahead
    if not (has_heats and np.mean(counts > 1) >= _SEVERAL and counts.max() <= _MOST_SAMPLES_A_HEAT):
        if options.sample == "last":
            raise SublanceError(
                _(
                    "--sample last needs --key, a time column, and several samples for most "
                    "heats. It cannot go with --ahead or --no-order."
                ),
                option="sample",
            )
        return []
    usual = float(np.median(y[np.isfinite(y) & (training.key != 0)][firsts]))
    quiet = 1.5 * float(np.quantile(np.append(steps(sampled.time, sampled.key), 0.0), 0.99))
    spec.samples = options.sample
    spec.heat_samples = HeatSamples(spec.target, usual, options.sample == "last", quiet)
    if options.sample == "last":
        return [
            _(
                "The last sample of each {key} is estimated from its first and its events.",
                key=spec.key,
            )
        ]
    return [
        _(
            "Each {key} has about {samples:g} samples. Its earlier results and the time since are "
            "inputs, and its first sample is estimated only roughly.",
            key=spec.key,
            samples=np.median(counts),
        )
    ]


def with_events(join: Join, table: Table, training: Rows, spec: Spec, options: FitOptions) -> Join:
    """The join with the times of its events, if its table has events. It has no totals yet."""
    if not (join.by_key and spec.time and table.times) or _told(join.table, options) == "last":
        return join
    times = {
        name: f"{name} [{table.name}]" if spec.is_taken(name) else name for name in table.times
    }
    twins = {
        ours: times[time]
        for ours, own in join.columns.items()
        for time in table.times
        if is_time_of(time, own)
    }
    keys = name_column(table, join.on)
    known = np.isin(keys, training.key)
    if twins:  # Any other column of such a table is a total with no time.
        events = EventTable(twins)
    else:
        start, end = _start_and_end(table, known)
        moments = np.unique(
            np.column_stack([keys, np.nan_to_num(seconds_of(table, end))])[known], axis=0
        )
        counts = np.unique(moments[:, 0], return_counts=True)[1]
        is_told = any(_told(own, options) for own in join.columns.values())
        if not (is_told or (len(counts) and np.mean(counts > 1) >= _SEVERAL)):
            return join
        ends = dict.fromkeys([*join.columns, times[end]], times[end])
        if start:
            events = EventTable(ends | {times[start]: times[end]}, times[start])
        else:
            events = _with_duration(EventTable(ends), join, table, known, end)
    used = {*events.ends, *events.ends.values()}
    columns = join.columns | {ours: own for own, ours in times.items()}
    return replace(
        join,
        columns={ours: own for ours, own in columns.items() if ours in used},
        texts=[name for name in join.texts if name in used],
        times=[ours for ours in times.values() if ours in used],
        events=events,
    )


def _with_duration(
    events: EventTable, join: Join, table: Table, rows: Bools, stamp: str
) -> EventTable:
    """Find the column that gives the events' lengths as numbers, if there is one."""
    for ours in join.numbers:
        own = join.columns[ours]
        values, words = table.numbers(own)[rows], plain(f"{own} {table.units.get(own, '')}")
        if DURATION.search(plain(own)) and np.isfinite(values).any():
            in_seconds = SECONDS.search(words) or (
                not MINUTES.search(words) and np.nanmedian(values) > _MOST_USUAL_MINUTES
            )
            return replace(
                events,
                duration=ours,
                unit=1.0 if in_seconds else 60.0,
                stamped_at_start=bool(START.search(plain(stamp))),
            )
    return events


def _start_and_end(table: Table, rows: Bools) -> tuple[str | None, str]:
    """The earliest and the latest of a table's times. A day or a campaign's date is neither."""
    seconds = {name: seconds_of(table, name)[rows] for name in table.times}
    distinct = {name: len(np.unique(each[np.isfinite(each)])) for name, each in seconds.items()}
    clocks = [name for name in seconds if distinct[name] >= max(distinct.values()) / 2]
    whole = np.isfinite([seconds[name] for name in clocks]).all(axis=0)
    lateness = {name: np.sign(seconds[name] - seconds[clocks[0]])[whole].sum() for name in clocks}
    clocks.sort(key=lambda name: lateness[name])
    return clocks[0] if clocks[1:] else None, clocks[-1]


def with_totals(join: Join, rows: Rows, spec: Spec, options: FitOptions) -> Join:
    """The join with all that could be made of its events. `rows` are the training heats'."""
    assert join.events
    events, table = join.events, as_events(join, rows)
    sorted_by, words = _materials(join, table)
    minutes = events.minutes(table)
    made: dict[str, Total] = {}
    if len(set(events.ends.values())) == 1:
        made[f"events in {join.table}"] = Total("sum")
    if minutes is not None:
        made[f"minutes in {join.table}"] = Total("minutes")
    for name in (name for name in join.numbers if name not in (*join.times, events.duration)):
        values = table.cells[name]
        if np.count_nonzero(np.nan_to_num(values)) < _FEWEST_EVENTS:
            continue
        is_twin = len(set(events.ends.values())) > 1 or is_time_of(events.ends[name], name)
        kinds = _kinds(join.columns[name], values, minutes, is_twin, options)
        if "latest" in kinds:
            made[f"{name}, latest"] = Total("latest", name, usual=float(np.nanmedian(values)))
        if "minutes" in kinds:
            made[f"{name} x minutes"] = Total("minutes", name)
        if "sum" in kinds and words:
            made |= {f"{name} of {word}": Total("sum", name, word=word) for word in words}
        elif "sum" in kinds:
            made[name] = Total("sum", name)

    totals, sample = {}, "first" if spec.samples == "last" else "last"
    for name, total in made.items():
        given = table.cells[total.column] if total.column else minutes
        if given is not None and np.isfinite(given).mean() >= _ALWAYS:
            total = replace(total, always_given=True)
        totals[name if total.kind == "latest" else f"{name} so far"] = total
        if spec.samples and total.kind != "latest":
            totals[f"{name} since the {sample} sample"] = replace(total, since_sample=True)
    taken = {name: f"{name} [{join.table}]" for name in totals if spec.is_taken(name)}
    totals = {taken.get(name, name): total for name, total in totals.items()}
    return replace(join, events=replace(events, sorted_by=sorted_by, totals=totals))


def _materials(join: Join, table: Rows) -> tuple[str | None, list[str]]:
    """The first text column that sorts the events into a few kinds, and its common words."""
    for name in join.texts:
        words, counts = np.unique(table.cells[name][table.cells[name] != ""], return_counts=True)
        common = np.argsort(-counts, kind="stable")[:MOST_LEVELS]
        common = np.sort(common[counts[common] >= _FEWEST_EVENTS])
        if len(common) > 1 and counts[common].sum() > 0.8 * len(table):
            return name, words[common].tolist()
    return None, []


def _kinds(
    name: str, values: Floats, minutes: Floats | None, is_twin: bool, options: FitOptions
) -> list[str]:
    """What is made of a column: as the user says, or else as its name and its values suggest."""
    if told := _told(name, options):
        if told == "rate" and minutes is None:
            raise SublanceError(
                _(
                    "{name} cannot be a rate: its table needs a duration, or a start and an end.",
                    name=name,
                ),
                option="events",
            )
        return ["minutes" if told == "rate" else told]
    words = plain(name)
    if is_twin:
        return ["latest"] if LEVEL.search(words) else ["sum"]
    if PER_TIME.search(words) or (RATE.search(words) and not AMOUNT.search(RATE.sub("", words))):
        kinds = ["latest"] if minutes is None else ["minutes"]
    elif AMOUNT.search(words):
        return ["sum"]
    elif LEVEL.search(words) or meaning_of(name).family:
        return ["latest"]
    else:
        kinds = ["sum", "latest"] if minutes is None else ["sum", "minutes", "latest"]
    # What grows with an event's duration is an amount, whatever it is called.
    if minutes is not None and (both := np.isfinite(values + minutes)).sum() > _FEWEST_EVENTS:
        ranks = np.array([each[both].argsort().argsort() for each in (values, minutes)])
        if np.ptp(values[both]) and np.ptp(minutes[both]) and np.corrcoef(ranks)[0, 1] > 0.5:
            kinds.append("sum")
    return kinds


def _told(name: str, options: FitOptions) -> str | None:
    told: Mapping[str, str] = options.events or {}
    return told[found] if (found := match(name, told)) else None


def refuse_unknown_events(tables: list[Table], options: FitOptions) -> None:
    for name, kind in (options.events or {}).items():
        if kind == "last" and not match(name, [table.name for table in tables]):
            raise SublanceError(
                _("Under [events], {name!r} must name one of the joined tables.", name=name),
                option="events",
            )
        if kind != "last" and not any(table.find(name) and table.times for table in tables):
            raise SublanceError(
                _("[events] names {name!r}, which no table of events has.", name=name),
                option="events",
            )
