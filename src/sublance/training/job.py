"""From tables and options to events and a spec. Every guess is made here, on training rows."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace

import numpy as np
import polars as pl

from sublance.base.arrays import Bools, Floats, Ints
from sublance.base.errors import SublanceError, listing
from sublance.engine.application import Application
from sublance.engine.events import LabResults, Readings
from sublance.engine.formulas.terms import Term
from sublance.engine.history.samples import results_of_file
from sublance.engine.intake.formulas import Formulas
from sublance.engine.intake.stops import Stops
from sublance.engine.pipeline import Stream
from sublance.engine.rows import Rows
from sublance.engine.sensor.normal.bounds import Bounds
from sublance.engine.sensor.timing import Timing
from sublance.io.answers import labels_of
from sublance.io.formulas import with_formulas
from sublance.io.order import Ordered, take
from sublance.io.reading import Source, Table, missing_codes, parse_missing, read_tables
from sublance.io.reading.options import settled
from sublance.io.source import Tables, cell_series, main_rows
from sublance.io.twins import with_twins_paired
from sublance.training.additions import find_additions
from sublance.training.clocks import arrange, set_pace
from sublance.training.codes import find_codes
from sublance.training.condition import condition_of, within
from sublance.training.events import events_note, plan_samples
from sublance.training.formulas import plan_joined_formulas, with_blanks_as_zero, with_own_formulas
from sublance.training.joining import (
    find_joined_codes,
    keep_used_joins,
    plan_joins,
    with_joined_columns,
)
from sublance.training.options import FitOptions, bounds_in
from sublance.training.roles import Asked, Settled, asked_roles, matching, settle_roles, split_names
from sublance.training.sources import main_table
from sublance.training.spec import Spec
from sublance.training.survey import Survey, survey

FEWEST_RESULTS = 12
MOST_INPUTS = 150


@dataclass
class Events:
    """All the rows, as the stages hand them to a sensor."""

    readings: Readings
    results: LabResults
    labels: pl.DataFrame
    """What names each row: its time, key and group, or else its number in the file."""
    keys: Ints
    source: int | None
    """Which of the sources held the rows, if just one did."""
    places: Ints
    """The place of each row in that source."""


@dataclass
class Job:
    options: FitOptions
    source: str
    spec: Spec
    timing: Timing
    stream: Events
    intake: Application
    """The application after the last row, as yet without its sensor."""
    correctable_from: int
    """The first row whose result should still be open to correction after the fit."""
    cut: int
    """The number of training rows."""
    survey: Survey
    left_out: dict[str, str]
    """Why each column that is no input is not."""
    notes: list[str]
    late: dict[str, str]
    """Why each of these is a lab column, though the user did not say so."""
    named_lab: list[str]
    """The columns that `--lab` names."""


@dataclass
class _Split:
    """The rows' clocks, and which rows a guess may rest on."""

    labels: Rows
    """Each row's time, key and group."""
    time: Floats
    """Each row's time for the sensor, which is a count where there is no clock."""
    timing: Timing
    cut: int
    """The number of training rows."""
    in_time: Bools
    """For each of those, whether its result would precede the first test estimate."""
    readable: Rows
    """The `labels` of the rows that are read before the test begins."""


@dataclass
class _Choice:
    """What came of choosing the columns, beside what is in the spec."""

    running: Bools
    """The rows that are neither stops nor excluded."""
    excluded: Bools
    usable: Ints
    """The training rows that the choice rests on."""
    settled: Settled
    named_lab: list[str]
    notes: list[str]


@dataclass
class _Staged:
    """The intake after all the rows, what it made of them, and what the training rows show."""

    intake: Application
    readings: Readings
    results: LabResults
    survey: Survey


def read_for(sources: Sequence[Source], options: FitOptions) -> list[Table]:
    named = [*options.targets, *options.inputs, *options.lab]
    return read_tables(sources, options.reading, expected=named)


def prepare(sources: Sequence[Source], options: FitOptions) -> Job:
    if options.each or len(options.targets) > 1:
        raise SublanceError("This takes one target and no each: `fit_each` builds many sensors.")
    return prepare_tables(read_for(sources, options), options, len(sources) == 1)


