"""Gives each column its role: first as the user asked, then as the training rows show."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sublance.base.arrays import Floats, Ints
from sublance.base.errors import SublanceError
from sublance.engine.history.fillings import real_samples
from sublance.io.reading import Table, parse_missing
from sublance.training.columns import choose_roles
from sublance.training.fillings import find_filling
from sublance.training.options import FitOptions
from sublance.training.spec import Spec


class Asked(NamedTuple):
    lab: set[str]
    insisted: set[str]
    candidates: list[str]
    left_out: dict[str, str]


def asked_roles(table: Table, main: Table, spec: Spec, options: FitOptions) -> Asked:
    """The lab columns and inputs that the user settled, all to consider, and those ruled out."""
    lab, insisted, ignored = (
        set(split_names(names, table)) for names in (options.lab, options.inputs, options.ignore)
    )
    split_names(options.text, table)
    for name in parse_missing(options.missing):
        table.column(name or spec.target)
    if spec.target in insisted:
        raise SublanceError(
            f"{spec.target} is the target and cannot be an input: its past results are used anyway."
        )
    if both := insisted & (lab | ignored) or lab & ignored:
        raise SublanceError(
            f"{min(both)} is named in more than one of --inputs, --lab and --ignore."
        )
    if spec.joins and not insisted:
        lab |= set(main.frame.columns) - ignored

    means = {join.mean_of(name) for join in spec.joins for name in join.columns}
    clocks = {
        options.each and table.find(options.each),
        spec.target,
        spec.time,
        spec.key,
        spec.reported,
        *means,
    }
    names = [name for name in table.frame.columns if name not in clocks]
    left_out = {name: "named in --ignore" for name in names if name in ignored}
    if insisted:
        unasked = [name for name in names if name not in insisted | lab | ignored]
        left_out |= dict.fromkeys(unasked, "not named in --inputs")
    if spec.group and spec.group not in insisted:
        left_out[spec.group] = "it names the group"
    return Asked(lab, insisted, [name for name in names if name not in left_out], left_out)


def split_names(given: Sequence[str], table: Table) -> list[str]:
    """Columns from a list in which an item may be several names with commas between."""
    names = []
    for item in given:
        parts = [item] if table.find(item) else item.replace("，", ",").split(",")
        names += [table.column(part) for part in parts if part.strip()]
    return names


def settle_roles(
    training: Table, time: Floats, group: Ints, asked: Asked, spec: Spec
) -> dict[str, str]:
    """Fill in the spec's inputs and lab columns. Gives the columns left out, with the reasons."""
    filled = {}
    for name in (spec.target, *asked.candidates):
        filled[name] = training.frame[name].is_not_null().to_numpy()
        # Only between the target's samples can it show that a column was filled in with it.
        worth_a_look = name == spec.target or name in asked.lab or not filled[spec.target].all()
        if spec.ordered and worth_a_look and training.frame[name].dtype.is_float():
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
    roles = choose_roles(
        training, y, filled, along, len(np.unique(group)), asked.lab, asked.insisted
    )
    spec.inputs = [n for name in roles.inputs for n in (name, *_means(name, spec, training))]
    spec.lab_columns, spec.categories, spec.constants = (
        roles.lab_columns,
        roles.categories,
        roles.constants,
    )
    spec.fillings = {name: spec.fillings[name] for name in spec.results if name in spec.fillings}
    spec.sums = {name: terms for name, terms in spec.sums.items() if name in spec.inputs}
    if late := set(spec.read_inputs) & {*spec.results, *asked.lab}:
        raise SublanceError(f"A sum cannot use {min(late)}: it only comes with the lab result.")
    for name in spec.tested:
        if name in {*spec.results, *asked.lab}:
            raise SublanceError(f"--when cannot test {name}: it only comes with the lab result.")
    return asked.left_out | roles.left_out


def _means(name: str, spec: Spec, table: Table) -> list[str]:
    means = [join.mean_of(name) for join in spec.joins if name in join.columns]
    return [
        mean for mean in means if mean in table.frame.columns and table.frame[name].dtype.is_float()
    ]
