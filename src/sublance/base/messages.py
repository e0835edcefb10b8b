"""What the engine has to say, as codes with arguments. Words are put to them only at the edge."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from sublance.base.errors import listing


class Remark(NamedTuple):
    """Something to say of a row, a lab result or a file."""

    code: str
    """A key of `WORDINGS`. What comes before any colon is the status or outcome that it gives."""
    arguments: tuple[Any, ...] = ()
    """What its wording leaves open, in order: numbers, names, tuples of names, or remarks."""


Remarks = tuple[Remark, ...]

WORDINGS = {
    # Of an estimate.
    "gap": "history was reset after a long gap or a stop",
    "missing-input": "missing: {}",
    "out-of-range": "outside the range seen so far: {}",
    "out-of-range:new": "has a value that is new: {}",
    "out-of-range:stop": "the plant seems to have stopped, so these are not used: {}",
    "out-of-range:leapt": "has leapt out of range, and is not used: {}",
    "out-of-range:dead": "is out of range and hardly moves, so it is taken for dead: {}",
    "out-of-range:re-ranged": "has leapt to a new level, and is corrected as if re-ranged: {}",
    "out-of-range:moved": "has moved to a new level, and the lab results with it: {}",
    "ok:re-ranged": "is taken to have been re-ranged, and is corrected: {}",
    "ok:moved": "has moved to a new level for good: {}",
    "ok:was-constant": "was constant in the fit, so only a new fit can use it: {}",
    "suspect-input": "disagrees with the tags that it has always followed: {}",
    "frozen-input": "frozen: {}",
    "stale-lab": "the lab result is stale",
    "suspect-lab": "the last lab result is held as suspect",
    "no-lab:heat": "the heat has no result yet, so this is only a rough estimate",
    "suspect-lab:code": "the last lab result looks like a code for no value, and is held",
    "suspect-lab:stuck": "the lab results repeat while the plant moves, and are held",
    "stopped": "the plant is not running",
    "to-come": "still to come",
    # Of a pot's estimate.
    "anode-effect": "the pot has an anode effect",
    "gap:log": "the pot's log has a gap before this row",
    "missing-input:unusual-current": "the current is too far from usual to read the resistance",
    "no-lab": "no analysis of this pot has come yet",
    # Of a levelling preset.
    "limited": "held at the mill's or the good coils' limit",
    "withheld:missing": "missing: {}",
    "withheld:out-of-range": "outside the range of the bars seen: {}",
    "withheld:unlike": "unlike any coil that ran well",
    "withheld:no-limits": "the mill's limits are not known: use the folder that its fit wrote",
    # Of a row that gets no estimate.
    "already-seen": "the sensor's history holds this row",
    "already-seen:late": "it came after newer rows, and has been put in its place in the history",
    "already-seen:too-old": "it is older than the rows that the sensor can still learn from",
    "collected": "it goes into the means of the next estimate",
    "no-time": "the row has no {}",
    "set-aside": "its time is far ahead of the readings around it",
    # Of a live sensor.
    "waiting": "no reading has been estimated yet",
    "stale": "the last reading is {} old",
    "no-link": "{}",
    # Of a lab result.
    "learned": "",
    "learned:late": "",
    "repeat": "The sample already has its result. Nothing changes.",
    "correction": "The sensor is as if the result had been right from the start.",
    "correction:withdrawn": "The result is withdrawn, and the sensor is as if it had never come.",
    "correction:suspect": (
        "The new value is far from its estimate and from the last result, so it is held."
    ),
    "suspect:code": "It is the code for no value, and is not learned.",
    "suspect:like-a-code": "It looks like a code for no value, so it is held.",
    "suspect:out-of-bounds": "It is outside the bounds of the target, so it is held.",
    "suspect:stuck": "It repeats the result before it while the plant moves, so it is held.",
    "suspect:impossible": "No bath holds that much or that little: the range is {:g} to {:g} %.",
    "suspect:wild": "It is far from its estimate, and is passed over unless the next one is too.",
    "unmatched:not-in-log": "The log has no row for that sample, at or just before its time.",
    "unmatched:no-slot": "Its pot already had {} samples in the lab, which is all that can count.",
    "unmatched": "No estimated reading has that id or time. It is not learned.",
    "unmatched:nothing-to-withdraw": "The sample has no result to withdraw.",
    "suspect": (
        "It is far from its estimate and from the last result, so it is held until it is corrected."
    ),
    "unmatched:stopped": (
        "The sample was taken while the plant was not running. The result is kept, but not learned."
    ),
    "unmatched:learned": "The sensor was fitted on another result of this sample: fit again.",
    "unmatched:too-old": "The sample is older than the rows that the sensor can still learn from.",
    "not-selected:wedge": "The coil did not run well: its wedge is over {:g} µm.",
    "not-selected:off-centre": "The coil did not run well: it is over {:g} mm off centre.",
    "not-selected:unmeasured": "The coil's wedge or off-centre was not measured.",
    # Of a whole file.
    "rows:already-seen:late": "Rows that came after newer ones, and were put in their place: {:,}.",
    "rows:already-seen:too-old": (
        "Rows that are older than the sensor can still learn from: {:,}. Any new or changed "
        "result among them needs a new fit."
    ),
    "results:learned:late": "Results for earlier rows that were learned now: {:,}.",
    "results:correction": "Results that were corrected: {:,}.",
    "results:no-gauge": "The rows have no column {}, so nothing is learned from them.",
    "results:not-learned": "Results that were not learned: {:,}. {}",
}


def status_of(remarks: Remarks) -> str:
    """The status that the first remark gives.

    >>> status_of(()), status_of((Remark("unmatched:stopped"), Remark("gap")))
    ('ok', 'unmatched')
    """
    return remarks[0].code.partition(":")[0] if remarks else "ok"


def worded(remarks: Iterable[Remark]) -> str:
    """
    >>> worded([Remark("missing-input", (("Blast", "Coal"),)), Remark("stale-lab")])
    'missing: Blast, Coal; the lab result is stale'
    """
    return "; ".join(WORDINGS[code].format(*map(_shown, arguments)) for code, arguments in remarks)


def _shown(argument: Any) -> Any:
    if isinstance(argument, Remark):
        return worded([argument])
    return listing(argument) if isinstance(argument, tuple) else argument
