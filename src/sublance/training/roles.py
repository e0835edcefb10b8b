"""Gives each column its role: first as the user asked, then as the training rows show."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from typing import NamedTuple

import numpy as np
import polars as pl

from sublance.base.arrays import Floats, Ints
from sublance.base.errors import SublanceError
from sublance.base.names import fold, match
from sublance.engine.history.fillings import real_samples
from sublance.io.reading import Table, parse_missing
from sublance.training.columns import choose_roles
from sublance.training.condition import CONDITION_PART
from sublance.training.exact import worked_out_from
from sublance.training.fillings import find_filling
from sublance.training.options import FitOptions
from sublance.training.same_sample import of_the_same_sample
from sublance.training.spec import Spec


class Asked(NamedTuple):
    lab: set[str]
    insisted: set[str]
    candidates: list[str]
    left_out: dict[str, str]


class Settled(NamedTuple):
    """The reasons for what was decided about columns, where the user did not say."""

    left_out: dict[str, str]
    late: dict[str, str]
    """Why each of these is a lab column."""


def asked_roles(
    table: Table, main: Table, untimed: list[str], spec: Spec, options: FitOptions
) -> Asked:
    """The lab columns and inputs that the user settled, all to consider, and those ruled out.

    `untimed` are totals that are not known until their heat is over.
    """
    means = {join.mean_of(name) for join in spec.joins for name in join.columns}
    clocks = {options.each and table.find(options.each), spec.target, spec.time, spec.key}
    times = [name for join in spec.joins for name in join.times]
    unoffered = {*clocks, spec.reported, *means, *times, *_parts_of_the_condition(spec)}
    names = [name for name in table.frame.columns if name not in unoffered]
    ignored, lab, insisted = _named(table, names, spec, options)
    split_names(options.text, table)
    for name in parse_missing(options.missing):
        if not any(name and match(name, join.columns.values()) for join in spec.joins):
            table.column(name or spec.target)

    # To say that a total is known from the start rules nothing else out.
    is_complete = bool(insisted.difference(untimed))
    if any(not join.events for join in spec.joins) and not is_complete:
        lab |= set(main.frame.columns) - ignored
    left_out = {name: "named in --ignore" for name in names if name in ignored}
    if is_complete:
        of_samples = spec.heat_samples.made if spec.heat_samples else []
        unasked = [name for name in names if name not in {*insisted, *lab, *ignored, *of_samples}]
        left_out |= dict.fromkeys(unasked, "not named in --inputs")
    for name in untimed:
        if name in names and name not in {*insisted, *lab, *left_out}:
            left_out[name] = f"a total with no time, known only when its {spec.key} is over"
    if spec.group and spec.group not in insisted:
        left_out[spec.group] = "it names the group"
    return Asked(lab, insisted, [name for name in names if name not in left_out], left_out)


def _parts_of_the_condition(spec: Spec) -> list[str]:
    return [name for name in spec.tested if name.startswith(CONDITION_PART)]


def _named(table: Table, offered: list[str], spec: Spec, options: FitOptions) -> list[set[str]]:
    """The columns of --ignore, --lab and --inputs. A name wins over a pattern that also fits."""
    stands_for: dict[str, list[str]] = {}
    for join in spec.joins:
        for name, total in (join.events.totals if join.events else {}).items():
            stands_for.setdefault(total.column or "", []).append(name)
        if join.events:
            stands_for |= {name: stands_for.get(name, []) for name in join.columns}
    stands_for.pop("", None)
    known = replace(
        table, frame=pl.DataFrame(schema=[*dict.fromkeys([*table.frame.columns, *stands_for])])
    )

    exact, fitting = list[set[str]](), list[set[str]]()
    for given in (options.ignore, options.lab, options.inputs):
        items = _items(given, known)
        patterns = [item for item in items if _is_pattern(item) and not known.find(item)]
        named = [known.column(item) for item in items if item not in patterns]
        found = []
        for pattern in patterns:
            if not matching(pattern, known.frame.columns):
                raise SublanceError(f"No column of {table.name} fits the pattern {pattern!r}.")
            found += matching(pattern, [*offered, *stands_for])
        for names, into in ((named, exact), (found, fitting)):
            into.append({made for name in names for made in stands_for.get(name, [name])})
    ignored, lab, insisted = exact
    if spec.target in insisted:
        raise SublanceError(
            f"{spec.target} is the target and cannot be an input: its past results are used anyway."
        )
    if both := insisted & (lab | ignored) or lab & ignored:
        raise SublanceError(
            f"{min(both)} is named in more than one of --inputs, --lab and --ignore."
        )
    for own, fitted in zip(exact, fitting, strict=True):
        own |= fitted.difference(*exact)
    if rolled_up := lab.intersection(spec.rolled_up):
        raise SublanceError(f"{min(rolled_up)} is made of events, and cannot be a lab column.")
    return exact


def matching(pattern: str, names: Iterable[str]) -> list[str]:
    """The names that fit a pattern, in which * is any text and ? one letter.

    >>> matching("*_final", ["C_Final", "C_Initial", "[Mn]_Final"])
    ['C_Final', '[Mn]_Final']
    """
    wanted = fold(pattern).replace("[", "[[]")
    return [name for name in names if fnmatchcase(fold(name), wanted)]


def _is_pattern(item: str) -> bool:
    return "*" in item or "?" in item


def _items(given: Sequence[str], table: Table) -> list[str]:
    """An item of a list may be several, with commas between."""
    parts = [[item] if table.find(item) else item.replace("，", ",").split(",") for item in given]
    return [part for each in parts for part in each if part.strip()]


def split_names(given: Sequence[str], table: Table) -> list[str]:
    """The columns that a list names."""
    return [table.column(item) for item in _items(given, table)]


def settle_roles(training: Table, time: Floats, group: Ints, asked: Asked, spec: Spec) -> Settled:
    """Fill in the spec's inputs and lab columns."""
    filled = {}
    for name in (spec.target, *asked.candidates):
        filled[name] = training.frame[name].is_not_null().to_numpy()
        # Only between the target's samples can it show that a column was filled in with it.
        worth_a_look = name == spec.target or name in asked.lab or not filled[spec.target].all()
        if (
            name not in spec.rolled_up
            and spec.ordered
            and worth_a_look
            and training.frame[name].dtype.is_float()
        ):
            values = training.numbers(name)
            if filling := find_filling(values, time, group):
                spec.fillings[name] = filling
                real = np.isfinite(real_samples(values, time, group, filling))
                # A set point that happens to change on the hour is not renewed with each sample.
                if name == spec.target or real[filled[spec.target]].mean() > 0.5:
                    filled[name] = real
    y = np.where(filled.pop(spec.target), training.numbers(spec.target), np.nan)
    # A counter shows along each group, and in the file's own order where that was shuffled.
    along = np.argsort(group if spec.ordered else training.rows, kind="stable")
    late, insisted = _late_by_name(training, asked, spec), {*asked.insisted, *spec.rolled_up}
    roles = choose_roles(
        training, y, filled, along, len(np.unique(group)), {*asked.lab, *late}, insisted
    )
    numbers = [
        n
        for n in (*roles.lab_columns, *roles.inputs)
        if n not in (*roles.categories, *spec.rolled_up)
    ]
    columns = {name: training.numbers(name) for name in numbers}
    roles.left_out |= worked_out_from(y, columns, {*roles.lab_columns, *asked.insisted})
    roles.inputs = [name for name in roles.inputs if name not in roles.left_out]
    roles.constants = {n: value for n, value in roles.constants.items() if n not in spec.rolled_up}
    spec.inputs = [n for name in roles.inputs for n in (name, *_means(name, spec, training))]
    spec.lab_columns, spec.categories, spec.constants = (
        roles.lab_columns,
        roles.categories,
        roles.constants,
    )
    spec.fillings = {name: spec.fillings[name] for name in spec.results if name in spec.fillings}
    if used := set(spec.read_inputs) & {*spec.results, *asked.lab}:
        raise SublanceError(
            f"A sum, or a formula over several tables, cannot use {min(used)}: it only comes with "
            "the lab result."
        )
    for name in spec.terms_of(spec.tested):
        if name in {*spec.results, *asked.lab}:
            raise SublanceError(f"--when cannot test {name}: it only comes with the lab result.")
    why_late = {name: why for name, why in late.items() if name in spec.lab_columns}
    return Settled(asked.left_out | roles.left_out, why_late)


