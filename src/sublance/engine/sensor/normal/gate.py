"""Holds back a lab result that looks wrong, without locking out a real change."""

import math
from dataclasses import field
from typing import Any

import numpy as np

from sublance.base.arrays import Bools, Floats, Ints
from sublance.base.recent import put_last
from sublance.base.store import stored
from sublance.engine.events import Columns
from sublance.engine.sensor.lag_buffer import MAX_GROUPS
from sublance.engine.sensor.normal.bounds import Bounds
from sublance.engine.sensor.normal.doubts import (
    FAR,
    NEAR,
    Doubt,
    LabHabits,
    have_slipped,
    is_row_of_nines,
)
from sublance.engine.sensor.normal.levels import GRADE, UNIT, Levels, Step
from sublance.engine.sensor.timing import previous_in_group

_ALIKE = 6.0  # errors of one sign within this factor agree, which lets a steep ramp through
# These two are multiples of the gate's floor.
_CODE = 400  # so far out, one value over and over is a code
_ABSURD = 20_000  # so far out, any values are
_VERDICTS_KEPT = 6


@stored("arrivals")
class Arrivals(Columns):
    """Lab results at the gate, in order."""

    sample: Ints
    group: Ints
    causes: Ints
    value: Floats
    estimate: Floats
    """The models' estimate of each one's sample, without its level."""
    leeway: Floats
    """How much more surprise than usual each one's inputs allow."""


@stored("held-result", fixed=True)
class Held:
    sample: int
    grade: int
    value: float
    error: float
    doubt: int


@stored("last-result", fixed=True)
class LastResult:
    """The result that a unit last had accepted."""

    sample: int
    grade: int
    value: float
    repeats: int
    """How many times in a row that value has come again."""


