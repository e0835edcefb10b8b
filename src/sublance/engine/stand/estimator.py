"""The thickness of each piece as it leaves the roll bite: the gaugemeter, less its known error."""

from dataclasses import field
from typing import NamedTuple, Self

import numpy as np

from sublance.base.arrays import Bools, Floats, Ints
from sublance.base.messages import Remark
from sublance.base.store import stored
from sublance.engine.events import Columns, Estimates, Issued, repeated
from sublance.engine.intake.gauge_pairing import THICKNESS, StandSetup
from sublance.engine.pipeline import Estimator, Stream
from sublance.engine.stand.band import StandBand
from sublance.engine.stand.cross_check import CrossCheck, GaugeReading, Suspect, Use
from sublance.engine.stand.inputs import StandInputs, Watched
from sublance.engine.stand.kalman import Filtered, StandKalman
from sublance.engine.stand.pieces import Pieces, known_by
from sublance.engine.stand.remarks import Troubles, remarks_on
from sublance.engine.stand.signal_watch import SignalWatch
from sublance.engine.stand.terms import GAP, SPEED, STRETCH, StandTerms


@stored("rolled-pieces", fixed=True)
class _Rolled(Columns):
    """What must be kept of a piece, besides its place, until the gauge has read it."""

    terms: Floats
    gaugemeter_mm: Floats
    aim_mm: Floats
    """As the mill usually meets it; 0 where the log has none."""
    gaugemeter_is_dead: Bools


@stored("gauge-standing", fixed=True)
class _GaugeState(Columns):
    """Where the gauge and its check stand after each reading."""

    is_frozen: Bools
    run: Ints
    length_m: Floats
    gauge_mm: Floats
    doubt: Ints
    is_believed: Bools
    is_learned: Bools
    level_mm: Floats
    level_run: Ints

    @classmethod
    def at_first(cls) -> Self:
        no, other, zero = np.array([False]), np.array([-1]), np.zeros(1)
        blank, doubt = np.array([np.nan]), np.array([Suspect.NONE])
        return cls(no, other, zero, blank, doubt, no, no, zero, other)


class _Readings(NamedTuple):
    """Those that come with a stream."""

    places: Ints
    """Of their pieces, among those on the way and then the new ones."""
    gauge_mm: Floats
    known: Ints
    """For each new piece, how many of them it may use."""


class Checked(NamedTuple):
    answers: Estimates
    declined: dict[int, Remark]
    """By sample, the readings that are not taken for the thickness of their pieces."""
    learned: Ints
    """The samples at which the gauge and the gaugemeter were both believed."""


@stored("stand-limits", fixed=True)
class StandLimits:
    unread_after_m: float
    """A piece this far behind the last one that was read has lost sight of the gauge."""
    read_leap_mm: float
    """How far an estimate can be from the level of the strip that the gauge is reading."""
    unread_leap_mm: float
    head_sd_mm: float
    """How far a coil's head usually is from the aim."""
    plain_sd_mm: float
    """How far a reading usually is from that level."""
    usual_over_aim_mm: float
    """A mill may roll thin to save steel, or read its strip hot."""


