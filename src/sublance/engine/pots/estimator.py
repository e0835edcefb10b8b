"""The alumina in each pot between its analyses, as an application's estimator."""

from collections import defaultdict
from dataclasses import field
from functools import lru_cache
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from sublance.base.arrays import Floats, Ints
from sublance.base.messages import Remark, Remarks
from sublance.base.store import stored
from sublance.engine.events import Estimates, Issued
from sublance.engine.pipeline import Estimator, Stream
from sublance.engine.pots.bath import BathConstants, Baths, Outlook
from sublance.engine.pots.in_lab import InLab
from sublance.engine.pots.log import Balance
from sublance.engine.pots.per_pot import PerPot, Rounds
from sublance.engine.pots.pooled import PooledBand, PooledStretch

_SETTLING_ANALYSES = 2
_OVERDUE_SECONDS = 4 * 86400


@stored("last-analyses")
class LastAnalyses(PerPot):
    """The last analysis that each pot knows of, believed or not."""

    alumina: Floats
    time: Floats
    """When it became known."""
    count: Ints

    @classmethod
    def new(cls, pots: Ints) -> Self:
        alumina, time = np.full((2, len(pots)), np.nan)
        return cls(pots, alumina, time, np.zeros(len(pots), np.int64))


class _Calendar(NamedTuple):
    """By round, the analyses that are known before it and the samples that are taken in it.

    Each entry is a place in `InLab`, and its pot's place in the rounds.
    """

    analyses: dict[int, list[tuple[int, int]]]
    samples: dict[int, list[tuple[int, int]]]


@stored("pot-filter")
class PotFilter(Estimator):
    """Takes the `Balance` of each row, and each analysis beside its sample."""

    name: str
    """Of the analyses' column."""
    line: BathConstants
    baths: Baths
    last: LastAnalyses
    in_lab: InLab = field(default_factory=InLab.none)
    stretch: PooledStretch = field(default_factory=PooledStretch)
    band: PooledBand = field(default_factory=PooledBand)
    clock: float = -np.inf
    """The time of the newest row."""
    most_slots: int = 8
    """How many of a pot's samples can be in the lab at once, and still correct it."""

    @classmethod
    def of(cls, name: str, line: BathConstants) -> Self:
        """One that has seen no pot."""
        none = np.empty(0, np.int64)
        return cls(name, line, Baths.new(none, 0, line), LastAnalyses.new(none))

    @property
    def target(self) -> str:
        return self.name

    @property
    def inputs(self) -> list[str]:
        return list(Balance._fields)

    @property
    def memory(self) -> int:
        """A slot must be filled when its sample is taken."""
        return 0

    @property
    def output_names(self) -> list[str]:
        return ["margin"]

    def run(self, stream: Stream, look_ahead: bool) -> Issued:
        clock = np.maximum.accumulate(np.concatenate([[self.clock], stream.time]))
        declined = self._send_to_lab(stream, clock) if len(stream.results) else {}
        due = self.in_lab.due(stream.first, clock)
        known = (due <= len(stream)).nonzero()[0]
        known = known[due[known].argsort(kind="stable")]

        balance = Balance.in_cells(stream.cells)
        outlook, last, wild = self._filter(stream, balance, clock, known, due)
        estimate, half_band = self._pool(stream, outlook, last, known, due)
        if len(known):
            self.in_lab = self.in_lab[due > len(stream)]
        self.clock = clock.item(-1)

        low, high = np.maximum(estimate - half_band, 0), estimate + half_band
        remarks = _remarks(balance, stream.time - last.time)
        own = Estimates(estimate, low, high, last.alumina, remarks, {"margin": outlook.margin})
        return Issued(own, None, declined | dict.fromkeys(wild, Remark("suspect:wild")))

    def _send_to_lab(self, stream: Stream, clock: Floats) -> dict[int, Remark]:
        """Give the stream's samples their slots. Gives those that are declined."""
        new, declined = InLab.handed_in(stream)
        in_lab = self.in_lab.then(new)
        placed = in_lab.give_slots(stream.first, in_lab.due(stream.first, clock), self.most_slots)
        self.in_lab = in_lab[placed]
        no_slot = Remark("unmatched:no-slot", (self.most_slots,))
        return declined | dict.fromkeys(in_lab.sample[~placed].tolist(), no_slot)

    def _filter(
        self, stream: Stream, balance: Balance, clock: Floats, known: Ints, due: Ints
    ) -> tuple[Outlook, LastAnalyses, list[int]]:
        """Step each pot through its rows, its samples and the analyses that become `known`.

        Gives each row's outlook and last analysis, and the samples whose analyses were wild.
        """
        line, in_lab = self.line, self.in_lab
        rounds = Rounds(stream.group, idle=in_lab.pot[known])
        self._make_room(rounds.pots)
        working, last = self.baths.taken(rounds.pots), self.last.taken(rounds.pots)
        calendar, wild = _calendar(in_lab, known, due, rounds, stream), list[int]()

        def see_analyses(entries: list[tuple[int, int]]) -> None:
            for entry, place in entries:
                alumina, slot = in_lab.alumina.item(entry), in_lab.slot.item(entry)
                if not working.view(place, place + 1).see_analysis(line, slot, alumina):
                    wild.append(in_lab.sample.item(entry))
                last.alumina[place], last.time[place] = alumina, clock[due[entry]]
                last.count[place] += 1

        counted = np.isfinite(balance.fed)
        terms = np.where(counted, [balance.hours, balance.fed, balance.used], 0.0)
        disturbed = balance.moved | balance.gap | balance.effect
        outlooks, last_of_rows = np.empty((4, len(stream))), LastAnalyses.new(stream.group)
        for number, (rows, baths) in enumerate(rounds.over(working)):
            see_analyses(calendar.analyses.pop(number, []))
            (hours, fed, used), elapsed = terms.take(rows, axis=1), balance.elapsed[rows]
            baths.advance(line, hours, fed, used, elapsed)
            baths.disturb(disturbed[rows])
            baths.see_resistance(line, balance.resistance[rows])
            for place in balance.onset[rows].nonzero()[0].tolist():
                baths.view(place, place + 1).see_anode_effect(line)
            for entry, place in calendar.samples.get(number, []):
                baths.view(place, place + 1).take_sample(in_lab.slot.item(entry))
            baths.follow_mean(elapsed)
            outlooks[:, rows] = baths.outlook(line)
            last_of_rows.alumina[rows] = last.alumina[: len(rows)]
            last_of_rows.time[rows] = last.time[: len(rows)]
            last_of_rows.count[rows] = last.count[: len(rows)]
        for after_the_last_round in calendar.analyses.values():
            see_analyses(after_the_last_round)

        self.baths = self.baths.updated(working)
        if len(known):
            self.last = self.last.updated(last)
        return Outlook(*outlooks), last_of_rows, wild

    def _make_room(self, pots: Ints) -> None:
        """For pots that are new, and for the slots that are in use."""
        slots = int(self.in_lab.slot.max(initial=-1)) + 1
        self.baths = self.baths.with_slots(slots)
        if len(new := self.baths.lacks(pots)):
            self.baths = self.baths.joined(Baths.new(new, slots, self.line))
            self.last = self.last.joined(LastAnalyses.new(new))

    def _pool(
        self, stream: Stream, outlook: Outlook, last: LastAnalyses, known: Ints, due: Ints
    ) -> tuple[Floats, Floats]:
        """Each row's estimate and half of its band, by what the line's analyses had shown."""
        in_lab = self.in_lab
        rows = in_lab.sample[in_lab.sample.searchsorted(stream.first) :] - stream.first
        older = len(in_lab) - len(rows)
        analyses = in_lab.alumina[older:]
        known_by_then = due[known].searchsorted(np.arange(len(stream)), "right")
        deviation = np.sqrt(outlook.variance + self.line.analysis_error**2)

        if len(rows):
            in_lab.miss = np.append(in_lab.miss[:older], analyses - outlook.alumina[rows])
            in_lab.swing = np.append(in_lab.swing[:older], outlook.swing[rows])
        stretches = self.stretch.learn(in_lab.swing[known], in_lab.miss[known])
        estimate = outlook.alumina + stretches[known_by_then] * outlook.swing

        if len(rows):
            scores = np.abs(analyses - estimate[rows]) / deviation[rows]
            # A pot's first variances are guesses on the safe side, and would narrow every band.
            scores[last.count[rows] < _SETTLING_ANALYSES] = np.nan
            in_lab.score = np.append(in_lab.score[:older], scores)
        return estimate, self.band.learn(in_lab.score[known])[known_by_then] * deviation


