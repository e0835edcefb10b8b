"""Presets that steer by the outcomes: the crews' practice, moved to where the head should run true.

Everything here is in mm of levelling, µm of wedge and mm of off-centre.
"""

from typing import Self

import numpy as np

from sublance.base.arrays import Floats, Ints
from sublance.base.messages import Remark
from sublance.base.store import stored
from sublance.engine.events import Columns
from sublance.engine.intake.good_coils import OFF_CENTRE, OutcomeColumns
from sublance.engine.levelling.alarm import STOPPED
from sublance.engine.levelling.benefit import Compared, Effect, is_followed, is_sound
from sublance.engine.levelling.evidence import Evidence
from sublance.engine.levelling.level import Level, LevelLaw
from sublance.engine.levelling.remarks import DOUBTS, NOTES, add_remarks
from sublance.engine.levelling.results import MEMORY, arrival_order, result_columns, side_by_side
from sublance.engine.levelling.roll_changes import ROLL_CHANGE
from sublance.engine.pipeline import Stage, Stream

JUMP = Remark("ok:jump")
_UNTRIMMED = 0.5
"""The crews go on trimming the other stands, so only about this share of an unseen level stays."""
_BEYOND = 0.1
"""How far a preset may go beyond those that have centred a head, as a share of the fit's range."""


def wanted(stand: str) -> str:
    """The column of the presets that would centre the head, in the mill's own unit."""
    return f"\0{stand} wanted"


def steered(stand: str) -> str:
    """The column of those presets, held near to ones that have been seen to work."""
    return f"\0{stand} steered"


@stored("levelling-steering-rule", fixed=True)
class Rule:
    """What a fit learned. A bar's terms are 1, and then its inputs less their means."""

    inputs: list[str]
    centre: Floats
    effect: Effect
    expected: Floats
    """(terms, 1 + stands): the off-centre with no levelling, and then the crews' presets."""
    law: LevelLaw
    """Of the levels that come on top of those."""
    by_off_centre: Floats
    """The move from the crews' presets, for each mm of off-centre that those would give."""
    by_terms: Floats
    """(terms, stands): the move that spares the wedge, and the head between the stands."""
    lowest: Floats
    highest: Floats
    """Of the good coils' presets."""
    limits: tuple[float, float]
    """Those that the mill had in the fit. Its presets are judged as these leave them."""
    tolerance: Floats
    """A preset that was used counts as ours if it was so near."""
    crews_rms: Floats
    """Of each outcome."""
    usual_variance: float
    """Of the off-centre's level, while each bar's outcome comes before the next bar."""

    def presets(self, expected: Floats, move: Floats) -> Floats:
        """For one bar, from what is `expected` of it at the levels of the moment."""
        practice = expected[1:]
        off_centre = expected[0] + self.effect.slopes[OFF_CENTRE] @ practice
        return np.asarray(practice + off_centre * self.by_off_centre + move)


@stored("levelling-steered-bars", fixed=True)
class SteeredBars(Columns):
    """The latest bars, which may yet get their results."""

    expected: Floats
    presets: Floats
    campaign: Ints


