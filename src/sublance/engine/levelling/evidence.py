"""Whether presets are given: the running comparison of ours with the crews'."""

from dataclasses import replace

import numpy as np

from sublance.base.arrays import Floats
from sublance.base.store import stored
from sublance.engine.intake.good_coils import OFF_CENTRE
from sublance.engine.levelling.benefit import Benefit, Compared, Effect, benefit_of, under_ours

COMPARED_BARS, _LATEST_BARS, _JUDGED_EVERY = 300, 60, 10


@stored("levelling-evidence")
class Evidence:
    """Whether the latest bars show that our presets help."""

    effect: Effect
    crews_rms: Floats
    least_gain: float
    """The share by which they must be shown to lessen the off-centre.

    It pays for what the comparison cannot see: with ours in use, the crews stop trimming those
    stands.
    """
    compared: Compared
    helps: bool = False
    ratio: float = 1.0
    """The off-centre under our presets over the crews', when it was last judged."""
    since_judged: int = 0
    stopped: bool = False

    def add(self, bar: Compared) -> None:
        if not self.stopped:
            self.compared = self.compared.then(bar)[-COMPARED_BARS:]
            self.since_judged += 1
            if self.since_judged >= _JUDGED_EVERY:
                self.judge()

    def note_alarm(self, stopped: bool) -> None:
        """A bad spell is the alarm's to deal with. Here it would outweigh all else, long after."""
        if stopped and not self.stopped:
            self.compared = self.compared[:-_LATEST_BARS]
            self.judge()
        self.stopped = stopped

    def judge(self) -> None:
        """It takes proof to start giving presets, and only the balance of the evidence to stop."""
        self.since_judged = 0
        whole, latest = self._benefit(self.compared), self._benefit(self.compared[-_LATEST_BARS:])
        if whole and latest:
            self.ratio = whole.off_centre.value
            if self.helps:
                # Presets that were issued before the last outcomes came, or that a crew touched up,
                # pass for the crews' own. Ours gain little on those, so the fit's crews count too.
                ours = under_ours(self.compared, self.effect, self.crews_rms)[:, OFF_CENTRE]
                against_the_fit = np.sqrt(np.mean(ours**2)) / self.crews_rms[OFF_CENTRE]
                self.ratio = min(self.ratio, float(against_the_fit))
            goes_on = self.helps and self.ratio < 1 - self.least_gain / 2 and not whole.harms
            self.helps = (goes_on or whole.is_shown(self.least_gain)) and latest.off_centre.low <= 1

    def _benefit(self, bars: Compared) -> Benefit | None:
        """The wedge wanders with the last stands, so only what our moves add to it is our doing."""
        paired = replace(bars, followed=np.zeros(len(bars), bool))
        found, of_moves = (benefit_of(each, self.effect, self.crews_rms) for each in (bars, paired))
        return Benefit(of_moves.wedge, found.off_centre) if found and of_moves else None
