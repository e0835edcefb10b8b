"""A sensor's history over any period, in no more points than a chart can show.

A year has half a million rows. SQLite sums them up from an index, in one step, in a thread and on
a connection of its own, so no reading waits for it.
"""

import json
import math
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np

from sublance.base.errors import SublanceError, listing
from sublance.base.languages import _
from sublance.live import state_folder, views
from sublance.live.clock import Clock
from sublance.live.journal import Journal
from sublance.live.messages import number_of
from sublance.live.quantities import Quantity
from sublance.live.reasons import from_journal
from sublance.live.replies import LabPoint, Point, Trend
from sublance.live.served import Served
from sublance.live.statuses import BY_GRAVITY

_USUAL_STEPS, _MOST_USUAL_STEPS, _USUAL_RESULTS = 60, 1000, 12
_SHORTEST_USUAL_SECONDS = 60.0


class Period(NamedTuple):
    """From `start` to `end`, or the `last` seconds before the end. All may be left out."""

    start: datetime | None = None
    end: datetime | None = None
    last: float | None = None


@dataclass(frozen=True)
class TrendQuery:
    """All that is needed of a served sensor, which another thread may not look at."""

    folder: Path
    sensor: int
    group: str | None
    quantity: Quantity
    clock: Clock
    start: float
    end: float
    most_points: int
    stale_after: float
    lateness: float
    """Seconds by which a reading with a lab result may come after newer ones."""


def query_for(
    served: Served, period: Period, group: str | None, quantity: str | None, most_points: int
) -> TrendQuery:
    """Where groups run side by side and none is named, it is of the one that reported last."""
    names = [each.name for each in served.quantities]
    if quantity is not None and quantity not in names:
        raise SublanceError(
            _("{name} estimates only: {quantities}.", name=served.name, quantities=listing(names))
        )
    newest = served.records.newest_row(group)
    if newest and served.side_by_side:
        group = newest.group
    stale_after = views.stale_after(served)
    start, end = _ends(served, period, newest.time if newest else None, stale_after)
    return TrendQuery(
        served.records.journal.folder,
        served.records.sensor,
        group,
        served.quantities[names.index(quantity) if quantity else 0],
        served.clock,
        start,
        end,
        most_points,
        stale_after,
        served.layout.patience if served.layout.lab else 0.0,
    )


def _ends(
    served: Served, period: Period, newest: float | None, stale_after: float
) -> tuple[float, float]:
    """By default, enough of the newest rows to show the lab's results, and any silence since."""
    clock, layout, history = served.clock, served.layout, served.application.history
    now = clock.now()
    if latest := served.records.newest_row():
        # A demo runs ahead of the clock, and a recording has its own.
        now = latest.time if layout.time_in_seconds else max(now, latest.time)
    if any(moment and not 1900 <= moment.year < 3000 for moment in (period.start, period.end)):
        raise SublanceError(_("The period must lie between the years 1900 and 2999."))
    end = clock.seconds(period.end) if period.end else now
    if period.start or period.last:
        start = clock.seconds(period.start) if period.start else end - (period.last or 0)
        if start >= end:
            raise SublanceError(_("The period must begin before it ends."))
        return start, end

    rows_a_result = len(history.rows) / max(len(history.lab_book.results), 1) if layout.lab else 1
    steps = min(max(_USUAL_RESULTS * rows_a_result, _USUAL_STEPS), _MOST_USUAL_STEPS)
    span = max(steps * (layout.step if layout.time else stale_after / 3), _SHORTEST_USUAL_SECONDS)
    if newest is None or period.end:
        return end - span, end
    start = max(newest - span, min(served.records.first_time(), newest - span / _USUAL_STEPS))
    return start, min(now, newest + span)


