"""Format 1 named each kind after its Python class. Those kinds are version 1 of today's."""

from typing import Any

from sublance.base.languages import _
from sublance.base.tree import DamageError, Node, with_children

_KINDS = {
    "Band": "band",
    "Blend": "blend",
    "Bookmark": "bookmark",
    "BoostedTrees": "boosted-trees",
    "Clusters": "clusters",
    "DriftingModel": "drifting-model",
    "Echo": "echo",
    "Experience": "applicability-domain",
    "Features": "features",
    "Filling": "lab-filling",
    "Gate": "gate",
    "GlobalLSSVMModel": "global-lssvm",
    "Health": "input-checks",
    "Join": "join",
    "LSSVMModel": "lssvm",
    "LabResults": "lab-results",
    "LocalLSSVMModel": "local-lssvm",
    "Log": "sensor-log",
    "MaternKernel": "matern-kernel",
    "MaternLSSVM": "matern-lssvm",
    "Member": "member",
    "Memory": "lag-buffer",
    "NetworkModel": "network",
    "Practice": "levelling-practice",
    "Ranks": "ranks",
    "ReadOptions": "read-options",
    "ReadoutModel": "readout",
    "RecursiveRidge": "recursive-ridge",
    "Regions": "regions",
    "Repeat": "repeat",
    "Reservoir": "reservoir",
    "RidgeTraceModel": "ridge-trace",
    "SVRModel": "svr",
    "Scaling": "scaling",
    "Sensor": "sensor",
    "SensorFile": "application",
    "Span": "span",
    "Spec": "spec",
    "StandardKernel": "standard-kernel",
    "Timing": "timing",
    "UnitRange": "unit-range",
    "Unskewed": "asinh-target",
    "Weights": "blend-weights",
    "WindowedLSSVM": "windowed-lssvm",
}


def renamed(tree: Any) -> Any:
    """A tree of format 1, with the kinds under their own names."""
    tree = with_children(tree, renamed)
    if isinstance(tree, Node):
        if tree.kind not in _KINDS:
            raise DamageError(_("format 1 had no {kind!r}", kind=tree.kind[:40]))
        tree.kind = _KINDS[tree.kind]
    return tree
