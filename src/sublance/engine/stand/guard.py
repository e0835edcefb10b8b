"""Lets a stand's regions run behind the filter's check of the instruments."""

from dataclasses import replace

import numpy as np

from sublance.base.messages import status_of
from sublance.base.store import stored
from sublance.engine.events import Estimates
from sublance.engine.pipeline import Output, Stage, Stream
from sublance.engine.rows import Cells
from sublance.engine.stand.estimator import StandFilter

_CELLS = {name: f"\0filter's {name}" for name in ("estimate", "low", "high", "baseline", "remarks")}
_SOUND = ("ok", "stale-lab")


@stored("stand-guard")
class Guard(Stage):
    """Passes on only the readings that the filter has learned, and keeps its answers as columns."""

    filter: StandFilter

    def run(self, stream: Stream) -> None:
        issued, samples = self.filter.issue(stream), stream.results.sample
        stream.cells |= {cell: getattr(issued.answers, name) for name, cell in _CELLS.items()}
        stream.declined |= issued.declined
        stream.results = stream.results[np.isin(samples, issued.learned)]


@stored("stand-fallback", fixed=True)
class Fallback(Output):
    """Gives the filter's answer wherever the filter has more to say than that a coil is new."""

    @property
    def names(self) -> list[str]:
        return []

    def applied(self, answer: Estimates, estimates: list[Estimates], cells: Cells) -> Estimates:
        remarks = cells[_CELLS["remarks"]].tolist()
        in_trouble = np.array([status_of(each) not in _SOUND for each in remarks], bool)
        chosen = {
            name: np.where(in_trouble, cells[cell], getattr(answer, name))
            for name, cell in _CELLS.items()
        }
        return replace(answer, **chosen)  # type: ignore[arg-type]
