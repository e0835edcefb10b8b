"""The thickness models, each as an ordinary sensor on the prepared table."""

from dataclasses import replace
from functools import partial
from typing import Literal, NamedTuple

import numpy as np
import polars as pl

from sublance.api.fitting import FittedSensor
from sublance.base.errors import SublanceError
from sublance.base.progress import Progress
from sublance.base.store import fork
from sublance.engine.sensor.blend import Member
from sublance.engine.sensor.features import Features
from sublance.models import DriftingModel, GlobalLSSVMModel, LocalLSSVMModel, Model
from sublance.models.local_lssvm import spread
from sublance.plants.config import PlantConfig
from sublance.plants.thickness.config import has_gaugemeter, model_inputs
from sublance.plants.thickness.strip import IN_COIL, READ_AT, ROLL_MARK, ROLLING, THICKNESS
from sublance.training.job import Job, prepare
from sublance.training.options import FitOptions

GAUGEMETER, _MARK = "gaugemeter (mm)", "roll changes"
WINDOW = 1000
"""The samples that an LS-SVM keeps, whether it serves one region or all."""
_WIDEST_MARK = 1e5


class Kind(NamedTuple):
    title: str
    part: Literal["regions", "global"] | None
    drifts: bool = True
    adapts: bool = True


KINDS = {
    "online": Kind("Online regions", "regions"),
    "paper": Kind("Online regions, no shared offset", "regions", drifts=False),
    "offline": Kind("Offline regions", "regions", drifts=False, adapts=False),
    "global": Kind("One global online LS-SVM", "global"),
    "gaugemeter": Kind("Gaugemeter with a bias update", None),
}


def make_job(pieces: pl.DataFrame, config: PlantConfig) -> Job:
    inputs, sums = model_inputs(config), {}
    inputs += [IN_COIL] * (IN_COIL in pieces.columns)
    if has_gaugemeter(config):
        gap, force = config.one("gap"), config.one("force")
        give = force.factor / config.settings["modulus_mn_mm"]
        sums[GAUGEMETER] = {gap.name: gap.factor, force.name: give}
    if ROLL_MARK in pieces.columns:
        # A column that is constant in training is left out, as the mark would be where the rolls
        # were not changed yet. A trace of a moving input keeps it in, far below a change.
        first = pieces.head(1000)
        moving = max(inputs, key=lambda n: (first[n].n_unique() > 2, -first[n].null_count()))
        size = float(np.abs(first[moving].drop_nulls().to_numpy()).max(initial=0)) or 1.0
        sums[_MARK] = {ROLL_MARK: 1.0, moving: 1e-4 / size}
    time, coil = config.name("time"), config.name("coil")
    options = FitOptions(
        THICKNESS,
        time=time,
        reported=READ_AT if time else None,
        group=coil if coil and pieces.height > 5 * pieces[coil].n_unique() else None,
        inputs=[*inputs, *sums],
        sums=sums,
        when=f"{ROLLING} > 0",
        missing=[f"{ROLL_MARK}=none"] if _MARK in sums else [],
        test=config.settings["test"],
        history=False,
    )
    job = prepare([pieces], options)
    if not set(job.spec.inputs) & set(inputs):
        raise SublanceError("No input moves in the training rows, so there is nothing to learn.")
    if GAUGEMETER in sums and GAUGEMETER not in job.spec.inputs:
        raise SublanceError(
            f"The gaugemeter is {job.left_out[GAUGEMETER]}: check that {config.name('gauge')} "
            "comes from a gauge."
        )
    # The usual floor is half the target's spread, which here is the gap between whole products.
    job.survey.gate.floor = config.settings["spike_um"] / 1000
    if _MARK in job.spec.inputs:
        checks, mark = job.survey.checks, job.spec.inputs.index(_MARK)
        checks.low[mark], checks.high[mark], checks.frozen_after[mark] = -np.inf, np.inf, np.inf
    return job


def fit_kind(job: Job, kind: Kind, config: PlantConfig, progress: Progress) -> FittedSensor:
    job = replace(job, options=replace(job.options, adapt=kind.adapts))
    return FittedSensor(job, progress, partial(_recipe, kind, config))


def _recipe(kind: Kind, config: PlantConfig, job: Job) -> tuple[Features, list[Member]]:
    features, names = fork(job.survey.features), job.spec.inputs
    anchor, mark = (names.index(name) if name in names else None for name in (GAUGEMETER, _MARK))
    scaling, target = features.input_scaling, features.lab_scaling
    # A new product may lie well outside the old ones, and clipping would hide how it moves.
    low, high = scaling.widened(1.0)
    centre, scale = scaling.centre.copy(), scaling.spread.copy()
    if anchor is not None:  # on the target's own scale, so that the two can be subtracted
        centre[anchor], scale[anchor] = target.centre[0], target.spread[0]
        low[anchor], high[anchor] = low[anchor] - target.high[0], high[anchor] + target.high[0]
    if mark is not None:
        scale[mark], low[mark], high[mark] = _WIDEST_MARK, -1e12, 1e12
    features.input_scaling = replace(scaling, low=low, high=high, centre=centre, spread=scale)

    inputs = np.array([i for i, name in enumerate(names) if name not in (GAUGEMETER, _MARK)])
    part: Model | None = GlobalLSSVMModel.of(WINDOW) if kind.part == "global" else None
    if kind.part == "regions":
        # A trial of radii on the latest samples would see one product, and so say little.
        training = job.stream.readings[job.survey.known.sample].values[:, : len(names)]
        seen = np.nan_to_num(features.input_scaling.standardise(training))[:, inputs]
        part = LocalLSSVMModel(radius=spread(seen), window=WINDOW)
    model = DriftingModel(
        part,
        inputs,
        anchor=anchor if config.settings["residual"] or not part else None,
        mark=mark,
        counts=not config.name("rolls"),
        keep=None if kind.drifts else 1.0,
        lag=job.survey.lag,
    )
    return features, [Member(kind.title, model, features.columns("input"), lab_free=True)]
