"""What each column is good for, judged on the training rows alone."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from sublance.base.arrays import Bools, Floats, Ints
from sublance.base.languages import N_, _
from sublance.base.names import fold
from sublance.io.order import runs_backwards
from sublance.io.reading import Table
from sublance.training.fillings import resolution

MOST_LEVELS = 20
_CONSTANT = N_("constant")
_ID_NAME = re.compile(
    r"(^|[\W_])(id|no|nr|number|index|heat|cast|coil|batch|номер|плавка)($|[\W_])|№|#|号$|炉次",
    re.I,
)


@dataclass
class Roles:
    inputs: list[str] = field(default_factory=list)
    lab_columns: list[str] = field(default_factory=list)
    categories: dict[str, dict[str, float]] = field(default_factory=dict)
    constants: dict[str, float] = field(default_factory=dict)
    left_out: dict[str, str] = field(default_factory=dict)


def choose_roles(
    training: Table,
    y: Floats,
    filled: Mapping[str, Bools],
    along: Ints,
    groups: int,
    lab: Collection[str],
    insisted: Collection[str],
) -> Roles:
    """Sort the columns of `filled`, which gives the rows where each has a value of its own.

    Those in `lab` come with the result, and those `insisted` on are inputs. `along` is the
    order in which a counter would count, starting afresh in each of the `groups`.
    """
    roles, sampled = Roles(), np.isfinite(y)
    # A few rows that are blank right across say nothing about which columns the lab fills.
    alive = [rows for name, rows in filled.items() if not _identifies(training.frame[name])]
    between = ~sampled if np.mean(~sampled) > 0.2 else ~sampled & np.any(alive, axis=0)
    for name in filled:
        column = training.frame[name]
        is_lab = name in lab or (name not in insisted and _only_on(filled[name], sampled, between))
        reason = _useless(column, y)
        if not (reason or name in insisted) and column.dtype.is_float():
            is_counter = _identifies(column.gather(along[-50_000:]), groups)
            reason = N_("a counter or an id") if is_counter else None
        if reason:
            roles.left_out[name] = _(reason)
            if reason == _CONSTANT and column.dtype.is_float() and not is_lab:
                roles.constants[name] = float(column.drop_nulls()[0])
        elif column.dtype != pl.String:
            (roles.lab_columns if is_lab else roles.inputs).append(name)
        elif is_lab:
            roles.left_out[name] = _("text that comes with the lab result")
        else:
            roles.inputs.append(name)
            roles.categories[name] = _levels(column)
    return roles


def evident_key(table: Table) -> str | None:
    """A column that names the rows, such as a heat number, or a counter that runs backwards."""
    ids = [column for column in table.frame if _identifies(column.head(200))]
    for column in ids:
        if column.dtype == pl.String and column.head(200).str.contains(r"\d").all():
            return column.name
    named = [column for column in ids if _ID_NAME.search(column.name)]
    backwards = [c.name for c in ids if c.dtype.is_float() and _whole(c) and runs_backwards(c)]
    if backwards and (len(backwards) == len(ids) or backwards[0] in (c.name for c in named)):
        return backwards[0]
    return None


def _only_on(filled: Bools, sampled: Bools, between: Bools) -> bool:
    return bool(between.any() and filled[between].mean() < 0.1 * filled[sampled].mean())


def _useless(column: pl.Series, y: Floats) -> str | None:
    """Why the column is of no use, if it is not. The reason is not yet translated."""
    cells = column.drop_nulls()
    if column.dtype == pl.Datetime:
        return N_("a date or time")
    if len(cells) < min(8, np.isfinite(y).sum() / 2):
        return N_("empty, or nearly so, in the training rows")
    if column.dtype == pl.String:
        if len({fold(word) for word in cells.unique()}) == 1:
            return _CONSTANT
        return None if sum(_levels(cells).values()) > 0.5 else N_("an id or free text")
    values = cells.to_numpy()
    if np.ptp(values) <= 1e-12 * np.abs(values).max():
        return _CONSTANT
    return N_("a copy or a rescaling of the target") if _copies(column.to_numpy(), y) else None


def _levels(column: pl.Series) -> dict[str, float]:
    """The commonest values, each with its share of the rows."""
    counts: dict[str, int] = {}
    spelling: dict[str, str] = {}
    for word, count in sorted(column.drop_nulls().value_counts(name="\0").rows()):
        level = spelling.setdefault(fold(word), word)
        counts[level] = counts.get(level, 0) + count
    common = sorted(counts, key=lambda level: -counts[level])[:MOST_LEVELS]
    return {level: counts[level] / column.count() for level in common if counts[level] >= 3}


def _whole(column: pl.Series) -> bool:
    return bool((column == column.round()).all())


def _identifies(column: pl.Series, groups: int = 1) -> bool:
    """Whether a column counts or names the rows, rather than measuring anything."""
    cells = column.drop_nulls()
    if len(cells) < 5 or cells.dtype == pl.Datetime:
        return cells.dtype == pl.Datetime
    if cells.dtype == pl.String:
        return cells.n_unique() > 0.9 * len(cells)
    values = cells.to_numpy()
    moves = np.diff(values)
    rises, falls = np.sum(moves > 0), np.sum(moves < 0)
    # Each group starts afresh, and a slip or two may turn it back.
    one_way = min(rises, falls) <= min(groups + 1, max(rises, falls) / 20)
    if one_way and max(rises, falls) >= max(len(moves) / 2, 25):
        return True  # a clock or a running total
    if max(rises, falls) == len(moves) and np.ptp(moves) < 1e-6 * abs(moves[0]):
        return True
    if not _whole(cells):
        return False
    steady = max(np.sum(moves == 1), np.sum(moves == -1))
    if steady >= 0.8 * len(moves):
        return bool(values.max() > 31 or min(rises, falls) == 0)  # the hour of the day is a reading
    if one_way and steady >= 10:
        return True
    distinct = cells.n_unique()
    dense = np.ptp(values) < 1.5 * len(values)
    return distinct > 0.95 * len(values) and bool(dense or _ID_NAME.search(column.name))


def _copies(x: Floats, y: Floats) -> bool:
    """Whether x is a straight-line function of y, to within the rounding of the two."""
    both = np.isfinite(x) & np.isfinite(y)
    x, y = x[both][-2000:], y[both][-2000:]
    if len(y) < 8:
        return False
    # A median slope, so that a few values that were mistyped or amended do not hide the copy.
    order, half = np.argsort(y, kind="stable"), len(y) // 2
    dx, dy = (v[order[-half:]] - v[order[:half]] for v in (x, y))
    if not dy.any():
        return False
    off = x - np.median(dx[dy > 0] / dy[dy > 0]) * y
    off = np.abs(off - np.median(off))
    near = off <= np.quantile(off, 0.9)
    x, y = x[near], y[near]
    if np.ptp(y) == 0 or np.ptp(x) == 0 or abs(np.corrcoef(x, y)[0, 1]) < 0.99:
        return False
    dx, dy = x - x.mean(), y - y.mean()
    slope = dx @ dy / (dy @ dy)
    off, of_x, of_y = np.abs(dx - slope * dy), resolution(x) / 2, abs(slope) * resolution(y) / 2
    # A copy strays as far as its rounding allows, but a set point that y keeps to does not.
    own = of_x if off.max() > 0.5 * of_x else 2e-7 * np.abs(x).max()
    return bool(np.quantile(off, 0.98) <= 1.1 * (own + of_y))
