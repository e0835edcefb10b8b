"""The alumina in each pot between its analyses, as an application's estimator."""

from collections import defaultdict
from dataclasses import field
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from sublance.base.arrays import Bools, Floats, Ints
from sublance.base.messages import Remark
from sublance.base.store import stored
from sublance.engine.events import Estimates, Issued
from sublance.engine.pipeline import Estimator, Stream
from sublance.engine.pots.bath import BathEstimate
from sublance.engine.pots.in_lab import InLab
from sublance.engine.pots.line import POOLING_HOURS, Line, in_rounds
from sublance.engine.pots.log import Balance
from sublance.engine.pots.per_pot import NO_POTS, PerPot, Rounds
from sublance.engine.pots.pooled import PooledBand
from sublance.engine.pots.remarks import UNSETTLED_HOURS, remarks_on
from sublance.engine.pots.warning import is_rich

_SETTLING_ANALYSES = 1
_UNSETTLED_DEVIATION = 0.6
"""The points by which the filter errs beyond its own reckoning, straight after an anode effect."""


@stored("last-analyses")
class LastAnalyses(PerPot):
    """The last analysis that each pot knows of, believed or not."""

    alumina: Floats
    time: Floats
    """When it became known."""
    count: Floats

    @classmethod
    def new(cls, pots: Ints) -> Self:
        alumina, time = np.full((2, len(pots)), np.nan)
        return cls(pots, alumina, time, np.zeros(len(pots)))


class _Calendar(NamedTuple):
    """By round, the analyses that are known before it and the samples that are taken in it.

    Each entry is a place in `InLab`, and its pot's place in the rounds.
    """

    analyses: dict[int, list[tuple[int, int]]]
    samples: dict[int, list[tuple[int, int]]]


class _Stretch(NamedTuple):
    """Some rows of a stream, in which the pots do not pool what they know."""

    first: int
    """The number of the first."""
    group: Ints
    balance: Balance
    known: Ints
    """The places in `InLab` of the analyses that become known."""
    due: Ints
    """Before which of these rows each does."""
    clock: Floats
    """The time at which each does."""


