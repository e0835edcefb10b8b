"""The regions and their rivals, each as an ordinary sensor behind the stand's intake."""

from dataclasses import replace
from functools import partial
from typing import Literal, NamedTuple

import numpy as np

from sublance.api.fitting import FittedSensor
from sublance.base.languages import N_
from sublance.base.progress import Progress
from sublance.base.store import fork
from sublance.engine.intake.gauge_pairing import ROLL_MARK
from sublance.engine.sensor.blend import Member
from sublance.engine.sensor.features import Features
from sublance.engine.sensor.scaling import Scaling
from sublance.models import DriftingModel, GlobalLSSVMModel, LocalLSSVMModel, Model
from sublance.models.local_lssvm import spread
from sublance.plants.config import PlantConfig
from sublance.plants.thickness.config import GAUGEMETER
from sublance.training.job import Job

WINDOW = 1000
"""The samples that an LS-SVM keeps, whether it serves one region or all."""
_MARK_SPREAD = 1e5


class Kind(NamedTuple):
    title: str
    lssvm: Literal["regions", "global"]
    """Whether there is one for each region, or one for all."""
    has_offset: bool = True
    adapts: bool = True


KINDS = {
    "online": Kind(N_("Online regions"), "regions"),
    "paper": Kind(N_("Online regions, no shared offset"), "regions", has_offset=False),
    "offline": Kind(N_("Offline regions"), "regions", has_offset=False, adapts=False),
    "global": Kind(N_("One global online LS-SVM"), "global"),
}


def fit_kind(job: Job, kind: Kind, config: PlantConfig, progress: Progress) -> FittedSensor:
    job = replace(job, options=replace(job.options, adapt=kind.adapts))
    return FittedSensor(job, progress, partial(_recipe, kind, config))


def _recipe(kind: Kind, config: PlantConfig, job: Job) -> tuple[Features, list[Member]]:
    features, names = fork(job.survey.features), job.spec.inputs
    gaugemeter = names.index(GAUGEMETER) if GAUGEMETER in names else None
    mark = names.index(ROLL_MARK) if ROLL_MARK in names else None
    features.input_scaling = _input_scaling(features, gaugemeter, mark)

    inputs = np.array([place for place in range(len(names)) if place not in (gaugemeter, mark)])
    lssvm: Model
    if kind.lssvm == "global":
        lssvm = GlobalLSSVMModel.of(WINDOW)
    else:
        # A trial of radii on the latest samples would see one product, and so say little.
        training = job.stream.readings[job.survey.known.sample].values[:, : len(names)]
        seen = np.nan_to_num(features.input_scaling.standardise(training))[:, inputs]
        output = "nearest" if config.settings["model"] == "nearest-region" else "weighted"
        lssvm = LocalLSSVMModel(radius=spread(seen), window=WINDOW, output=output)
    model = DriftingModel(
        lssvm,
        inputs,
        anchor=gaugemeter if config.settings["residual"] else None,
        mark=mark,
        counts=not config.name("rolls"),
        keep=None if kind.has_offset else 1.0,
        lag=job.survey.lag,
    )
    return features, [Member(kind.title, model, features.columns("input"), lab_free=True)]


def _input_scaling(features: Features, gaugemeter: int | None, mark: int | None) -> Scaling:
    scaling, target = features.input_scaling, features.lab_scaling
    centre, spreads = scaling.centre.copy(), scaling.spread.copy()
    if gaugemeter is not None:  # It is on the target's own scale, so the two can be subtracted.
        centre[gaugemeter], spreads[gaugemeter] = target.centre[0], target.spread[0]
    if mark is not None:
        spreads[mark] = _MARK_SPREAD
    return replace(scaling, centre=centre, spread=spreads)
