"""The published methods as scikit-learn estimators, each wrapping the model a sensor uses."""

from sublance.estimators.kernels import LSSVM, LSSVMCV, SVR, SVRCV
from sublance.estimators.networks import EchoStateNetwork, LMNetwork
from sublance.estimators.regions import LocalLSSVM, SubtractiveClustering
from sublance.estimators.ridge_trace import RidgeTrace

__all__ = [
    "LSSVM",
    "LSSVMCV",
    "SVR",
    "SVRCV",
    "EchoStateNetwork",
    "LMNetwork",
    "LocalLSSVM",
    "RidgeTrace",
    "SubtractiveClustering",
]
