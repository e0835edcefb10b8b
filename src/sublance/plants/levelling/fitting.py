"""The whole procedure: select the good coils, rate the stands, screen, imitate, and steer."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from sublance.base.arrays import Ints
from sublance.base.errors import SublanceError
from sublance.base.files import PathLike
from sublance.base.languages import _
from sublance.base.progress import Progress, silent, staged
from sublance.engine.application import Application
from sublance.engine.intake.good_coils import GoodCoils, good_preset
from sublance.engine.layout import Layout
from sublance.engine.levelling.alarm import Alarm
from sublance.engine.levelling.steering import Steering
from sublance.engine.outputs.applicability import ApplicabilityDomain
from sublance.engine.pipeline import Stream
from sublance.io.frames import Data, sources_of
from sublance.models import SVRModel
from sublance.plants.draft import settle
from sublance.plants.levelling import parts
from sublance.plants.levelling.authority import choose_stands, rate_stands
from sublance.plants.levelling.backtest import backtest_steering
from sublance.plants.levelling.bars import Bars, read_bars
from sublance.plants.levelling.config import SCHEMA, check, draft
from sublance.plants.levelling.findings import Findings, Strategy, best_strategies, strategy_title
from sublance.plants.levelling.mill import Mill
from sublance.plants.levelling.prepared import after, prepared_table
from sublance.plants.levelling.response import typical_size
from sublance.plants.levelling.screening import FEWEST_COILS, screen_stand
from sublance.plants.levelling.strips import between_stands
from sublance.plants.levelling.wording import summary_text
from sublance.report.headline import Headline
from sublance.training.backtest import backtest
from sublance.training.job import prepare
from sublance.training.options import FitOptions


class FittedMill(Mill):
    """A new mill, which also knows how it was arrived at. Printing it gives the summary."""

    def __init__(self, bars: Bars, progress: Progress = silent) -> None:
        config, training = bars.config, bars.training
        limits = _limits(bars)
        progress(_("Aligning the curves"), 0.0)
        between = between_stands(bars)
        authority = rate_stands(bars, between.curves)
        stands, why = choose_stands(bars, authority)

        selection = parts.good_coils(config, stands, limits)
        alarm = Alarm.of(selection, bars.outcomes().T, typical_size(bars.outcomes().T))
        stream = after([alarm], bars.stream)
        table = _training_table(bars, after([selection], stream))
        screening, strategies = {}, []
        for stand in stands:
            screening[stand] = screen_stand(bars, stand, _good_rows(table, stand, training))
            others = [name for name in screening[stand].preset.kept if name not in bars.measures]
            for measure in bars.measures:
                options = _fit_options(bars, stand, [measure, *others], len(bars) - training)
                shown = staged(progress, strategy_title(stand, measure))
                strategies.append(_fit_strategy(table, stand, measure, options, shown))

        progress(_("Learning what the presets do"), 0.0)
        in_use = best_strategies(strategies)
        imitated = np.column_stack([each.tested.estimates.estimate for each in in_use])
        tested = backtest_steering(bars, stream, selection, between.curves, imitated)
        good = selection.ran_well(bars.outcomes())
        self.findings = Findings(
            bars,
            limits,
            good,
            between,
            authority,
            stands,
            why,
            screening,
            strategies,
            tested,
            alarm.remark,
        )
        super().__init__(_application(bars, table, in_use, alarm, tested.steering))

    @property
    def summary(self) -> dict[str, Any]:
        """What `sublance levelling fit --json` prints."""
        return self.findings.summary

    @property
    def headline(self) -> Headline:
        """What the report opens with."""
        from sublance.plants.levelling.comparison_report import headline

        return headline(self.findings.tested.methods[self.findings.method])

    def report(self, path: PathLike, *, simulated: bool = False) -> None:
        """Write the report: one HTML file that works offline. Say so if the data is simulated."""
        from sublance.plants.levelling.report import write_report  # Plotly is slow to import.

        write_report(self.findings, path, simulated)

    def __str__(self) -> str:
        return summary_text(self.findings)


def fit(data: Data, config: PathLike | None = None, *, progress: Progress = silent) -> FittedMill:
    """Learn what presets do, and those of the coils that ran well. Test on the last bars.

    Parameters
    ----------
    data
        The tables of coils, of centre lines, and any of curves between and behind the stands: as
        paths, or as pandas or polars frames.
    config
        The TOML file that `sublance levelling init` drafts. Without it, names suggest the roles.
    progress
        Called now and then with the stage's name and the share of it that is done.
    """
    progress(_("Reading the files"), 0.0)
    settled = check(settle(config, SCHEMA, draft, sources_of(data)))
    return FittedMill(read_bars(sources_of(data), settled), progress)


def _limits(bars: Bars) -> parts.Limits:
    """Those given, or else the medians of the training bars, which keep about one in three."""
    sizes = np.abs(bars.outcomes())[:, : bars.training]
    sizes = sizes[:, np.isfinite(sizes).all(axis=0)]
    if not sizes.size:
        raise SublanceError(
            _("No training bar of {source} has both wedge and off-centre.", source=bars.table.name)
        )
    wedge_um, off_centre_mm = (float(f"{median:.3g}") for median in np.median(sizes, axis=1))
    given = bars.config.settings
    return parts.Limits(
        float(given["wedge_limit_um"]) or wedge_um,
        float(given["off_centre_limit_mm"]) or off_centre_mm,
    )


def _layout_for(bars: Bars, selection: GoodCoils) -> Layout:
    """The bars' layout, with only the chosen stands among its lab columns."""
    chosen = parts.layout_of(bars.config, list(selection.presets))
    return replace(bars.layout, lab=chosen.lab, target_count=chosen.target_count)


