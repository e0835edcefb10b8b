"""What a line's summary and report are made from."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import polars as pl

from sublance.plants.alumina import scores
from sublance.plants.alumina.tracking import Estimated
from sublance.plants.config import PlantConfig

if TYPE_CHECKING:
    from sublance.plants.alumina.daily import DailyModels


@dataclass
class Findings:
    """All that a line's tables showed. Alumina is in per cent throughout."""

    config: PlantConfig
    pots: pl.DataFrame
    """A row for each pot, worst first."""
    found: Estimated | None
    """What the log gave, if there was one."""
    notes: list[str]
    models: "DailyModels | None" = None
    """The sensors of the daily reports, if they were fitted."""

    @property
    def summary(self) -> dict[str, Any]:
        """What `--json` prints. A part whose table was not given is None."""
        found, pots = self.found, self.pots.with_columns(pl.col(pl.Datetime).dt.to_string())
        richest = self.config.settings["window"][1]
        return {
            "between_analyses": found and scores.against_analyses(found.analyses),
            "warnings": found and scores.warning_scores(found.rows),
            "slope_alarm": found and scores.warning_scores(found.rows, "slope_alarm"),
            "rich_alarm": found and scores.rich_scores(found.analyses, richest),
            "daily": self.models and self.models.scores,
            "pots": pots.to_dicts(),
            "notes": self.notes,
        }
