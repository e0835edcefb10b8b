"""Parts the training rows from the test rows, and finds which of them a guess may rest on."""

from dataclasses import dataclass

import numpy as np

from sublance.base.arrays import Bools, Floats
from sublance.base.errors import SublanceError
from sublance.base.languages import _
from sublance.engine.events import Readings
from sublance.engine.history.samples import results_of_file
from sublance.engine.rows import Rows
from sublance.engine.sensor.timing import Timing
from sublance.io.order import Ordered
from sublance.io.source import main_rows
from sublance.training.clocks import set_pace
from sublance.training.spec import Spec

FEWEST_RESULTS = 12


@dataclass
class Split:
    """The rows' clocks, and which rows a guess may rest on."""

    labels: Rows
    """Each row's time, key and group."""
    time: Floats
    """Each row's time for the sensor, which is a count where there is no clock."""
    timing: Timing
    cut: int
    """The number of training rows."""
    in_time: Bools
    """For each of those, whether its result would precede the first test estimate."""
    readable: Rows
    """The `labels` of the rows that are read before the test begins."""


def split_rows(rows: Ordered, spec: Spec, test: float) -> Split:
    """`test` is a share of the rows, or a count. The training rows' pace goes into the spec."""
    labels, cut = main_rows(rows, spec.layout()), _training_rows(rows, test)
    time, timing = set_pace(rows, labels, cut, spec)

    # The timing alone says when each result would be due, so the values can all be blank.
    blank = Readings(np.empty((cut, 0)), time[:cut], labels.group[:cut], np.ones(cut, bool))
    reported = labels.cells[spec.reported][:cut] if spec.reported in labels.cells else None
    results = results_of_file(np.arange(cut), np.ones((cut, 1)), time[:cut], reported, spec)
    readable, due = timing.schedule(blank, 0, results)
    in_time = due < cut
    if in_time.sum() < FEWEST_RESULTS:
        raise SublanceError(
            _(
                "There are too few rows: with this --delay and --ahead, only {count} of the "
                "{rows} training rows have their result in time, and {fewest} are needed.",
                count=int(in_time.sum()),
                rows=cut,
                fewest=FEWEST_RESULTS,
            ),
            option="ahead" if spec.ahead else "delay",
        )
    return Split(labels, time, timing, cut, in_time, labels[: int(readable[-1])])


def _training_rows(rows: Ordered, test: float) -> int:
    cut = len(rows) - (int(test) if test >= 1 else round(test * len(rows)))
    if cut < FEWEST_RESULTS:
        raise SublanceError(
            _(
                "{table} has too few rows: {count}, which leaves {left} to learn from after "
                "--test {test:g}, and a sensor needs at least {fewest}.",
                table=rows.table.name,
                count=len(rows),
                left=max(cut, 0),
                test=test,
                fewest=FEWEST_RESULTS,
            ),
            option="test" if len(rows) >= FEWEST_RESULTS else None,
        )
    return cut


def require_results(y: Floats, source: str, target: str) -> None:
    """Refuse training results that are too few, or all alike."""
    y = y[np.isfinite(y)]
    if len(y) < FEWEST_RESULTS:
        raise SublanceError(
            _(
                "The training rows of {source} have {count} results of {target} that come in time "
                "to be learned, and a sensor needs at least {fewest}.",
                source=source,
                count=len(y),
                target=target,
                fewest=FEWEST_RESULTS,
            )
        )
    if np.ptp(y) == 0:
        raise SublanceError(
            _(
                "{target} is {value:g} in every training row of {source}, so there is nothing to "
                "learn.",
                target=target,
                value=y[0],
                source=source,
            ),
            option="target",
        )
