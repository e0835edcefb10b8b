"""Tries every column that the tables could give, and settles the role of each."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from sublance.base.arrays import Bools, Ints
from sublance.base.errors import SublanceError, about_option
from sublance.base.languages import _
from sublance.engine.intake.formulas import Formulas
from sublance.engine.intake.stops import Stops
from sublance.engine.pipeline import Stream
from sublance.io.formulas import with_formulas
from sublance.io.order import Ordered, take
from sublance.io.reading import Table
from sublance.io.source import cell_series, main_rows
from sublance.training.additions import find_additions
from sublance.training.codes import find_codes
from sublance.training.condition import within
from sublance.training.formulas import with_blanks_as_zero
from sublance.training.joining import (
    with_joined_columns,
)
from sublance.training.options import FitOptions
from sublance.training.roles import Asked, Settled, asked_roles, matching, settle_roles, split_names
from sublance.training.spec import Spec
from sublance.training.split import Split, require_results


@dataclass
class Choice:
    """What came of choosing the columns, beside what is in the spec."""

    running: Bools
    """The rows that are neither stops nor excluded."""
    excluded: Bools
    usable: Ints
    """The training rows that the choice rests on."""
    settled: Settled
    named_lab: list[str]
    notes: list[str]


def choose_columns(
    rows: Ordered, joined: dict[str, Table], split: Split, spec: Spec, options: FitOptions
) -> Choice:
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
    return Choice(running, excluded, usable, settled, named_lab, trial.notes)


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
    with about_option("zeros"):
        spec.zeros = split_names(options.zeros, training)
    on_own_clock = [name for join in spec.joins if not join.by_key for name in join.made]
    made = {*asked.lab, *on_own_clock, *spec.formulas, *spec.joined_formulas, *spec.missing}
    names = [n for n in asked.candidates if n not in made and training.frame[n].dtype.is_float()]
    y = training.numbers(spec.target)
    sampled = np.isfinite(y) & ~np.isin(y, spec.missing.get(spec.target, []))
    # Between a few samples, blanks may as well be the lab's, or a slow instrument's.
    if sampled.mean() > 0.5:
        columns = {name: training.numbers(name)[sampled] for name in names}
        spec.zeros = list(dict.fromkeys([*spec.zeros, *find_additions(columns, y[sampled])]))
    spec.formulas = {
        name: with_blanks_as_zero(term, spec.zeros) for name, term in spec.formulas.items()
    }


def _excluded(rows: Ordered, spec: Spec, options: FitOptions) -> Bools:
    excluded = np.zeros(len(rows), bool)
    for period in options.exclude:
        if not (inside := within(period, rows, spec.time, spec.key)).any():
            raise SublanceError(
                _(
                    "--exclude {period} matches no row of {table}.",
                    period=period,
                    table=rows.table.name,
                ),
                option="exclude",
            )
        excluded |= inside
    return excluded


def _try_stages(rows: Ordered, spec: Spec) -> Bools:
    """Blank the codes in the table and work out its formulas, as the application will.

    Gives the rows at which the plant runs.
    """
    table = rows.table = with_formulas(rows.table, spec.formulas, spec.missing)
    formulas, texts = spec.joined_formulas, spec.compared_with_words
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
