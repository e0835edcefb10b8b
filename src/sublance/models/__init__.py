"""Models: arrays in, arrays out. They know nothing of time, columns or files.

A sensor file can hold any model that is imported here.
"""

from sublance.models.asinh_target import AsinhTarget
from sublance.models.base import Model
from sublance.models.drifting import DriftingModel
from sublance.models.drifting_linear import DriftingLinear
from sublance.models.global_lssvm import GlobalLSSVMModel
from sublance.models.local_lssvm import LocalLSSVMModel
from sublance.models.lssvm_cv import LSSVMModel
from sublance.models.matern import MaternLSSVM
from sublance.models.naive import Repeat
from sublance.models.network import NetworkModel
from sublance.models.readout import ReadoutModel
from sublance.models.reservoir import Reservoir
from sublance.models.ridge import RecursiveRidge
from sublance.models.ridge_trace import RidgeTraceModel
from sublance.models.svr import SVRModel
from sublance.models.trees import BoostedTrees

__all__ = [
    "AsinhTarget",
    "BoostedTrees",
    "DriftingLinear",
    "DriftingModel",
    "GlobalLSSVMModel",
    "LSSVMModel",
    "LocalLSSVMModel",
    "MaternLSSVM",
    "Model",
    "NetworkModel",
    "ReadoutModel",
    "RecursiveRidge",
    "Repeat",
    "Reservoir",
    "RidgeTraceModel",
    "SVRModel",
]