def prepare_tables(tables: list[Table], options: FitOptions, one_file: bool) -> Job:
    """Decide on the order of the rows, the joins and the columns, and run all rows through them."""
    tables, formulas = with_own_formulas(with_twins_paired(tables, options.key), options)
    main, others, table_notes = main_table(tables, options.target, one_file)
    rows, spec = _arranged(main, formulas, options)
    split = _split(rows, spec, options)
    training = _with_target(split, rows.table, spec, options)
    sample_notes = plan_samples(training, training.cells[spec.target], spec, options)
    joined, join_notes = plan_joins(rows, training, others, spec, options, one_file)
    plan_joined_formulas(rows.table, spec, options)
    if options.when:
        spec.when = condition_of(options.when, rows.table, spec)
    find_joined_codes(joined, training, rows.table, spec, options)
    choice = _choose_columns(rows, joined, split, spec, options)
    _settle_layout(spec, [main, *others], tables)
    if options.unit:
        spec.units[spec.target] = options.unit

    # The formulas are worked out again, now that the codes and the zeros are known.
    rows.table = with_formulas(rows.table, spec.formulas, spec.missing)
    joined = {
        name: with_formulas(each, spec.formulas, spec.missing) for name, each in joined.items()
    }
    source, left_out = Tables(rows, joined), choice.settled.left_out
    staged = _through_stages(source, split, choice, spec)
    if len(spec.input_tags) > MOST_INPUTS:
        left_out |= _drop_weak_inputs(spec, staged.survey.ranked)
        staged = _through_stages(source, split, choice, spec)

    # The history does not know of --exclude, so it must not be run again from before one.
    after_exclusions = int(np.flatnonzero(choice.excluded).max(initial=-1)) + 1
    labels, table = labels_of(rows.table, rows.places, spec), rows.table
    remarks = _remarks(tables, spec, staged.survey, choice.running)
    return Job(
        options=options,
        source=listing(list(dict.fromkeys(each.name.partition(" [")[0] for each in tables))),
        spec=spec,
        timing=split.timing,
        stream=Events(
            staged.readings, staged.results, labels, split.labels.key, table.source, table.rows - 1
        ),
        intake=staged.intake,
        correctable_from=max(staged.intake.snapshots[0].position, after_exclusions),
        cut=split.cut,
        survey=staged.survey,
        left_out=left_out,
        notes=[*choice.notes, *table_notes, *sample_notes, *join_notes, *remarks],
        late=choice.settled.late,
        named_lab=choice.named_lab,
    )


def _arranged(main: Table, formulas: dict[str, Term], options: FitOptions) -> tuple[Ordered, Spec]:
    rows, spec = arrange(main, options)
    # The end of a duration always follows its start, but is not when the result was reported.
    in_durations = [name for term in formulas.values() for name in term.leaves("time")]
    if spec.reported in in_durations and not options.reported:
        ignored = [*options.ignore, str(spec.reported if options.time else spec.time)]
        rows, spec = arrange(main, replace(options, ignore=ignored))
    spec.formulas, spec.own_names = formulas, main.frame.columns
    if options.bounds:
        spec.bounds = Bounds(*bounds_in(str(options.bounds)))
    return rows, spec


def _with_target(split: _Split, main: Table, spec: Spec, options: FitOptions) -> Rows:
    """The rows that are read before the test begins, with the results that are in by then."""
    y = np.where(split.in_time, main.numbers(spec.target)[: split.cut], np.nan)
    y[np.isin(y, missing_codes(spec.target, y, parse_missing(options.missing)))] = np.nan
    return replace(split.readable, cells={spec.target: y[: len(split.readable)]})


def _split(rows: Ordered, spec: Spec, options: FitOptions) -> _Split:
    """Part the training rows from the test rows, and put their pace in the spec."""
    labels, cut = main_rows(rows, spec.layout()), _training_rows(rows, options.test)
    time, timing = set_pace(rows, labels, cut, spec)
    reported = labels.cells.get(spec.reported or "")
    in_time, readable = _in_time(time[:cut], labels.group[:cut], reported, timing, spec)
    return _Split(labels, time, timing, cut, in_time, labels[:readable])


