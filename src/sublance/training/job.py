"""From tables and options to events and a spec. Every guess is made here, on training rows."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace

import numpy as np

from sublance.arrays import Bools, Floats
from sublance.errors import SublanceError, listing, unknown_column
from sublance.events import Readings
from sublance.sensor.timing import Timing
from sublance.spec import Spec
from sublance.tables import stream
from sublance.tables.columns import choose_roles
from sublance.tables.condition import condition_columns, holds, within
from sublance.tables.fillings import find_filling
from sublance.tables.join import joined, plan_join
from sublance.tables.order import Ordered, take, texts
from sublance.tables.reading import Source, Table, missing_codes, parse_missing, read_tables
from sublance.tables.reading.options import settled
from sublance.tables.stream import Bookmark, Stream
from sublance.training.clocks import arrange, set_pace
from sublance.training.options import FitOptions, span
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


def prepare(sources: Sequence[Source], options: FitOptions) -> Job:
    named = [options.target, *options.inputs, *options.lab]
    tables = read_tables(sources, options.reading, expected=named)
    main, others, notes = _main_table(tables, options.target, one_file=len(sources) == 1)
    rows, spec = arrange(main, options)
    cut = len(rows) - (int(options.test) if options.test >= 1 else round(options.test * len(rows)))
    if cut < FEWEST_RESULTS:
        raise SublanceError(
            f"{main.name} has {len(rows)} rows, which leaves {max(cut, 0)} to learn from after "
            f"--test {options.test:g}: a sensor needs at least {FEWEST_RESULTS} lab results."
        )
    group = stream.groups_of(rows.table, spec)
    time, timing = set_pace(rows, cut, group, spec)
    # Even among training rows, only those whose results precede the first test estimate count.
    reported = stream.reported_of(rows.table, spec)
    blank = Readings(np.empty((cut, 0)), time[:cut], group[:cut], np.ones(cut, bool))
    every_row = stream.results_of(np.ones((cut, 1)), time, reported, 0, spec)
    schedule = timing.schedule(blank, 0, every_row)
    in_time, readable = schedule.due < cut, int(schedule.readable[-1])
    if in_time.sum() < FEWEST_RESULTS:
        raise SublanceError(
            f"{main.name} has too few rows: with this --delay and --ahead, only {in_time.sum()} of "
            f"the {cut} training rows have their result in time, and {FEWEST_RESULTS} are needed."
        )

    rows = _join_all(rows, others, readable, spec, options, notes, one_file=len(sources) == 1)
    for name, terms in (options.sums or {}).items():
        if rows.table.find(name):
            raise SublanceError(f"The sum {name!r} needs a name that no column has.")
        spec.sums[name] = {rows.table.column(term): float(w) for term, w in terms.items()}
    rows.table = stream.with_sums(rows.table, spec.sums)
    lab, insisted, candidates, left_out = _candidates(rows.table, main, spec, options)
    training = take(rows.table, np.flatnonzero(in_time))
    summed = [term for terms in spec.sums.values() for term in terms]
    own = [name for name in (spec.target, *candidates, *summed) if name in main.frame.columns]
    _find_codes(training, {name: name for name in own}, spec, options)
    rows.table = stream.with_sums(stream.without_codes(rows.table, spec.missing), spec.sums)

    running = holds(spec.when, rows.table) if spec.when else np.ones(len(rows), bool)
    for period in options.exclude:
        running &= ~within(period, rows, spec.time, spec.key)
    usable = np.flatnonzero(in_time & running[:cut])
    training = take(rows.table, usable)
    y = training.numbers(spec.target)
    _require_results(y, main.name, spec.target)
    roles = choose_roles(training, y, candidates, lab, insisted)
    spec.inputs, spec.lab_columns = roles.inputs, roles.lab_columns
    spec.categories, spec.constants = roles.categories, roles.constants
    spec.inputs = [n for name in spec.inputs for n in (name, *_means(name, spec, rows.table))]
    left_out |= roles.left_out
    spec.sums = {name: terms for name, terms in spec.sums.items() if name in spec.inputs}
    if late := set(spec.read_inputs) & {*spec.results, *lab}:
        raise SublanceError(f"A sum cannot use {min(late)}: it only comes with the lab result.")
    for name in spec.results if spec.ordered else ():
        if filling := find_filling(training.numbers(name), group[usable]):
            spec.fillings[name] = filling
            how = "interpolated" if filling.interpolated else "copied down"
            notes.append(f"{name} is {how} between samples: only the real samples count.")

    labs = stream.labs_of(rows.table, spec)
    samples = stream.samples_of(labs, group, spec)
    samples[~running] = np.nan
    _require_results(samples[usable, 0], main.name, spec.target)
    results = stream.results_of(samples, time, reported, 0, spec)

    def look() -> tuple[Readings, Survey]:
        readings = replace(stream.readings_of(rows, spec, time), running=running)
        return readings, survey(readings[:cut], results[results.sample < cut], timing, spec)

    readings, found = look()
    if len(spec.input_tags) > MOST_INPUTS:
        best = {spec.input_tags[tag] for tag in found.ranked[:MOST_INPUTS]}
        weak = [name for name in spec.inputs if name not in best]
        left_out |= dict.fromkeys(weak, f"not among the {MOST_INPUTS} most telling inputs")
        spec.inputs = [name for name in spec.inputs if name in best]
        spec.categories = {name: spec.categories[name] for name in spec.categories if name in best}
        readings, found = look()
    _keep_used_joins(spec)
    as_text = [name for table in tables for name in table.decided.text]
    spec.reading = asdict(replace(settled([t.decided for t in (main, *others)]), text=as_text))
    spec.units = {name: unit for table in tables for name, unit in table.units.items()}

    doubtful = [name for name in spec.read_inputs if name in own]
    gapless = np.isfinite(y).mean() > 0.8 or spec.target in spec.fillings
    notes += _remarks(tables, spec, found, running)
    keys = texts(rows.table, spec.key) if spec.key else []
    return Job(
        options,
        listing(list(dict.fromkeys(table.name.partition(" [")[0] for table in tables))),
        spec,
        timing,
        Stream(readings, results, stream.labels_of(rows.table, rows.places, spec)),
        Bookmark(keys, labs),
        cut,
        found,
        left_out,
        [*rows.notes, *notes],
        doubtful if gapless else [],
        split_names(options.lab, rows.table),
    )


def _main_table(
    tables: list[Table], target: str, one_file: bool
) -> tuple[Table, list[Table], list[str]]:
    """The table that holds the target, and the others."""
    holders = sorted((t for t in tables if t.find(target)), key=lambda t: -t.frame.height)
    if not holders:
        columns = [name for table in tables for name in table.frame.columns]
        raise unknown_column(listing([table.name for table in tables]), target, columns)
    main = holders[0]
    if len(holders) > 1 and not one_file:
        odd = sorted(set(main.frame.columns) ^ set(holders[1].frame.columns))
        raise SublanceError(
            f"{main.name} and {holders[1].name} both hold {target}, but are not parts of one "
            f"table: only one of them has {listing(odd)}."
        )
    column = main.frame[main.column(target)]
    if not column.dtype.is_float() and column.count():
        raise SublanceError(
            f"The target {column.name!r} of {main.name} holds text such as "
            f"{str(column.drop_nulls()[0])!r}, and a sensor can only estimate numbers."
        )
    notes = [f"{t.name} also holds {target} and is not used: --sheet chooses." for t in holders[1:]]
    return main, [table for table in tables if table not in holders], notes


def _join_all(
    rows: Ordered,
    others: list[Table],
    readable: int,
    spec: Spec,
    options: FitOptions,
    notes: list[str],
    one_file: bool,
) -> Ordered:
    max_age, window = (
        span(name, length or 0)
        for name, length in (("--max-age", options.max_age), ("--window", options.window))
    )
    if max_age.rows or window.rows:
        raise SublanceError("--max-age and --window are durations, such as 30min.")
    training = rows.take(slice(readable))
    for other in others:
        try:
            join, reached = plan_join(other, training, spec, max_age.seconds, window.seconds)
        except SublanceError as error:
            if not one_file:
                raise
            notes.append(f"A sheet is not used. {error}")  # workbooks often carry notes or charts
            continue
        spec.joins.append(join)
        _find_codes(take(other, np.flatnonzero(reached)), join.columns, spec, options)
        rows = joined(rows, other, join, spec)
    return rows


def _find_codes(training: Table, columns: dict[str, str], spec: Spec, options: FitOptions) -> None:
    given = parse_missing(options.missing)
    tested = {training.find(name) for name in condition_columns(spec.when)} if spec.when else set()
    for ours, own in columns.items():
        if training.frame[own].dtype.is_float():
            values = training.numbers(own)
            if own in tested:  # here a zero is a stop, not a failed reading
                values = values[values != 0]
            if codes := missing_codes(own, values, given):
                spec.missing[ours] = codes


def _candidates(
    table: Table, main: Table, spec: Spec, options: FitOptions
) -> tuple[set[str], set[str], list[str], dict[str, str]]:
    """The lab columns and inputs that the user settled, all to consider, and those ruled out."""
    lab, insisted, ignored = (
        set(split_names(names, table)) for names in (options.lab, options.inputs, options.ignore)
    )
    for name in parse_missing(options.missing):
        table.column(name or spec.target)
    if spec.target in insisted:
        raise SublanceError(
            f"{spec.target} is the target and cannot be an input: its past results are used anyway."
        )
    if both := insisted & (lab | ignored) or lab & ignored:
        raise SublanceError(
            f"{min(both)} is named in more than one of --inputs, --lab and --ignore."
        )
    if spec.joins and not insisted:
        lab |= set(main.frame.columns) - ignored
    for name in condition_columns(spec.when) if spec.when else ():
        if table.column(name) in {spec.target, *lab}:
            raise SublanceError(
                f"--when cannot test {name}: it comes too late, with the lab result."
            )

    means = {join.mean_of(name) for join in spec.joins for name in join.columns}
    clocks = {spec.target, spec.time, spec.key, spec.reported, *means}
    names = [name for name in table.frame.columns if name not in clocks]
    left_out = {name: "named in --ignore" for name in names if name in ignored}
    if insisted:
        unasked = [name for name in names if name not in insisted | lab | ignored]
        left_out |= dict.fromkeys(unasked, "not named in --inputs")
    if spec.group and spec.group not in insisted:
        left_out[spec.group] = "it names the group"
    return lab, insisted, [name for name in names if name not in left_out], left_out


def split_names(given: Sequence[str], table: Table) -> list[str]:
    """Columns from a list in which an item may be several names with commas between."""
    names = []
    for item in given:
        parts = [item] if table.find(item) else item.replace("，", ",").split(",")
        names += [table.column(part) for part in parts if part.strip()]
    return names


def _means(name: str, spec: Spec, table: Table) -> list[str]:
    means = [join.mean_of(name) for join in spec.joins if name in join.columns]
    return [mean for mean in means if mean in table.frame.columns and name not in spec.categories]


def _keep_used_joins(spec: Spec) -> None:
    tested = condition_columns(spec.when) if spec.when else []
    used = {*spec.read_inputs, *spec.lab_columns, *tested}
    for join in spec.joins:
        join.columns = {
            ours: own for ours, own in join.columns.items() if used & {ours, join.mean_of(ours)}
        }
    spec.joins = [join for join in spec.joins if join.columns]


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
    used = {spec.source_of(name) for name in (*spec.results, *spec.inputs)}
    for table in tables:
        for name, words in table.rejected.items():
            if name in used:
                each = [f"{word!r} ({n:,}, from row {row})" for word, (n, row) in words.items()]
                notes.append(f"Text in {name} counts as missing: {listing(each, 4)}.")
    for name, codes in spec.missing.items():
        if name in (*spec.results, *spec.inputs):
            values = listing([f"{code:g}" for code in codes])
            notes.append(f"In {name}, {values} stands for no value (--missing overrules this).")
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
