"""Decides which of the lab results that are due get learned, and why the others do not."""

from dataclasses import dataclass

import numpy as np

from sublance.base.arrays import Floats, Ints
from sublance.base.messages import Remark
from sublance.engine.events import LabResults
from sublance.engine.sensor.features import Features
from sublance.engine.sensor.gate import Arrivals, Gate
from sublance.engine.sensor.log import Log

_AT_ONCE = 256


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

        The others correct or withdraw a result, may confirm one that is held, belong to a stop,
        or are too wild to be tried.
        """
        if not len(places):
            return 0
        log = self.log
        special = np.isfinite(log.result[places, 0]) | np.isnan(values[:, 0])
        special |= self.gate.holds(log.group[places]) | ~log.running[places]
        special |= self.gate.leaps(values[:, 0])
        by_place = places.argsort(kind="stable")
        special[by_place[1:]] |= places[by_place[1:]] == places[by_place[:-1]]
        return int(special.argmax()) if special.any() else len(places)

    def accept_until_suspect(self, places: Ints, targets: Floats) -> int:
        """Let routine results through the gate up to the first suspect one. Gives their count."""
        arrivals = self._arrivals(places, targets)
        suspect = self.gate.first_suspect(arrivals)
        passed = len(places) if suspect is None else suspect
        self.gate.accept(arrivals[:passed])
        return passed

    def enter(self, places: Ints, values: Floats) -> None:
        """Mark routine results as learned."""
        self.log.result[places], self.log.learned[places] = values, True

    def _judge_one(self, place: int, values: Floats) -> list[int]:
        log, sample = self.log, self.log.number.item(place)
        if log.learned[place]:
            same = values[0] == log.result[place, 0]
            self.declined[sample] = Remark("repeat" if same else "unmatched:learned")
        elif np.isnan(values[0]):
            log.result[place] = np.nan
            self.gate.withdraw(log.group.item(place), sample)
            self.declined.pop(sample, None)
        elif not log.running[place]:
            self.declined[sample] = Remark("unmatched:stopped")
        else:
            log.result[place], self.declined[sample] = values, Remark("suspect")
            samples = self.gate.judge(self._arrivals(np.array([place]), values[:1]))
            for accepted in samples:
                self.declined.pop(accepted, None)
            places = log.places(np.array(samples, np.int64))
            places = places[places >= 0]
            log.learned[places] = True
            return places.tolist()
        return []

    def _arrivals(self, places: Ints, targets: Floats) -> Arrivals:
        log, inputs = self.log, self.features.current_inputs(self.log.features)[places]
        return Arrivals(
            log.number[places], log.group[places], targets, log.estimate[places], inputs
        )
