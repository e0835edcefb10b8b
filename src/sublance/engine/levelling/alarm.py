"""The alarm that the bars have gone bad, whoever set them.

Presets stop when the heads run off centre, or when the wedge is several times its usual size. A
lesser wedge only raises the alarm: it wanders with the last stands' levelling, and to withhold the
first stands' presets would not mend it.
"""

from dataclasses import field, replace
from typing import Self

import numpy as np

from sublance.base.arrays import Bools, Floats, Ints
from sublance.base.messages import Remark
from sublance.base.store import stored
from sublance.engine.intake.good_coils import OFF_CENTRE, WEDGE, GoodCoils
from sublance.engine.levelling.remarks import ALARMS, add_remarks
from sublance.engine.levelling.results import arrival_order, result_columns
from sublance.engine.pipeline import Stage, Stream
from sublance.numerics.runs import run_lengths

STOPPED = "\0stopped by the alarm"
"""A further column of the results: 1 where the alarm withheld the presets after that coil."""
SHORT_RUN, LONG_RUN = 10, 40
_LARGEST_SQUARE = 12.0
"""A bar counts as at most 3.5 times the usual RMS, so that one cobble raises no alarm."""
_SHORT_BOUNDS, _LONG_BOUNDS = (7.0, 10.5), (2.5, 4.5)
"""The least and the most for the mean square of such a run, as a share of the usual one."""
_SHORT_HEADROOM, _HEADROOM = 1.6, 1.25
"""How far beyond its history's worst a run must go. Short bad runs follow many a roll change."""
_CHANCE = 1e-5
_CALM_BARS, _MOST_CALM_BARS = 20, 320
_CALM_SHARE = 0.7
"""Of its bound, which the bars must keep within for an alarm to end."""
_RELAPSE_BARS = 100
_MEDIAN_TO_RMS = 1.48
_NOT_GOOD, _OVER_THE_LIMIT = range(2)
"""Two runs are counted: of coils that did not run well, and of those too far off centre."""
_USUAL_LONGEST_RUNS = (35, 25)


