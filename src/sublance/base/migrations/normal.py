"""The picture of what is normal, for a sensor of version 1, whose ranges and gate stood still.

It starts from those ranges and from the rows in the sensor's log. Which tags follow each other is
known only after a new fit.
"""

from typing import Any

import numpy as np

from sublance.base.tree import Node

_LARGEST = 1e12
_FIRST_TAG_CAUSE = 3
_FINE, _BLANK, _OUTSIDE, _LEAPT = 0, 1, 2, 6
_FAR = 1


def with_normal(sensor: Node) -> Node:
    """The sensor with a watch on its tags, and with its checks, gate and log to suit."""
    checks, log = sensor["checks"], sensor["log"]
    groups_are_units = np.count_nonzero(np.diff(log["group"])) > 2 * len(np.unique(log["group"]))
    units = log["group"] if groups_are_units else np.ones_like(log["group"])
    adapts = sensor["blend"]["adapts"] and sensor["features"]["holds"]
    kept = {name: checks[name] for name in ("names", "frozen_after", "lab_age", "lab_interval")}
    kept |= {"missing_after": np.zeros(len(checks["frozen_after"])), "stale_after": 3.0}
    changed = {
        "watch": _watch(sensor, bool(groups_are_units), adapts),
        "checks": Node(checks.kind, 2, kept),
        "gate": _gate(sensor, units, adapts),
        "log": _log(sensor, units),
    }
    return Node(sensor.kind, sensor.version, sensor.fields | changed)


def _watch(sensor: Node, groups_are_units: bool, adapts: bool) -> Node:
    checks, log = sensor["checks"], sensor["log"]
    inputs, names = len(checks["frozen_after"]), checks["names"]
    texts = len(set(names[:inputs]) & set(names[inputs:]))
    extent = _extent(checks, sensor["features"]["input_scaling"], texts)
    order = np.argsort(log["group"], kind="stable") if groups_are_units else slice(None)
    values = log["values"][order][log["running"][order], :inputs]
    step, leap = np.zeros(inputs), np.full(inputs, np.inf)
    for tag in np.flatnonzero(np.isfinite(checks["frozen_after"])):
        steps = np.abs(np.diff(values[:, tag]))
        if np.count_nonzero(steps > 0) >= 20 and names[tag] not in names[inputs:]:
            leap[tag] = 2 * np.nanquantile(steps, 0.995)
            step[tag] = np.nanmean(np.minimum(steps, leap[tag]))

    lasting = max(6, round(4 * checks["lab_interval"] / sensor["timing"].fields.get("step", 1.0)))
    epoch = 250 * lasting * (len(np.unique(log["group"])) if groups_are_units else 1)
    counts = np.full(len(names), lasting)
    no_tags, nothing = np.empty(0, np.int64), np.empty(0)
    peers = {"tags": no_tags, "centre": nothing, "precision": np.empty((0, 0))}
    return _first(
        "tag-watch",
        ranges=_first("running-ranges", trained=extent, now=extent, lasting=counts, epoch=epoch),
        peers=_first("peers", **peers, followers=no_tags, tolerance=nothing),
        step=step,
        leap=leap,
        never_zero=(extent["low"][:inputs] > 0) | (extent["high"][:inputs] < 0),
        texts=texts,
        groups_are_units=groups_are_units,
        adapts=adapts,
    )


def _extent(checks: Node, scaling: Node, texts: int) -> Node:
    """The checks held each range with its margins, and the scaling said where to clip."""
    outer_low, outer_high = (checks[end].clip(-_LARGEST, _LARGEST) for end in ("low", "high"))
    inputs = len(scaling["low"])
    margin = (outer_high - outer_low) / np.where(np.arange(len(outer_low)) < inputs, 6, 2)
    low, high = outer_low + margin, outer_high - margin
    margin[inputs : inputs + texts] = np.finfo(np.float32).max
    clip_at, wild_at = np.full(len(low), 2.0), np.full(len(low), 16.0)
    width, moves = scaling["high"] - scaling["low"], np.flatnonzero(margin[:inputs])
    for margins, widths in ((clip_at, 0.5), (wild_at, 4.0)):
        beyond = scaling["high"] + widths * width - high[:inputs]
        margins[moves] = np.maximum(beyond[moves] / margin[moves], 1.0)
    limits = {"notable_at": np.full(len(low), 0.5), "clip_at": clip_at, "wild_at": wild_at}
    return _first("extent", low=low, high=high, margin=margin, **limits)


def _log(sensor: Node, units: Any) -> Node:
    log, checks, scaling = sensor["log"], sensor["checks"], sensor["features"]["input_scaling"]
    low, high, inputs = scaling["low"], scaling["high"], len(scaling["low"])
    values = np.where(log["running"][:, None], log["values"], np.nan)
    is_outside = (values < checks["low"]) | (values > checks["high"])
    findings = np.where(is_outside, _OUTSIDE, _FINE).astype(np.uint8)
    own, width = values[:, :inputs], high - low
    is_wild = (own < low - 4 * width) | (own > high + 4 * width)
    findings[:, :inputs][is_wild], findings[:, :inputs][np.isnan(own)] = _LEAPT, _BLANK
    causes = np.zeros((len(values), _FIRST_TAG_CAUSE + inputs), np.int64)
    causes[:, 0] = units
    added = {
        "believed": np.where(is_wild, np.nan, own.clip(low - width / 2, high + width / 2)),
        "findings": findings,
        "causes": causes,
        "level": np.zeros(len(values)),
    }
    return Node(log.kind, log.version, log.fields | added)


def _gate(sensor: Node, units: Any, adapts: bool) -> Node:
    """Version 1 wrote the number of a group as text, and held results by group."""
    gate, log, scaling = sensor["gate"], sensor["log"], sensor["features"]["lab_scaling"]
    held: dict[int, list[Node]] = {}
    for sample, value in sorted(pair for run in gate["held_"].values() for pair in run):
        for place in np.flatnonzero(log["number"] == sample):
            error = float(value - log["estimate"][place])
            one = _first(
                "held-result", sample=sample, grade=0, value=value, error=error, doubt=_FAR
            )
            held.setdefault(int(units[place]), []).append(one)

    results = log["result"][log["learned"], 0]
    chance = (np.count_nonzero(np.diff(results) == 0) + 0.5) / (len(results) + 1)
    low, high = float(scaling["low"][0]), float(scaling["high"][0])
    never_negative = results.min(initial=low) >= 0
    fields = {name: gate[name] for name in ("floor", "errors", "count_")} | {
        "habits": _first("lab-habits", low=low, high=high, most_repeats=int(-5.8 / np.log(chance))),
        "bounds": _first("bounds", low=0.0, assumed=True) if never_negative else _first("bounds"),
        "levels": _first("levels", adapts=adapts),
        "last_": {int(group): value for group, value in gate["last_"].items()},
        "held_": held,
        "window": 128,
        "period": 16,
        "in_a_row": 3,
    }
    return Node(gate.kind, 2, fields)


def _first(kind: str, /, **fields: Any) -> Node:
    return Node(kind, 1, fields)