@stored("gate", version=2)
class Gate:
    """Decides which results are learned, and at which level.

    Here the estimate stays at 1 while the results step to about 3. The third frees them all, and
    puts the step in the level. When a result is back at 1, the step is taken back at once:

    >>> gate = Gate(0.1, np.array([0.05]), LabHabits(0.9, 1.1, most_repeats=0))
    >>> for sample, value in enumerate([1.0, 3.0625, 2.9375, 3.0, 1.0]):
    ...     columns = [sample], [0], [[1, 0]], [value], [1.0], [1.0]
    ...     print(gate.judge(Arrivals(*map(np.array, columns))))
    {0: 0.0}
    {}
    {}
    {1: 2.0, 2: 2.0, 3: 2.0}
    {4: 0.0}
    """

    floor: float
    """No result nearer than this is far, however good the estimates have been."""
    errors: Floats
    """The latest absolute errors. At first, the jumps between results in training."""
    habits: LabHabits
    bounds: Bounds = field(default_factory=Bounds)
    levels: Levels = field(default_factory=Levels)
    window: int = 128
    """How many errors the usual error is taken from."""
    period: int = 16
    """After how many results it is taken anew. Fixed counts let a block be judged at once."""
    in_a_row: int = 3
    """How many held results must agree for the change to be real."""
    max_groups: int = MAX_GROUPS
    count_: int = 0
    last_: dict[int, float] = field(default_factory=dict)
    """Each group's last accepted value, without its level."""
    accepted_: dict[int, LastResult] = field(default_factory=dict)
    """By unit."""
    held_: dict[int, list[Held]] = field(default_factory=dict)
    """By unit, those since its last accepted result. By grade, those that other grades passed."""
    were_real_: list[bool] = field(default_factory=list)
    """Whether each of the latest far results turned out to be a real change."""

    def __post_init__(self) -> None:
        self.errors = np.resize(self.errors, self.window + self.period)

    @property
    def held_samples(self) -> list[int]:
        return [held.sample for run in self.held_.values() for held in run]

    def doubts_on(self, causes: Ints) -> Ints:
        """For rows of these causes, the doubt on their unit's or grade's last result."""
        if not self.held_:
            return np.zeros(len(causes), np.int64)
        doubts = {key: run[-1].doubt for key, run in self.held_.items()}
        pairs = causes[:, : GRADE + 1].tolist()
        return np.array([doubts.get(unit) or doubts.get(grade, 0) for unit, grade in pairs])

    def need_own_verdict(self, causes: Ints, values: Floats) -> Bools:
        """Which results could change what later rows are told, or are unsafe even to try."""
        latest = next((last.value for last in reversed(self.accepted_.values())), math.inf)
        leaps = np.abs(values - np.append(latest, values[:-1])) > _CODE * self.floor
        special = leaps | (values < self.bounds.low) | (self.doubts_on(causes) > 0)
        return special | self.levels.any_young(causes)

    def first_suspect(self, new: Arrivals) -> int | None:
        """Which result would be the first to raise a doubt, if all before it were accepted."""
        doubts = self._doubts(new)
        return int(doubts.nonzero()[0][0]) if np.count_nonzero(doubts) else None

    def accept(self, new: Arrivals, levels: Floats) -> None:
        """Take these results for true, each at its level."""
        self._note_errors(np.abs(new.value - levels - new.estimate))
        units, grades = new.causes[:, : GRADE + 1].T.tolist()
        columns = new.sample.tolist(), grades, new.value.tolist(), self._repeats(new).tolist()
        for unit, last in dict(zip(units, zip(*columns, strict=True), strict=True)).items():
            self._put_last(self.accepted_, unit, LastResult(*last))
        for group, value in zip(new.group.tolist(), (new.value - levels).tolist(), strict=True):
            self._put_last(self.last_, group, value)
        for grade in dict.fromkeys(grades):
            self.levels.meet(grade)

    def withdraw(self, sample: int) -> None:
        """Forget the result of this sample, if it is held."""
        runs = {key: [h for h in run if h.sample != sample] for key, run in self.held_.items()}
        self.held_ = {key: run for key, run in runs.items() if run}

    def judge(self, one: Arrivals) -> dict[int, float]:
        """The samples to learn now, with their levels: none if this one is held."""
        sample, value = one.sample.item(), one.value.item()
        unit, grade = one.causes.item(0, UNIT), one.causes.item(0, GRADE)
        self.withdraw(sample)  # A correction takes the place of the value that it corrects.
        level, doubt = self.levels.of(one.causes).item(), self._doubts(one).item()
        earlier = [*self.held_.get(grade, []), *self.held_.get(unit, [])]
        error = value - level - one.estimate.item()
        if earlier:
            doubt = _doubt_after(earlier[-1], doubt, value, error)
        this = Held(sample, grade, value, error, doubt)

        if doubt == Doubt.NONE:
            self._pass_over(unit, grade)
            learned = {sample: level}
        elif run := self._real_change([*earlier, this], one.causes[0]):
            self._pass_over(unit, grade, freed=run)
            learned = {s: level + size for s, size in self._step(run, one.causes[0]).items()}
        else:
            self._hold(unit, this)
            return {}
        self._refine(one, learned[sample])
        self.accept(one, np.array([learned[sample]]))
        self.bounds = self.bounds.after(value)
        return learned

    def _doubts(self, new: Arrivals) -> Ints:
        level, value = self.levels.of(new.causes), new.value
        estimate, doubts = new.estimate + level, np.zeros(len(new), np.int64)
        errors, repeats = np.abs(value - estimate), self._repeats(new)
        is_code = (value == 0) & (self.habits.low > self.floor / 2)
        is_beyond = (value < self.bounds.low) | (value > self.bounds.high)
        odd = (errors > self.floor) | (repeats > self.habits.most_repeats) | is_code | is_beyond
        if not len(which := odd.nonzero()[0]):
            return doubts
        usual = self._usual_errors(errors, which)
        jumps = np.abs(value - level - self._values_before(new, value - level))[which]
        value, estimate, errors = value[which], estimate[which], errors[which]

        # Each doubt that follows overrules those before it.
        found, distances = np.zeros(len(which), np.int64), np.minimum(errors, jumps)
        far = np.maximum(FAR * usual, self.floor)
        found[distances > np.maximum(FAR * usual * new.leeway[which], self.floor)] = Doubt.FAR
        is_known = self.levels.steps_back(value - estimate, NEAR * usual)
        found[(distances > far) & is_known] = Doubt.STEPS_BACK
        is_clear = distances > np.maximum(NEAR * usual, self.floor)
        found[is_clear & have_slipped(value, estimate, NEAR * usual) & ~is_known] = Doubt.SLIP
        found[is_code[which] & (errors > usual)] = Doubt.CODE
        if self.bounds.assumed:
            found[is_beyond[which] & (value == value.round())] = Doubt.CODE
        else:
            found[np.abs(value - self.bounds.clip(value)) > usual] = Doubt.IMPOSSIBLE
        stuck = self.habits.are_stuck(value, value - estimate, level[which], repeats[which], usual)
        found[stuck] = Doubt.STUCK
        doubts[which] = found
        return doubts

    def _repeats(self, new: Arrivals) -> Ints:
        """How many times in a row each value has come again in its unit, if all are accepted."""
        runs, repeats = dict[int, tuple[float, int]](), []
        for unit, value in zip(new.causes[:, UNIT].tolist(), new.value.tolist(), strict=True):
            if unit not in runs and (last := self.accepted_.get(unit)):
                runs[unit] = last.value, last.repeats
            before, count = runs.get(unit, (math.nan, 0))
            runs[unit] = value, count + 1 if value == before else 0
            repeats.append(runs[unit][1])
        return np.array(repeats, np.int64)

    def _values_before(self, new: Arrivals, values: Floats) -> Floats:
        """The value before each in its group, or its own estimate if there is none."""
        before = previous_in_group(new.group)
        values = values[before]
        for first in (before == np.arange(len(before))).nonzero()[0]:
            values[first] = self.last_.get(new.group.item(first), new.estimate[first])
        return values

    def _usual_errors(self, errors: Floats, which: Ints) -> Floats:
        """The usual error when each of `which` comes, if the new `errors` before it are true."""
        renewed_at = which - (self.count_ + which) % self.period
        renewals, renewal = np.unique(renewed_at, return_inverse=True)
        starts = self.period + renewals[:, None]
        windows = np.append(self.errors, errors)[starts + np.arange(self.window)]
        return np.sort(windows, axis=1)[renewal, int(0.9 * (self.window - 1))]

    def _usual_error(self) -> float:
        return self._usual_errors(np.empty(0), np.zeros(1, np.int64)).item()

    def _note_errors(self, errors: Floats) -> None:
        self.errors = np.concatenate([self.errors, errors])[len(errors) :]
        self.count_ += len(errors)

    def _real_change(self, run: list[Held], causes: Ints) -> list[Held]:
        """Those of these doubtful results, the newest among them, that show a real change."""
        newest = run[-1]
        if newest.doubt in (Doubt.STUCK, Doubt.IMPOSSIBLE):
            return []
        if abs(newest.error) > _ABSURD * self.floor:
            return []
        own_grade = [held for held in run if held.grade == newest.grade]
        for last in (run[-self.in_a_row :], own_grade[-self.in_a_row :]):
            if len(last) == self.in_a_row and self._agree(last):
                return last
        if newest.doubt == Doubt.STEPS_BACK:
            return [newest]
        if newest.doubt != Doubt.FAR or self._could_be_code(newest) or not self.levels.adapts:
            return []
        is_expected = sum(self.were_real_) >= max(2, 4 * self.were_real_.count(False))
        return [newest] if is_expected or self._unmet(causes) else []

    def _agree(self, run: list[Held]) -> bool:
        newest = run[-1]
        if len({held.value for held in run}) == 1 and self._could_be_code(newest):
            return False
        alike = [1 / _ALIKE < held.error / (newest.error or math.inf) < _ALIKE for held in run]
        return all(alike)

    def _could_be_code(self, held: Held) -> bool:
        is_wild = abs(held.error) > _CODE * self.floor
        return is_wild or held.doubt == Doubt.CODE or is_row_of_nines(held.value)

    def _unmet(self, causes: Ints) -> list[int]:
        """Those of a row's causes, other than its unit, that have had no result."""
        return [c for c in causes[GRADE:].tolist() if c and c not in self.levels.levels_]

    def _step(self, run: list[Held], causes: Ints) -> dict[int, float]:
        """Put a real change in the levels. Gives how far it moves the level of each sample."""
        if not self.levels.adapts:
            return dict.fromkeys((held.sample for held in run), 0.0)
        newest, near, step = run[-1], NEAR * self._usual_error(), self.levels.step_
        alike = [held.error for held in run if abs(held.error - newest.error) <= near]
        is_back = self.levels.steps_back(np.array([newest.error]), near).item()
        size = -step.size if step and is_back else sum(alike) / len(alike)
        last = self.accepted_.get(causes.item(UNIT))
        if last and newest.sample < last.sample:
            pass  # A result that comes after newer ones may be from before a step.
        elif step and is_back and step.cause in causes and self.count_ < step.count + self.in_a_row:
            self.levels.undo_step()
            self.were_real_ = [*self.were_real_[:-1], False]
        else:
            cause = self._cause_of(run, causes, last)
            if step and is_back and step.cause in causes and cause != newest.grade:
                cause = step.cause
            self.levels.take_step(Step(cause, size, self.count_))
            self._note_verdict(was_real=True)
        # The results of a ramp are each at a level of their own.
        return {h.sample: size if abs(h.error - size) <= near else h.error for h in run}

    def _cause_of(self, run: list[Held], causes: Ints, last: LastResult | None) -> int:
        """What else moved when these results did: a tag, the grade, or nothing."""
        others = causes[GRADE:].tolist()[::-1]
        if young := [*self._unmet(causes)[::-1], *filter(self.levels.is_young, others)]:
            return young[0]
        grade = run[-1].grade
        is_passed_over = last and (last.grade != grade or last.sample > run[0].sample)
        if grade and is_passed_over and all(held.grade == grade for held in run):
            return grade
        return causes.item(UNIT)

    def _refine(self, one: Arrivals, level: float) -> None:
        """The error of an accepted result goes to the youngest of its causes."""
        error = one.value.item() - level - one.estimate.item()
        young = filter(self.levels.is_young, one.causes[0, GRADE:].tolist())
        for cause in sorted(young, key=lambda cause: self.levels[cause].results):
            self.levels.refine(cause, error, max(FAR * self._usual_error(), self.floor))
            error = 0.0

    def _hold(self, unit: int, held: Held) -> None:
        # Results that stepped to one value, and have stuck there, never were a new level.
        last, step = self.accepted_.get(unit), self.levels.step_
        stepped_there = last and step and self.count_ - step.count <= last.repeats + 1
        if held.doubt == Doubt.STUCK and stepped_there:
            self.levels.undo_step()
        self._put_last(self.held_, unit, [*self.held_.get(unit, []), held][1 - self.in_a_row :])

    def _pass_over(self, unit: int, grade: int, freed: list[Held] | None = None) -> None:
        """Those held before an accepted result were wrong, unless they are of another grade."""
        passed = [*self.held_.pop(grade, []), *self.held_.pop(unit, [])]
        for held in (held for held in passed if held not in (freed or [])):
            if held.grade not in (0, grade):
                own = [*self.held_.get(held.grade, []), held][1 - self.in_a_row :]
                self._put_last(self.held_, held.grade, own)
            elif held.doubt == Doubt.FAR:
                # Where far results keep coming, they become usual, and the models get to see them.
                self._note_errors(np.array([abs(held.error)]))
                self._note_verdict(was_real=False)

    def _note_verdict(self, was_real: bool) -> None:
        self.were_real_ = [*self.were_real_, was_real][-_VERDICTS_KEPT:]

    def _put_last(self, by_group: dict[int, Any], group: int, value: object) -> None:
        put_last(by_group, group, value, self.max_groups)


def _doubt_after(held: Held, doubt: int, value: float, error: float) -> int:
    """A result that is more like the one held before it than like its estimate shares its doubt."""
    if held.doubt == Doubt.STUCK and held.value == value:
        return Doubt.STUCK
    if held.doubt == Doubt.FAR and abs(error - held.error) < abs(error):
        return doubt or Doubt.FAR
    return doubt
