"""Drafts a stand's configuration, and lets the values settle what the names leave open."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from sublance.io.reading import Table
from sublance.plants import draft as drafting
from sublance.plants.config import Role, Schema
from sublance.plants.headings import spelled_out

_FEWEST_ROWS_A_COIL = 5
_NEAR_THE_AIM = 0.05
"""The exit gauge is usually within this share of the aim, and the strip going in is not."""
_LONGER_PAUSE = 2.0
"""A roll change takes at least this many times the usual pause between coils."""


def guessed(schema: Schema, tables: Sequence[Table]) -> dict[str, Any]:
    document = drafting.draft(schema, tables)
    log, columns = max(tables, key=lambda table: table.frame.height), document["columns"]
    frame = log.frame.sort(log.times[0], maintain_order=True) if log.times else log.frame
    if "gauge" in columns and columns["gauge"]["column"] in frame.columns:
        _place_thicknesses(schema.roles["gauge"], log, document)

    free = [name for name in drafting.unplaced(document, [log]) if name not in log.times]
    labels = sorted(filter(_is_label, frame[free]), key=lambda column: -column.n_unique())
    if "coil" not in columns and labels:
        columns["coil"] = labels.pop(0).name
    if log.times and columns.get("coil") in frame.columns:
        times, coils = frame[log.times[0]], frame[columns["coil"]]
        rolls = [label for label in labels if _changes_in_long_pauses(label, coils, times)]
        if rolls and not {"rolls", "roll_age"} & columns.keys():
            columns["rolls"] = rolls[0].name
    return document


def _place_thicknesses(role: Role, log: Table, document: dict[str, Any]) -> None:
    """The gauge is the thinnest of the thicknesses that move, and the aim is a steady one by it."""
    columns, free = document["columns"], drafting.unplaced(document, [log])
    numbers = [name for name in free if log.frame[name].dtype.is_float()]
    named = [name for name in numbers if re.search(role.hint, spelled_out(name), re.I)]
    in_mm = {}
    for name in (columns["gauge"]["column"], *numbers):
        values = log.numbers(name) * role.units[drafting.unit_of(name, role, log)]
        in_mm[name] = np.where(values > 0, values, np.nan)

    def is_steady(name: str) -> bool:
        return _FEWEST_ROWS_A_COIL * _changes(log.frame[name]).sum() < log.frame.height

    def ratio(name: str, to: str) -> float:
        ratios = in_mm[name] / in_mm[to]
        return float(np.nanmedian(ratios)) if np.isfinite(ratios).any() else np.nan

    def entry(name: str) -> dict[str, str]:
        return {"column": name, "unit": drafting.unit_of(name, role, log)}

    gauge = columns["gauge"]["column"]
    moving = [name for name in (gauge, *named) if not is_steady(name)]
    for name in moving:
        # A much smaller figure is a deviation or a crown.
        if 0.5 < ratio(name, to=gauge) < 1 - _NEAR_THE_AIM or is_steady(gauge):
            gauge = name
    columns["gauge"] = entry(gauge)
    if going_in := [name for name in moving if ratio(name, to=gauge) > 1 + _NEAR_THE_AIM]:
        columns["inputs"] = [*columns.get("inputs", []), *going_in]
    aims = [name for name in in_mm if abs(ratio(name, to=gauge) - 1) < _NEAR_THE_AIM]
    aims = [name for name in aims if name != gauge and is_steady(name)]
    if "aim" not in columns and aims:
        columns["aim"] = entry(aims[0])


def _changes(column: pl.Series) -> pl.Series:
    """Where it differs from the last value given."""
    held = column.forward_fill()
    return (held != held.shift()).fill_null(False)


def _is_label(column: pl.Series) -> bool:
    """Whether it changes now and then, and hardly ever back, as a coil's or the rolls' number."""
    if column.dtype.is_float() and not (column == column.round()).all():
        return False
    visits, values = int(_changes(column).sum()) + 1, column.drop_nulls().n_unique()
    return values > 1 and visits < min(1.1 * values, len(column) / _FEWEST_ROWS_A_COIL)


def _changes_in_long_pauses(label: pl.Series, coils: pl.Series, times: pl.Series) -> bool:
    """An order or a heat changes with the coil too, but the mill does not stop for it."""
    pauses_s = times.diff().dt.total_milliseconds().to_numpy() / 1000
    new_coil, new_label = _changes(coils).to_numpy(), _changes(label).to_numpy()
    if not new_coil[new_label].all():
        return False
    return bool(np.median(pauses_s[new_label]) > _LONGER_PAUSE * np.median(pauses_s[new_coil]))
