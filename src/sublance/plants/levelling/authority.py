"""How far a millimetre of each stand's levelling moves the head, and which stands to preset."""

from typing import NamedTuple

import numpy as np

from sublance.base.arrays import Floats
from sublance.base.languages import _
from sublance.engine.intake.curves import mean_head_deviation
from sublance.plants.levelling.bars import Bars
from sublance.plants.levelling.regression import is_usual
from sublance.plants.levelling.screening import FEWEST_COILS, standardised

_WEAK = 0.2
"""A stand cannot steer the head if it has less than this share of the strongest one's authority."""


class Authority(NamedTuple):
    """In mm of deviation behind the stand for 1 mm of its levelling, with the mill's signs."""

    head: float
    error: float
    """One standard error of `head`."""
    curve: Floats
    bars: int

    @property
    def significant(self) -> bool:
        return abs(self.head) > 2 * self.error


def rate_stands(bars: Bars, between: dict[str, Floats]) -> dict[str, Authority]:
    """For each stand whose gauge saw enough bars, the strongest first.

    Operators level against what comes in, so the slope is taken with that held fixed: the bar's
    shape, what else was known of it, and the earlier stands' presets and deviations.
    """
    head, incoming, found = bars.config.settings["head"], bars.values(bars.before_threading), {}
    for stand, column in bars.config.columns["preset"].items():
        preset = bars.preset(stand) * column.factor
        if stand in between:
            curves = between[stand]
            if rated := _rate(preset, incoming, curves, head):
                found[stand] = rated
            incoming = np.column_stack([incoming, mean_head_deviation(curves, head)])
        incoming = np.column_stack([incoming, preset])
    return dict(
        sorted(found.items(), key=lambda item: (not item[1].significant, -abs(item[1].head)))
    )


def _rate(preset: Floats, incoming: Floats, curves: Floats, head: float) -> Authority | None:
    """The slope of the curves on the preset, once `incoming` has been regressed out of both."""
    rows = np.flatnonzero(np.isfinite(preset) & np.isfinite(curves[:, 0]))
    if len(rows) < FEWEST_COILS + incoming.shape[1]:
        return None
    # A wild preset, which standardising sets to zero, would decide the slope by itself.
    rows = rows[standardised(preset[rows, None])[:, 0] != 0]
    # A stand's zero drifts unseen, and its preset follows. From one bar to the next, that cancels.
    moves = np.diff(np.column_stack([preset[rows], curves[rows]]), axis=0)
    others = np.diff(standardised(incoming[rows]), axis=0)
    usual = np.ones(len(moves), bool)
    for _pass in range(2):  # The second leaves out the outliers of the first.
        residuals = moves - others @ np.linalg.lstsq(others[usual], moves[usual])[0]
        preset_moves, curve_moves = residuals[:, 0], residuals[:, 1:]
        sum_of_squares = preset_moves[usual] @ preset_moves[usual]
        if sum_of_squares <= 1e-9 * np.sum(moves[:, 0] ** 2):  # The preset never moved by itself.
            return None
        curve = preset_moves[usual] @ curve_moves[usual] / sum_of_squares
        errors = mean_head_deviation(curve_moves - np.outer(preset_moves, curve), head)
        used, usual = usual, is_usual(errors)
    # Neighbouring differences share a bar, which makes the variance half as large again.
    freedom = max(used.sum() - others.shape[1] - 1, 1)
    error = np.sqrt(1.5 * np.sum(errors[used] ** 2) / freedom / sum_of_squares)
    return Authority(float(mean_head_deviation(curve, head)), float(error), curve, len(rows))


def choose_stands(bars: Bars, rated: dict[str, Authority]) -> tuple[list[str], str]:
    """The stands to preset, in rolling order, and a sentence that says why these."""
    stands = list(bars.config.columns["preset"])
    if named := [str(stand) for stand in bars.config.settings["stands"]]:
        return [s for s in stands if s in named], _("The configuration names them.")
    strongest = max((abs(found.head) for found in rated.values() if found.significant), default=0)
    # Nothing can be learned of a stand whose preset the crews never moved.
    stands = [s for s in stands if np.ptp(standardised(bars.preset(s)[:, None])) > 0] or stands
    if not strongest:
        return stands[:2], _("They come first, and no inter-stand curves show what each can do.")

    def can_steer(stand: str) -> bool:
        if found := rated.get(stand):
            return found.significant and abs(found.head) >= _WEAK * strongest
        # A stand is not passed over because the camera behind it is lacking or dead.
        return True

    # A head that has gone astray early has been bent by the time that a later stand has it.
    return [*filter(can_steer, stands)][:2], _("They are the earliest that can steer the head.")