@stored("levelling-alarm")
class Alarm(Stage):
    """On while the latest wedges or off-centres are far larger than usual, or no coil runs well."""

    selection: GoodCoils
    usual_rms: Floats
    short_bounds: Floats
    long_bounds: Floats
    """Each of these three is by outcome."""
    longest_runs: Ints
    """How long each of the two runs may get."""
    runs: Ints = field(default_factory=lambda: np.zeros(2, np.int64))
    squares: Floats = field(default_factory=lambda: np.ones((LONG_RUN, 2)))
    """Of the latest bars' outcomes, as shares of the usual."""
    stop: str = ""
    warning: str = ""
    """While they are on, the codes of the alarm that withholds presets and of the lesser one."""
    calm_bars: int = _CALM_BARS
    """How many bars must run as usual for a stop to end."""
    since_change: int = _RELAPSE_BARS

    @classmethod
    def of(cls, selection: GoodCoils, outcomes: Floats, usual_rms: Floats) -> Self:
        """With the bounds that a history of (bars, outcomes) shows to be unusual."""
        outcomes = outcomes[np.isfinite(outcomes).all(axis=1)]
        squares, bad = _squares(outcomes, usual_rms), _are_bad(selection, outcomes)
        short = (_SHORT_HEADROOM * _worst_mean(squares, SHORT_RUN)).clip(*_SHORT_BOUNDS)
        long = (_HEADROOM * _worst_mean(squares, LONG_RUN)).clip(*_LONG_BOUNDS)
        by_chance = np.log(_CHANCE) / np.log(bad.mean(axis=0).clip(0.1, 0.99))
        longest = np.maximum(by_chance, _HEADROOM * run_lengths(bad).max(axis=0))
        # A bad spell in the history must not make the next one pass for usual.
        longest = longest.clip(max=np.maximum(by_chance, _USUAL_LONGEST_RUNS))
        return cls(selection, usual_rms, short, long, longest.astype(np.int64))

    @classmethod
    def of_limits(cls, selection: GoodCoils) -> Self:
        """For a mill that has kept no outcomes. Its limits are taken for their medians."""
        limits = np.array([selection.wedge_limit_um, selection.off_centre_limit_mm])
        short, long = np.full(2, _SHORT_BOUNDS[0]), np.full(2, _LONG_BOUNDS[0])
        return cls(selection, _MEDIAN_TO_RMS * limits, short, long, np.array(_USUAL_LONGEST_RUNS))

    @property
    def remark(self) -> Remark | None:
        code = self.stop or self.warning
        return Remark(code) if code else None

    def run(self, stream: Stream) -> None:
        outcomes = self.selection.outcomes.measured(result_columns(stream)).T
        squares, bad = _squares(outcomes, self.usual_rms), _are_bad(self.selection, outcomes)
        order, known = arrival_order(stream)
        remarks, stopped = [self.remark], np.zeros(len(order))
        for result in order.tolist():
            if np.isfinite(squares[result]).all():
                self._take(squares[result], bad[result])
            remarks.append(self.remark)
            stopped[result] = bool(self.stop)
        add_remarks(stream, ALARMS, [remarks[count] for count in known])
        values = np.column_stack([stream.results.values, stopped])
        stream.results, stream.lab = replace(stream.results, values=values), [*stream.lab, STOPPED]

    def _take(self, squares: Floats, bad: Bools) -> None:
        self.squares = np.vstack([self.squares[1 - max(self.calm_bars, LONG_RUN) :], squares])
        self.runs = np.where(bad, self.runs + 1, 0)
        self.since_change += 1
        if not self.stop:
            if cause := self._cause_to_stop():
                # If it comes straight back with our presets, they are the cause, and wait longer.
                doubled = min(2 * self.calm_bars, _MOST_CALM_BARS)
                self.calm_bars = doubled if self.since_change < _RELAPSE_BARS else _CALM_BARS
                self.stop, self.since_change = cause, 0
        elif self._may_go_on():
            self.stop, self.since_change = "", 0
            # The spell that has ended must not raise the alarm again.
            self.squares = np.vstack([np.ones((LONG_RUN, 2)), self.squares[-_CALM_BARS:]])
        self.warning = self._cause_to_warn()

    def _mean(self, bars: int) -> Floats:
        return np.asarray(self.squares[-bars:].mean(axis=0))

    def _cause_to_stop(self) -> str:
        sudden = self._mean(SHORT_RUN) > self.short_bounds
        lasting = self._mean(LONG_RUN) > self.long_bounds
        unbroken = self.runs > self.longest_runs
        if sudden[OFF_CENTRE] or lasting[OFF_CENTRE] or unbroken[_OVER_THE_LIMIT]:
            return "withheld:alarm-off-centre"
        return "withheld:alarm-wedge" if sudden[WEDGE] else ""

    def _may_go_on(self) -> bool:
        still_off_centre = self.runs[_OVER_THE_LIMIT] >= self.longest_runs[_OVER_THE_LIMIT] / 2
        if self.since_change < self.calm_bars or still_off_centre:
            return False
        bounds = np.array([self.short_bounds[WEDGE], self.long_bounds[OFF_CENTRE]])
        return bool((self._mean(self.calm_bars) < _CALM_SHARE * bounds).all())

    def _cause_to_warn(self) -> str:
        bound = self.long_bounds[WEDGE]
        begun = self.warning == "alarm:wedge" or self._mean(LONG_RUN)[WEDGE] > bound
        if begun and self._mean(_CALM_BARS)[WEDGE] > _CALM_SHARE * bound:
            return "alarm:wedge"
        return "alarm:none-good" if self.runs[_NOT_GOOD] > self.longest_runs[_NOT_GOOD] else ""


def _squares(outcomes: Floats, usual_rms: Floats) -> Floats:
    return np.minimum((outcomes / usual_rms) ** 2, _LARGEST_SQUARE)


def _are_bad(selection: GoodCoils, outcomes: Floats) -> Bools:
    """(bars, 2): which did not run well, and which were over the off-centre's limit."""
    within = selection.within_limits(outcomes.T)
    return ~np.column_stack([within.all(axis=0), within[OFF_CENTRE]])


def _worst_mean(squares: Floats, run: int) -> Floats:
    """Of any `run` bars in a row, the rarest such stretches apart."""
    if len(squares) <= run:
        return np.zeros(2)
    sums = np.cumsum(squares, axis=0)
    return np.asarray(np.quantile((sums[run:] - sums[:-run]) / run, 0.995, axis=0))
