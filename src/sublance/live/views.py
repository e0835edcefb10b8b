"""What is shown of a sensor: its state now, its history, and the points of its chart."""

import time
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from sublance.base.lengths import roughly
from sublance.base.messages import Remark
from sublance.base.names import name_number, sort_key
from sublance.engine.explaining import can_explain, since_the_sample
from sublance.engine.history.record import FEWEST_ROWS
from sublance.engine.outputs.presets import ALARM
from sublance.live.drift import RECENT, recent_error
from sublance.live.messages import Estimate
from sublance.live.records import Reading
from sublance.live.served import Served
from sublance.live.statuses import BY_GRAVITY

_STALE_STEPS = 3
_FEEDING_LINKS = ["opcua", "mqtt", "gateway", "sql", "folder"]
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
    records, layout, application = served.records, served.layout, served.application
    since = served.count - _LOOK_BACK
    row = records.newest_row() if group is None else records.newest_row(group, since)
    estimate = served.no_estimate(Remark("waiting"))
    if row:  # Results may have come since the reading, and renewed the estimate ahead.
        estimate = served.to_come(row) if application.ahead else row.answer
    if layout.time:
        limit = max(_STALE_STEPS * layout.step, 10.0)
    else:  # Its pace is known only from how the readings have come.
        between = np.diff(records.arrivals(served.count - 50))
        limit = max(_STALE_STEPS * float(np.quantile(between, 0.9)), 60) if len(between) else 3600
    lab_value, recent = next(iter(layout.lab), None), recent_error(records.scores(RECENT))
    if application.plant == "levelling":
        # A mill's presets are meant to differ from the crews', so it goes by how its bars run.
        alarmed = estimate.get("outputs", {}).get(ALARM)
        recent["drift"] = "the bars have gone bad" if alarmed else None
    facts = {
        "name": served.name,
        "plant": application.plant,
        "target": application.target,
        "unit": layout.units.get(application.target) or layout.units.get(lab_value or ""),
        "simulated": served.name.startswith("simulated"),
        "ahead": str(application.ahead) if application.ahead else None,
        "latest": row and served.answer(row),
        "recent": recent,
        "tags": [layout.renamed.get(name, name) for name in served.needed],
        "lab_value": lab_value,
        "lab_columns": layout.lab[1:],
        "group_column": layout.group,
        "groups": sorted(records.groups(since), key=sort_key) if layout.group else [],
        "readings": served.count,
        "unmatched_results": records.count_unmatched(),
        "results_not_learned": records.count_declined(),
        "rows_awaiting_results": FEWEST_ROWS,
        "days_awaiting_results": layout.patience / 86400,
        "version": records.version_count(),
        "revision": revision,
    }
    return _Settled(row, estimate, limit, facts)


def state(served: Served, group: str | None = None) -> dict[str, Any]:
    """`estimate` is null unless it is current. `latest` is the last answer, however old."""
    row, now, limit, facts = _settled(served, group, served.revision)
    age, limit = None, served.stale_after or limit
    if row:
        age = time.time() - row.received
        if not served.layout.time_in_seconds:
            age = max(age, served.clock.now() - row.time)
        if age > limit:
            now = served.no_estimate(Remark("stale", (roughly(age),)))
    links, feeding = dict(served.links), [served.source] if served.source else _FEEDING_LINKS
    for link in feeding:
        if fault := links.get(link) or links.get(f"{link} {group or (row and row.group)}"):
            now = served.no_estimate(Remark("no-link", (fault,)))
    return {**now, "age_seconds": age, "links": links, **facts}


def severity(state: dict[str, Any]) -> tuple[int, int]:
    """A sensor that is down comes before one that drifts, and that before one with a warning."""
    status = state["status"]
    if status in ("stale", "no-link"):
        return 3, BY_GRAVITY.index(status)
    warned = status != "ok" or any(state["links"].values())
    warned |= any(map(state.get("outputs", {}).get, ("warning", "rich")))
    rank = 2 if state["recent"]["drift"] else int(warned)
    return rank, BY_GRAVITY.index(status)


def history(served: Served, limit: int, before: int | None) -> list[dict[str, Any]]:
    """The newest readings with the answers that they got and their results, oldest first."""
    readings = served.records.newest(limit, before)[::-1]
    if not readings:
        return []
    results = served.records.results_of(readings[0].number, readings[-1].number + 1)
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
    rows = served.records.bands(row.group, row.number - _LOOK_BACK)
    results = served.records.results_of(rows[0][0], row.number + 1)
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


def why(served: Served, group: str | None) -> dict[str, Any]:
    """What has moved the newest estimate since the last sample. It has no `moves` if none can."""
    row, now = _settled(served, group, served.revision)[:2]
    if row is None or now["estimate"] is None or served.busy or not can_explain(served.application):
        return {"moves": []}
    found = since_the_sample(served.application, name_number(row.group))
    if found is None:
        return {"moves": []}
    history, change = served.application.history, now["estimate"] - found.then
    moves = [move._asdict() for move in found.moves]
    by_lab = change - sum(move.change for move in found.moves)
    moves.append({"driver": "lab results", "change": by_lab, "then": None, "now": None})
    sampled = history.rows.time[max(found.sample - history.first, 0)]
    return {
        "sample_time": served.clock.written(sampled) if served.layout.time else None,
        "estimate_then": found.then,
        "estimate": now["estimate"],
        "change": change,
        "moves": sorted(moves, key=lambda move: -abs(move["change"])),
    }