def _training_table(bars: Bars, stream: Stream) -> pl.DataFrame:
    """The bars as the application's stages will hand them to its sensors, on its own clock."""
    clock = {}
    if bars.layout.time:
        clock[bars.layout.time] = (stream.time * 1e6).round().astype("datetime64[us]")
    return prepared_table(pl.DataFrame(clock), stream, bars.before_threading)


def _good_rows(table: pl.DataFrame, stand: str, training: int) -> Ints:
    rows = np.flatnonzero(table[good_preset(stand)][:training].is_not_null().to_numpy())
    if len(rows) < FEWEST_COILS:
        raise SublanceError(
            _(
                "Only {good} of the {training:,} training bars ran well and have a preset of "
                "{stand}, and it takes {fewest}: give more, or wider limits.",
                good=len(rows),
                training=training,
                stand=stand,
                fewest=FEWEST_COILS,
            )
        )
    return rows


def _fit_options(bars: Bars, stand: str, inputs: list[str], test_bars: int) -> FitOptions:
    return FitOptions.of(
        {
            "target": good_preset(stand),
            "inputs": inputs,
            "time": bars.layout.time,
            "model": "svr",
            "settings": {"cv": 10},
            "history": False,
            "adapt": bars.config.settings["follow"],
            "test": test_bars,
        }
    )


def _fit_strategy(
    table: pl.DataFrame, stand: str, measure: str, options: FitOptions, progress: Progress
) -> Strategy:
    # Another column could be taken for a counter that runs backwards, and reverse the rows.
    own = table.select(*filter(None, [options.time]), *options.inputs, options.target)
    sensor, tested = backtest(prepare([own], options), progress)
    svr = sensor.blend.members[0].model
    assert isinstance(svr, SVRModel)
    return Strategy(stand, measure, svr, float(sensor.features.lab_scaling.spread[0]), tested)


def _application(
    bars: Bars, table: pl.DataFrame, in_use: list[Strategy], alarm: Alarm, steering: Steering
) -> Application:
    """The mill after its last bar, with the sensors of the strategies in use."""
    config, selection = bars.config, alarm.selection
    layout, sensors = _layout_for(bars, selection), [each.tested.application() for each in in_use]
    needed = [*steering.rule.inputs, *config.names("roll_change")]
    intake = parts.intake_for(config, layout, selection, sensors, needed)
    intake.run(bars.tables.block(layout))
    mill = intake.with_estimators({len(bars): [s.pipeline.estimators[0] for s in sensors]})
    mill.plant, mill.options = parts.PLANT, config.document

    checks, used = bars.checks, [*selection.presets.values()]
    needed += [name for strategy in in_use for name in strategy.inputs]
    watching = replace(checks.gauges, used=used), replace(checks.bars, used=used, needed=needed)
    parts.put_before_selection(mill, [checks.roll_changes, *watching, alarm, steering])

    variables, domains = bars.before_threading, {}
    for strategy in in_use:
        presets = table[good_preset(strategy.stand)].to_numpy()
        domains[strategy.stand] = ApplicabilityDomain.of(
            variables, bars.values(variables), strategy.inputs, presets
        )
    parts.set_presets(mill, config, domains)
    return mill