@stored("stand-filter")
class StandFilter(Estimator):
    """While the gaugemeter is not believed, the estimate is the level of the latest readings."""

    setup: StandSetup
    watch: StandInputs
    terms: StandTerms
    kalman: StandKalman
    check: CrossCheck
    gauge_silence: SignalWatch
    limits: StandLimits
    band: StandBand = field(default_factory=StandBand)
    plain_band: StandBand = field(default_factory=StandBand)
    """For the estimates that do without the gaugemeter."""
    standing: _GaugeState = field(default_factory=_GaugeState.at_first)
    on_the_way: Pieces = field(default_factory=lambda: Pieces.long_ago()[:0])
    rolled: _Rolled | None = None
    """For the pieces on the way."""

    @property
    def target(self) -> str:
        return THICKNESS

    @property
    def inputs(self) -> list[str]:
        return self.watch.names

    @property
    def memory(self) -> int:
        return self.setup.longest_wait

    def do_without(self, inputs: list[str]) -> None:
        super().do_without([name for name in inputs if name in self.inputs[:SPEED]])
        if inputs != self.watch.absent:
            self.watch.absent = inputs
            self.kalman.start_afresh()

    def run(self, stream: Stream, look_ahead: bool) -> Issued:
        issued = self.issue(stream)
        return Issued(issued.answers, None, issued.declined)

    def issue(self, stream: Stream) -> Checked:
        answers = self._for_stops(stream)
        new = Pieces.of(stream)
        if not len(new):
            return Checked(answers, {}, np.empty(0, np.int64))

        watched = self.watch.follow(stream)
        now = self._roll(new, watched)
        pieces = self.on_the_way.then(new)
        rolled = now if self.rolled is None else self.rolled.then(now)
        results = stream.results
        readings = _Readings(
            pieces.number.searchsorted(results.sample),
            results.values[:, 0],
            known_by(new.number, results.sample, results.arrived),
        )
        filtered, standing = self._filter(pieces, rolled, readings)
        waiting = self.setup.on_the_way(pieces.run, pieces.length_m)
        own = self._estimates(new, now, watched, filtered, standing, readings, waiting)
        self.on_the_way, self.rolled = pieces[waiting], rolled[waiting]
        self.standing = standing[-1:]

        for name in ("estimate", "low", "high", "baseline", "remarks"):
            getattr(answers, name)[stream.running] = getattr(own, name)
        after = standing[1:]
        return Checked(answers, _declined(results.sample, after), results.sample[after.is_learned])

    def _for_stops(self, stream: Stream) -> Estimates:
        """A lost force looks like an empty stand, so the reason tells if the gauge says not."""
        answers, setup = Estimates.none(len(stream), (Remark("stopped"),)), self.setup
        if not stream.running.all():
            has_strip = (setup.numbers(stream, "speed") > 0) & (setup.gauge_mm(stream) > 0)
            answers.remarks[has_strip] = repeated((Remark("stopped:no-force"),), has_strip.sum())
        return answers

    def _roll(self, new: Pieces, watched: Watched) -> _Rolled:
        values, aim_mm = watched.values, np.zeros(len(new))
        if self.check.has_aim:
            aim_mm = values[:, self.inputs.index(self.setup.columns["aim"])]
            aim_mm = aim_mm + self.limits.usual_over_aim_mm
        is_dead = watched.is_missing | watched.is_wild | watched.is_frozen
        gaugemeter_mm = values[:, GAP] + values[:, STRETCH]
        terms = self.terms.follow(new, values)
        return _Rolled(terms, gaugemeter_mm, aim_mm, is_dead[:, GAP] | is_dead[:, STRETCH])

    def _filter(
        self, pieces: Pieces, rolled: _Rolled, readings: _Readings
    ) -> tuple[Filtered, _GaugeState]:
        """The gaugemeter's error for each new piece, and the standing before and after readings."""
        places, gauge_mm, known = readings
        read, then = pieces[places], rolled[places]
        is_frozen = self.gauge_silence.follow(gauge_mm[:, None]).is_frozen[:, 0]
        over_aim_mm = gauge_mm - then.aim_mm
        fields = read.run, read.campaign, read.time, over_aim_mm, is_frozen, then.gaugemeter_is_dead
        to_judge = map(GaugeReading, *(each.tolist() for each in fields))
        check, after = self.check, list[tuple[int, bool, bool, float, int]]()

        def judge(miss_mm: float, sd_mm: float) -> Use:
            use = check.judge(next(to_judge), miss_mm, sd_mm)
            level = check.level_mm, check.level_run
            after.append((check.doubt, check.believes_gauge, use is not Use.HOLD, *level))
            return use

        new, errors_mm = slice(len(self.on_the_way), None), gauge_mm - then.gaugemeter_mm
        filtered = self.kalman.replay(
            read, then.terms, errors_mm, pieces[new], rolled.terms[new], known, judge
        )
        if not after:
            return filtered, self.standing
        judged = map(np.array, zip(*after, strict=True))
        later = _GaugeState(is_frozen, read.run, read.length_m, gauge_mm, *judged)
        return filtered, self.standing.then(later)

    def _estimates(
        self,
        new: Pieces,
        now: _Rolled,
        watched: Watched,
        filtered: Filtered,
        standing: _GaugeState,
        readings: _Readings,
        waiting: slice,
    ) -> Estimates:
        limits, seen = self.limits, standing[readings.known]
        is_head = (seen.run != new.run) & self.setup.has_runs
        is_unread = is_head | (new.length_m - seen.length_m > limits.unread_after_m)
        is_blind = is_unread | seen.is_frozen | (seen.doubt == Suspect.GAUGE)
        is_stale = is_unread | (~seen.is_learned & (seen.doubt != Suspect.READING))

        level_at_head_mm = 0.0 if self.check.has_aim else np.nan
        plain_mm = now.aim_mm + np.where(seen.level_run == new.run, seen.level_mm, level_at_head_mm)
        filtered_mm, sd_mm = now.gaugemeter_mm + filtered.error_mm, filtered.sd_mm
        is_plain = now.gaugemeter_is_dead | (seen.doubt == Suspect.GAUGEMETER)
        leap_mm = np.where(is_blind, limits.unread_leap_mm, limits.read_leap_mm)
        has_leapt = (np.abs(filtered_mm - plain_mm) > leap_mm) & ~is_plain
        if self.check.has_aim:
            # The mill's set-up is a second opinion, which counts where the filter is unsure.
            own_share = np.where(is_head, 1 / (1 + (sd_mm / limits.head_sd_mm) ** 2), 1.0)
            filtered_mm = plain_mm + own_share * (filtered_mm - plain_mm)
            sd_mm = sd_mm * own_share**0.5

        # A reading that is only held may be the start of a real step, which a band must allow for.
        is_fault = standing.is_frozen | (standing.doubt == Suspect.GAUGE)
        scored = readings.places, np.where(is_fault[1:], np.nan, readings.gauge_mm), readings.known
        sound_mm = np.where(is_plain | has_leapt, np.nan, filtered_mm)
        half_mm = self.band.follow(sound_mm, sd_mm, is_stale, *scored, waiting)
        plain_sd_mm = np.full(len(new), limits.plain_sd_mm)
        plain_half_mm = self.plain_band.follow(plain_mm, plain_sd_mm, is_blind, *scored, waiting)

        # Until the gauge tells whether a leap is real, it counts in part and the band holds both.
        limited_mm = filtered_mm.clip(plain_mm - leap_mm, plain_mm + leap_mm)
        low, high = filtered_mm - half_mm, filtered_mm + half_mm
        plain_low, plain_high = plain_mm - plain_half_mm, plain_mm + plain_half_mm
        cases = [is_plain, has_leapt]
        troubles = Troubles(seen.doubt, seen.is_frozen, has_leapt, is_head, is_stale)
        return Estimates(
            np.select(cases, [plain_mm, limited_mm], filtered_mm),
            np.select(cases, [plain_low, np.minimum(low, plain_low)], low),
            np.select(cases, [plain_high, np.maximum(high, plain_high)], high),
            seen.gauge_mm,
            remarks_on(troubles, watched, self.inputs, self.setup.columns["gauge"]),
        )


def _declined(samples: Ints, after: _GaugeState) -> dict[int, Remark]:
    codes = np.select(
        [after.is_frozen, after.doubt == Suspect.GAUGE],
        ["suspect:frozen", "suspect:gauge"],
        "suspect",
    )
    refused = ~after.is_believed
    return dict(zip(samples[refused].tolist(), map(Remark, codes[refused].tolist()), strict=True))