def _choose_columns(
    rows: Ordered, joined: dict[str, Table], split: _Split, spec: Spec, options: FitOptions
) -> _Choice:
    """Try every column that the joins and sums could give, and put their roles in the spec.

    The trial table can be most of the memory, so nothing that is given back refers to it.
    """
    main, cut = rows.table, split.cut

    def find_own_codes(names: list[str]) -> None:
        for name in dict.fromkeys(names):
            if name in main.frame.columns and main.frame[name].dtype.is_float():
                find_codes(name, name, main.numbers(name)[:cut][split.in_time], spec, options)

    find_own_codes([spec.target])
    trial = with_joined_columns(rows, split.labels, joined, spec)
    formulas = [pl.lit(None, pl.Float64).alias(name) for name in spec.joined_formulas]
    trial.table = replace(trial.table, frame=trial.table.frame.with_columns(formulas))
    asked = asked_roles(trial.table, main, _untimed_totals(joined, spec), spec, options)
    terms = spec.terms_of([*asked.candidates, *spec.joined_formulas])
    find_own_codes([*terms, *spec.raw_columns([spec.target, *terms])])
    _settle_zeros(take(trial.table, np.flatnonzero(split.in_time)), asked, spec, options)

    running, excluded = _try_stages(trial, spec), _excluded(rows, spec, options)
    running &= ~excluded
    usable = np.flatnonzero(split.in_time & running[:cut])
    require_results(trial.table.numbers(spec.target)[usable], main.name, spec.target)
    training, group = take(trial.table, usable), split.labels.group[usable]
    settled = settle_roles(training, split.time[usable], group, asked, spec)
    named_lab = [name for item in options.lab for name in asked.lab if _is_named(name, item, main)]
    return _Choice(running, excluded, usable, settled, named_lab, trial.notes)


def _is_named(name: str, item: str, table: Table) -> bool:
    return any(
        matching(part, [name]) or table.find(part) == name for part in (item, *item.split(","))
    )


def _untimed_totals(joined: dict[str, Table], spec: Spec) -> list[str]:
    """Where a heat has several samples: the numbers that are given for the heat as a whole."""
    whole = [join for join in spec.joins if join.by_key and not joined[join.table].times]
    return [name for join in whole for name in join.numbers] if spec.samples else []


def _settle_zeros(training: Table, asked: Asked, spec: Spec, options: FitOptions) -> None:
    """Put in the spec the columns in which a blank means none: as the user says, or as found."""
    if [name.lower() for name in options.zeros] == ["none"] and not training.find("none"):
        return
    spec.zeros = split_names(options.zeros, training)
    on_own_clock = [name for join in spec.joins if not join.by_key for name in join.made]
    made = {*asked.lab, *on_own_clock, *spec.formulas, *spec.joined_formulas, *spec.missing}
    names = [n for n in asked.candidates if n not in made and training.frame[n].dtype.is_float()]
    y = training.numbers(spec.target)
    y = np.where(np.isin(y, spec.missing.get(spec.target, [])), np.nan, y)
    # Between a few samples, blanks may as well be the lab's, or a slow instrument's.
    if np.isfinite(y).mean() > 0.5:
        found = find_additions(
            {name: training.numbers(name)[np.isfinite(y)] for name in names}, y[np.isfinite(y)]
        )
        spec.zeros = list(dict.fromkeys([*spec.zeros, *found]))
    spec.formulas = {
        name: with_blanks_as_zero(term, spec.zeros) for name, term in spec.formulas.items()
    }


def _excluded(rows: Ordered, spec: Spec, options: FitOptions) -> Bools:
    excluded = np.zeros(len(rows), bool)
    for period in options.exclude:
        if not (inside := within(period, rows, spec.time, spec.key)).any():
            raise SublanceError(f"--exclude {period} matches no row of {rows.table.name}.")
        excluded |= inside
    return excluded


