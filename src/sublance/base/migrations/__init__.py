"""Brings the tree of an older file up to date, before anything is built from it.

A step takes a node of one version of a kind, and gives a node of a later version. It works on the
tree alone, and imports nothing of the running program, so it never has to change again. A node is
upgraded before those inside it, so a step sees them as they were written.
"""

from collections.abc import Callable
from typing import Any

from sublance.base.migrations import application, format_1, levelling, models, sensor
from sublance.base.tree import Node, with_children

_STEPS: dict[tuple[str, int], Callable[[Node], Node]] = {
    **application.STEPS,
    **levelling.STEPS,
    **models.STEPS,
    **sensor.STEPS,
}
"""By the kind and the version that each takes."""


def upgraded(tree: Any, file_format: int) -> Any:
    """The tree of a file of this format, with every kind at its newest version."""
    return _stepped(format_1.renamed(tree) if file_format == 1 else tree)


def _stepped(tree: Any) -> Any:
    while isinstance(tree, Node) and (tree.kind, tree.version) in _STEPS:
        tree = _STEPS[tree.kind, tree.version](tree)
    return with_children(tree, _stepped)
