"""From tables and options to events and a spec. Every guess is made here, on training rows."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace

import numpy as np
import polars as pl

from sublance.base.arrays import Bools, Ints
from sublance.base.errors import SublanceError, about_option, listing
from sublance.base.languages import _
from sublance.engine.application import Application
from sublance.engine.events import LabResults, Readings
from sublance.engine.formulas.terms import Term
from sublance.engine.rows import Rows
from sublance.engine.sensor.normal.bounds import Bounds
from sublance.engine.sensor.timing import Timing
from sublance.io.answers import labels_of
from sublance.io.formulas import with_formulas
from sublance.io.order import Ordered
from sublance.io.reading import Source, Table, missing_codes, parse_missing, read_tables
from sublance.io.reading.options import settled
from sublance.io.source import Tables
from sublance.io.twins import with_twins_paired
from sublance.training.choice import Choice, choose_columns
from sublance.training.clocks import arrange
from sublance.training.condition import condition_of
from sublance.training.events import plan_samples
from sublance.training.formulas import plan_joined_formulas, with_own_formulas
from sublance.training.joining import (
    find_joined_codes,
    keep_used_joins,
    plan_joins,
)
from sublance.training.notes import data_notes
from sublance.training.options import FitOptions, bounds_in
from sublance.training.sources import main_table
from sublance.training.spec import Spec
from sublance.training.split import Split, require_results, split_rows
from sublance.training.survey import Survey, survey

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
        raise SublanceError(
            _("This takes one target and no each: `fit_each` builds many sensors."),
            option="each" if options.each else "target",
        )
    return prepare_tables(read_for(sources, options), options, len(sources) == 1)


def prepare_tables(tables: list[Table], options: FitOptions, one_file: bool) -> Job:
    """Decide on the order of the rows, the joins and the columns, and run all rows through them."""
    with about_option("missing"):
        parse_missing(options.missing)
    tables, formulas = with_own_formulas(with_twins_paired(tables, options.key), options)
    main, others, table_notes = main_table(tables, options.target, one_file)
    rows, spec = _arranged(main, formulas, options)
    split = split_rows(rows, spec, options.test)
    training = _with_target(split, rows.table, spec, options)
    sample_notes = plan_samples(training, training.cells[spec.target], spec, options)
    joined, join_notes = plan_joins(rows, training, others, spec, options, one_file)
    plan_joined_formulas(rows.table, spec, options)
    if options.when:
        spec.when = condition_of(options.when, rows.table, spec)
    find_joined_codes(joined, training, rows.table, spec, options)
    choice = choose_columns(rows, joined, split, spec, options)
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
    notes = data_notes(tables, spec, staged.survey, choice.running)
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
        notes=[*choice.notes, *table_notes, *sample_notes, *join_notes, *notes],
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


def _with_target(split: Split, main: Table, spec: Spec, options: FitOptions) -> Rows:
    """The rows that are read before the test begins, with the results that are in by then."""
    y = np.where(split.in_time, main.numbers(spec.target)[: split.cut], np.nan)
    y[np.isin(y, missing_codes(spec.target, y, parse_missing(options.missing)))] = np.nan
    return replace(split.readable, cells={spec.target: y[: len(split.readable)]})


def _through_stages(source: Tables, split: Split, choice: Choice, spec: Spec) -> _Staged:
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


def _settle_layout(spec: Spec, used: list[Table], tables: list[Table]) -> None:
    """Note how the files were read, and how closely live rows and samples must keep time."""
    as_text = [name for table in tables for name in table.decided.text]
    spec.reading = asdict(replace(settled([table.decided for table in used]), text=as_text))
    spec.units = {name: unit for table in tables for name, unit in table.units.items()}
    spec.slack = spec.step / 2 if spec.group else 0.0
    # Between rows of averaged tags, the nearer row may be one that is yet to come.
    spec.reach = spec.step if spec.window else spec.step / 2


def _drop_weak_inputs(spec: Spec, ranked: Ints) -> dict[str, str]:
    tags = spec.input_tags
    best = {tags[tag] for tag in ranked[:MOST_INPUTS]}
    weak = [name for name in spec.inputs if name not in best]
    spec.inputs = [name for name in spec.inputs if name in best]
    spec.categories = {name: spec.categories[name] for name in spec.categories if name in best}
    return dict.fromkeys(weak, _("not among the {most} most telling inputs", most=MOST_INPUTS))
