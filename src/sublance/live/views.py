"""What is shown of a sensor: its state now, that of each group, its history, and why it moved."""

import time
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from sublance.base.languages import Language, _, current_language, reworded
from sublance.base.lengths import roughly
from sublance.base.messages import Remark
from sublance.base.names import name_number, sort_key
from sublance.engine.explaining import can_explain, since_the_sample
from sublance.engine.history.record import FEWEST_ROWS
from sublance.engine.outputs.presets import ALARM
from sublance.live.blocks import finite, key_of
from sublance.live.drift import RECENT, RecentError, recent_error
from sublance.live.messages import Estimate, number_of, text_of
from sublance.live.records import Reading
from sublance.live.replies import Attention, Facts, GroupState, HistoryRow, Move, State, Why
from sublance.live.served import Served
from sublance.live.statuses import BY_GRAVITY

_STALE_STEPS = 3
_FEEDING_LINKS = ["opcua", "mqtt", "gateway", "sql", "folder"]
_LISTED_READINGS = 5000
"""Groups that follow each other, such as coils, are listed for so many readings."""
_ALARMS = ("stale", "no-link", "anode-effect", "drift")


class _Settled(NamedTuple):
    """The part of a state that changes only with an event."""

    row: Reading | None
    estimate: Estimate
    usual_stale_after: float
    facts: Facts


def _settled(served: Served, group: str | None) -> _Settled:
    return _settled_at(served, group, served.revision, current_language())


@lru_cache(maxsize=2048)
def _settled_at(served: Served, group: str | None, revision: int, language: Language) -> _Settled:
    row = served.records.newest_row(group)
    estimate = _renewed(served, row) if row else served.no_estimate(Remark("waiting"))
    return _Settled(row, estimate, _usual_stale_after(served), _facts(served, row))


def _renewed(served: Served, row: Reading) -> Estimate:
    """Results may have come since the reading, and renewed the estimate ahead."""
    return served.to_come(row) if served.application.ahead else row.answer


def _usual_stale_after(served: Served) -> float:
    if served.layout.time:
        return max(_STALE_STEPS * served.layout.step, 10.0)
    # Its pace is known only from how the readings have come.
    between = np.diff(served.records.arrivals(served.count - 50))
    return max(_STALE_STEPS * float(np.quantile(between, 0.9)), 60) if len(between) else 3600


def stale_after(served: Served) -> float:
    """For how many seconds an estimate is current."""
    return served.stale_after or _settled(served, None).usual_stale_after


def _facts(served: Served, row: Reading | None) -> Facts:
    records, layout, application = served.records, served.layout, served.application
    recent = recent_error([score for _group, score in records.scores(RECENT)])
    if application.plant == "levelling":
        # A mill's presets are meant to differ from the crews', so it goes by how its bars run.
        is_alarmed = row and row.answer.get("outputs", {}).get(ALARM)
        recent["drift"] = _("the bars have gone bad") if is_alarmed else None
    if served.side_by_side:
        groups = list(served.side_by_side.newest)
    else:
        groups = records.groups(served.count - _LISTED_READINGS) if layout.group else []
    first, aim = served.quantities[0], None
    if row and first.aim:
        tag, factor = first.aim
        aim = finite(factor * number_of(row.values.get(tag)))
    return Facts(
        name=served.name,
        plant=application.plant,
        target=application.target,
        unit=first.unit if first.factor == 1 else None,
        quantities=[
            {"name": q.name, "unit": q.unit, "limits": q.limits} for q in served.quantities
        ],
        simulated=served.name.startswith("simulated"),
        ahead=served.ahead,
        ahead_in_words=str(application.ahead) if application.ahead else None,
        latest=served.answer(row) if row else None,
        labels=_labels(served, row) if row else {},
        aim=aim,
        recent=recent,
        tags=[layout.renamed.get(name, name) for name in served.needed],
        lab_value=next(iter(layout.lab), None),
        lab_columns=layout.lab[1:],
        group_column=layout.group,
        groups=sorted(groups, key=sort_key),
        side_by_side=served.side_by_side is not None,
        utc_offset=layout.utc_offset,
        readings=served.count,
        unmatched_results=records.count_unmatched(),
        results_not_learned=records.count_declined(),
        rows_awaiting_results=FEWEST_ROWS,
        days_awaiting_results=layout.patience / 86400,
        version=records.version_count(),
        revision=served.revision,
    )


def _labels(served: Served, row: Reading) -> dict[str, str]:
    """What names a reading to an operator, such as its cast, coil or grade."""
    layout = served.layout
    labels = {layout.key: key_of(row, layout)} if layout.key else {}
    labels |= {name: text_of(row.values.get(name)) for name in layout.labels}
    if layout.group:
        labels[layout.group] = row.group
    return {name: text for name, text in labels.items() if text}


def _age(served: Served, row: Reading) -> float:
    """By its arrival or by its own time, whichever is longer ago."""
    age = time.time() - row.received
    return age if served.layout.time_in_seconds else max(age, served.clock.now() - row.time)


