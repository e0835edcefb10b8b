"""Decides which of the lab results that are due get learned, and why the others do not."""

import math
from dataclasses import dataclass

import numpy as np

from sublance.base.arrays import Floats, Ints
from sublance.base.messages import Remark
from sublance.engine.events import LabResults
from sublance.engine.sensor.features import Features
from sublance.engine.sensor.log import Log
from sublance.engine.sensor.normal.doubts import Doubt
from sublance.engine.sensor.normal.gate import Arrivals, Gate
from sublance.engine.sensor.normal.levels import STOP

_AT_ONCE = 256
_MOST_LEEWAY = 15
_LEEWAY_WITHOUT_A_TAG = 3
_WHY_HELD = {
    Doubt.CODE: "suspect:like-a-code",
    Doubt.IMPOSSIBLE: "suspect:out-of-bounds",
    Doubt.STUCK: "suspect:stuck",
}


@dataclass
class Screening:
    """Puts results through the gate, and enters them in the log. It changes both."""

    gate: Gate
    log: Log
    features: Features
    declined: dict[int, Remark]
    """Why the latest result of a sample is not learned. It is kept up to date here."""

    def judge(self, results: LabResults) -> list[int]:
        """Screen results whose samples have their estimates. Gives the places of those to learn."""
        places, values = self.log.number.searchsorted(results.sample), results.values
        accepted, done = list[int](), 0
        while done < len(places):
            # Routine results pass together, up to the first that needs a verdict of its own.
            batch = slice(done, min(done + _AT_ONCE, len(places) - 1))
            if routine := self.count_routine(places[batch], values[batch]):
                batch = slice(done, done + routine)
                passed = self.accept_until_suspect(places[batch], values[batch, 0])
                batch, done = slice(done, done + passed), done + passed
                self.enter(places[batch], values[batch])
                accepted += places[batch].tolist()
            accepted += self._judge_one(places.item(done), values[done])
            done += 1
        return accepted

    def count_routine(self, places: Ints, values: Floats) -> int:
        """How many of these results, from the first, can only be either learned or held.

        The others correct or withdraw a result, belong to a stop, or are the gate's to say.
        """
        if not len(places):
            return 0
        log = self.log
        special = np.isfinite(log.result[places, 0]) | np.isnan(values[:, 0]) | ~log.running[places]
        special |= self.gate.need_own_verdict(log.causes[places], values[:, 0])
        by_place = places.argsort(kind="stable")
        special[by_place[1:]] |= places[by_place[1:]] == places[by_place[:-1]]
        return int(special.argmax()) if special.any() else len(places)

    def accept_until_suspect(self, places: Ints, targets: Floats) -> int:
        """Let routine results through the gate up to the first suspect one. Gives their count."""
        arrivals = self._arrivals(places, targets)
        suspect = self.gate.first_suspect(arrivals)
        arrivals = arrivals if suspect is None else arrivals[:suspect]
        self.gate.accept(arrivals, self.gate.levels.of(arrivals.causes))
        return len(arrivals)

    def enter(self, places: Ints, values: Floats) -> None:
        """Mark routine results as learned."""
        self.log.result[places], self.log.learned[places] = values, True
        self.log.level[places] = self.gate.levels.of(self.log.causes[places])

    def _judge_one(self, place: int, values: Floats) -> list[int]:
        log, sample = self.log, self.log.number.item(place)
        if log.learned[place]:
            same = values[0] == log.result[place, 0]
            self.declined[sample] = Remark("repeat" if same else "unmatched:learned")
        elif np.isnan(values[0]):
            log.result[place] = np.nan
            self.gate.withdraw(sample)
            self.declined.pop(sample, None)
        elif not log.running[place]:
            self.declined[sample] = Remark("unmatched:stopped")
        else:
            log.result[place] = values
            return self._through_the_gate(place)
        return []

    def _through_the_gate(self, place: int) -> list[int]:
        log, sample = self.log, self.log.number.item(place)
        levels = self.gate.judge(self._arrivals(np.array([place]), log.result[place, :1]))
        if not levels:
            doubt = Doubt(self.gate.doubts_on(log.causes[[place]]).item())
            self.declined[sample] = Remark(_WHY_HELD.get(doubt, "suspect"))
            return []
        for accepted in levels:
            self.declined.pop(accepted, None)
        places = log.places(np.array(list(levels), np.int64))
        is_kept = places >= 0
        log.learned[places[is_kept]] = True
        log.level[places[is_kept]] = np.array(list(levels.values()))[is_kept]
        return places[is_kept].tolist()

    def _arrivals(self, places: Ints, targets: Floats) -> Arrivals:
        log, causes = self.log, self.log.causes[places]
        leeway = _leeway(self.features.current_inputs(log.features)[places])
        leeway[causes[:, STOP:].any(axis=1)] *= _LEEWAY_WITHOUT_A_TAG
        return Arrivals(
            log.number[places], log.group[places], causes, targets, log.estimate[places], leeway
        )


def _leeway(inputs: Floats) -> Floats:
    """How much more surprise to allow each sample, from its standardised inputs.

    A slip of the finger does not care how the plant runs, but a real upset shows in the inputs.
    """
    ordinary = max(2.0, math.sqrt(2 * math.log(inputs.shape[1] + 1)))  # the largest of p normals
    return np.clip((np.abs(inputs).max(axis=1, initial=0) / ordinary) ** 4, 1, _MOST_LEEWAY)
