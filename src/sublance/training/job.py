"""From tables and options to events and a spec. Every guess is made here, on training rows."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace

import numpy as np

from sublance.base.arrays import Bools, Floats, Ints
from sublance.base.errors import SublanceError, listing
from sublance.engine.events import Readings
from sublance.engine.sensor.timing import Timing
from sublance.engine.spec import Spec
from sublance.io import stream
from sublance.io.condition import holds, within
from sublance.io.order import Ordered, take, texts
from sublance.io.reading import Source, Table, read_tables
from sublance.io.reading.options import settled
from sublance.io.stream import Bookmark, Stream
from sublance.training.clocks import arrange, set_pace
from sublance.training.options import FitOptions
from sublance.training.roles import asked_roles, settle_roles, split_names
from sublance.training.sources import find_codes, join_all, keep_used_joins, main_table
from sublance.training.survey import Survey, survey

FEWEST_RESULTS = 12
MOST_INPUTS = 150


@dataclass
class Job:
    options: FitOptions
    source: str
    spec: Spec
    timing: Timing
    stream: Stream
    bookmark: Bookmark
    cut: int
    """The number of training rows."""
    survey: Survey
    left_out: dict[str, str]
    notes: list[str]
    assumed_known: list[str]
    """Inputs that could as well be lab columns, for all that the table shows."""
    named_lab: list[str]


def read_for(sources: Sequence[Source], options: FitOptions) -> list[Table]:
    named = [*options.targets, *options.inputs, *options.lab]
    return read_tables(sources, options.reading, expected=named)


def prepare(sources: Sequence[Source], options: FitOptions) -> Job:
    if options.each or len(options.targets) > 1:
        raise SublanceError("This takes one target and no each: `fit_each` builds many sensors.")
    return prepare_tables(read_for(sources, options), options, len(sources) == 1)


def prepare_tables(tables: list[Table], options: FitOptions, one_file: bool) -> Job:
    main, others, notes = main_table(tables, options.target, one_file)
    rows, spec = arrange(main, options)
    cut, group = _training_rows(rows, options.test), stream.groups_of(rows.table, spec)
    time, timing = set_pace(rows, cut, group, spec)
    reported = stream.reported_of(rows.table, spec)
    in_time, readable = _in_time(time[:cut], group[:cut], reported, timing, spec)

    rows = join_all(rows, others, readable, spec, options, notes, one_file)
    for name, terms in (options.sums or {}).items():
        if rows.table.find(name):
            raise SublanceError(f"The sum {name!r} needs a name that no column has.")
        spec.sums[name] = {rows.table.column(term): float(w) for term, w in terms.items()}
    spec.zeros = split_names(options.zeros, rows.table)
    asked = asked_roles(stream.with_sums(rows.table, spec), main, spec, options)
    summed = [term for terms in spec.sums.values() for term in terms]
    own = {
        name: name
        for name in (spec.target, *asked.candidates, *summed)
        if name in main.frame.columns
    }
    find_codes(take(rows.table, np.flatnonzero(in_time)), own, spec, options)
    rows.table = stream.with_sums(stream.without_codes(rows.table, spec.missing), spec)

    running = holds(spec.when, rows.table) if spec.when else np.ones(len(rows), bool)
    for period in options.exclude:
        running &= ~within(period, rows, spec.time, spec.key)
    usable = np.flatnonzero(in_time & running[:cut])
    _require_results(rows.table.numbers(spec.target)[usable], main.name, spec.target)
    left_out = settle_roles(take(rows.table, usable), time[usable], group[usable], asked, spec)

    labs = stream.labs_of(rows.table, spec)
    samples = np.where(running[:, None], stream.samples_of(labs, time, group, spec), np.nan)
    _require_results(samples[usable, 0], main.name, spec.target)
    results = stream.results_of(samples, time, reported, 0, spec)

    def look() -> tuple[Readings, Survey]:
        readings = replace(stream.readings_of(rows, spec, time), running=running)
        return readings, survey(readings[:cut], results[results.sample < cut], timing, spec)

    readings, found = look()
    if len(spec.input_tags) > MOST_INPUTS:
        left_out |= _drop_weak_inputs(spec, found.ranked)
        readings, found = look()
    keep_used_joins(spec, rows.table)
    as_text = [name for table in tables for name in table.decided.text]
    spec.reading = asdict(replace(settled([t.decided for t in (main, *others)]), text=as_text))
    spec.units = {name: unit for table in tables for name, unit in table.units.items()}

    # Only gaps between samples show which columns the lab fills; a long spell without any does not.
    gapless = np.median(np.diff(np.flatnonzero(np.isfinite(labs[usable, 0])))) == 1
    # Nor can a join show it, for a table that comes no faster than the lab's.
    alongside = [name for join in spec.joins if join.may_be_late for name in join.columns]
    return Job(
        options,
        listing(list(dict.fromkeys(table.name.partition(" [")[0] for table in tables))),
        spec,
        timing,
        Stream(readings, results, stream.labels_of(rows.table, rows.places, spec)),
        Bookmark(texts(rows.table, spec.key) if spec.key else [], labs),
        cut,
        found,
        left_out,
        [*rows.notes, *notes, *_remarks(tables, spec, found, running)],
        [name for name in spec.read_inputs if (name in own and gapless) or name in alongside],
        split_names(options.lab, rows.table),
    )


def _training_rows(rows: Ordered, test: float) -> int:
    cut = len(rows) - (int(test) if test >= 1 else round(test * len(rows)))
    if cut < FEWEST_RESULTS:
        raise SublanceError(
            f"{rows.table.name} has too few rows: {len(rows)}, which leaves {max(cut, 0)} to learn "
            f"from after --test {test:g}, and a sensor needs at least {FEWEST_RESULTS}."
        )
    return cut


def _in_time(
    time: Floats, group: Ints, reported: Floats, timing: Timing, spec: Spec
) -> tuple[Bools, int]:
    """The training rows whose results precede the first test estimate, and how many are read."""
    cut = len(time)
    blank = Readings(np.empty((cut, 0)), time, group, np.ones(cut, bool))
    readable, due = timing.schedule(
        blank, 0, stream.results_of(np.ones((cut, 1)), time, reported, 0, spec)
    )
    if (count := np.sum(due < cut)) < FEWEST_RESULTS:
        raise SublanceError(
            f"There are too few rows: with this --delay and --ahead, only {count} of the {cut} "
            f"training rows have their result in time, and {FEWEST_RESULTS} are needed."
        )
    return due < cut, int(readable[-1])


def _drop_weak_inputs(spec: Spec, ranked: Ints) -> dict[str, str]:
    tags = spec.input_tags
    best = {tags[tag] for tag in ranked[:MOST_INPUTS]}
    weak = [name for name in spec.inputs if name not in best]
    spec.inputs = [name for name in spec.inputs if name in best]
    spec.categories = {name: spec.categories[name] for name in spec.categories if name in best}
    spec.sums = {name: spec.sums[name] for name in spec.sums if name in best}
    return dict.fromkeys(weak, f"not among the {MOST_INPUTS} most telling inputs")


def _require_results(y: Floats, source: str, target: str) -> None:
    y = y[np.isfinite(y)]
    if len(y) < FEWEST_RESULTS:
        raise SublanceError(
            f"The training rows of {source} have {len(y)} results of {target} that come in time "
            f"to be learned, and a sensor needs at least {FEWEST_RESULTS}."
        )
    if np.ptp(y) == 0:
        raise SublanceError(
            f"{target} is {y[0]:g} in every training row of {source}, so there is nothing to learn."
        )


def _remarks(tables: list[Table], spec: Spec, found: Survey, running: Bools) -> list[str]:
    notes = [note for table in tables for note in table.notes]
    used = [spec.source_of(name) for name in (*spec.results, *spec.read_inputs)]
    notes += [note for table in tables for note in table.rejections(used)]
    for name, codes in spec.missing.items():
        if name in (*spec.results, *spec.inputs):
            values = listing([f"{code:g}" for code in codes])
            notes.append(f"In {name}, {values} stands for no value (--missing overrules this).")
    for name, filling in spec.fillings.items():
        how = "interpolated" if filling.interpolated else "copied down"
        notes.append(f"{name} is {how} between samples: only the real samples count.")
    if stopped := int(np.sum(~running)):
        notes.append(f"{stopped:,} rows are stops or excluded, and are neither learned nor scored.")
    known, inputs = len(found.known), len(spec.input_tags)
    if known < max(50, 3 * inputs):
        notes.append(
            f"There is very little data: {known} lab results to learn from, for {inputs} inputs."
        )
    if not inputs:
        notes.append("No column can serve as an input, so the sensor has only the lab's history.")
    return notes
