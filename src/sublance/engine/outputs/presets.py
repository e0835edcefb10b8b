"""Levelling presets that a mill may apply: in whole steps, within its limits, or withheld."""

from dataclasses import replace
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sublance.base.arrays import Bools, Floats, Objects, Texts
from sublance.base.messages import Remark, status_of
from sublance.base.store import stored
from sublance.engine.events import Estimates
from sublance.engine.levelling.remarks import ALARMS, DOUBTS, FAULTS, NOTES, remarks_in
from sublance.engine.levelling.steering import steered, wanted
from sublance.engine.outputs.applicability import ApplicabilityDomain
from sublance.engine.pipeline import Output
from sublance.engine.rows import Cells

STAND_OUTPUTS = ("preset", "low", "high", "opens", "status")
ALARM = "alarm"
"""The output that is true while the bars have gone bad, and the status of a preset given then."""
LIMITED = Remark("limited")
_OTHER_SIDE = {"drive": "operator", "operator": "drive", "": ""}


def output_name(stand: str, part: str) -> str:
    """
    >>> output_name("F1", "preset")
    'F1_preset'
    """
    return f"{stand}_{part}"


@stored("levelling-actuator", fixed=True)
class Actuator:
    """What the mill allows of any stand's levelling."""

    step_mm: float
    lowest_step: float
    highest_step: float
    """The limits, in whole steps."""
    positive_opens: str
    """The side that a positive preset opens: "drive", "operator", or "" if it is not known."""

    def side_opened(self, presets: Floats) -> Texts:
        sides = np.full(len(presets), "", object)
        sides[presets > 0] = self.positive_opens
        sides[presets < 0] = _OTHER_SIDE[self.positive_opens]
        return sides


class Allowed(NamedTuple):
    """One stand's answer, in the mill's own unit and sign."""

    preset: Floats
    low: Floats
    high: Floats
    baseline: Floats
    limited: Bools


@stored("preset-stand", fixed=True)
class PresetStand:
    name: str
    to_mm: float
    """One of the mill's own units of this stand's preset, in mm."""
    inputs: list[str]
    """The columns that its preset cannot do without."""
    domain: ApplicabilityDomain

    def objections(self, cells: Cells, count: int) -> list[Remark | None]:
        """Why each bar gets no preset, if there is a reason."""
        variables, blank = self.domain.variables, np.full(count, np.nan)
        values = np.array([cells.get(name, blank) for name in variables]).T
        missing = np.isnan([cells.get(name, blank) for name in self.inputs]).reshape(-1, count).T
        outside, unlike = self.domain.out_of_range(values), self.domain.unlike_good_coils(values)
        found: list[Remark | None] = [None] * count
        for bar in np.flatnonzero(missing.any(axis=1) | outside.any(axis=1) | unlike):
            if missing[bar].any():
                found[bar] = Remark(
                    "withheld:missing", (tuple(compress(self.inputs, missing[bar])),)
                )
            elif outside[bar].any():
                found[bar] = Remark(
                    "withheld:out-of-range", (tuple(compress(variables, outside[bar])),)
                )
            else:
                found[bar] = Remark("withheld:unlike")
        return found

    def allowed(self, own: Estimates, held: Floats, withheld: Bools, actuator: Actuator) -> Allowed:
        """In whole steps and inside the mill's limits. `held` is the estimate, kept to what works.

        The band and the baseline could be taken for presets, so they keep to the limits too.
        """
        step = actuator.step_mm / self.to_mm
        lowest = round(actuator.lowest_step * step, 9)
        highest = round(actuator.highest_step * step, 9)
        columns = [own.estimate, held, own.low, own.high, own.baseline]
        estimate, held, low, high, baseline = np.where(withheld, np.nan, columns)
        steps = np.round(held / step)
        # Adding zero turns -0.0 into 0.0.
        preset = (steps * step).round(9).clip(lowest, highest) + 0.0
        return Allowed(
            preset,
            np.minimum(low.round(3), preset).clip(lowest, highest),
            np.maximum(high.round(3), preset).clip(lowest, highest),
            baseline.clip(lowest, highest),
            limited=np.abs(preset - estimate) > 0.501 * step,
        )


@stored("presets", fixed=True)
class Presets(Output):
    """Each stand's preset as named outputs. The answer itself is the first stand's."""

    stands: list[PresetStand]
    """One for each estimator, in rolling order."""
    actuator: Actuator
    steers: bool = False
    """Whether the presets are those of the steering. Otherwise they are the estimators' own."""
    in_shadow: bool = False
    """Nobody will apply them, so they are given under an alarm, and before they are proven."""

    @property
    def names(self) -> list[str]:
        own = [output_name(stand.name, part) for stand in self.stands for part in STAND_OUTPUTS]
        return [*own, ALARM]

    def applied(self, answer: Estimates, estimates: list[Estimates], cells: Cells) -> Estimates:
        count = len(answer)
        remarks = self._objections(cells, count)
        withheld, limited = remarks.astype(bool), np.zeros(count, bool)
        allowed, outputs = list[Allowed](), dict[str, NDArray[Any]]()
        alarms = remarks_in(cells, ALARMS, count)
        warned = np.zeros(count, bool) if self.in_shadow else alarms.astype(bool)
        for stand, found in zip(self.stands, estimates, strict=True):
            held = found.estimate.clip(stand.domain.lowest, stand.domain.highest)
            if self.steers:
                found = replace(found, estimate=cells[wanted(stand.name)])
                held = cells[steered(stand.name)]
            allowed.append(own := stand.allowed(found, held, withheld, self.actuator))
            status = np.full(count, "ok", object)
            status[own.limited], status[warned], status[withheld] = "limited", ALARM, "withheld"
            limited |= own.limited
            parts = own.preset, own.low, own.high, self.actuator.side_opened(own.preset), status
            for part, values in zip(STAND_OUTPUTS, parts, strict=True):
                outputs[output_name(stand.name, part)] = values
        outputs[ALARM], notes = alarms.astype(bool), remarks_in(cells, NOTES, count)
        for bar in np.flatnonzero(~withheld):
            remarks[bar] = (LIMITED, *notes[bar]) if limited[bar] else notes[bar]
            if warned[bar]:
                remarks[bar] = (*alarms[bar], *remarks[bar])
        first = allowed[0]
        return Estimates(first.preset, first.low, first.high, first.baseline, remarks, outputs)

    def _objections(self, cells: Cells, count: int) -> Objects:
        """Each bar's reasons for getting no presets. The stands steer together, or not at all."""
        found = remarks_in(cells, FAULTS, count).copy()
        for stand in self.stands:
            for bar, objection in enumerate(stand.objections(cells, count)):
                if objection and not found[bar]:
                    found[bar] = (objection,)
        if self.in_shadow:
            return found
        alarms, doubts = remarks_in(cells, ALARMS, count), remarks_in(cells, DOUBTS, count)
        for bar in range(count):
            if status_of(alarms[bar]) == "withheld":
                found[bar] = (*alarms[bar], *found[bar])
            elif found[bar]:
                found[bar] = (*found[bar], *alarms[bar])
            elif self.steers and doubts[bar]:
                found[bar] = (*doubts[bar], *alarms[bar])
        return found


@stored("unknown-limits", fixed=True)
class UnknownLimits(Output):
    """Withholds every preset of a sensor that has been parted from its mill's limits."""

    @property
    def names(self) -> list[str]:
        return []

    def applied(self, answer: Estimates, estimates: list[Estimates], cells: Cells) -> Estimates:
        return Estimates.none(len(answer), (Remark("withheld:no-limits"),))
