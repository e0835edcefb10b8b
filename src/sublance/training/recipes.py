"""Which models a sensor is made of, and which features each sees."""

from collections.abc import Callable, Mapping
from dataclasses import fields
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from sublance import models
from sublance.base.arrays import Ints
from sublance.base.errors import SublanceError, about_option, listing
from sublance.base.languages import N_, _
from sublance.base.store import fork
from sublance.engine.sensor.blend import Member
from sublance.engine.sensor.features import Features
from sublance.training.job import Job

_LAB_KINDS = ("result", "result-mean", "other-result")
_PAST_KINDS = ("input", "delayed", "previous", "smoothed", "lag")
_Kinds = tuple[str, ...]
# The sets of features that a model may see.
_SMOOTHED_AND_TIME = ("input", "delayed", "smoothed", "rank", "clock")
_PAST_AND_TIME = (*_PAST_KINDS, "rank", "time")
_RECENT_PAST = ("input", "delayed", "previous", "smoothed")
_INPUTS_AND_LAB = ("input", "delayed", "at-sample", *_LAB_KINDS)
_ALL_HISTORY = (*_PAST_KINDS, "at-sample", *_LAB_KINDS)
_FORGETTING = 0.9995
_EXPECTED_SHARES = {"input": 0.2, "delayed": 0.03, "lag": 0.015}
_OTHER_SHARE = 0.03
"""Of the target's variance, for each kind of feature, before the samples are seen."""
_WINDOW_WITHOUT_HISTORY = 1200


Recipe = Callable[[Job], tuple[Features, list[Member]]]


class Method(NamedTuple):
    """A model that --model can name."""

    title: str
    model: Callable[[], models.Model]
    sees: _Kinds = _INPUTS_AND_LAB


METHODS = {
    "ridge": Method(N_("Ridge regression"), models.RidgeTraceModel, _ALL_HISTORY),
    "svr": Method(N_("Support vector regression"), models.SVRModel),
    "lssvm": Method(N_("A least-squares support vector machine"), models.LSSVMModel),
    "local-lssvm": Method(N_("An LS-SVM for each operating region"), models.LocalLSSVMModel),
    "bp": Method(N_("A network trained by Levenberg-Marquardt"), models.NetworkModel),
    "ga-bp": Method(
        N_("A network trained by Levenberg-Marquardt from a GA start"),
        partial(models.NetworkModel, start="ga"),
    ),
    "pso-bp": Method(
        N_("A network trained by Levenberg-Marquardt from a PSO start"),
        partial(models.NetworkModel, start="pso"),
    ),
    "esn": Method(N_("An echo state network"), models.ReadoutModel),
}
MODELS = ("blend", *METHODS)


def check_model(name: str) -> str:
    """The model's name in lower case, if there is such a model."""
    if name.lower() not in MODELS:
        raise SublanceError(
            _("There is no model {name!r}. They are: {names}.", name=name, names=listing(MODELS)),
            option="model",
        )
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
        chosen["recursive ridge"] = models.RecursiveRidge(_FORGETTING, lag=job.survey.lag)
    reservoirs = [models.Reservoir()] if name == "esn" else []
    _configure(name, [*chosen.values(), *reservoirs], options.settings or {}, options.seed)
    with about_option("settings"):
        for reservoir in reservoirs:
            features.add_reservoir(reservoir)
    columns = features.columns(*method.sees) if history else _columns_without_history(job, features)
    columns = np.union1d(columns, features.columns("reservoir"))
    return features, [_member(job, features, *item, columns) for item in chosen.items()]


def default_blend(features: Features, lag: int) -> list[Member]:
    """No member wins often. Between them they suit slow and fast drift, lags and curvature.

    `lag` is how many samples late a result usually is, which the ridges are tuned for. The members'
    names are stored in English, and a report translates them.
    """

    def member(name: str, model: models.Model, kinds: _Kinds) -> Member:
        lab_free = set(kinds).isdisjoint(_LAB_KINDS)
        return Member(name, model, features.columns(*kinds), lab_free, bias_update=lab_free)

    def ridge() -> models.Model:
        return models.RecursiveRidge(_FORGETTING, lag=lag)

    everything = features.columns(*_ALL_HISTORY)
    earlier = np.flatnonzero(np.isin(everything, features.columns("result", "result-mean")))
    on_the_clock = models.MaternLSSVM(clocked=True)
    on_all_history = models.AsinhTarget(models.MaternLSSVM(), earlier)
    linear = _drifting_linear(features, _PAST_AND_TIME)
    return [
        Member(N_("last lab value"), models.Repeat(), features.columns("result")[:1]),
        # It follows no drift, so its error shows what to expect when the lab falls silent.
        member(N_("ridge, on inputs and their past"), ridge(), _RECENT_PAST),
        member(N_("ridge, on lab history"), ridge(), _LAB_KINDS),
        member(N_("ridge, on all history"), ridge(), _ALL_HISTORY),
        member(N_("LS-SVM, on smoothed inputs and time"), on_the_clock, _SMOOTHED_AND_TIME),
        member(N_("LS-SVM, on all history"), on_all_history, _ALL_HISTORY),
        member(N_("drifting linear model, on inputs, their past and time"), linear, _PAST_AND_TIME),
    ]


def _drifting_linear(features: Features, kinds: _Kinds) -> models.DriftingLinear:
    """Each lag and each half-life is a kind of its own to this model."""
    columns = features.columns(*kinds)[:-1]  # The last is the clock.
    described = [(features.kinds[column], features.owners.item(column)) for column in columns]
    own_kinds = [(each[0], described[:place].count(each)) for place, each in enumerate(described)]
    distinct = list(dict.fromkeys(own_kinds))
    return models.DriftingLinear(
        kinds=np.array([distinct.index(kind) for kind in own_kinds], np.int64),
        tags=features.owners[columns],
        shares=np.array([_EXPECTED_SHARES.get(kind, _OTHER_SHARE) for kind, _nth in distinct]),
        curved=np.flatnonzero([kind == "rank" for kind, _tag in described]),
    )


def _blend_without_history(job: Job, features: Features) -> list[Member]:
    columns = _columns_without_history(job, features)
    with_ranks = np.union1d(columns, features.columns("rank"))
    lssvm = models.MaternLSSVM(window=_WINDOW_WITHOUT_HISTORY, block=_WINDOW_WITHOUT_HISTORY // 2)
    trees = models.BoostedTrees(random_state=job.options.seed)
    return [
        _member(job, features, N_("ridge"), models.RecursiveRidge(), with_ranks),
        _member(job, features, "LS-SVM", lssvm, with_ranks),
        _member(job, features, N_("boosted trees"), trees, columns),
    ]


def _columns_without_history(job: Job, features: Features) -> Ints:
    """The inputs, and the last value of each column that --lab names."""
    latest = [features.columns("result")[0], *features.columns("other-result")]
    named = [c for c, name in zip(latest, job.spec.results, strict=True) if name in job.named_lab]
    columns = features.columns("input")
    if job.spec.ordered:
        columns = np.append(columns, np.array(named, np.int64))
    if not len(columns):
        raise SublanceError(
            _("No column of {source} can serve as an input without history.", source=job.source)
        )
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
            if owners:
                fault = N_("The model {model} has no setting {name!r}. It has: {names}.")
            else:
                fault = N_("The model {model} has no setting {name!r}. Choose one with --model.")
            known = listing(list(owners), 30)
            raise SublanceError(_(fault, model=name, name=key, names=known), option="settings")
        setattr(owners[key], key, tuple(value) if isinstance(value, list) else value)
