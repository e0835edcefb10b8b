"""Settles where each formula is worked out: as its table is read, or after the joins."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

from sublance.base.errors import SublanceError, about_option, unknown_column
from sublance.base.languages import _
from sublance.base.names import match
from sublance.engine.formulas.parser import Known, name_and_formula, parse_formulas
from sublance.engine.formulas.terms import Term, weighted_sum
from sublance.io.formulas import known_columns, with_formulas
from sublance.io.reading import Table
from sublance.training.options import FitOptions
from sublance.training.spec import Spec


@about_option("formula")
def with_own_formulas(
    tables: list[Table], options: FitOptions
) -> tuple[list[Table], dict[str, Term]]:
    """Give each table the formulas whose columns it has. They are then columns like any other.

    Tags that are joined by time may each have their own clock, so their formulas wait for the join.
    """
    tables, formulas = list(tables), dict[str, Term]()
    for item in options.formula:
        name = name_and_formula(item)[0]
        if any(table.find(name) for table in tables):
            raise SublanceError(
                _("The formula {name!r} needs a name that no column has.", name=name)
            )
        is_target = match(name, options.targets)
        for place, table in enumerate(tables):
            if is_target or table.find(options.target) or (options.key and table.find(options.key)):
                with suppress(SublanceError):  # It may be another table's, or need several.
                    formulas |= parse_formulas([item], known_columns([table]))
                    tables[place] = with_formulas(table, {name: formulas[name]}, {})
                    break
        if is_target and name not in formulas:
            parse_formulas([item], known_columns(tables))
            raise SublanceError(
                _("The target {name} needs all its columns in one table.", name=name)
            )
    return tables, formulas


def columns_after_joins(main: Table, spec: Spec) -> dict[str, Known]:
    """Every column that an estimated row has, under each name that it goes by."""
    known = known_columns([main])
    for join in spec.joins:
        for name in join.made:
            if name in join.times:
                known[name] = Known(name, "time")
            else:
                known[name] = Known(name, "text" if name in join.texts else "number")
    made = [*(spec.heat_samples.made if spec.heat_samples else ()), *spec.joined_formulas]
    return known | {name: Known(name, "number") for name in made}


def plan_joined_formulas(main: Table, spec: Spec, options: FitOptions) -> None:
    """Put in the spec the sums, and the formulas that no one table could work out."""
    for name, weights in (options.sums or {}).items():
        known = columns_after_joins(main, spec)
        if match(name, known):
            raise SublanceError(
                _("The sum {name!r} needs a name that no column has.", name=name), option="sums"
            )
        terms = {_name_of(term, known, main): weight for term, weight in weights.items()}
        spec.joined_formulas[name] = weighted_sum(terms)
    waiting = [item for item in options.formula if name_and_formula(item)[0] not in spec.formulas]
    with about_option("formula"):
        for name, term in parse_formulas(waiting, columns_after_joins(main, spec)).items():
            add_joined_formula(name, term, main, spec)
    for name in spec.joined_formulas:
        if spec.target in spec.raw_columns(spec.terms_of([name])):
            raise SublanceError(
                _(
                    "{name} cannot use {target}, which is the target.",
                    name=name,
                    target=spec.target,
                ),
                option="sums" if name in (options.sums or {}) else "formula",
            )


def add_joined_formula(name: str, term: Term, main: Table, spec: Spec) -> None:
    if own := [time for time in term.leaves("time") if time in main.times and time != spec.time]:
        raise SublanceError(
            _(
                "{name} takes {column} together with another table's columns: first give its "
                "distance from {time} a formula of its own.",
                name=name,
                column=own[0],
                time=spec.time,
            )
        )
    spec.joined_formulas[name] = term


def _name_of(given: str, known: Mapping[str, Known], main: Table) -> str:
    if (found := match(given, known)) is None:
        raise unknown_column(main.name, given, list(known), "sums")
    return known[found].name


def with_blanks_as_zero(term: Term, zeros: list[str]) -> Term:
    """For a formula that is worked out as its table is read, before the zeros are filled in."""
    if term.kind == "column" and term.name in zeros:
        return Term("fill", [term, Term("number")])
    return replace(term, parts=[with_blanks_as_zero(part, zeros) for part in term.parts])
