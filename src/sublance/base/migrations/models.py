"""Steps for the models. Version 1 left some numbers to the program, and these were their values."""

from typing import Any

from sublance.base.tree import Node


def recursive_ridge_1(node: Node) -> Node:
    return _version_2(node, added={"period_": 48})


def asinh_target_1(node: Node) -> Node:
    return _version_2(node, renamed={"earlier": "target_columns"})


def local_lssvm_1(node: Node) -> Node:
    return _version_2(node, added={"least_closeness_": 0.1})


def regions_1(node: Node) -> Node:
    return _version_2(node, added={"visits_kept": 2000, "changes_kept": 500})


def drifting_model_1(node: Node) -> Node:
    return _version_2(
        node,
        added={"period": 16, "slow_keep": 0.9, "changes_kept": 8, "mark_tolerance": 1e-7},
        renamed={
            "taught_offset_": "held_offset_",
            "since_": "held_for_",
            "fresh_offsets_": "starting_offsets_",
        },
    )


def _version_2(
    node: Node, added: dict[str, Any] | None = None, renamed: dict[str, str] | None = None
) -> Node:
    new_names = renamed or {}
    fields = {new_names.get(name, name): value for name, value in node.fields.items()}
    return Node(node.kind, 2, fields | (added or {}))


STEPS = {
    ("asinh-target", 1): asinh_target_1,
    ("drifting-model", 1): drifting_model_1,
    ("local-lssvm", 1): local_lssvm_1,
    ("recursive-ridge", 1): recursive_ridge_1,
    ("regions", 1): regions_1,
}
