"""Which models a sensor is made of, and which features each sees."""

from collections.abc import Callable, Mapping
from dataclasses import fields
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from sublance import models
from sublance.base.arrays import Ints
from sublance.base.errors import SublanceError, listing
from sublance.base.store import fork
from sublance.engine.sensor.blend import Member
from sublance.engine.sensor.features import Features
from sublance.training.job import Job

_LAB_KINDS = ("result", "result-mean", "other-result")
_FEATURE_SETS = {
    "inputs and time": ("input", "delayed", "rank", "clock"),
    "inputs and their past": ("input", "delayed", "previous", "smoothed"),
    "lab history": _LAB_KINDS,
    "inputs and lab history": ("input", "delayed", "at-sample", *_LAB_KINDS),
    "smoothed inputs and lab history": (
        "input",
        "delayed",
        "at-sample",
        "previous",
        "smoothed",
        *_LAB_KINDS,
    ),
    "all history": ("input", "delayed", "at-sample", "previous", "smoothed", "lag", *_LAB_KINDS),
}
_RIDGE_MEMORIES = {
    "inputs and their past": ["long"],
    "lab history": ["long", "short"],
    "inputs and lab history": ["short"],
    "all history": ["long"],
}
_FORGETTING = {"long": 0.9995, "short": 0.98}


Recipe = Callable[[Job], tuple[Features, list[Member]]]


class Method(NamedTuple):
    """A model that --model can name."""

    title: str
    model: Callable[[], models.Model]
    sees: str = "inputs and lab history"
    """The name of its set of features."""


_NETWORK = "A network trained by Levenberg-Marquardt"
METHODS = {
    "ridge": Method("Ridge regression", models.RidgeTraceModel, "all history"),
    "svr": Method("Support vector regression", models.SVRModel),
    "lssvm": Method("A least-squares support vector machine", models.LSSVMModel),
    "local-lssvm": Method("An LS-SVM for each operating region", models.LocalLSSVMModel),
    "bp": Method(_NETWORK, models.NetworkModel),
    "ga-bp": Method(f"{_NETWORK} from a GA start", partial(models.NetworkModel, start="ga")),
    "pso-bp": Method(f"{_NETWORK} from a PSO start", partial(models.NetworkModel, start="pso")),
    "esn": Method("An echo state network", models.ReadoutModel),
}
MODELS = ("blend", *METHODS)


def check_model(name: str) -> str:
    """The model's name in lower case, if there is such a model."""
    if name.lower() not in MODELS:
        raise SublanceError(f"There is no model {name!r}. They are: {listing(MODELS)}.")
    return name.lower()


def recipe_of(job: Job) -> tuple[Features, list[Member]]:
    """The features and the members, not yet fitted, that the job's options ask for."""
    options, features, name = job.options, fork(job.survey.features), check_model(job.options.model)
    history = options.history and job.spec.ordered
    if name == "blend":
        _configure(name, [], options.settings or {}, options.seed)
        if history:
            return features, default_blend(features, job.survey.lag)
        return features, _blend_without_history(job, features)

    method = METHODS[name]
    chosen: dict[str, models.Model] = {name: method.model()}
    if name == "ridge" and options.adapt:
        chosen["recursive ridge"] = models.RecursiveRidge(_FORGETTING["long"], lag=job.survey.lag)
    reservoirs = [models.Reservoir()] if name == "esn" else []
    _configure(name, [*chosen.values(), *reservoirs], options.settings or {}, options.seed)
    for reservoir in reservoirs:
        features.add_reservoir(reservoir)
    columns = (
        features.columns(*_FEATURE_SETS[method.sees])
        if history
        else _columns_without_history(job, features)
    )
    columns = np.union1d(columns, features.columns("reservoir"))
    return features, [_member(job, features, *item, columns) for item in chosen.items()]


def default_blend(features: Features, lag: int) -> list[Member]:
    """No member wins often. Between them they suit slow and fast drift, lags and curvature.

    `lag` is how many samples late a result usually is, which the ridges are tuned for.
    """

    def member(kind: str, model: models.Model, on: str) -> Member:
        lab_free = not set(_FEATURE_SETS[on]) & set(_LAB_KINDS)
        columns = features.columns(*_FEATURE_SETS[on])
        return Member(f"{kind}, on {on}", model, columns, lab_free, bias_update=lab_free)

    members = [
        Member("last lab value", models.Repeat(), features.columns("result")[:1]),
        Member("short mean of lab values", models.Repeat(), features.columns("result-mean")[:1]),
    ]
    for on, memories in _RIDGE_MEMORIES.items():
        for memory in memories:
            ridge = models.RecursiveRidge(_FORGETTING[memory], lag=lag)
            members.append(member(f"ridge with a {memory} memory", ridge, on))
    on = "smoothed inputs and lab history"
    earlier = np.isin(
        features.columns(*_FEATURE_SETS[on]), features.columns("result", "result-mean")
    )
    return [
        *members,
        member("LS-SVM", models.MaternLSSVM(clocked=True), "inputs and time"),
        member("LS-SVM", models.AsinhTarget(models.MaternLSSVM(), np.flatnonzero(earlier)), on),
        member("LS-SVM", models.MaternLSSVM(), "all history"),
    ]


def _blend_without_history(job: Job, features: Features) -> list[Member]:
    columns = _columns_without_history(job, features)
    with_ranks = np.union1d(columns, features.columns("rank"))
    return [
        _member(job, features, "ridge", models.RecursiveRidge(), with_ranks),
        _member(job, features, "LS-SVM", models.MaternLSSVM(), with_ranks),
        _member(
            job,
            features,
            "boosted trees",
            models.BoostedTrees(random_state=job.options.seed),
            columns,
        ),
    ]


def _columns_without_history(job: Job, features: Features) -> Ints:
    """The inputs, and the last value of each column that --lab names."""
    latest = [features.columns("result")[0], *features.columns("other-result")]
    named = [c for c, name in zip(latest, job.spec.results, strict=True) if name in job.named_lab]
    columns = features.columns("input")
    if job.spec.ordered:
        columns = np.append(columns, np.array(named, np.int64))
    if not len(columns):
        raise SublanceError(f"No column of {job.source} can serve as an input without history.")
    return columns


def _member(job: Job, features: Features, name: str, model: models.Model, columns: Ints) -> Member:
    lab_free = not np.isin(columns, features.columns(*_LAB_KINDS)).any()
    return Member(name, model, columns, lab_free, job.spec.ordered and not model.online)


def _configure(name: str, parts: list[Any], settings: Mapping[str, Any], seed: int) -> None:
    """Give each setting to the first part that has it."""
    owners: dict[str, Any] = {}
    for part in parts:
        for field in fields(part):
            if field.name == "random_state":
                part.random_state = seed
            elif not field.name.endswith("_") and not field.name.startswith("_"):
                owners.setdefault(field.name, part)
    for key, value in settings.items():
        if key not in owners:
            known = f"It has: {listing(list(owners), 30)}" if owners else "Choose one with --model"
            raise SublanceError(f"The model {name} has no setting {key!r}. {known}.")
        setattr(owners[key], key, tuple(value) if isinstance(value, list) else value)
