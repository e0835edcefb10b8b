"""The readings, events and lab results that a plant's table holds for a sensor.

A table is known by its columns, as in `predict`, but each is taken by itself, since the tables of
a live plant do not come together.
"""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from sublance.base.arrays import Bools
from sublance.base.errors import SublanceError, listing, one_of
from sublance.base.languages import _
from sublance.base.names import fold, name_numbers
from sublance.engine.history.fillings import real_samples
from sublance.engine.layout import Join, Layout
from sublance.io.reading import ReadOptions, Source, Table
from sublance.io.source import read_as_fitted
from sublance.live.links.sheet import Sheet
from sublance.live.messages import Values, text_of

ByKey = dict[tuple[str, str], list[tuple[float, Values]]]
"""By joined table and folded key, its rows, each with the time from which it is known or NaN."""


class Sample(NamedTuple):
    """What a row says of which moment it is. Each part is blank or NaN if it does not say."""

    group: str
    key: str
    seconds: float
    mark: str = ""
    """Whatever else tells it from other rows."""

    @property
    def is_named(self) -> bool:
        return bool(self.key) or not math.isnan(self.seconds)

    @property
    def name(self) -> str:
        return f"{fold(self.group)} {fold(self.key)} {self.seconds:.6f} {self.mark}"


class OfferedReading(NamedTuple):
    sample: Sample
    sheet: Sheet
    row: int
    names: list[str]
    is_sample: bool | None
    """As `NewReading.sample`."""
    may_grow: bool
    """Whether its blank cells may yet be filled."""

    @property
    def origin(self) -> str:
        return self.sheet.name


class OfferedResult(NamedTuple):
    sample: Sample
    has_reading: bool
    """Whether its row is also a reading."""
    origin: str
    values: Values
    is_blank: bool
    reported: float
    """When a file's result would count as known; -inf if that is counted in rows."""


@dataclass
class Offers:
    readings: list[OfferedReading] = field(default_factory=list)
    results: list[OfferedResult] = field(default_factory=list)
    by_key: ByKey = field(default_factory=dict)
    """What goes into each key's readings and results."""
    kinds: list[str] = field(default_factory=list)
    """What the table was taken for, in words. With none, it is of no use to this sensor."""
    origins: list[str] = field(default_factory=list)
    """The names of the tables."""


def offers_from(
    source: Source, layout: Layout, options: ReadOptions, id_column: str | None
) -> Offers:
    """Those of all the source's tables."""
    offers = Offers()
    options = replace(options, text=[id_column] if id_column else [])
    for table in read_as_fitted(layout, [source], options):
        found = _offers_in(table, layout, id_column)
        offers.readings += found.readings
        offers.results += found.results
        offers.kinds += found.kinds
        offers.origins.append(table.name)
        offers.by_key |= found.by_key
    return offers


def _offers_in(table: Table, layout: Layout, id_column: str | None) -> Offers:
    sheet, offers = Sheet(table, layout, id_column), Offers()
    own = layout.raw_columns([*layout.numbers, *layout.texts])
    joins = [
        join for join in (*layout.joins, *lab_tables(layout)) if _holds(sheet, _names(join, layout))
    ]
    if events := [join for join in joins if join.events]:
        # Tables of events are much alike, so the one with the most columns in common is meant.
        join = max(events, key=lambda join: sum(bool(sheet.column_of(n)) for n in join.columns))
        return Offers(
            list(_events(sheet, join)), kinds=[_("events of {source}", source=join.table)]
        )

    outcomes = [name for name in layout.raw_columns(layout.targets) if name not in _tags(layout)]
    has_results = any(map(sheet.column_of, outcomes))
    timed = [join for join in joins if not join.by_key]
    has_rows = _has_rows(sheet, own, joins, has_results)
    if has_rows or timed:
        sheet.order_by(layout.time, *(join.on for join in timed), any_clock=True)
        if layout.time and np.isnan(sheet.seconds).any():
            raise SublanceError(
                _(
                    "{source} has no column of times, such as {column}.",
                    source=table.name,
                    column=layout.time,
                )
            )
    elif has_results:
        sheet.order_by(layout.sampled, layout.time, any_clock=not sheet.has_key)

    samples = []
    if has_rows:
        samples = _samples(sheet, [])
    elif timed:
        samples = _samples(sheet, timed)
    if samples:
        names = [name for join in timed for name in _names(join, layout)]
        if has_rows:
            names += own
        is_sample = _is_sample(layout, has_rows, timed)
        offers.readings = list(_readings(sheet, samples, names, is_sample))
    if has_results:
        offers.results = list(_results(sheet, samples if has_rows else [], outcomes))
    for join in joins:
        if join.by_key:
            offers.by_key |= _by_key(sheet, join)
    if has_rows or timed:
        offers.kinds.append(_("readings"))
    if has_results:
        offers.kinds.append(_("lab results"))
    offers.kinds += [_("columns of {source}", source=join.table) for join in joins if join.by_key]
    return offers


