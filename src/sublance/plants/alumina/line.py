"""A pot line: all that its tables allow."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from sublance.base.errors import SublanceError, listing
from sublance.base.files import PathLike
from sublance.base.progress import Progress, silent
from sublance.io.frames import Data, sources_of
from sublance.io.reading import ReadOptions, read_tables
from sublance.io.writing import save_csv
from sublance.plants.alumina import scores, wording
from sublance.plants.alumina.config import SCHEMA, draft
from sublance.plants.alumina.estimator import estimate
from sublance.plants.alumina.records import Records
from sublance.plants.draft import settle

if TYPE_CHECKING:
    from sublance.plants.alumina.daily import DailyModels

_ISSUED = ("time", "pot", "estimate", "low", "high", "margin", "warning", "status")
SAVED = ("pot-ranking.csv", "alumina-estimates.csv", "alumina.sensor", "alumina-network.sensor")
_NO_LOG = (
    "no controllers' log, with a pot's current, voltage and feed every few minutes: "
    "`sublance alumina init` shows which columns were found."
)


class PotLine:
    """Printing it gives the summary. Alumina is in per cent throughout."""

    def __init__(self, records: Records, progress: Progress) -> None:
        self.config, self.notes = records.config, records.notes
        self.models: DailyModels | None = None
        log, self.daily = records.log(), records.daily()
        if log is None and self.daily is None:
            raise SublanceError(f"These files hold no daily reports and {_NO_LOG}")
        settings = self.config.settings
        self.found = None if log is None else estimate(log, records.analyses(), settings, progress)
        rows = self.found.rows if self.found else None
        self.pots = scores.rank_pots(self.daily, rows, settings["window"])
        """A row for each pot, worst first."""
        self.notes += wording.doubts(self.found, self.pots)
        if unused := [table.name for table in records.tables if table not in records.used]:
            self.notes.append(
                f"Not used, for want of a log or of named columns: {listing(unused)}."
            )

    @property
    def estimates(self) -> pl.DataFrame:
        """For each row of the log, what was issued then."""
        if self.found is None:
            raise SublanceError(f"These files hold {_NO_LOG}")
        return self.found.rows.select(_ISSUED)

    @property
    def summary(self) -> dict[str, Any]:
        """What `--json` prints. A part whose table was not given is None."""
        found, pots = self.found, self.pots.with_columns(pl.col(pl.Datetime).dt.to_string())
        return {
            "between_analyses": found and scores.against_analyses(found),
            "warnings": found and scores.warning_scores(found.rows),
            "daily": self.models and self.models.scores,
            "pots": pots.to_dicts(),
            "notes": self.notes,
        }

    def save(self, folder: PathLike, prefix: str = "") -> None:
        """Write those of `SAVED` that there are."""
        ranking, estimates, default, network = (Path(folder) / (prefix + name) for name in SAVED)
        save_csv(self.pots, ranking)
        if self.found:
            save_csv(self.estimates, estimates)
        if self.models:
            self.models.default.save(default)
            self.models.network.save(network)

    def report(self, path: PathLike, *, simulated: bool = False) -> None:
        from sublance.plants.alumina.report import write_report

        write_report(self, path, simulated)

    def __str__(self) -> str:
        return wording.summary_text(self)


def fit(data: Data, config: PathLike | None = None, *, progress: Progress = silent) -> PotLine:
    """Rank the pots, follow the log if there is one, and fit the daily reports if there are any."""
    from sublance.plants.alumina.daily import DailyModels

    records = _records(data, config)
    line = PotLine(records, progress)
    if (table := records.daily_table()) and line.config.name("alumina"):
        try:
            line.models = DailyModels(table, line.config, progress)
        except SublanceError as error:
            raise SublanceError(
                f"{table.name} cannot be fitted, though `sublance alumina track` can still rank "
                f"its pots: {error}"
            ) from error
        line.notes += line.models.notes
    return line


def track(data: Data, config: PathLike | None = None, *, progress: Progress = silent) -> PotLine:
    """As `fit`, without the daily models. Without a configuration, roles are guessed from names."""
    return PotLine(_records(data, config), progress)


def _records(data: Data, config: PathLike | None) -> Records:
    settled = settle(config, SCHEMA, draft, sources_of(data))
    return Records(read_tables(sources_of(data), ReadOptions(text=settled.names("pot"))), settled)
