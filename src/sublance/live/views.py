"""What is shown of a sensor: its state now, its history, and the points of its chart."""

import time
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from sublance.base.names import sort_key
from sublance.live.drift import RECENT, recent_error
from sublance.live.journal import Reading
from sublance.live.messages import Estimate
from sublance.live.served import Served, no_estimate

STATUSES = (
    *("ok", "suspect-lab", "stale-lab", "gap", "frozen-input", "out-of-range", "missing-input"),
    *("stopped", "waiting", "stale", "no-link"),
)
"""A status's place here is its number, in a PLC and in the metrics."""
_STALE_STEPS = 3
_LOOK_BACK = 5000  # readings
_CHART_POINTS, _CHART_RESULTS = 120, 12


class _Settled(NamedTuple):
    """The part of a state that changes only with an event."""

    row: Reading | None
    estimate: Estimate
    stale_after: float
    facts: dict[str, Any]


@lru_cache(maxsize=2048)
def _settled(served: Served, group: str | None, revision: int) -> _Settled:
    book, spec, runner = served.book, served.spec, served.runner
    since = served.count - _LOOK_BACK
    row = book.newest_row() if group is None else book.newest_row(group, since)
    estimate, latest = no_estimate("waiting", "no reading has been estimated yet"), None
    if row:
        latest = served.answer(row)
        estimate = latest
        if spec.ahead and (place := runner.place_of(row.number)) is not None:
            estimate = served.to_come(place)  # results may have come since the reading
    if spec.time:
        limit = max(_STALE_STEPS * spec.step, 10.0)
    else:  # its pace is known only from how the readings have come
        between = np.diff(book.arrivals(served.count - 50))
        limit = max(_STALE_STEPS * float(np.quantile(between, 0.9)), 60) if len(between) else 3600
    facts = {
        "name": served.name,
        "target": spec.target,
        "unit": spec.units.get(spec.target),
        "simulated": served.name.startswith("simulated"),
        "ahead": str(spec.ahead) if spec.ahead else None,
        "latest": latest,
        "recent": recent_error(book.scores(RECENT)),
        "tags": runner.layout.needed,
        "lab_columns": spec.lab_columns,
        "group_column": spec.group,
        "groups": sorted(book.groups(since), key=sort_key) if spec.group else [],
        "readings": served.count,
        "unmatched_results": book.count_unmatched(),
        "rows_awaiting_results": runner.sensor.timing.memory,
        "version": book.version_number(),
        "revision": revision,
    }
    return _Settled(row, estimate, limit, facts)


def state(served: Served, group: str | None = None) -> dict[str, Any]:
    """`estimate` is null unless it is current. `latest` is the last answer, however old."""
    row, now, limit, facts = _settled(served, group, served.revision)
    age, limit = None, served.stale_after or limit
    if row:
        age = max(time.time() - row.received, served.clock.now() - row.time)
        if age > limit:
            now = no_estimate("stale", f"the last reading is {_duration(age)} old")
    links, feeding = dict(served.links), [served.source] if served.source else ["opcua", "mqtt"]
    for link in feeding:
        if fault := links.get(link) or links.get(f"{link} {group or (row and row.group)}"):
            now = no_estimate("no-link", fault)
    shown = {key: value for key, value in now.items() if key in Estimate.__annotations__}
    return {**shown, "age_seconds": age, "links": links, **facts}


def severity(state: dict[str, Any]) -> tuple[int, int]:
    """A sensor that is down comes before one that drifts, and that before one with a warning."""
    status = state["status"]
    if status in ("stale", "no-link"):
        return 3, STATUSES.index(status)
    warned = status != "ok" or any(state["links"].values())
    rank = 2 if state["recent"]["drift"] else int(warned)
    return rank, 0 if status in ("stopped", "waiting") else STATUSES.index(status)


def history(served: Served, limit: int, before: int | None) -> list[dict[str, Any]]:
    """The newest readings with the answers that they got and their results, oldest first."""
    readings = served.book.newest(limit, before)[::-1]
    if not readings:
        return []
    results = served.book.results_of(readings[0].number, readings[-1].number + 1)
    return [
        {
            "number": reading.number,
            **served.answer(reading),
            "lab": result.value if (result := results.get(reading.number)) else None,
            "suspect": bool(result and result.suspect),
        }
        for reading in readings
    ]


def trend(served: Served, group: str | None) -> list[dict[str, Any]]:
    """Rows for a chart: far enough back to show the lab's points, and thinned between them."""
    row = _settled(served, group, served.revision).row
    if row is None:
        return []
    rows = served.book.bands(row.group, row.number - _LOOK_BACK)
    results = served.book.results_of(rows[0][0], row.number + 1)
    labs = {n: result for n, result in results.items() if result.value is not None}
    sampled = [place for place, (number, *_) in enumerate(rows) if number in labs]
    rows = rows[min([max(len(rows) - 48, 0), *sampled[-_CHART_RESULTS:]]) :]
    stride = -(-len(rows) // _CHART_POINTS)
    return [
        {
            "id": id,
            "time": served.clock.written(seconds),
            "estimate": estimate,
            "low": low,
            "high": high,
        }
        | {"place": place, "lab": None, "suspect": False}
        | ({"lab": labs[n].value, "suspect": bool(labs[n].suspect)} if n in labs else {})
        for place, (n, id, seconds, estimate, low, high) in enumerate(rows)
        if n in labs or (len(rows) - 1 - place) % stride == 0
    ]


def _duration(seconds: float) -> str:
    """
    >>> _duration(45), _duration(4000), _duration(400_000)
    ('45 s', '67 min', '5 d')
    """
    for unit, size in (("d", 86400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * size:
            return f"{seconds / size:.0f} {unit}"
    return f"{seconds:.0f} s"
