"""What a line's summary and report are made from."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import polars as pl

from sublance.plants.alumina import scores
from sublance.plants.alumina.tracking import TrackedLog
from sublance.plants.config import PlantConfig

if TYPE_CHECKING:
    from sublance.plants.alumina.daily import DailyModels


@dataclass
class Findings:
    """All that a line's tables showed. Alumina is in per cent throughout."""

    config: PlantConfig
    pots: pl.DataFrame
    """A row for each pot, worst first."""
    tracked: TrackedLog | None
    """What the log gave, if there was one."""
    notes: list[str]
    models: "DailyModels | None" = None
    """The sensors of the daily reports, if they were fitted."""

    @property
    def summary(self) -> dict[str, Any]:
        """What `--json` prints. A part whose table was not given is None."""
        of_log = dict.fromkeys(("between_analyses", "warnings", "slope_alarm", "rich_alarm"))
        if self.tracked:
            rows, analyses = self.tracked.rows, self.tracked.analyses
            of_log = {
                "between_analyses": scores.against_analyses(analyses),
                "warnings": scores.warning_scores(rows),
                "slope_alarm": scores.warning_scores(rows, "slope_alarm"),
                "rich_alarm": scores.rich_scores(analyses, self.config.settings["window"][1]),
            }
        return of_log | {
            "daily": self.models.scores if self.models else None,
            "pots": self.pots.with_columns(pl.col(pl.Datetime).dt.to_string()).to_dicts(),
            "notes": self.notes,
        }
