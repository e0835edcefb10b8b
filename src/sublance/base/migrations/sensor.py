"""Steps for the sensor and its parts."""

import numpy as np

from sublance.base.tree import Node


def lab_results_1(node: Node) -> Node:
    """Version 1 did not say when a result arrived, since its wait allowed for that."""
    arrived = np.zeros(len(node["sample"]), np.int64)
    return Node(node.kind, 2, node.fields | {"arrived": arrived})


def timing_1(node: Node) -> Node:
    """The usual step was kept outside the sensor, whose own step may have put it here by now."""
    return Node(node.kind, 2, {"step": 1.0} | node.fields)