def joined_by_key(
    by_key: ByKey, joins: list[Join], layout: Layout, key: str, until: float
) -> Values:
    """Of each table the key's last row that was known by then, or else blanks."""
    values: Values = {}
    for join in filter(_is_plainly_keyed, joins):
        rows = [row for known, row in by_key.get((join.table, fold(key)), []) if not known > until]
        values |= dict.fromkeys(_names(join, layout)) | (rows[-1] if rows else {})
    return values


def lab_tables(layout: Layout) -> list[Join]:
    """Those that give a result some of its columns, by its key."""
    return [*layout.lab_joins, *layout.lab_curves]


def _is_plainly_keyed(join: Join) -> bool:
    return join.by_key and not join.events


def _tags(layout: Layout) -> list[str]:
    return layout.raw_columns(layout.columns)


def _names(join: Join, layout: Layout) -> list[str]:
    return layout.raw_columns(list(join.columns))


def _holds(sheet: Sheet, names: list[str]) -> bool:
    """Whether it has most of these. A lab's table may well have one of them, such as the grade."""
    needed = [name for name in names if name not in sheet.layout.spared] or names
    return 2 * sum(bool(sheet.column_of(name)) for name in needed) > len(needed)


def _has_rows(sheet: Sheet, own: list[str], joins: list[Join], has_results: bool) -> bool:
    """Whether its rows are the ones to estimate."""
    layout = sheet.layout
    if needed := layout.raw_columns(layout.own_columns):
        lacking = [layout.present_name(name) for name in needed if not sheet.column_of(name)]
        if lacking and _holds(sheet, own):
            raise SublanceError(
                _("{source} has no column {columns}.", source=sheet.name, columns=listing(lacking))
            )
        return not lacking
    if layout.has_events:
        is_list_of_moments = sheet.table.times and sheet.column_of(str(layout.key)) and not joins
        return has_results or bool(is_list_of_moments)
    # The lab's table has no tag, so the first table that is joined to it by key brings the rows.
    return next((join for join in layout.joins if join.by_key), None) in joins


def _is_sample(layout: Layout, has_rows: bool, timed: list[Join]) -> bool | None:
    """Tags that are joined by time are estimated at the sensor's pace, unless it has other rows."""
    if all(map(_is_plainly_keyed, layout.joins)):
        return None
    if has_rows:
        return True
    fastest = min((join for join in layout.joins if not join.by_key), key=lambda join: join.max_age)
    sets_pace = fastest in timed and not (layout.own_columns or any(j.by_key for j in layout.joins))
    return None if sets_pace and not layout.has_events else False


def _as_written(sheet: Sheet) -> Iterator[Sample]:
    if not (sheet.has_key or np.isfinite(sheet.seconds).all()):
        layout = sheet.layout
        wanted = [*filter(None, (layout.key, layout.sampled or layout.time))]
        if not layout.key:
            wanted.append(_("a column that the links file names as id"))
        raise SublanceError(
            _(
                "Nothing says which sample each row of {source} is of: it needs {columns}.",
                source=sheet.name,
                columns=one_of(wanted),
            )
        )
    return map(Sample, sheet.groups, sheet.keys, sheet.seconds.tolist())


def _samples(sheet: Sheet, timed: list[Join]) -> list[Sample]:
    """Those of rows to estimate, or else of the tags of the `timed` tables."""
    layout, samples = sheet.layout, _as_written(sheet)
    if timed:
        is_alone = sum(not join.by_key for join in layout.joins) == 1 and not layout.own_columns
        mark = "" if is_alone else f"tags {layout.joins.index(timed[0]) + 1}"
        samples = (sample._replace(key="", mark=mark) for sample in samples)
    return list(_counted(samples))


def _counted(samples: Iterator[Sample]) -> Iterator[Sample]:
    """Rows of one time are numbered. With no time, a row that comes again is the same row."""
    seen = Counter[str]()
    for sample in samples:
        name = sample.name
        seen[name] += 1
        if seen[name] == 1 or np.isnan(sample.seconds):
            yield sample
        else:
            yield sample._replace(mark=f"{sample.mark} ({seen[name]})".strip())


