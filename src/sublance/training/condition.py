"""When the plant counts as running: `--when` conditions and `--exclude` periods."""

from datetime import datetime, timedelta

import numpy as np

from sublance.base.arrays import Bools
from sublance.base.errors import SublanceError, about_option
from sublance.base.languages import _
from sublance.base.names import sort_key
from sublance.engine.formulas.parser import parse
from sublance.engine.formulas.terms import SIGNS, Term
from sublance.engine.intake.stops import Comparison, Condition
from sublance.io.order import Ordered, texts
from sublance.io.reading import Table
from sublance.training.formulas import add_joined_formula, columns_after_joins
from sublance.training.spec import Spec

CONDITION_PART = "--when, part "
"""How the name of a formula begins that stands for a part of the condition."""
_MOST_ALTERNATIVES = 64


@about_option("when")
def condition_of(text: str, main: Table, spec: Spec) -> Condition:
    """The condition, as alternatives of comparisons. Anything more becomes a formula."""

    def alternatives_of(term: Term) -> list[list[Comparison]]:
        if term.kind == "or":
            return [each for part in term.parts for each in alternatives_of(part)]
        if term.kind != "and":
            return [[_comparison(term, main, spec)]]
        found: list[list[Comparison]] = [[]]
        for part in term.parts:
            found = [[*some, *more] for more in alternatives_of(part) for some in found]
            if len(found) > _MOST_ALTERNATIVES:
                raise SublanceError(_("--when has too many alternatives: make a --formula of it."))
        return found

    return Condition(alternatives_of(parse(text, columns_after_joins(main, spec), "--when")))


def _comparison(term: Term, main: Table, spec: Spec) -> Comparison:
    if term.kind in SIGNS and term.parts[0].kind == "column":
        column, value = term.parts
        if value.kind in ("word", "number"):
            return Comparison(column.name, term.kind, value.name or value.number)
    if term.kind not in (*SIGNS, "not") or not term.columns:
        raise SublanceError(
            _('--when must compare columns with values, as in "Blast > 1000 and Mode = auto".')
        )
    name = f"{CONDITION_PART}{len(spec.joined_formulas) + 1}"
    add_joined_formula(name, term, main, spec)
    return Comparison(name, "!=", 0.0)


def within(period: str, rows: Ordered, time: str | None, key: str | None) -> Bools:
    """The rows of FROM..TO, ends included: times, else keys, else row numbers from 1."""
    ends = [end.strip() for end in period.split("..")]
    try:
        start, stop = ends
        if time:
            clock = rows.table.frame[rows.table.column(time)]
            first, last = (
                datetime.fromisoformat(end.replace("/", "-")).replace(tzinfo=None) for end in ends
            )
            if len(stop) <= len("2026-03-14"):  # a bare date means all of that day
                last += timedelta(days=1, microseconds=-1)
            inside = clock.is_between(first, last).to_numpy()
        elif key:
            low, high = sort_key(start), sort_key(stop)
            inside = np.array([low <= sort_key(cell) <= high for cell in texts(rows.table, key)])
        else:
            inside = (int(start) <= rows.places + 1) & (rows.places + 1 <= int(stop))
    except ValueError:
        example = "2026-03-14..2026-03-15 08:00" if time else "120..180"
        raise SublanceError(
            _(
                "--exclude cannot be {period!r}: write it as {example}.",
                period=period,
                example=example,
            ),
            option="exclude",
        ) from None
    return inside
