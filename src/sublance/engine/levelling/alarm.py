"""The alarm that the bars have gone bad, whoever set them."""

from dataclasses import field, replace
from typing import Self

import numpy as np

from sublance.base.arrays import Bools, Floats
from sublance.base.messages import Remark
from sublance.base.store import stored
from sublance.engine.intake.good_coils import GoodCoils
from sublance.engine.levelling.turns import ALARMS, add_remarks, result_columns, turns_of
from sublance.engine.pipeline import Stage, Stream
from sublance.numerics.runs import run_lengths

ALARMED = "\0alarmed"
"""A further column of the results: 1 where the alarm was on after that coil."""
_SHORT_RUN, LONG_RUN = 10, 60
_LARGEST_SQUARE = 12.0
"""A bar counts as at most 3.5 times the usual RMS, so that one cobble raises no alarm."""
_LOWEST_BOUNDS, _HIGHEST_BOUNDS = np.array([[7.0], [2.25]]), np.array([[10.5], [4.5]])
"""On the mean square of a short and of a long run, as a share of the usual one."""
_HEADROOM = np.array([[1.6], [1.25]])
"""How far beyond its history's worst a run must go. Short bad runs follow many a roll change."""
_CHANCE = 1e-5
_CALM_BARS, _MOST_CALM_BARS = 20, 320
_CALM_SHARE = 0.7
"""Of the bound on a long run, which the bars must keep within for the alarm to end."""
_RELAPSE_BARS = 100
_MEDIAN_TO_RMS = 1.48
_CODES = ("withheld:alarm-wedge", "withheld:alarm-off-centre")


@stored("levelling-alarm")
class Alarm(Stage):
    """On while the latest wedges or off-centres are far larger than usual, or no coil runs well."""

    selection: GoodCoils
    usual_rms: Floats
    bounds: Floats
    """(short and long run, outcomes)."""
    longest_bad_run: int
    squares: Floats = field(default_factory=lambda: np.ones((LONG_RUN, 2)))
    """Of the latest bars, as shares of the usual."""
    bad_run: int = 0
    cause: str = ""
    """The code of its remark, while it is on."""
    calm_bars: int = _CALM_BARS
    """How many bars must run as usual for it to end."""
    since_change: int = _RELAPSE_BARS

    @classmethod
    def of(cls, selection: GoodCoils, outcomes: Floats, usual_rms: Floats) -> Self:
        """With the bounds that a history of (bars, outcomes) shows to be unusual."""
        outcomes = outcomes[np.isfinite(outcomes).all(axis=1)]
        sums, worst = np.cumsum(_squares(outcomes, usual_rms), axis=0), np.zeros((2, 2))
        for place, run in enumerate((_SHORT_RUN, LONG_RUN)):
            if len(sums) > run:
                worst[place] = np.quantile((sums[run:] - sums[:-run]) / run, 0.995, axis=0)
        bounds = (_HEADROOM * worst).clip(_LOWEST_BOUNDS, _HIGHEST_BOUNDS)
        bad = ~selection.ran_well(outcomes.T)
        by_chance = np.log(_CHANCE) / np.log(np.clip(bad.mean(), 0.1, 0.99))
        longest = max(by_chance, _HEADROOM.item(1) * run_lengths(bad).max())
        return cls(selection, usual_rms, bounds, int(longest))

    @classmethod
    def of_limits(cls, selection: GoodCoils) -> Self:
        """For a mill that has kept no outcomes. Its limits are taken for their medians."""
        limits = np.array([selection.wedge_limit_um, selection.off_centre_limit_mm])
        return cls(selection, _MEDIAN_TO_RMS * limits, _LOWEST_BOUNDS.repeat(2, axis=1), 40)

    def run(self, stream: Stream) -> None:
        measured = self.selection.outcomes.measured(result_columns(stream))
        good: Bools = self.selection.ran_well(measured)
        (order, known), squares = turns_of(stream), _squares(measured.T, self.usual_rms)
        causes, alarmed = [self.cause], np.zeros(len(order))
        for result in order.tolist():
            if np.isfinite(squares[result]).all():
                self._take(squares[result], good.item(result))
            causes.append(self.cause)
            alarmed[result] = bool(self.cause)
        add_remarks(stream, ALARMS, [Remark(causes[n]) if causes[n] else None for n in known])
        values = np.column_stack([stream.results.values, alarmed])
        stream.results, stream.lab = replace(stream.results, values=values), [*stream.lab, ALARMED]

    def _take(self, squares: Floats, good: bool) -> None:
        self.squares = np.vstack([self.squares[1 - max(self.calm_bars, LONG_RUN) :], squares])
        self.bad_run, self.since_change = 0 if good else self.bad_run + 1, self.since_change + 1
        if not self.cause:
            if cause := self._cause():
                # If it comes straight back with our presets, they are the cause, and wait longer.
                doubled = min(2 * self.calm_bars, _MOST_CALM_BARS)
                self.calm_bars = doubled if self.since_change < _RELAPSE_BARS else _CALM_BARS
                self.cause, self.since_change = cause, 0
        elif self.since_change >= self.calm_bars and self.bad_run < self.longest_bad_run / 2:
            calm = self.squares[-self.calm_bars :].mean(axis=0) < _CALM_SHARE * self.bounds[1]
            if calm.all():
                self.cause, self.since_change, self.squares = "", 0, np.ones((LONG_RUN, 2))

    def _cause(self) -> str:
        means = np.array([self.squares[-run:].mean(axis=0) for run in (_SHORT_RUN, LONG_RUN)])
        excess = (means / self.bounds).max(axis=0)
        if excess.max() > 1:
            return _CODES[excess.argmax()]
        return "withheld:alarm-none-good" if self.bad_run > self.longest_bad_run else ""


def _squares(outcomes: Floats, usual_rms: Floats) -> Floats:
    return np.minimum((outcomes / usual_rms) ** 2, _LARGEST_SQUARE)
