"""What the plant's history says would follow a lasting change of some tags."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from sublance.base.arrays import Floats
from sublance.base.errors import SublanceError, listing, unknown_column
from sublance.base.languages import N_, _, joined
from sublance.base.names import match
from sublance.engine.application import Application
from sublance.engine.explaining import can_explain, main_sensor
from sublance.engine.intake.formulas import Formulas
from sublance.engine.sensor.drivers import Driver, Response
from sublance.report.summary import aligned, moved_with, number, rows_and_time, signed, with_unit

_CHANGE = re.compile(r"([+-]?)\s*(\d+\.?\d*(?:e[+-]?\d+)?|\.\d+)\s*(%?)", re.I)
_BEYOND_THE_RANGE = 0.1
"""The share of a tag's range by which a change may take it outside what was seen."""
_SETTLED = 0.9


@dataclass
class WhatIf:
    """Printing it gives the answer in words."""

    target: str
    changes: dict[str, float]
    """By how much each tag is changed, in its own unit."""
    cannot_tell: list[str]
    """A sentence for each reason why the history cannot tell. With any, there are no `rows`."""
    rows: pl.DataFrame
    """So many `rows` after the change: the `change` of the target, and its 90 % interval."""
    unit: str = ""
    step_seconds: float = 0.0
    """The time from row to row, or 0 for a sensor with no clock."""

    @property
    def summary(self) -> dict[str, Any]:
        """What `sublance what-if --json` prints."""
        found = {"target": self.target, "changes": self.changes, "cannot_tell": self.cannot_tell}
        return found | {"response": self.rows.to_dicts()}

    @property
    def sentences(self) -> list[str]:
        """The answer in words, with what it rests on last."""
        changes = [
            _("{name} by {change}", name=name, change=signed(change))
            for name, change in self.changes.items()
        ]
        asked = listing(changes)
        if self.cannot_tell:
            opening = _(
                "The plant's history cannot tell what changing {changes} would do.", changes=asked
            )
            return [opening, *self.cannot_tell]

        change, low, high = self.rows.row(-1)[1:]
        is_clear = not low <= 0 <= high
        if is_clear:
            effect = N_(
                "Changing {changes} for good moves {target} by {size} (90 % interval {low} to "
                "{high})."
            )
        else:
            effect = N_(
                "Changing {changes} has no clear effect on {target}: {size} (90 % interval {low} "
                "to {high})."
            )
        size = with_unit(signed(change), self.unit)
        lines: list[str] = [
            _(
                effect,
                changes=asked,
                target=self.target,
                size=size,
                low=signed(low),
                high=signed(high),
            )
        ]
        if is_clear and self.rows.height > 1:
            lines.append(self._when_settled(change))
        lines.append(
            _(
                "This holds all other tags still. It is what the history shows, and no trial: "
                "anything that was not logged and moved with the tag is counted in."
            )
        )
        return lines

    def __str__(self) -> str:
        lines = self.sentences
        if self.rows.height > 1:
            *answer, caveat = lines
            lines = [*answer, "", *aligned(self._table()), "", caveat]
        return joined(lines, "\n")

    def _when_settled(self, whole: float) -> str:
        if rows := self.rows.filter(pl.col("change") / whole >= _SETTLED)["rows"][0]:
            return _(
                "Most of that has come after {time}.", time=rows_and_time(rows, self.step_seconds)
            )
        return _("Most of that has come at once.")

    def _table(self) -> list[list[str]]:
        table: list[list[str]] = [
            [_("Time since"), _("Change of the target"), _("At least"), _("At most")]
        ]
        for rows, *sizes in self.rows.rows():
            time = rows_and_time(rows, self.step_seconds) if rows else _("At once")
            table.append([time, *map(signed, sizes)])
        return table


def what_if(application: Application, changes: Mapping[str, float | str]) -> WhatIf:
    if application.plant == "alloy":
        raise SublanceError(
            _(
                "A shop's history cannot tell what a change would do, since operators dose for "
                "what the record lacks. Give the changed recipe to `sublance alloy advise "
                "--planned`, which goes by the mass balance."
            )
        )
    estimator, layout = main_sensor(application), application.layout
    if not changes:
        raise SublanceError(_("Name a change, as in: --change Coal=+3"))
    if not any(driver.response for driver in estimator.drivers):
        raise SublanceError(
            _("This sensor holds no responses: fit it again, on 20 results or more.")
        )
    now, asked = _latest_values(application), dict[str, float]()
    for given, change in changes.items():
        name = _tag_called(given, application, now)
        asked[name] = _in_its_unit(name, change, now[name])

    moved = _with_formulas(application, now, asked)
    scaling, input_tags = estimator.sensor.features.input_scaling, estimator.columns.input_tags
    reasons, parts = list[str](), list[tuple[Response, float]]()
    for driver in estimator.drivers:
        own = [name for name in driver.columns if moved.get(name)]
        if own and driver.response:
            tags = [
                next(t for t in driver.tags.tolist() if layout.tag_behind(input_tags[t]) == name)
                for name in own
            ]
            signs = driver.signs[np.isin(driver.tags, tags)]
            spreads = float(np.mean([moved[name] for name in own] * signs / scaling.spread[tags]))
            parts.append((driver.response, spreads))
            reasons += _doubts(driver, own, spreads, application.target)
            for name, tag in zip(own, tags, strict=True):
                reasons += _if_unseen(
                    name, now[name], moved[name], scaling.low[tag], scaling.high[tag]
                )
    if not parts:
        raise SublanceError(
            _("That leaves every input of {target} as it is.", target=application.target)
        )
    rows = _summed(parts)
    unit, step = layout.units.get(application.target, ""), layout.step if layout.time else 0.0
    return WhatIf(application.target, asked, reasons, rows.clear() if reasons else rows, unit, step)


