"""A finishing mill's sensors, and the presets that they give."""

from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

import sublance
from sublance.api.sensor import SoftSensor
from sublance.base import store
from sublance.base.arrays import Bools, Floats, Texts
from sublance.base.errors import SublanceError
from sublance.base.files import PathLike, write_text
from sublance.io.answers import labelled
from sublance.io.frames import Data, like, sources_of
from sublance.plants.config import PlantConfig
from sublance.plants.draft import as_toml
from sublance.plants.levelling.bars import Bars, Limits, read_bars
from sublance.plants.levelling.config import SCHEMA, SIDES, check, steps_allowed
from sublance.plants.levelling.experience import Practice

CONFIG, _PRACTICE = "finishing-mill.toml", "levelling.practice"


class Mill:
    """`sensors` are ordinary ones, by file name. `practice` says which each stand uses."""

    def __init__(
        self, sensors: dict[str, SoftSensor], practice: Practice, config: PlantConfig
    ) -> None:
        self.sensors, self.practice, self.config = sensors, practice, config

    @property
    def stands(self) -> list[str]:
        return list(self.practice.stands)

    @property
    def limits(self) -> Limits:
        return Limits(self.practice.wedge_limit_um, self.practice.off_centre_limit_mm)

    def prepare(self, data: Data) -> Any:
        """The table that `predict` and the service need to run the sensors."""
        bars = read_bars(sources_of(data), self.config)
        return like(data, bars.prepared(self.limits, self.stands))

    def preset(self, data: Data, *, update: bool = False) -> Any:
        """A row for each bar and stand, in the mill's own unit and sign. Blank if withheld."""
        bars = read_bars(sources_of(data), self.config)
        if bars.undated:
            raise SublanceError(
                f"{bars.undated} bars of {bars.table.name} have no time: fill it in."
            )
        table = bars.prepared(self.limits, self.stands)
        for name in (n for known in self.practice.stands.values() for n in known.inputs):
            bars.table.column(name)  # so that a complaint names the user's file
        used = [known.sensor for known in self.practice.stands.values()]
        issued = {
            name: self.sensors[name].predict(table, update=update)
            for name in (self.sensors if update else used)
        }
        # The stands steer together, so one alone would not do what the good coils' presets did.
        doubts = [k.objections(bars.values(k.variables)) for k in self.practice.stands.values()]
        reasons = np.array(
            [next(filter(None, each), "") for each in zip(*doubts, strict=True)], object
        )
        rows = [
            self._presets(bars, stand, issued[known.sensor], reasons)
            for stand, known in self.practice.stands.items()
        ]
        by_bar = np.argsort(np.tile(np.arange(len(bars)), len(rows)), kind="stable")
        return like(data, pl.concat(rows)[by_bar])

    def _presets(self, bars: Bars, stand: str, issued: pl.DataFrame, doubts: Texts) -> pl.DataFrame:
        given = np.where(doubts == "", issued["estimate"].to_numpy(), np.nan)
        preset, limited = self._allowed(stand, given)
        status, reason, opens = (np.full(len(bars), word, object) for word in ("ok", "", ""))
        status[limited], reason[limited] = "limited", "held at the mill's or the good coils' limit"
        status[doubts != ""], reason[doubts != ""] = "withheld", doubts[doubts != ""]
        seen = (issued["status"] == "already-seen").to_numpy()
        status[seen], reason[seen] = "already-seen", "this bar is in the mill's history"
        if side := self.config.settings["positive_opens"]:
            opens[preset > 0], opens[preset < 0] = side, SIDES[side == SIDES[0]]
        column = self.config.columns["preset"][stand]
        columns = {
            "stand": np.full(len(bars), stand, object),
            "preset": preset,
            **{edge: (issued[edge].to_numpy() + 0 * given).round(3) for edge in ("low", "high")},
            "unit": np.full(len(bars), column.unit, object),
            "opens": opens,
            "status": status,
            "reason": reason,
        }
        labels = bars.labels if bars.labels.width else pl.DataFrame({"row": bars.table.rows})
        return labelled(labels, columns)

    def _allowed(self, stand: str, wanted: Floats) -> tuple[Floats, Bools]:
        """In whole steps, inside the mill's limits and no further out than good coils have been."""
        known, factor = self.practice.stands[stand], self.config.columns["preset"][stand].factor
        step = self.config.settings["step_mm"]
        usual = wanted.clip(known.lowest, known.highest)
        steps = np.round(usual * factor / step).clip(*steps_allowed(self.config))
        preset = (steps * step / factor).round(9) + 0.0
        return preset, np.abs(preset - wanted) > 0.501 * step / factor

    def save(self, folder: PathLike) -> None:
        for name, sensor in self.sensors.items():
            sensor.save(Path(folder) / name)
        store.save(self.practice, Path(folder) / _PRACTICE)
        write_text(as_toml(self.config.document, SCHEMA), Path(folder) / CONFIG)


def load(folder: PathLike) -> Mill:
    """Limits, step and wording come from the folder's configuration, and may be edited there."""
    config = check(PlantConfig.read(Path(folder) / CONFIG, SCHEMA))
    practice = store.load(Path(folder) / _PRACTICE, Practice)
    if lost := [stand for stand in practice.stands if stand not in config.columns["preset"]]:
        raise SublanceError(
            f"{Path(folder) / CONFIG} no longer has the stand {lost[0]}: fit again."
        )
    sensors = {name: sublance.load(Path(folder) / Path(name).name) for name in practice.sensors}
    return Mill(sensors, practice, config)
