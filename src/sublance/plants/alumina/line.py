"""A pot line: all that its tables allow."""

from pathlib import Path

import polars as pl

from sublance.base.errors import SublanceError, listing
from sublance.base.files import PathLike
from sublance.base.languages import _
from sublance.base.progress import Progress, silent
from sublance.io.frames import Data, sources_of
from sublance.io.writing import save_csv
from sublance.plants.alumina import caveats, wording
from sublance.plants.alumina.config import SCHEMA, draft
from sublance.plants.alumina.findings import Findings
from sublance.plants.alumina.folder import CONFIG, DAILY_DEFAULT, DAILY_NETWORK, FILTER, save_filter
from sublance.plants.alumina.ranking import rank_pots
from sublance.plants.alumina.records import Records
from sublance.plants.alumina.running import ISSUED
from sublance.plants.alumina.tracking import follow_log
from sublance.plants.draft import settle
from sublance.report.headline import Headline

_RANKING, _ESTIMATES = "pot-ranking.csv", "alumina-estimates.csv"
SAVED = (_RANKING, _ESTIMATES, FILTER, CONFIG, DAILY_DEFAULT, DAILY_NETWORK)


class PotLine(Findings):
    """Printing it gives the summary. Alumina is in per cent throughout."""

    def __init__(self, records: Records, progress: Progress) -> None:
        self.daily = records.daily()
        tracked = follow_log(records, progress)
        if tracked is None and self.daily is None:
            raise SublanceError(
                _(
                    "These files hold no daily reports, and no controllers' log with a pot's "
                    "current, voltage and feed every few minutes: `sublance alumina init` shows "
                    "which columns were found."
                )
            )
        if tracked is None:
            records.require_a_measure()
        rows = tracked.rows if tracked else None
        pots = rank_pots(self.daily, rows, records.config.settings["window"])
        notes = [*records.notes]
        if self.daily is not None:
            notes += caveats.about_daily(pots, records.config)
        if unused := [table.name for table in records.tables if table not in records.used]:
            notes.append(
                _(
                    "Not used, for want of a log or of named columns: {sources}.",
                    sources=listing(unused),
                )
            )
        super().__init__(records.config, pots, tracked, notes)

    @property
    def estimates(self) -> pl.DataFrame:
        """For each row of the log, what was issued then."""
        if self.tracked is None:
            raise SublanceError(
                _(
                    "These files hold no controllers' log with a pot's current, voltage and feed "
                    "every few minutes: `sublance alumina init` shows which columns were found."
                )
            )
        return self.tracked.rows.select(ISSUED)

    def save(self, folder: PathLike, prefix: str = "") -> None:
        """Write those of `SAVED` that there are. `load` goes on from the filter among them."""
        folder = Path(folder)
        save_csv(self.pots, folder / (prefix + _RANKING))
        if self.tracked:
            save_csv(self.estimates, folder / (prefix + _ESTIMATES))
            save_filter(self.tracked.application, folder, prefix)
        if self.models:
            self.models.default.save(folder / (prefix + DAILY_DEFAULT))
            self.models.network.save(folder / (prefix + DAILY_NETWORK))

    @property
    def headline(self) -> Headline:
        """What the report opens with."""
        from sublance.plants.alumina.report import line_headline

        return line_headline(self)

    def report(self, path: PathLike, *, simulated: bool = False) -> None:
        """Write the report, as one HTML file."""
        from sublance.plants.alumina.report import write_report

        write_report(self, path, simulated)

    def __str__(self) -> str:
        return wording.summary_text(self)


def fit(data: Data, config: PathLike | None = None, *, progress: Progress = silent) -> PotLine:
    """Rank the pots, follow the log if there is one, and fit the daily reports if there are any.

    Parameters
    ----------
    data
        Whichever there are of the daily reports, the controllers' log and the bath analyses: paths,
        or pandas or polars frames, in any order.
    config
        The file that `sublance alumina init` drafted. Without one, roles are guessed from names.
    progress
        Called now and then with the stage's name and the share of it that is done.
    """
    from sublance.plants.alumina.daily import DailyModels

    records = _records(data, config)
    line = PotLine(records, progress)
    if (table := records.daily_table()) is None:
        line.notes.append(_("No daily sensors were fitted, since no daily reports were found."))
    elif not line.config.name("alumina"):
        line.notes.append(_("No daily sensors were fitted: no column is named for alumina."))
    else:
        try:
            line.models = DailyModels(table, line.config, progress)
        except SublanceError as error:
            raise SublanceError(
                _(
                    "{source} cannot be fitted, though `sublance alumina track` can still rank "
                    "its pots: {error}",
                    source=table.name,
                    error=error,
                )
            ) from error
        line.notes += line.models.notes
    return line


def track(data: Data, config: PathLike | None = None, *, progress: Progress = silent) -> PotLine:
    """Rank the pots and follow the log, as `fit` does, without the daily models.

    Parameters
    ----------
    data
        Whichever there are of the daily reports, the controllers' log and the bath analyses: paths,
        or pandas or polars frames, in any order.
    config
        The file that `sublance alumina init` drafted. Without one, roles are guessed from names.
    progress
        Called now and then with the stage's name and the share of it that is done.
    """
    return PotLine(_records(data, config), progress)


def _records(data: Data, config: PathLike | None) -> Records:
    sources = sources_of(data)
    return Records.read(sources, settle(config, SCHEMA, draft, sources))