def changeable_tags(application: Application) -> list[str]:
    """The files' own names for the tags that `what_if` may be asked about."""
    if application.plant == "alloy" or not can_explain(application):
        return []
    return [application.layout.renamed.get(name, name) for name in _latest_values(application)]


def _latest_values(application: Application) -> dict[str, float]:
    """Of each input that is a number, and of each column behind a formula."""
    estimator, layout = main_sensor(application), application.layout
    scaling, log = estimator.sensor.features.input_scaling, estimator.sensor.log
    inputs = dict[str, float]()
    for tag, name in enumerate(estimator.columns.input_tags):
        if name not in estimator.columns.categories:
            inputs.setdefault(
                layout.tag_behind(name),
                _last_of(log.values[log.running, tag], scaling.centre.item(tag)),
            )
    cells = application.history.rows.cells
    return {n: _last_of(cells[n], np.nan) for n in layout.numbers if n in cells} | inputs


def _last_of(values: Floats, default: float) -> float:
    return np.append(default, values[np.isfinite(values)]).item(-1)


def _tag_called(given: str, application: Application, now: dict[str, float]) -> str:
    """A name may leave out its unit, as `Coal` for `Coal (t/h)`."""
    called = {application.layout.renamed.get(name, name): name for name in now}
    bare = [name for name in called if match(given, [re.sub(r"\s*[(\[（,].*", "", name)])]
    if found := match(given, called) or (bare[0] if len(bare) == 1 else None):
        return called[found]
    if match(given, main_sensor(application).columns.categories):
        raise SublanceError(
            _("{name} is a text. The fit's report gives the effect of each value.", name=given)
        )
    for name, term in application.layout.formulas.items():
        if match(given, term.columns):
            raise SublanceError(
                _(
                    "The sensor knows {name} only through {formula}: change that.",
                    name=given,
                    formula=name,
                )
            )
    raise unknown_column(_("The sensor"), given, list(called))


def _in_its_unit(name: str, change: float | str, now: float) -> float:
    """A number, or text with a sign, is a change. Text with no sign is a new value."""
    if not isinstance(change, str):
        change = f"{change:+}"
    if not (found := _CHANGE.fullmatch(change.strip().replace(",", ".").replace("−", "-"))):
        raise SublanceError(
            _(
                "Give the change of {name} as +3, -3 or +5%, or a new value as 33, not {change!r}.",
                name=name,
                change=change,
            )
        )
    sign, size, per_cent = found[1], float(found[1] + found[2]), found[3]
    if not sign:
        return size - now
    return size * abs(now) / 100 if per_cent else size


def _with_formulas(
    application: Application, now: dict[str, float], asked: dict[str, float]
) -> dict[str, float]:
    """The changes, with those of the inputs that are worked out from them."""
    formulas = dict(application.layout.formulas)
    for stage in application.pipeline.stages:
        if isinstance(stage, Formulas):
            formulas |= stage.formulas
    before = {name: np.array([value]) for name, value in now.items()}
    after = before | {name: before[name] + change for name, change in asked.items()}
    moved = dict(asked)
    for name, term in formulas.items():
        if name not in asked and not moved.keys().isdisjoint(term.columns):
            if lacking := [column for column in term.columns if column not in before]:
                raise SublanceError(
                    _(
                        "{name} also needs {columns}: change {name} itself.",
                        name=name,
                        columns=listing(lacking),
                    )
                )
            before[name], after[name] = term.values(before, 1), term.values(after, 1)
            moved[name] = (after[name] - before[name]).item()
    return moved


def _doubts(driver: Driver, changed: list[str], spreads: float, target: str) -> list[str]:
    assert driver.response
    response, names, reasons = driver.response, listing(changed), list[str]()
    others = [name for name in driver.columns if name not in changed]
    if response.moved_with:
        partners = listing([*others, *moved_with(response, target)])
        reasons.append(
            _("{names} never moved alone, but only with {others}.", names=names, others=partners)
        )
    elif others:
        change, margin = spreads * response.change[-1], abs(spreads) * response.margin[-1]
        reasons.append(
            _(
                "{names} never moved without {others}. With all of them moving as they did, "
                "{target} moved by {change} ± {margin}.",
                names=names,
                others=listing(others),
                target=target,
                change=signed(change),
                margin=number(margin, 2),
            )
        )
    if len(response.opposed_gains):
        low, high = map(signed, sorted(spreads * response.opposed_gains))
        reasons.append(
            _(
                "The effect of {names} changes sign: in one period of the history it would have "
                "moved {target} by {low}, and in another by {high}.",
                names=names,
                target=target,
                low=low,
                high=high,
            )
        )
    return reasons


def _if_unseen(name: str, now: float, change: float, low: float, high: float) -> list[str]:
    margin = _BEYOND_THE_RANGE * (high - low)
    if low - margin <= now + change <= high + margin and abs(change) <= high - low + margin:
        return []
    return [
        _(
            "That takes {name} from {now} to {then}, outside what was seen in all but a few "
            "rows: {low} to {high}.",
            name=name,
            now=number(now),
            then=number(now + change),
            low=number(low),
            high=number(high),
        )
    ]


def _summed(parts: list[tuple[Response, float]]) -> pl.DataFrame:
    """The margins are added, which is safe however the drivers' errors go together."""
    rows = max((response.rows for response, _spreads in parts), key=len)
    change = sum(spreads * np.interp(rows, each.rows, each.change) for each, spreads in parts)
    margin = sum(abs(spreads) * np.interp(rows, each.rows, each.margin) for each, spreads in parts)
    return pl.DataFrame(
        {"rows": rows, "change": change, "low": change - margin, "high": change + margin}
    )
