"""Columns that were worked out from the target, and so give it back to within the lab's rounding.

Such a relation is sought among all sets of up to three columns: sums, products and ratios, and
sums that are multiplied or divided by the third. A few rows at a time serve the search, since a
slip in one would hide the relation. What is found there is then tried on all rows.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from sublance.base.arrays import Floats, Ints
from sublance.base.errors import listing
from sublance.base.languages import _
from sublance.training.fillings import resolution
from sublance.training.vocabulary import DERIVED, meaning_of, plain

_FEWEST_ROWS, _SEARCH_ROWS, _MOST_ROWS = 24, 40, 1000
_SEARCHES = 3
_MOST_COLUMNS = 120
_MOST_RELATIONS = 8
_WORTH_TRYING = 0.1
"""Of the target's variance: what a relation may leave on the rows of a search."""
_MOST_ROUNDING = 0.03
"""Of the target's spread: how far the rounding of the other columns may put a relation out."""


class _Relation(NamedTuple):
    """The target, or its logarithm, is a linear function of the `terms` of these columns."""

    columns: tuple[int, ...]
    terms: Callable[..., list[Floats]]
    in_logs: bool = False


def _as_they_are(*columns: Floats) -> list[Floats]:
    return list(columns)


def _logs(*columns: Floats) -> list[Floats]:
    return [np.log(np.abs(column)) for column in columns]


def _times_first(first: Floats, *others: Floats) -> list[Floats]:
    return [first, *others, *(first * other for other in others)]


def _over_first(first: Floats, *others: Floats) -> list[Floats]:
    return [first, 1 / first, *others, *(other / first for other in others)]


def worked_out_from(target: Floats, columns: dict[str, Floats], late: set[str]) -> dict[str, str]:
    """The columns to leave out, each with the reason. Those that are `late` may only help."""
    rows = np.flatnonzero(np.isfinite(target))[-_MOST_ROWS:]
    target, found = target[rows], dict[str, str]()
    usable = {
        n: cells[rows] for n, cells in columns.items() if np.isfinite(cells[rows]).mean() > 0.5
    }
    usable = dict(list(usable.items())[-_MOST_COLUMNS:])
    if len(rows) < _FEWEST_ROWS or target.std() < resolution(target):
        return found
    with np.errstate(all="ignore"):
        for _relation in range(_MOST_RELATIONS):
            if not usable.keys() - late or not (names := _first_relation(target, usable)):
                break
            derived = _derived([name for name in names if name not in late])
            for name in derived:
                found[name] = _reason([other for other in names if other != name])
            usable = {
                name: cells for name, cells in usable.items() if name not in (derived or names[-1:])
            }
    return found


def _reason(helpers: list[str]) -> str:
    if helpers:
        return _("with {names} it gives the target to within its rounding", names=listing(helpers))
    return _("it gives the target to within its rounding")


def _derived(names: list[str]) -> list[str]:
    """Which of a relation's columns came from the target. Where names do not tell, all may have."""
    if by_name := [name for name in names if DERIVED.search(plain(name))]:
        return by_name
    meanings = {name: meaning_of(name) for name in names}
    return [
        n for n, each in meanings.items() if not (each.stage == "earlier" or each.family)
    ] or names


