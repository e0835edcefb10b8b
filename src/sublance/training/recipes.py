"""Which models a sensor is made of, and which features each sees."""

from sublance.models.base import Model
from sublance.models.matern import MaternLSSVM
from sublance.models.naive import Repeat
from sublance.models.ridge import RecursiveRidge
from sublance.sensor.blend import Member
from sublance.sensor.features import Features
from sublance.training.job import Job

_LAB = ("result", "result-mean", "other-result")
_SETS = {
    "inputs": ("input", "delayed"),
    "inputs and time": ("input", "delayed", "clock"),
    "inputs and their past": ("input", "delayed", "previous", "smoothed"),
    "lab history": _LAB,
    "inputs and lab history": ("input", "delayed", "at-sample", *_LAB),
    "all history": ("input", "delayed", "at-sample", "previous", "smoothed", "lag", *_LAB),
}
_RIDGE_SETS = ("inputs and their past", "lab history", "inputs and lab history", "all history")
_KERNEL_SETS = ("inputs and time", "inputs and lab history", "all history")
_FORGETTING = {"long": 0.9995, "short": 0.98}


def members_of(job: Job, features: Features) -> list[Member]:
    if job.options.history and job.spec.ordered:
        return default_blend(features, job.survey.lag)
    columns = features.columns("input")
    models: dict[str, Model] = {"ridge": RecursiveRidge(), "LS-SVM": MaternLSSVM()}
    return [Member(name, model, columns, True) for name, model in models.items()]


def default_blend(features: Features, lag: int) -> list[Member]:
    """No member wins often. Between them they suit slow and fast drift, lags and curvature."""

    def member(kind: str, model: Model, on: str) -> Member:
        lab_free = not set(_SETS[on]) & set(_LAB)
        columns = features.columns(*_SETS[on])
        return Member(f"{kind}, on {on}", model, columns, lab_free, bias_update=lab_free)

    members = [
        Member("last lab value", Repeat(), features.columns("result")[:1]),
        Member("short mean of lab values", Repeat(), features.columns("result-mean")[:1]),
    ]
    for on in _RIDGE_SETS:
        for memory, forgetting in _FORGETTING.items():
            members.append(
                member(f"ridge with a {memory} memory", RecursiveRidge(forgetting, lag=lag), on)
            )
    for on in _KERNEL_SETS:
        members.append(member("LS-SVM", MaternLSSVM(clocked="clock" in _SETS[on]), on))
    return members