def _late_by_name(training: Table, asked: Asked, spec: Spec) -> dict[str, str]:
    """The columns that come with the lab result though the user did not say so, and why."""
    free = [name for name in asked.candidates if name not in {*asked.insisted, *asked.lab}]
    # A tag on a clock of its own is no part of a sample, whatever it is called.
    tags = {name for join in spec.joins if join.window for name in join.columns}
    in_sums = spec.terms_of([name for name in spec.joined_formulas if name in asked.insisted])
    free = [name for name in free if name not in {*tags, *spec.rolled_up, *in_sums}]
    late = of_the_same_sample(
        spec.target, [n for n in free if n not in spec.joined_formulas], training
    )
    if spec.target in spec.formulas:
        behind = spec.raw_columns([spec.target])
        late |= {name: "the target is worked out from it" for name in free if name in behind}
    for name, term in spec.formulas.items():
        if used := {spec.target, *asked.lab, *late}.intersection(term.columns):
            if name in asked.insisted and spec.target in spec.raw_columns([name]):
                raise SublanceError(f"{name} is made of the target, so it cannot be an input.")
            if name in free:
                late[name] = f"it is worked out from {min(used)}"
    return late


def _means(name: str, spec: Spec, table: Table) -> list[str]:
    means = [join.mean_of(name) for join in spec.joins if name in join.columns]
    return [
        mean for mean in means if mean in table.frame.columns and table.frame[name].dtype.is_float()
    ]
