"""Groups that run side by side, as pots do, so that each has to be watched by itself."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from sublance.base.names import sort_key
from sublance.engine.application import Application
from sublance.live.drift import RECENT, RecentError, recent_error, recent_errors
from sublance.live.records import Reading, Records, Score


def run_side_by_side(application: Application) -> bool:
    """Pots take turns all the time. Coils follow each other, and a shop makes any grade next."""
    if not application.layout.group or application.plant == "alloy":
        return False
    groups = application.history.rows.group
    return bool(np.count_nonzero(np.diff(groups)) > 2 * len(np.unique(groups)))


class SideBySide:
    """Each group's newest row and recent error, which are too many to look up at every glance."""

    def __init__(self, application: Application, records: Records) -> None:
        self._records = records
        self.newest = {row.group: row for row in records.newest_of_each_group()}
        self.latest_time = max((row.time for row in self.newest.values()), default=0.0)
        self.long_pause = _long_pause(application)
        """Seconds that a group has seldom gone without a row."""
        self._errors: dict[str, RecentError] | None = None

    @property
    def rows(self) -> list[Reading]:
        return [self.newest[group] for group in sorted(self.newest, key=sort_key)]

    def note_readings(self, readings: Iterable[Reading]) -> None:
        for row in readings:
            if row.kind == "row":
                self.newest[row.group], self.latest_time = row, max(self.latest_time, row.time)

    def note_results(self) -> None:
        self._errors = None

    def recent_error(self, group: str) -> RecentError:
        if self._errors is None:
            scores = defaultdict[str, list[Score]](list)
            for name, score in self._records.scores(RECENT * len(self.newest)):
                scores[name].append(score)
            self._errors = recent_errors({name: own[-RECENT:] for name, own in scores.items()})
        return self._errors.get(group) or recent_error([])


def _long_pause(application: Application) -> float:
    if not application.layout.time:
        return 0.0
    rows = application.history.rows
    order = rows.group.argsort(kind="stable")
    pauses = np.diff(rows.time[order])[np.diff(rows.group[order]) == 0]
    # A higher quantile would be set by the plant's own outages.
    return 2 * float(np.quantile(pauses, 0.9))