def trend(query: TrendQuery) -> Trend:
    with state_folder.reading(query.folder) as journal:
        stores = [_Store(journal, "main", query, query.end)]
        if journal.has_archive:  # A trim that was cut off leaves some rows in both files.
            end = min(query.end, math.nextafter(stores[0].first_time(), -math.inf))
            stores.insert(0, _Store(journal, "archive", query, end))
        width = None
        if sum(store.count_up_to(query.most_points + 1) for store in stores) > query.most_points:
            width = (query.end - query.start) / query.most_points
        spans = [s for store in stores for s in (store.sums(width) if width else store.rows())]
        found = [store.results() for store in stores]
    longest_pause, last = max(query.stale_after, width or 0), math.inf
    for span in spans:
        span.point["after_gap"], last = span.first - last > longest_pause, span.last
    return Trend(
        start=query.clock.written(query.start),
        end=query.clock.written(query.end),
        group=query.group,
        rows=sum(span.rows for span in spans),
        seconds_a_point=width,
        points=[span.point for span in spans],
        results=[result for results, _is_thinned in found for result in results],
        results_thinned=any(is_thinned for _results, is_thinned in found),
    )


class _Span(NamedTuple):
    """A point, with how many rows it stands for, and the times of the first and the last."""

    point: Point
    rows: int
    first: float
    last: float


