"""Brings sensors into step, when one was updated alone or their saving was cut short."""

from dataclasses import replace

import numpy as np

from sublance.engine.application import Application
from sublance.engine.intake.formulas import Formulas
from sublance.engine.rows import Block, Cells, Rows


def have_same_clocks(one: Application, other: Application) -> bool:
    """Whether they order and name their rows alike, and wait as long for the lab."""

    def clocks(sensor: Application) -> tuple[object, ...]:
        layout, delay = sensor.layout, sensor.layout.delay
        return layout.time, layout.key, layout.group, layout.ordered, delay.rows, delay.seconds

    return clocks(one) == clocks(other)


def have_same_rows(one: Application, other: Application) -> bool:
    if one.history.end != other.history.end:
        return False
    count = min(len(one.history.rows), len(other.history.rows))
    ours, theirs = one.history.rows[-count:], other.history.rows[-count:]
    return (
        np.array_equal(ours.time, theirs.time, equal_nan=True)
        and np.array_equal(ours.key, theirs.key)
        and np.array_equal(ours.group, theirs.group)
    )


def bring_into_step(leader: Application, others: list[Application]) -> None:
    """Run each sensor on what the others know and it does not, as far as their histories reach.

    Where two have different results of one sample, the leader's counts.
    """
    for other in others:
        _pass_on(other, leader, may_correct=False)
    for other in others:
        _pass_on(leader, other, may_correct=True)


def _pass_on(giver: Application, taker: Application, may_correct: bool) -> None:
    if have_same_rows(giver, taker) and _know_the_same(giver, taker):
        return
    history, layout = giver.history, taker.layout
    joined = [name for join in layout.joins for name in join.columns]
    if not set(giver.layout.columns).issuperset([*layout.needed, *joined]):
        return
    blanks = Rows.blank(len(history.rows), layout.numbers, layout.texts).cells
    rows = replace(history.rows, cells=blanks | history.rows.cells | _lab_cells(giver))
    tables = {name: kept.rows for name, kept in history.tables.items()}
    whole_rows = rows[_first_whole_row(giver) - history.first :]
    taker.run(Block(whole_rows, tables, may_correct=may_correct))


def _first_whole_row(sensor: Application) -> int:
    """A file of format 1 kept what its joins and sums gave, and not what they were made of."""
    if sensor.layout.joins or any(isinstance(stage, Formulas) for stage in sensor.pipeline.stages):
        return sensor.snapshots[0].position
    return sensor.history.first


def _know_the_same(one: Application, other: Application) -> bool:
    """Whether sensors that have the same rows also have the same results and joined tables."""
    for name in one.history.tables.keys() & other.history.tables.keys():
        if len(one.history.tables[name].rows) != len(other.history.tables[name].rows):
            return False
    count = min(len(one.history.rows), len(other.history.rows))
    ours, theirs = _lab_cells(one), _lab_cells(other)
    return all(
        np.array_equal(ours[name][-count:], theirs[name][-count:], equal_nan=True)
        for name in ours.keys() & theirs.keys()
    )


def _lab_cells(sensor: Application) -> Cells:
    """The lab's columns for the rows of the history, as an export would show them."""
    history, lab = sensor.history, sensor.layout.lab
    values = np.full((len(history.rows), len(lab)), np.nan)
    if len(history.written):
        values[: len(history.written)] = history.written
    else:
        results = history.lab_book.results
        results = results[results.sample >= history.first]
        values[results.sample - history.first] = results.values
    return dict(zip(lab, values.T, strict=True))
