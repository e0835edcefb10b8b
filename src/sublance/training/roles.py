"""Gives each column its role: first as the user asked, then as the training rows show."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from typing import NamedTuple

import numpy as np
import polars as pl

from sublance.base.arrays import Bools, Floats, Ints
from sublance.base.errors import SublanceError, about_option
from sublance.base.languages import _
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
    _refuse_unknown_columns(table, spec, options)
    if spec.heat_samples and spec.heat_samples.names.samples in ignored:
        raise SublanceError(
            _(
                "{name} cannot be left out: by it the sensor knows that a heat has no result yet.",
                name=spec.heat_samples.names.samples,
            ),
            option="ignore",
        )

    # To say that a total is known from the start rules nothing else out.
    is_complete = bool(insisted.difference(untimed))
    if any(not join.events for join in spec.joins) and not is_complete:
        lab |= set(main.frame.columns) - ignored
    left_out: dict[str, str] = {name: _("named in --ignore") for name in names if name in ignored}
    if is_complete:
        of_samples = spec.heat_samples.made if spec.heat_samples else []
        unasked = [name for name in names if name not in {*insisted, *lab, *ignored, *of_samples}]
        left_out |= dict.fromkeys(unasked, _("not named in --inputs"))
    for name in untimed:
        if name in names and name not in {*insisted, *lab, *left_out}:
            left_out[name] = _(
                "a total with no time, known only when its {key} is over", key=spec.key
            )
    if spec.group and spec.group not in insisted:
        left_out[spec.group] = _("it names the group")
    return Asked(lab, insisted, [name for name in names if name not in left_out], left_out)


def _refuse_unknown_columns(table: Table, spec: Spec, options: FitOptions) -> None:
    """Of --text and --missing, which were applied as the files were read and passed over these."""
    with about_option("text"):
        split_names(options.text, table)
    joined = [own for join in spec.joins for own in join.columns.values()]
    with about_option("missing"):
        for name in parse_missing(options.missing):
            if name and not match(name, joined):
                table.column(name)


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
    for option in ("ignore", "lab", "inputs"):
        with about_option(option):
            named, found = _named_and_fitting(
                getattr(options, option), known, [*offered, *stands_for]
            )
        exact.append({made for name in named for made in stands_for.get(name, [name])})
        fitting.append({made for name in found for made in stands_for.get(name, [name])})
    ignored, lab, insisted = exact
    if spec.target in insisted:
        raise SublanceError(
            _(
                "{target} is the target and cannot be an input: its past results are used anyway.",
                target=spec.target,
            ),
            option="inputs",
        )
    if both := insisted & (lab | ignored) or lab & ignored:
        raise SublanceError(
            _("{name} is named in more than one of --inputs, --lab and --ignore.", name=min(both)),
            option="inputs" if min(both) in insisted else "lab",
        )
    for own, fitted in zip(exact, fitting, strict=True):
        own |= fitted.difference(*exact)
    if rolled_up := lab.intersection(spec.rolled_up):
        raise SublanceError(
            _("{name} is made of events, and cannot be a lab column.", name=min(rolled_up)),
            option="lab",
        )
    return exact


def _named_and_fitting(
    given: Sequence[str], table: Table, offered: list[str]
) -> tuple[list[str], list[str]]:
    """The columns that a list names, and those of the `offered` that fit its patterns."""
    named, fitting = [], []
    for item in _items(given, table):
        if table.find(item) or not _is_pattern(item):
            named.append(table.column(item))
        elif matching(item, table.frame.columns):
            fitting += matching(item, offered)
        else:
            raise SublanceError(
                _(
                    "No column of {table} fits the pattern {pattern!r}.",
                    table=table.name,
                    pattern=item,
                )
            )
    return named, fitting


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
    filled = _really_filled(training, time, group, asked, spec)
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
    spec.lab_columns = roles.lab_columns
    spec.categories, spec.constants = roles.categories, roles.constants
    spec.fillings = {name: spec.fillings[name] for name in spec.results if name in spec.fillings}
    _refuse_early_use({*spec.results, *asked.lab}, spec)
    why_late = {name: why for name, why in late.items() if name in spec.lab_columns}
    return Settled(asked.left_out | roles.left_out, why_late)


def _really_filled(
    training: Table, time: Floats, group: Ints, asked: Asked, spec: Spec
) -> dict[str, Bools]:
    """The rows at which each column has a value of its own, and not one that an export filled in.

    How each column was filled in goes into the spec.
    """
    filled = {}
    for name in (spec.target, *asked.candidates):
        filled[name] = training.frame[name].is_not_null().to_numpy()
        # Only between the target's samples can it show that a column was filled in with it.
        worth_a_look = name == spec.target or name in asked.lab or not filled[spec.target].all()
        is_raw_number = name not in spec.rolled_up and training.frame[name].dtype.is_float()
        if not (spec.ordered and worth_a_look and is_raw_number):
            continue
        values = training.numbers(name)
        if filling := find_filling(values, time, group):
            spec.fillings[name] = filling
            real = np.isfinite(real_samples(values, time, group, filling))
            # A set point that happens to change on the hour is not renewed with each sample.
            if name == spec.target or real[filled[spec.target]].mean() > 0.5:
                filled[name] = real
    return filled


def _refuse_early_use(lab_columns: set[str], spec: Spec) -> None:
    if used := lab_columns.intersection(spec.read_inputs):
        raise SublanceError(
            _(
                "A sum, or a formula over several tables, cannot use {name}: it only comes with "
                "the lab result.",
                name=min(used),
            )
        )
    if used := lab_columns.intersection(spec.terms_of(spec.tested)):
        raise SublanceError(
            _("--when cannot test {name}: it only comes with the lab result.", name=min(used)),
            option="when",
        )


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
        late |= {name: _("the target is worked out from it") for name in free if name in behind}
    for name, term in spec.formulas.items():
        if used := {spec.target, *asked.lab, *late}.intersection(term.columns):
            if name in asked.insisted and spec.target in spec.raw_columns([name]):
                raise SublanceError(
                    _("{name} is made of the target, so it cannot be an input.", name=name),
                    option="inputs",
                )
            if name in free:
                late[name] = _("it is worked out from {name}", name=min(used))
    return late


def _means(name: str, spec: Spec, table: Table) -> list[str]:
    means = [join.mean_of(name) for join in spec.joins if name in join.columns]
    return [
        mean for mean in means if mean in table.frame.columns and table.frame[name].dtype.is_float()
    ]
