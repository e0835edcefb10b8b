"""A plant's own rule for the warning that a pot is about to run out of alumina."""

from dataclasses import replace

from sublance.base.store import stored
from sublance.engine.events import Estimates
from sublance.engine.pipeline import Output
from sublance.engine.rows import Cells


@stored("lean-warning", fixed=True)
class LeanWarning(Output):
    """Takes the place of the filter's warning. During an anode effect it would be no news."""

    margin: float
    """The points of alumina above an anode effect, below which it is on."""

    @property
    def names(self) -> list[str]:
        return []

    def applied(self, answer: Estimates, estimates: list[Estimates], cells: Cells) -> Estimates:
        silent = cells["effect"] | cells["dead_voltage"]
        warning = (answer.outputs["margin"] < self.margin) & ~silent
        return replace(answer, outputs=answer.outputs | {"warning": warning})