def _readings(
    sheet: Sheet, samples: list[Sample], names: list[str], is_sample: bool | None
) -> Iterator[OfferedReading]:
    """A row with no tag yet has only been made ready. A log's row is whole once another follows."""
    layout = sheet.layout
    has_tags = np.any([sheet.is_filled(name) for name in names], axis=0)
    needs_tags = bool(names) and not layout.has_events
    for row, sample in enumerate(samples):
        if (not needs_tags or has_tags[row]) and sample.is_named:
            may_grow = bool(sample.key) or not sample.seconds < samples[-1].seconds
            yield OfferedReading(sample, sheet, row, names, is_sample, may_grow)


def _events(sheet: Sheet, join: Join) -> Iterator[OfferedReading]:
    """A row may hold several, each with its own time. One that has not yet ended is left."""
    assert join.events
    layout, ends, kind = sheet.layout, join.events.ends, join.events.sorted_by
    words = sheet.cells(kind) if kind else [None] * len(sheet)
    for number, end in enumerate(dict.fromkeys(ends.values()), 1):
        if not sheet.column_of(end):
            continue
        names = layout.raw_columns([end, *(name for name in ends if ends[name] == end)])
        seconds, mark = sheet.times_in(end), f"event {layout.joins.index(join) + 1}.{number}"
        has_ended = np.isfinite(seconds)
        if join.events.stamped_at_start:
            has_ended &= sheet.is_filled(str(join.events.duration))
        rows = [row for row in np.flatnonzero(has_ended).tolist() if sheet.keys[row]]
        marks = {row: f"{mark} {text_of(words[row])}".strip() for row in rows}
        samples = (
            Sample(sheet.groups[row], sheet.keys[row], seconds.item(row), marks[row])
            for row in rows
        )
        for row, sample in zip(rows, _counted(samples), strict=True):
            yield OfferedReading(sample, sheet, row, names, is_sample=False, may_grow=False)


def _results(sheet: Sheet, samples: list[Sample], outcomes: list[str]) -> Iterator[OfferedResult]:
    """`samples` are those of the rows' own readings, if they have any."""
    layout, has_reading = sheet.layout, bool(samples)
    samples = samples or list(_as_written(sheet))
    wanted = [*layout.raw_columns(layout.lab), *layout.lab_for_refit]
    names = [name for name in dict.fromkeys(wanted) if sheet.column_of(name)]
    is_blank = ~np.any([_is_real(sheet, name) for name in outcomes], axis=0)
    reported = np.full(len(sheet), -np.inf)
    if layout.delay.seconds:
        reported = np.fmax(reported, sheet.seconds + layout.delay.seconds)
    if layout.reported:
        given = sheet.times_in(layout.reported) if sheet.column_of(layout.reported) else np.nan
        reported = np.fmax(
            reported, np.where(np.isnan(given), sheet.seconds + layout.lateness, given)
        )
    for row, sample in enumerate(samples):
        if not sample.is_named:
            continue
        values = {} if is_blank[row] else sheet.values(row, names)
        yield OfferedResult(
            sample, has_reading, sheet.name, values, is_blank.item(row), reported.item(row)
        )


def _is_real(sheet: Sheet, name: str) -> Bools:
    """Where an export copies a result down, only a change is a sample."""
    filling, column = sheet.layout.fillings.get(name), sheet.column_of(name)
    if not (filling and column):
        return sheet.is_filled(name)
    groups = name_numbers(sheet.groups)
    real = real_samples(
        sheet.table.numbers(column), sheet.seconds, groups, replace(filling, period=0)
    )
    # A group's first row may only repeat the one before the table.
    firsts, counts = np.unique(groups, return_index=True, return_counts=True)[1:]
    real[firsts[counts > 1]] = np.nan
    return np.isfinite(real)


def _by_key(sheet: Sheet, join: Join) -> ByKey:
    """A curve's points become lists."""
    names = [name for name in _names(join, sheet.layout) if sheet.column_of(name)]
    known, rows = sheet.known_at().tolist(), dict[str, list[int]]()
    for row, key in enumerate(sheet.keys):
        rows.setdefault(fold(key), []).append(row)
    found: ByKey = {}
    for key, own in rows.items():
        if join.summary:
            points: dict[str, Any] = {
                name: [sheet.cells(name)[row] for row in own] for name in names
            }
            found[join.table, key] = [(known[own[0]], points)]
        else:
            found[join.table, key] = [(known[row], sheet.values(row, names)) for row in own]
    return found