def _first_relation(target: Floats, columns: dict[str, Floats]) -> list[str]:
    names, X = list(columns), np.column_stack(list(columns.values()))
    held: list[_Relation] = []
    fullest = np.argsort(np.isnan(X).sum(axis=1), kind="stable")[: _SEARCHES * _SEARCH_ROWS * 3]
    for search in range(min(_SEARCHES, max(len(target) // _SEARCH_ROWS, 1))):
        own = np.sort(fullest)[search::_SEARCHES] if len(target) >= 2 * _SEARCH_ROWS else fullest
        rows = own[:: max(len(own) // _SEARCH_ROWS, 1)]
        held = [each for each in _candidates(target[rows], X[rows]) if _holds(each, target, X)]
        if held:
            return [
                names[column] for column in min(held, key=lambda each: len(each.columns)).columns
            ]
    return []


def _candidates(y: Floats, X: Floats) -> Iterator[_Relation]:
    for columns in _best_sums(y, X, most=3):
        yield _Relation(columns, _as_they_are)
    for columns in _best_sums(np.log(np.abs(y)), np.log(np.abs(X)), most=3):
        yield _Relation(columns, _logs, in_logs=True)
    for first, column in enumerate(X.T):
        for terms, scaled in (
            (_times_first, X * column[:, None]),
            (_over_first, X / column[:, None]),
        ):
            # Either the first column scales a sum of two, or it scales one and a third is added.
            plain_too = np.column_stack([scaled, X])
            given = np.column_stack(terms(column))
            for found in _best_sums(y, plain_too, most=2, given=given):
                others = dict.fromkeys(place % X.shape[1] for place in found)
                yield _Relation((first, *(place for place in others if place != first)), terms)


def _best_sums(
    y: Floats, X: Floats, most: int, given: Floats | None = None
) -> Iterator[tuple[int, ...]]:
    """The best one column, two and three for a linear fit beside `given`, if they come close."""
    beside = np.column_stack([np.ones(len(y)), *([] if given is None else [given])])
    rows = np.isfinite(y) & np.isfinite(beside).all(axis=1)
    places = np.flatnonzero(np.isfinite(X[rows]).all(axis=0))
    if rows.sum() < _FEWEST_ROWS / 2 or not len(places) or not np.ptp(y[rows]):
        return
    basis = np.linalg.qr(beside[rows])[0]
    both = np.column_stack([X[rows][:, places], y[rows]])
    both = (both - both.mean(axis=0)) / np.maximum(both.std(axis=0), 1e-300)
    both -= basis @ (basis.T @ both)
    gram = both.T @ both / rows.sum()
    options = [_best_one(gram), _best_two(gram)]
    if most == 3:
        trios = [(*_best_two(_without(gram, first)), first) for first in range(len(places))]
        left, pair, first = min(trios)
        options.append((left, (first, *pair)))
    for left, chosen in options:
        # Two of so many scaled columns come close by chance, so they must come closer.
        is_one_of_many = len(chosen) > 1 and given is not None
        if left < (0.1 * _WORTH_TRYING if is_one_of_many else _WORTH_TRYING):
            yield tuple(dict.fromkeys(places[list(chosen)].tolist()))


def _without(gram: Floats, column: int) -> Floats:
    """The products of what one column leaves of the others."""
    return gram - np.outer(gram[column], gram[column]) / max(gram[column, column], 1e-12)


def _best_one(gram: Floats) -> tuple[float, tuple[int, ...]]:
    """What is left of the last column's variance, and the column that leaves the least."""
    left = gram[-1, -1] - gram[-1, :-1] ** 2 / np.maximum(gram.diagonal()[:-1], 1e-12)
    return float(left.min()), (int(left.argmin()),)


def _best_two(gram: Floats) -> tuple[float, tuple[int, ...]]:
    own, with_target, shared = gram.diagonal()[:-1] + 1e-12, gram[-1, :-1], gram[:-1, :-1]
    slopes = shared / own[:, None]
    rest = np.maximum(own - slopes * shared, 1e-10)
    by_first = (with_target**2 / own)[:, None]
    explained = by_first + (with_target - slopes * with_target[:, None]) ** 2 / rest
    one, other = np.unravel_index(explained.argmax(), explained.shape)
    return float(gram[-1, -1] - explained[one, other]), (int(one), int(other))


def _holds(relation: _Relation, y: Floats, X: Floats) -> bool:
    """Whether nine rows in ten keep to it, to within the rounding of the target and its columns."""
    columns = X[:, relation.columns]
    wanted = np.log(np.abs(y)) if relation.in_logs else y

    def design(values: Floats) -> Floats:
        return np.column_stack([np.ones(len(values)), *relation.terms(*values.T)])

    rows: Ints = np.flatnonzero(np.isfinite(design(columns)).all(axis=1) & np.isfinite(wanted))
    if len(rows) < max(_FEWEST_ROWS, len(y) / 4):
        return False
    columns, wanted, y = columns[rows], wanted[rows], y[rows]
    A, kept = design(columns), np.ones(len(y), bool)
    scale = np.maximum(np.abs(A).mean(axis=0), 1e-300)
    for _fit in range(4):  # Each fit leaves out the rows that the one before missed most.
        weights = np.linalg.lstsq(A[kept] / scale, wanted[kept])[0] / scale
        misses = np.abs(A @ weights - wanted)
        kept = misses <= np.quantile(misses, 0.9)

    def given_by(values: Floats) -> Floats:
        fitted = design(values) @ weights
        return np.exp(fitted) * np.sign(y) if relation.in_logs else fitted

    fitted, rounding = given_by(columns), np.zeros(len(y))
    for place, column in enumerate(columns.T):
        # A set point has few values, and is exact.
        if len(np.unique(column)) >= _FEWEST_ROWS:
            nudged = columns + np.eye(columns.shape[1])[place] * resolution(column) / 2
            rounding += np.abs(given_by(nudged) - fitted)
    spread = np.ptp(np.quantile(y, [0.1, 0.9])) / 2.56
    allowed = 0.55 * resolution(y) + np.minimum(rounding, _MOST_ROUNDING * spread)
    return bool(spread > resolution(y) and np.mean(np.abs(fitted - y) <= allowed) >= 0.9)