class _Store:
    """The journal or its archive."""

    def __init__(self, journal: Journal, schema: str, query: TrendQuery, end: float) -> None:
        self._db, self._schema, self._query, self._end = journal.db, schema, query, end
        self._given: dict[str, Any] = {
            "sensor": query.sensor,
            "group": query.group,
            "start": query.start,
            "end": end,
        }
        index, self._of_group = "rows_by_time", "TRUE"
        if query.group:
            index, self._of_group = "readings_by_group", "grp = :group AND grp != ''"
        self._rows = (
            f"{schema}.readings INDEXED BY {index} "
            f"WHERE sensor = :sensor AND kind = 'row' AND {self._of_group}"
        )
        self._columns = ["estimate", "low", "high", "status"]
        for place, name in enumerate(query.quantity.outputs):
            self._given[f"path{place}"] = f"$.{json.dumps(name, ensure_ascii=False)}"
            self._columns[place] = f"json_extract(outputs, :path{place})"

    def _run(self, query: str, **given: object) -> list[Any]:
        return self._db.execute(query, self._given | given).fetchall()

    def first_time(self) -> float:
        found = self._run(f"SELECT time FROM {self._rows} ORDER BY time LIMIT 1")
        return found[0][0] if found else math.inf

    def count_up_to(self, most: int) -> int:
        within = f"SELECT 1 FROM {self._rows} AND time BETWEEN :start AND :end LIMIT :most"
        return self._run(f"SELECT count(*) FROM ({within})", most=most)[0][0]

    def rows(self) -> list[_Span]:
        spans = []
        for time, id, reason, remarks, *band, status in self._run(
            f"SELECT time, id, reason, remarks, {', '.join(self._columns)} FROM {self._rows} "
            "AND time BETWEEN :start AND :end ORDER BY time"
        ):
            point = self._point(time, band, [status])
            point["id"] = id
            if not self._query.quantity.outputs:  # The reason is that of the answer's own status.
                point["reason"] = from_journal(reason, remarks)
            spans.append(_Span(point, 1, time, time))
        return spans

    def sums(self, width: float) -> list[_Span]:
        """The stretches lie at fixed times, so that a chart which follows the clock keeps still."""
        start, (estimate, low, high, status) = self._query.start, self._columns
        inner = width * np.arange(start // width + 1, self._end / width)
        edges = [start, *inner.tolist(), math.nextafter(self._end, math.inf)]
        summed = (
            f"SELECT json_array(count(*), min(time), max(time), avg({estimate}), min({low}), "
            f"max({high}), group_concat(DISTINCT {status}) FILTER (WHERE {status} != 'ok')) "
            f"FROM {self._rows} AND time >= stretch.start AND time < stretch.stop"
        )
        spans = []
        for rows, first, last, *band, statuses in self._for_each_stretch(summed, edges):
            if rows:
                point = self._point((first + last) / 2, band, (statuses or "ok").split(","))
                spans.append(_Span(point, rows, first, last))
        return spans

    def _for_each_stretch(self, query: str, edges: list[float]) -> list[Any]:
        """The JSON that a query gives between each edge and the next.

        It is one statement, since each step of one would wait its turn with the service's thread.
        """
        stretches = (
            "SELECT value AS start, lead(value) OVER (ORDER BY key) AS stop FROM json_each(:edges)"
        )
        whole = f"SELECT json_group_array(json(({query}))) FROM ({stretches}) stretch"
        return json.loads(self._run(f"{whole} WHERE stop NOTNULL", edges=json.dumps(edges))[0][0])

    def _point(self, time: float, band: list[float | None], statuses: list[Any]) -> Point:
        estimate, low, high = map(self._in_unit, band)
        status = max(filter(None, statuses), key=BY_GRAVITY.index, default="ok")
        written = self._query.clock.written(time)
        return Point(
            time=written, estimate=estimate, low=low, high=high, status=status, after_gap=False
        )

    def results(self) -> tuple[list[LabPoint], bool]:
        """The lab's last word on each sample, and whether there are more than those given.

        If there are too many, it gives some that are evenly spread, and the suspect ones.
        """
        query, most = self._query, 2 * self._query.most_points
        first, stop = self._number_at(query.start), self._number_at(self._end + query.lateness + 1)
        joined = (
            f"{self._schema}.results r CROSS JOIN {self._schema}.readings s "
            "ON s.sensor = r.sensor AND number = reading WHERE r.sensor = :sensor "
            f"AND time BETWEEN :start AND :end AND kind != 'set-aside' AND {self._of_group}"
        )
        among = f"SELECT reading FROM {joined} AND reading >= :first AND reading < :stop"
        numbers = self._run(f"{among} LIMIT :most", first=first, stop=stop, most=most + 1)
        is_thinned = len(numbers) > most
        if is_thinned:
            edges = np.linspace(first, self._number_at(self._end + 1), query.most_points + 1)
            one = f"SELECT json_array(reading) FROM {joined} AND reading >= stretch.start "
            one += "AND reading < stretch.stop LIMIT 1"
            numbers = list(filter(None, self._for_each_stretch(one, edges.tolist())))
            suspect = f"{among} AND declined AND suspect ORDER BY reading DESC LIMIT :most"
            numbers += self._run(suspect, first=first, stop=stop, most=query.most_points)
        rows = self._run(
            f"SELECT reading, id, time, {self._columns[0]}, value, r.cells, suspect, declined "
            f"FROM {joined} AND reading IN (SELECT value FROM json_each(:numbers)) "
            "ORDER BY reading, r.rowid",
            numbers=json.dumps([number for (number,) in numbers]),
        )
        last_words = {number: rest for number, *rest in rows}
        points = [self._lab_point(row) for row in last_words.values()]
        return [point for point in points if math.isfinite(point["value"])], is_thinned

    def _number_at(self, time: float) -> int:
        """That of the first row from this time on, or else the number after the last."""
        first = f"SELECT number FROM {self._rows} AND time >= :time ORDER BY time LIMIT 1"
        end = f"SELECT max(number) + 1 FROM {self._schema}.readings WHERE sensor = :sensor"
        return self._run(f"SELECT coalesce(({first}), ({end}), 0)", time=time)[0][0]

    def _lab_point(self, row: list[Any]) -> LabPoint:
        (id, time, estimate, value, cells, suspect, declined), quantity = row, self._query.quantity
        cell = json.loads(cells).get(quantity.lab_column) if quantity.lab_column else value
        standing: Literal["learned", "suspect", "not-learned"] = "learned"
        if declined:
            standing = "suspect" if suspect else "not-learned"
        return LabPoint(
            id=id,
            time=self._query.clock.written(time),
            value=quantity.factor * number_of(cell),
            estimate=self._in_unit(estimate),
            standing=standing,
        )

    def _in_unit(self, estimate: float | None) -> float | None:
        """Outputs are in the quantity's unit already."""
        quantity = self._query.quantity
        return estimate if estimate is None or quantity.outputs else estimate * quantity.factor
