"""What the plant's history says would follow a lasting change of some tags."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from sublance.base.arrays import Floats
from sublance.base.errors import SublanceError, listing, unknown_column
from sublance.base.lengths import roughly
from sublance.base.names import match
from sublance.engine.application import Application
from sublance.engine.events import Span
from sublance.engine.explaining import plain_estimator
from sublance.engine.intake.formulas import Formulas
from sublance.engine.sensor.drivers import Driver, Response
from sublance.report.summary import aligned, number, signed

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

    def __str__(self) -> str:
        asked = listing([f"{name} by {signed(change)}" for name, change in self.changes.items()])
        if self.cannot_tell:
            return "\n".join(
                [
                    f"The plant's history cannot tell what changing {asked} would do.",
                    *self.cannot_tell,
                ]
            )
        *_, (_, change, low, high) = self.rows.rows()
        size = (
            f"{signed(change)} {self.unit}".strip()
            + f" (90 % interval {signed(low)} to {signed(high)})"
        )
        lines = [f"Changing {asked} for good moves {self.target} by {size}."]
        if low <= 0 <= high:
            lines = [f"Changing {asked} has no clear effect on {self.target}: {size}."]
        elif self.rows.height > 1:
            settled = self.rows.filter(pl.col("change") / change >= _SETTLED)["rows"][0]
            lines.append(f"Most of that has come {self._after(settled)}.")
        if self.rows.height > 1:
            table = [
                [self._after(rows).capitalize(), *map(signed, rest)]
                for rows, *rest in self.rows.rows()
            ]
            lines += ["", *aligned([["", "Change", "From", "To"], *table]), ""]
        lines.append(
            "This holds all other tags still. It is what the history shows, and no trial: anything "
            "that was not logged and moved with the tag is counted in."
        )
        return "\n".join(lines)

    def _after(self, rows: int) -> str:
        if not rows:
            return "at once"
        clock = f" ({roughly(rows * self.step_seconds)})" if self.step_seconds else ""
        return f"after {Span(rows=rows)}{clock}"


def what_if(application: Application, changes: Mapping[str, float | str]) -> WhatIf:
    estimator, layout = plain_estimator(application), application.layout
    if not changes:
        raise SublanceError("Name a change, as in: --change Coal=+3")
    if not any(driver.response for driver in estimator.drivers):
        raise SublanceError("This sensor holds no responses: fit it again, on 20 results or more.")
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
        raise SublanceError(f"That leaves every input of {application.target} as it is.")
    rows = _summed(parts)
    unit, step = layout.units.get(application.target, ""), layout.step if layout.time else 0.0
    return WhatIf(application.target, asked, reasons, rows.clear() if reasons else rows, unit, step)


def _latest_values(application: Application) -> dict[str, float]:
    """Of each input that is a number, and of each column behind a formula."""
    estimator, layout = plain_estimator(application), application.layout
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
    if match(given, plain_estimator(application).columns.categories):
        raise SublanceError(f"{given} is a text. The fit's report gives the effect of each value.")
    for name, term in application.layout.formulas.items():
        if match(given, term.columns):
            raise SublanceError(f"The sensor knows {given} only through {name}: change that.")
    raise unknown_column("The sensor", given, list(called))


def _in_its_unit(name: str, change: float | str, now: float) -> float:
    """A number, or text with a sign, is a change. Text with no sign is a new value."""
    if not isinstance(change, str):
        change = f"{change:+}"
    if not (found := _CHANGE.fullmatch(change.strip().replace(",", ".").replace("−", "-"))):
        raise SublanceError(
            f"Give the change of {name} as +3, -3 or +5%, or a new value as 33, not {change!r}."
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
        formulas |= stage.formulas if isinstance(stage, Formulas) else {}
    before = {name: np.array([value]) for name, value in now.items()}
    after, moved = (
        before | {name: before[name] + change for name, change in asked.items()},
        dict(asked),
    )
    for name, term in formulas.items():
        if name not in asked and not moved.keys().isdisjoint(term.columns):
            if lacking := [column for column in term.columns if column not in before]:
                raise SublanceError(f"{name} also needs {listing(lacking)}: change {name} itself.")
            before[name], after[name] = term.values(before, 1), term.values(after, 1)
            moved[name] = (after[name] - before[name]).item()
    return moved


def _doubts(driver: Driver, changed: list[str], spreads: float, target: str) -> list[str]:
    assert driver.response
    response, reasons = driver.response, []
    others = [name for name in driver.columns if name not in changed]
    if response.moved_with:
        partners = listing([*others, *response.moved_with])
        reasons.append(f"{listing(changed)} never moved alone, but only with {partners}.")
    elif others:
        change, margin = spreads * response.change[-1], abs(spreads) * response.margin[-1]
        reasons.append(
            f"{listing(changed)} never moved without {listing(others)}. With all of them moving "
            f"as they did, {target} moved by {signed(change)} ± {number(margin, 2)}."
        )
    if len(response.opposed_gains):
        low, high = map(signed, sorted(spreads * response.opposed_gains))
        reasons.append(
            f"The effect of {listing(changed)} changes sign: in one period of the history it would "
            f"have moved {target} by {low}, and in another by {high}."
        )
    return reasons


def _if_unseen(name: str, now: float, change: float, low: float, high: float) -> list[str]:
    margin = _BEYOND_THE_RANGE * (high - low)
    if low - margin <= now + change <= high + margin and abs(change) <= high - low + margin:
        return []
    return [
        f"That takes {name} from {number(now)} to {number(now + change)}, outside what was seen, "
        f"which is {number(low)} to {number(high)}."
    ]


def _summed(parts: list[tuple[Response, float]]) -> pl.DataFrame:
    """The margins are added, which is safe however the drivers' errors go together."""
    rows = max((response.rows for response, _ in parts), key=len)
    change = sum(spreads * np.interp(rows, each.rows, each.change) for each, spreads in parts)
    margin = sum(abs(spreads) * np.interp(rows, each.rows, each.margin) for each, spreads in parts)
    return pl.DataFrame(
        {"rows": rows, "change": change, "low": change - margin, "high": change + margin}
    )
