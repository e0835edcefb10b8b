"""The published 8-19-1 network and our default on the daily reports, split 70/15/15 by time."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from sublance.api.fitting import FittedSensor
from sublance.base.errors import listing
from sublance.base.languages import _
from sublance.base.progress import Progress, silent, staged
from sublance.engine.pots.log import POSSIBLE
from sublance.io.reading import Table
from sublance.plants.alumina.config import DAILY, DAILY_TITLES, pot_column
from sublance.plants.config import PlantConfig
from sublance.training.backtest import Backtest
from sublance.training.build import build
from sublance.training.job import prepare_tables
from sublance.training.options import FitOptions
from sublance.training.verdict import figures

PARTS = ("validation", "test")
_INPUTS = [role for role in DAILY if role not in ("date", "alumina")]
_TRAINLM = {"hidden": 19, "penalty": 0, "tolerance": 0, "validation": 15 / 85}


class DailyModels:
    """Two ordinary sensors, and `rows`: what each gave for the validation and test analyses."""

    def __init__(self, table: Table, config: PlantConfig, progress: Progress) -> None:
        self.notes, options = list[str](), _fit_keywords(table, config)
        if lacking := [role for role in _INPUTS if not config.name(role)]:
            self.notes.append(
                _(
                    "The daily models do without these roles, as no column is named for them: "
                    "{roles}.",
                    roles=listing(lacking),
                )
            )

        def sensor(name: str, **more: Any) -> FittedSensor:
            job = prepare_tables([table], FitOptions(**options, **more), one_file=True)
            return FittedSensor(job, staged(progress, _(DAILY_TITLES[name])))

        self.default = sensor("default", test=0.3)
        self.network = sensor(
            "network", test=0.15, model="bp", settings=_TRAINLM, history=False, adapt=False
        )
        factor = config.one("alumina").factor
        self.tested = _without_slips(self.default.tested, factor)
        """The default's backtest, whose verdict rests on the same analyses as the scores."""
        self.rows = self._compared(factor)

    def _compared(self, factor: float) -> pl.DataFrame:
        job, ours = self.network.tested.job, self.default.tested
        # The validation samples are those that stopped the training. A sensor does not keep its
        # samples, so the same training is run again to get them.
        sensor, samples = build(job, silent)
        X = samples.arrays()[0]
        held = len(X) - int(_TRAINLM["validation"] * len(X))
        network = np.full(len(job.stream.readings), np.nan)
        validation = np.concatenate(samples.learned)[-len(X) :][held:]
        network[validation] = sensor.features.plant_target(sensor.blend.predict(X[held:])[:, 0])
        network[job.cut :] = self.network.tested.estimates.estimate
        first, labels = ours.job.cut, job.stream.labels
        values = {"lab": ours.lab, "default": ours.estimates.estimate, "network": network[first:]}
        columns = {
            "time": labels[first:, 0],
            "pot": labels[first:, 1] if job.spec.group else ["1"] * len(ours.lab),
            "part": np.where(np.arange(first, len(network)) < job.cut, *PARTS),
            **{name: factor * each for name, each in (values | ours.baselines).items()},
        }
        rows = pl.DataFrame(columns, nan_to_null=True)
        # Nobody would score against a slipped decimal point, or repeat one.
        return rows.filter(
            pl.col("lab", "last_lab").is_between(*POSSIBLE["alumina"]).pipe(pl.all_horizontal)
        ).drop_nulls()

    def part(self, name: str) -> pl.DataFrame:
        return self.rows.filter(pl.col("part") == name)

    @property
    def scores(self) -> dict[str, Any]:
        """For each part, the figures of each model and baseline, on the same analyses."""
        return {
            part: {
                name: figures(*self.part(part)["lab", name].to_numpy().T) for name in DAILY_TITLES
            }
            for part in PARTS
        }


def _without_slips(tested: Backtest, factor: float) -> Backtest:
    """A sensor holds a slipped decimal point as suspect, but not one that is still in the lab."""
    least, most = POSSIBLE["alumina"]
    analyses = factor * np.array([tested.lab, tested.baselines["last_lab"]])
    slipped = ((analyses < least) | (analyses > most)).any(axis=0)
    return replace(tested, tainted=tested.tainted | slipped)


def _fit_keywords(table: Table, config: PlantConfig) -> dict[str, Any]:
    late = config.names("molar_ratio") if config.settings["ratio_from_lab"] else []
    return {
        "target": config.name("alumina"),
        "time": config.name("date"),
        "group": pot_column(table, config.names("pot")),
        "inputs": [name for role in _INPUTS for name in config.names(role) if name not in late],
        "lab": late,
        "delay": config.settings["delay"],
    }