def _through_stages(source: Tables, split: _Split, choice: _Choice, spec: Spec) -> _Staged:
    """Run all rows through the stages of the spec as it stands, and survey the training rows."""
    keep_used_joins(spec)
    intake, readings, results = _events(source, spec, choice.running)
    usable = np.isin(results.sample, choice.usable)
    require_results(results.values[usable, 0], source.main.table.name, spec.target)
    found = survey(readings[: split.cut], results[results.sample < split.cut], split.timing, spec)
    return _Staged(intake, readings, results, found)


def _events(tables: Tables, spec: Spec, running: Bools) -> tuple[Application, Readings, LabResults]:
    """The application's intake after all the rows, and what it hands to a sensor on the way."""
    intake, block = Application.of(spec.layout(), spec.stages()), tables.block(spec.layout())
    stream = intake.prepared(block)
    intake.run(block)
    stream.running = running
    results = stream.results[running[stream.results.sample]]
    return intake, spec.sensor_columns().readings(stream), results


def _try_stages(rows: Ordered, spec: Spec) -> Bools:
    """Blank the codes in the table and work out its formulas, as the application will.

    Gives the rows at which the plant runs.
    """
    table = rows.table = with_formulas(rows.table, spec.formulas, spec.missing)
    formulas, comparisons = spec.joined_formulas, spec.when.comparisons if spec.when else []
    texts = [each.column for each in comparisons if isinstance(each.value, str)]
    texts += [name for term in formulas.values() for name in term.text_columns]
    changed = [name for name in (*spec.missing, *spec.zeros) if name in table.frame.columns]
    numbers = {*changed, *spec.terms_of([*formulas, *spec.tested])}.difference(texts)
    stream = Stream.of(
        spec.without_codes(main_rows(rows, replace(spec, numbers=list(numbers), texts=texts)))
    )
    Formulas(formulas, spec.zeros, spec.time).run(stream)
    if spec.when:
        Stops.of(spec.when).run(stream)
    columns = [
        cell_series(name, stream.cells[name]) for name in dict.fromkeys([*changed, *formulas])
    ]
    rows.table = replace(table, frame=table.frame.with_columns(columns))
    return stream.running


def _settle_layout(spec: Spec, used: list[Table], tables: list[Table]) -> None:
    """Note how the files were read, and how closely live rows and samples must keep time."""
    as_text = [name for table in tables for name in table.decided.text]
    spec.reading = asdict(replace(settled([table.decided for table in used]), text=as_text))
    spec.units = {name: unit for table in tables for name, unit in table.units.items()}
    spec.slack = spec.step / 2 if spec.group else 0.0
    # Between rows of averaged tags, the nearer row may be one that is yet to come.
    spec.reach = spec.step if spec.window else spec.step / 2


def _training_rows(rows: Ordered, test: float) -> int:
    """How many rows come before the test. `test` is a share of the rows, or a count."""
    cut = len(rows) - (int(test) if test >= 1 else round(test * len(rows)))
    if cut < FEWEST_RESULTS:
        raise SublanceError(
            f"{rows.table.name} has too few rows: {len(rows)}, which leaves {max(cut, 0)} to learn "
            f"from after --test {test:g}, and a sensor needs at least {FEWEST_RESULTS}."
        )
    return cut


def _in_time(
    time: Floats, group: Ints, reported: Floats | None, timing: Timing, spec: Spec
) -> tuple[Bools, int]:
    """The training rows whose results precede the first test estimate, and how many are read."""
    cut = len(time)
    blank = Readings(np.empty((cut, 0)), time, group, np.ones(cut, bool))
    reported = None if reported is None else reported[:cut]
    results = results_of_file(np.arange(cut), np.ones((cut, 1)), time, reported, spec)
    readable, due = timing.schedule(blank, 0, results)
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
    return dict.fromkeys(weak, f"not among the {MOST_INPUTS} most telling inputs")


def require_results(y: Floats, source: str, target: str) -> None:
    """Refuse training results that are too few, or all alike."""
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
    notes += [events_note(join, spec) for join in spec.joins if join.events]
    if zeros := [name for name in spec.zeros if name in spec.raw_columns(spec.read_inputs)]:
        notes.append(f"A blank means none in {listing(zeros, 8)} (--zeros overrules this).")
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
