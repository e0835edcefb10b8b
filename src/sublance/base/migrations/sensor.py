"""Steps for the sensor and its parts. Most write down what used to be a constant of the program."""

from typing import Any

import numpy as np

from sublance.base.migrations.normal import with_normal
from sublance.base.tree import Node

_MAX_GROUPS = 2000


def sensor_1(node: Node) -> Node:
    """Version 1 found the gaps anew in its log, and kept its pending results in any order."""
    log, pending, last, gaps = node["log"], node["pending"], dict[int, tuple[float, bool]](), []
    for group, time, running in zip(
        *(log[name].tolist() for name in ("group", "time", "running")), strict=True
    ):
        time_before, was_running = last.pop(group, (time, running))
        last[group] = time, running
        is_long = time - time_before > node["timing"]["longest_step"]
        gaps.append(is_long or (running and not was_running))
    order = np.argsort(pending["sample"], kind="stable")
    in_order = {name: column[order] for name, column in pending.fields.items()}
    with_time = np.column_stack([log["features"], log["features"][:, -1]])
    second = _second(
        node,
        "health",
        checks=node["health"],
        log=_second(log, gap=np.array(gaps, bool), features=with_time),
        pending=Node(pending.kind, pending.version, in_order),
        gaps=Node("gap-finder", 1, {"max_groups": _MAX_GROUPS, "last_": last}),
    )
    return with_normal(second)


def lab_results_1(node: Node) -> Node:
    """Version 1 did not say when a result arrived, since its wait allowed for that."""
    return _second(node, arrived=np.zeros(len(node["sample"]), np.int64))


def timing_1(node: Node) -> Node:
    """The usual step was kept outside the sensor, from where it may have been put here by now."""
    return _second(node, step=node.fields.get("step", 1.0))


def features_1(node: Node) -> Node:
    return _second(
        node,
        "echo",
        labs=_with_last_result(
            node["labs"], len(node["input_scaling"]["centre"]), node["lab_scaling"]
        ),
        reservoir_states=node.fields.get("echo"),
        lab_scaling=_second(node["lab_scaling"], clip_at=0.5, wild_at=0.5),
        kinds=[*node["kinds"], "time"],
        owners=np.append(node["owners"], -1),
        lag_weights=np.eye(7),
        clock_runs_on=0.15,
    )


def _with_last_result(labs: Node, column: int, scaling: Node) -> Node:
    """The lab's buffer gains the result in the plant's unit, as a last column and a second tap."""

    def extended(entries: Any) -> Any:
        results = entries[..., [column]] * scaling["spread"][0] + scaling["centre"][0]
        return np.concatenate([entries, results], axis=-1)

    unchanged = labs["unchanged_"]
    changed = {
        "default": extended(labs["default"]),
        "tails_": extended(labs["tails_"]),
        "unchanged_": np.column_stack([unchanged, unchanged[:, column]]),
        "tap_lags": np.insert(labs["tap_lags"], 1, 0),
        "tap_columns": np.insert(labs["tap_columns"], 1, len(labs["default"])),
    }
    return Node(labs.kind, labs.version, labs.fields | changed)


def scaling_1(node: Node) -> Node:
    return _second(node, clip_at=0.5, wild_at=4.0)


def lag_buffer_1(node: Node) -> Node:
    return _second(node, max_groups=_MAX_GROUPS)


def band_1(node: Node) -> Node:
    return _second(node, coverage=0.9, window=500, rate=0.01, keeps=(0.85, 0.99), spread_share=0.5)


def blend_weights_1(node: Node) -> Node:
    record = {"period": 16, "notable": 0.2, "forgetting": 0.998, "shrinkage": 0.02, "prior": 0.0}
    return _second(node, **record, drift_factor=1.0, least_worsening=1.0)


def _second(node: Node, /, *dropped: str, **changed: Any) -> Node:
    """Version 2 of a node, without the `dropped` fields and with the `changed` ones."""
    kept = {name: value for name, value in node.fields.items() if name not in dropped}
    return Node(node.kind, 2, kept | changed)


STEPS = {
    ("band", 1): band_1,
    ("blend-weights", 1): blend_weights_1,
    ("features", 1): features_1,
    ("lab-results", 1): lab_results_1,
    ("lag-buffer", 1): lag_buffer_1,
    ("scaling", 1): scaling_1,
    ("sensor", 1): sensor_1,
    ("timing", 1): timing_1,
}
