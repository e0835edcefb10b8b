"""A heat's final chemistry, from a sensor of each element."""

from dataclasses import replace

from sublance.base.store import stored
from sublance.engine.events import Estimates
from sublance.engine.pipeline import Output
from sublance.engine.rows import Cells

_OF_AN_ELEMENT = ("estimate", "low", "high", "status")


@stored("final-contents", fixed=True)
class FinalContents(Output):
    """For each element, `Mn_estimate`, `Mn_low` and `Mn_high` in per cent, and `Mn_status`."""

    factors: dict[str, float]
    """In the estimators' order: the per cent that one unit of each element's column stands for."""

    @property
    def names(self) -> list[str]:
        return [f"{element}_{name}" for element in self.factors for name in _OF_AN_ELEMENT]

    def applied(self, answer: Estimates, estimates: list[Estimates], cells: Cells) -> Estimates:
        columns = []
        for factor, each in zip(self.factors.values(), estimates, strict=True):
            columns += [factor * each.estimate, factor * each.low, factor * each.high, each.status]
        return replace(answer, outputs=answer.outputs | dict(zip(self.names, columns, strict=True)))
