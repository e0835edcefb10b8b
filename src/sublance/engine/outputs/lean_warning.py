"""The warning that a pot is about to run out of alumina."""

from dataclasses import replace

from sublance.base.store import stored
from sublance.engine.events import Estimates
from sublance.engine.pipeline import Output
from sublance.engine.rows import Cells


@stored("lean-warning", fixed=True)
class LeanWarning(Output):
    """On while a pot is near its anode effect. During one it would be no news."""

    margin: float
    """The points of alumina above an anode effect, below which it is on."""

    @property
    def names(self) -> list[str]:
        return ["warning"]

    def applied(self, answer: Estimates, estimates: list[Estimates], cells: Cells) -> Estimates:
        warning = (answer.outputs["margin"] < self.margin) & ~cells["effect"]
        return replace(answer, outputs=answer.outputs | {"warning": warning})