def _calendar(in_lab: InLab, known: Ints, due: Ints, rounds: Rounds, stream: Stream) -> _Calendar:
    calendar = _Calendar(defaultdict(list), defaultdict(list))
    for entry in known.tolist():
        pot = in_lab.pot[entry]
        rows_before = np.count_nonzero(stream.group[: due[entry]] == pot)
        calendar.analyses[int(rows_before)].append((entry, int((rounds.pots == pot).argmax())))
    for entry in range(in_lab.sample.searchsorted(stream.first), len(in_lab)):
        row = in_lab.sample.item(entry) - stream.first
        calendar.samples[rounds.round_of.item(row)].append((entry, rounds.place_of.item(row)))
    return calendar


class _Troubles(NamedTuple):
    """What may be amiss with a row."""

    effect: bool
    gap: bool
    no_current: bool
    no_voltage: bool
    no_feed: bool
    no_resistance: bool
    no_lab: bool
    stale_lab: bool


def _remarks(balance: Balance, since_analysis: Floats) -> NDArray[np.object_]:
    blanks = balance.current, balance.voltage, balance.fed, balance.resistance, since_analysis
    troubles = [balance.effect, balance.gap, *np.isnan(blanks), since_analysis > _OVERDUE_SECONDS]
    # A row's eight troubles make one byte, so that each mix of them is worked out once.
    codes = np.packbits(troubles, axis=0)[0]
    return np.fromiter(map(_remarks_on, codes.tolist()), object, len(codes))


@lru_cache(maxsize=256)
def _remarks_on(code: int) -> Remarks:
    row = _Troubles(*np.unpackbits(np.uint8(code)).astype(bool).tolist())
    missing = {
        "current": row.no_current,
        "voltage": row.no_voltage,
        "feed": row.no_feed and not row.no_current,
    }
    names = tuple(name for name, lacking in missing.items() if lacking)
    explained = row.effect or row.no_current or row.no_voltage
    remarks = {
        Remark("anode-effect"): row.effect,
        Remark("gap:log"): row.gap,
        Remark("missing-input", (names,)): bool(names),
        Remark("missing-input:unusual-current"): row.no_resistance and not explained,
        Remark("no-lab"): row.no_lab,
        Remark("stale-lab"): row.stale_lab,
    }
    return tuple(remark for remark, holds in remarks.items() if holds)