def _outage(served: Served, group: str | None, age: float | None) -> Remark | None:
    """Why a group's last estimate is not current, if it is not."""
    for link in [served.source] if served.source else _FEEDING_LINKS:
        if fault := served.links.get(link) or served.links.get(f"{link} {group}"):
            return Remark("no-link", (fault,))
    if age is not None and age > stale_after(served):
        return Remark("stale", (roughly(age),))
    return None


def state(served: Served, group: str | None = None) -> State:
    row, now, _limit, facts = _settled(served, group)
    age = _age(served, row) if row else None
    if outage := _outage(served, group or (row.group if row else None), age):
        now = served.no_estimate(outage)
    flagged = {}
    if served.side_by_side and group is None:
        for each in served.side_by_side.rows:
            if flag := _flag_of_group(served, each):
                flagged[each.group] = flag
    flag = _flag(now, facts["recent"])
    attention = _attention([flag, *flagged.values()])
    if flagged and flag not in _ALARMS:  # Its own flag is only that of whichever reported last.
        flag = "groups"
    elif not flag and any(served.links.values()):
        flag, attention = "link", "warning"
    return {
        **now,
        "age_seconds": age,
        "links": reworded(served.links),
        "flag": flag,
        "flagged_groups": flagged,
        "attention": attention,
        **facts,
    }


def group_state(served: Served, row: Reading) -> GroupState:
    """That of one of the groups that run side by side, from its newest row."""
    assert served.side_by_side
    age, flag = _age(served, row), _flag_of_group(served, row)
    outage = _outage(served, row.group, age)
    now = served.no_estimate(outage) if outage else _renewed(served, row)
    recent = served.side_by_side.recent_error(row.group)
    own = {"group": row.group, "age_seconds": age, "recent": recent, "flag": flag}
    return reworded({**now, **own, "attention": _attention([flag])})


def _flag_of_group(served: Served, row: Reading) -> str | None:
    assert served.side_by_side
    groups, age = served.side_by_side, _age(served, row)
    if groups.latest_time - row.time > served.layout.patience:
        return None  # The others have gone on without it for weeks: it is out of service.
    if outage := _outage(served, row.group, age):
        # Without a clock, the limit is for the readings of all groups together.
        longest = groups.long_pause or stale_after(served) * len(groups.newest)
        is_usual = outage.code == "stale" and age <= longest and not served.stale_after
        return None if is_usual else outage.code
    flag = _flag(row.to_come or row.answer, groups.recent_error(row.group))
    return None if flag == "stopped" else flag


def _flag(estimate: Estimate, recent: RecentError) -> str | None:
    """The gravest thing that is wrong with an estimate, or with any of its outputs."""
    status, outputs = estimate["status"], estimate.get("outputs", {})
    if status in _ALARMS:
        return status
    if recent["drift"]:
        return "drift"
    warnings = [name for name in ("warning", "rich") if outputs.get(name)]
    statuses = [str(text) for name, text in outputs.items() if text and name.endswith("_status")]
    return next((flag for flag in (*warnings, status, *statuses) if flag != "ok"), None)


def _attention(flags: list[str | None]) -> Attention:
    if any(flag in _ALARMS for flag in flags):
        return "alarm"
    return "warning" if any(flags) else "none"


def severity(state: State) -> tuple[int, int]:
    """A sensor that is down comes before any other alarm, and that before a warning."""
    rank = ("none", "warning", "alarm").index(state["attention"])
    return rank, BY_GRAVITY.index(state["status"])


def history(
    served: Served, limit: int, before: int | None, group: str | None = None
) -> list[HistoryRow]:
    """The newest readings with the answers that they got and their results, oldest first."""
    readings = served.records.newest(limit, before, group)[::-1]
    if not readings:
        return []
    results = served.records.results_of(readings[0].number, readings[-1].number + 1)
    rows: list[HistoryRow] = []
    for reading in readings:
        result = results.get(reading.number)
        rows.append(
            {
                "number": reading.number,
                **served.answer(reading),
                "lab": result.value if result else None,
                "suspect": bool(result and result.suspect),
                "learned": not result.declined if result and result.value is not None else None,
            }
        )
    return rows


def why(served: Served, group: str | None) -> Why:
    """What has moved the newest estimate since the last sample."""
    row, now = _settled(served, group)[:2]
    if row is None or now["estimate"] is None or served.busy or not can_explain(served.application):
        return {"moves": []}
    found = since_the_sample(served.application, name_number(row.group))
    if found is None:
        return {"moves": []}
    history, change = served.application.history, now["estimate"] - found.then
    moves = [Move(driver=m.driver, change=m.change, then=m.then, now=m.now) for m in found.moves]
    by_lab = change - sum(move.change for move in found.moves)
    moves.append(Move(driver="lab results", change=by_lab, then=None, now=None))
    sampled = history.rows.time[max(found.sample - history.first, 0)]
    return {
        "sample_time": served.clock.written(sampled) if served.layout.time else None,
        "estimate_then": found.then,
        "estimate": now["estimate"],
        "change": change,
        "moves": sorted(moves, key=lambda move: -abs(move["change"])),
    }