@stored("pot-filter")
class PotFilter(Estimator):
    """Takes the `Balance` of each row, and each analysis beside its sample."""

    name: str
    """Of the analyses' column."""
    line: Line
    last: LastAnalyses = field(default_factory=lambda: LastAnalyses.new(NO_POTS))
    in_lab: InLab = field(default_factory=InLab.none)
    band: PooledBand = field(default_factory=PooledBand)
    clock: float = -np.inf
    """The time of the newest row."""
    most_slots: int = 8
    """How many of a pot's samples can be in the lab at once, and still correct it."""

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
        return ["margin", "warning", "rich"]

    def run(self, stream: Stream, look_ahead: bool) -> Issued:
        clock = np.maximum.accumulate(np.concatenate([[self.clock], stream.time]))
        declined = self._send_to_lab(stream, clock) if len(stream.results) else {}
        due = self.in_lab.due(stream.first, clock)
        known = (due <= len(stream)).nonzero()[0]
        known = known[due[known].argsort(kind="stable")]

        balance, found = Balance.in_cells(stream.cells), []
        poolings = np.diff(np.floor(clock / (3600 * POOLING_HOURS))).nonzero()[0].tolist()
        for number, (start, stop) in enumerate(pairwise([0, *poolings, len(stream)])):
            if number:
                self.line.pool()
            # An analysis that is due at a pooling comes before it, wherever the stream is cut.
            own = known[(due[known] <= stop) & (due[known] > (start if number else -1))]
            rows = stream.group[start:stop], Balance._make(term[start:stop] for term in balance)
            stretch = _Stretch(stream.first + start, *rows, own, due[own] - start, clock[due[own]])
            found.append(self._filter(stretch, declined))
        *estimates, warning, last_alumina, last_time, analyses = np.concatenate(found, axis=1)
        bath = BathEstimate(*estimates)

        sound = np.isfinite(balance.fed + balance.resistance) & (analyses >= _SETTLING_ANALYSES)
        unsettled = _UNSETTLED_DEVIATION * np.exp(balance.since_effect / -UNSETTLED_HOURS)
        variance = bath.variance + unsettled**2
        half_band = self._half_band(stream, bath._replace(variance=variance), sound, known, due)
        if len(known):
            self.in_lab = self.in_lab[due > len(stream)]
        self.clock = clock.item(-1)

        low, high = np.maximum(bath.alumina - half_band, 0), bath.alumina + half_band
        remarks = remarks_on(balance, stream.time - last_time)
        rich = is_rich(bath, self.line.constants.richest)
        outputs = {"margin": bath.margin, "warning": warning > 0, "rich": rich}
        own_rows = Estimates(bath.alumina, low, high, last_alumina, remarks, outputs)
        return Issued(own_rows, None, declined)

    def _send_to_lab(self, stream: Stream, clock: Floats) -> dict[int, Remark]:
        """Give the stream's samples their slots. Gives those that are declined."""
        new, declined = InLab.handed_in(stream)
        in_lab = self.in_lab.then(new)
        placed = in_lab.give_slots(stream.first, in_lab.due(stream.first, clock), self.most_slots)
        self.in_lab = in_lab[placed]
        no_slot = Remark("unmatched:no-slot", (self.most_slots,))
        return declined | dict.fromkeys(in_lab.sample[~placed].tolist(), no_slot)

    def _filter(self, stretch: _Stretch, declined: dict[int, Remark]) -> Floats:
        """Step each pot through its rows, its samples and the analyses that become known.

        Gives each row's estimate, warning and last analysis. Wild analyses are added to `declined`.
        """
        line, in_lab = self.line, self.in_lab
        rounds = Rounds(stretch.group, idle=in_lab.pot[stretch.known])
        working = line.taken(rounds.pots, slots=int(in_lab.slot.max(initial=-1)) + 1)
        self.last = self.last.with_pots(rounds.pots, LastAnalyses.new)
        last, calendar = self.last.taken(rounds.pots), _calendar(in_lab, stretch, rounds)
        known_at = dict(zip(stretch.known.tolist(), stretch.clock.tolist(), strict=True))

        def see_analyses(entries: list[tuple[int, int]]) -> None:
            for entry, place in entries:
                alumina, slot = in_lab.alumina.item(entry), in_lab.slot.item(entry)
                bath = working.baths.view(place, place + 1)
                if not bath.see_analysis(line.constants, slot, alumina):
                    declined[in_lab.sample.item(entry)] = Remark("suspect:wild")
                last.alumina[place], last.time[place] = alumina, known_at[entry]
                last.count[place] += 1

        estimates = np.empty((len(BathEstimate._fields), len(stretch.group)))
        lasts = np.empty((3, len(stretch.group)))
        steps = zip(rounds.rows, in_rounds(rounds, working), rounds.over(last), strict=True)
        for number, (rows, pots, own) in enumerate(steps):
            see_analyses(calendar.analyses.pop(number, []))
            line.step(pots, stretch.balance, rows)
            for entry, place in calendar.samples.get(number, []):
                pots.baths.view(place, place + 1).take_sample(in_lab.slot.item(entry))
            estimates[:, rows] = pots.baths.estimate()
            lasts[:, rows] = own.alumina, own.time, own.count
        for after_the_last_round in calendar.analyses.values():
            see_analyses(after_the_last_round)

        line.put_back(working)
        if len(stretch.known):
            self.last = self.last.updated(last)
        warning = line.warn(rounds, stretch.balance, BathEstimate(*estimates))
        return np.concatenate([estimates, warning[None], lasts])

    def _half_band(
        self, stream: Stream, bath: BathEstimate, sound: Bools, known: Ints, due: Ints
    ) -> Floats:
        """For each row, by the errors that the line's analyses had shown on `sound` rows.

        A pot's first variances are guesses on the safe side, and would narrow every band.
        """
        in_lab = self.in_lab
        deviation = np.sqrt(bath.variance + self.line.constants.analysis_error**2)
        rows = in_lab.sample[in_lab.sample.searchsorted(stream.first) :] - stream.first
        if len(rows):
            older = len(in_lab) - len(rows)
            scores = np.abs(in_lab.alumina[older:] - bath.alumina[rows]) / deviation[rows]
            in_lab.score = np.append(in_lab.score[:older], np.where(sound[rows], scores, np.nan))
        known_by_then = due[known].searchsorted(np.arange(len(stream)), "right")
        return np.asarray(self.band.learn(in_lab.score[known])[known_by_then] * deviation)


def _calendar(in_lab: InLab, stretch: _Stretch, rounds: Rounds) -> _Calendar:
    calendar = _Calendar(defaultdict(list), defaultdict(list))
    for entry, due in zip(stretch.known.tolist(), stretch.due.tolist(), strict=True):
        pot = in_lab.pot[entry]
        rows_before = np.count_nonzero(stretch.group[:due] == pot)
        calendar.analyses[int(rows_before)].append((entry, int((rounds.pots == pot).argmax())))
    rows = [stretch.first, stretch.first + len(stretch.group)]
    for entry in range(*in_lab.sample.searchsorted(rows)):
        row = in_lab.sample.item(entry) - stretch.first
        calendar.samples[rounds.round_of.item(row)].append((entry, rounds.place_of.item(row)))
    return calendar