@stored("levelling-steering")
class Steering(Stage):
    """Gives each bar its presets, and says when they are not shown to help."""

    rule: Rule
    columns: OutcomeColumns
    used: dict[str, str]
    """For each stand, the column of the preset that was used."""
    to_mm: Floats
    evidence: Evidence
    level: Level
    bars: SteeredBars
    lowest: Floats
    highest: Floats
    """Of the presets that have centred a head. The stands' zeros drift, so this range must grow."""
    jump_to_tell: bool = False

    @classmethod
    def of(
        cls,
        rule: Rule,
        columns: OutcomeColumns,
        used: dict[str, str],
        to_mm: Floats,
        least_gain: float,
        first_bar: int,
    ) -> Self:
        """One that has yet to see its first bar."""
        stands, level = len(used), Level.unknown(rule.law, first_bar - 1)
        bars = SteeredBars(np.empty((0, 1 + stands)), np.empty((0, stands)), np.empty(0, np.int64))
        compared = Compared(np.empty((0, 2)), np.empty((0, stands)), np.empty(0, bool))
        evidence = Evidence(rule.effect, rule.crews_rms, least_gain, compared)
        return cls(rule, columns, used, to_mm, evidence, level, bars, rule.lowest, rule.highest)

    def run(self, stream: Stream) -> None:
        rule, count, before = self.rule, len(stream), len(self.bars)
        inputs = side_by_side(stream.cells, rule.inputs) - rule.centre
        terms = np.column_stack([np.ones(count), inputs])[..., None]
        # A product of matrices could round a bar's sums by how many other bars there are.
        expected, moves = (terms * rule.expected).sum(axis=1), (terms * rule.by_terms).sum(axis=1)
        changes = stream.cells[ROLL_CHANGE]
        campaign = (self.bars.campaign[-1] if before else 0) + np.cumsum(changes)
        presets, held = np.full((2, *moves.shape), np.nan)
        bars = self.bars.then(SteeredBars(expected, held, campaign))
        beyond = _BEYOND * (rule.highest - rule.lowest)

        cells, (order, known) = result_columns(stream), arrival_order(stream)
        outcomes, stopped = self.columns.measured(cells).T, cells[STOPPED] > 0
        used = side_by_side(cells, [*self.used.values()]) * self.to_mm
        doubts, notes = list[Remark | None](), list[Remark | None]()
        for row, results in enumerate(np.split(order, known)):
            for result in results.tolist():
                self.evidence.note_alarm(stopped.item(result))
                number = stream.results.sample.item(result)
                if (place := number - stream.first + before) >= 0:
                    self._learn(number, bars[place], outcomes[result], used[result])
            if row < count:
                level = self.level.at(stream.first + row, campaign.item(row))
                presets[row] = rule.presets(expected[row] + level.mean, moves[row])
                held[row] = presets[row].clip(self.lowest - beyond, self.highest + beyond)
                bars.presets[before + row] = held[row].clip(*rule.limits)
                doubts.append(self._doubt(level))
                notes.append(self._note(changes.item(row)))

        self.bars = bars[-MEMORY:]
        add_remarks(stream, DOUBTS, doubts)
        add_remarks(stream, NOTES, notes)
        for column, values in ((wanted, presets), (steered, held)):
            stream.cells |= dict(zip(map(column, self.used), (values / self.to_mm).T, strict=True))

    def _learn(self, number: int, bar: SteeredBars, outcomes: Floats, used: Floats) -> None:
        rule, moves = self.rule, bar.presets - used
        if not is_sound(moves):
            return
        followed = is_followed(moves, rule.tolerance)
        # A preset that is far from ours could be a slip of the keys, whatever the outcome.
        near = np.abs(moves) <= rule.highest - rule.lowest
        if near.all() and abs(outcomes[OFF_CENTRE]) <= rule.crews_rms[OFF_CENTRE]:
            self.lowest, self.highest = np.fmin(self.lowest, used), np.fmax(self.highest, used)
        if number > self.level.bar and np.isfinite(outcomes[OFF_CENTRE]):
            # Our own presets say nothing of the crews' practice. To follow them is to go adrift.
            practice = np.where(followed, np.nan, used)
            unlevelled = outcomes[OFF_CENTRE] - rule.effect.slopes[OFF_CENTRE] @ used
            seen = np.append(unlevelled, practice) - bar.expected
            self.level = self.level.at(number, int(bar.campaign)).after(seen)
            self.jump_to_tell |= self.level.jumped.item(0)
        if np.isfinite(outcomes).all():
            self.evidence.add(Compared(outcomes[None], moves[None], followed[None]))

    def _note(self, on_new_rolls: bool) -> Remark | None:
        """A jump of the level is told of once, and a roll change would explain it."""
        jumped, self.jump_to_tell = self.jump_to_tell, False
        if on_new_rolls:
            return Remark("ok:roll-change")
        return JUMP if jumped else None

    def _doubt(self, level: Level) -> Remark | None:
        """The crews trim from bar to bar, so they do better once the level is too little known."""
        if not self.evidence.helps:
            return Remark("withheld:not-shown")
        gain = (1 - self.evidence.ratio**2) * self.rule.crews_rms[OFF_CENTRE] ** 2
        if _UNTRIMMED * (level.variance[0] - self.rule.usual_variance) <= gain:
            return None
        if level.campaign > self.level.campaign:
            return Remark("withheld:roll-change")
        if level.bar > self.level.bar + 1:
            return Remark("withheld:no-outcomes")
        return Remark("withheld:jump")
