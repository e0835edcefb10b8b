"""The physics of the bath, in an extended Kalman filter that steps many pots at once.

The mass balance moves the alumina, and the resistance curve and the analyses correct it. No two
pots are alike, so what sets one apart is part of its state, and is learned.
"""

from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np

from sublance.base.arrays import Bools, Floats, Ints
from sublance.base.store import stored
from sublance.engine.pots.noise import ResistanceNoise
from sublance.engine.pots.states import (
    ALUMINA,
    CRITICAL,
    DEVIATION,
    DOSE,
    DRIFT,
    FEEDER_FAULT,
    LEVEL,
    MASS_ERROR,
    OWN,
    RICH_SLOPE,
    RICHEST_ANALYSIS,
    SATURATED,
    SINKING_SHARE,
    SLOW_SHARE,
    SLUDGE,
    SLUDGE_HOURS,
    SPREAD,
    STEEPNESS,
    TRAITS,
    USUAL_ALUMINA,
    USUAL_MARGIN,
    WANDER,
    WAVE,
    BathConstants,
)
from sublance.engine.pots.two_filters import BLOCKED, CLEAR, TwoFilters, misfit
from sublance.engine.pots.upsets import Upset

_BLOCKAGES_A_DAY, _BLOCKED_HOURS = 0.3, 3.0
_SLOWNESS = np.array([[1.0], [2.4]])
"""How long loose alumina and lumps take to dissolve, over `dissolving_minutes`."""
_DRIFT_HOURS, _WAVE_HOURS = 4.0, 0.075
_LEVEL_WANDER, _DRIFT_WANDER = 0.1, 0.03
_MEAN_HOURS = 4.0
"""The time constant of a pot's mean alumina, which spans a few feed cycles."""
_CYCLE_DEVIATION = 0.4
"""The points by which the feed cycle swings about that mean."""
_FED_STATES, _SETTLED_HOURS = [ALUMINA, SLUDGE, DOSE], 12.0
"""What a wrong feed spoils, and a time that is long beside that of finding it out."""
_LEAST_MARGIN = 0.15
"""A pot that has no anode effect is hardly ever nearer to one than this."""
_FLAT_MARGIN = 2.2
"""Beyond this the curve is too flat to show where a pot is."""
_FOUND_RICH = 4.0
_MOMENT_DEVIATION = 0.07
"""What a sample adds to the lab's error, being of one spot and of a roughly noted time."""
_WILD_DEVIATIONS, _STEP_DEVIATIONS = 4.0, 5.0
_TRUST = 0.65
"""The power to which a resistance's likelihood counts, since the model is not quite right."""


class BathEstimate(NamedTuple):
    """What the filter makes of each pot, or of each row."""

    alumina: Floats
    variance: Floats
    mean_alumina: Floats
    margin: Floats
    """The points between the pot and its own anode effect."""
    margin_variance: Floats
    held_back: Floats
    """The share of the feed that a blockage is expected to hold back."""


@stored("baths")
class Baths(TwoFilters):
    floating: Floats
    """(2, pots): the points that would still be undissolved, were all feed loose, or all lumps."""
    mean_alumina: Floats
    settled: Floats
    """(3, pots): the means of the alumina, the sludge and the dose over the last half day."""
    roaming: Floats
    """The variance of the alumina about that mean, over the last days."""
    last_believed: Floats
    """The last analysis that was believed, or 0."""
    age: Floats
    """The hours that the filter has followed the pot."""
    unseen: Floats
    """The hours for which its feed has been unknown."""
    level_lost: Bools
    """Whether the next resistance sets the level anew."""
    doubted: Bools
    """Whether the last analysis was passed over as wild."""

    @classmethod
    def new(cls, pots: Ints, slots: int, line: BathConstants, traits: Floats) -> Self:
        size, count = len(OWN) + slots, len(pots)
        state, covariance = np.zeros((size, 2, count)), np.zeros((size, size, 2, count))
        state[TRAITS] = traits[:, None, None]
        state[ALUMINA], state[SLUDGE] = state[CRITICAL] + USUAL_MARGIN, line.usual_sludge
        covariance[OWN, OWN] = DEVIATION**2
        return cls(
            pots,
            state,
            covariance,
            blocked=np.full(count, 0.01),
            floating=_usually_floating(line) * np.ones(count),
            mean_alumina=state[ALUMINA, CLEAR].copy(),
            settled=state[_FED_STATES, CLEAR],
            roaming=np.zeros(count),
            last_believed=np.zeros(count),
            age=np.zeros(count),
            unseen=np.zeros(count),
            level_lost=np.ones(count, bool),
            doubted=np.zeros(count, bool),
        )

    def alumina(self) -> Floats:
        return self.mean(self.state[ALUMINA])

    def estimate(self) -> BathEstimate:
        x, P = self.state, self.covariance
        margin = x[ALUMINA] - x[CRITICAL]
        margin_variance = P[ALUMINA, ALUMINA] - 2 * P[ALUMINA, CRITICAL] + P[CRITICAL, CRITICAL]
        # Without the feed, the estimate leans on a mean that may itself be wrong.
        guessed = _CYCLE_DEVIATION**2 / 2 * self.unseen / (self.unseen + 1)
        return BathEstimate(
            alumina=self.alumina(),
            variance=self.variance(x[ALUMINA], P[ALUMINA, ALUMINA]) + guessed,
            mean_alumina=self.mean_alumina,
            margin=self.mean(margin),
            margin_variance=self.variance(margin, margin_variance),
            held_back=-self.blocked * x[FEEDER_FAULT, BLOCKED],
        )

    def balance(self, line: BathConstants, hours: Floats, fed: Floats, used: Floats) -> None:
        """Feed dissolves, the more slowly the richer the bath is, and the current consumes it."""
        self.mix(hours * (_BLOCKAGES_A_DAY / 24), 1 - np.exp(hours / -_BLOCKED_HOURS))
        x, P, room = self.state, self.covariance, SATURATED - USUAL_ALUMINA
        alumina = self.alumina()
        self._follow_means(alumina, hours)
        hungry_hours = hours * np.maximum((SATURATED - alumina) / room, 0.03)
        share = 1 - np.exp(hungry_hours * (-60 / line.dissolving_minutes / _SLOWNESS))
        loose, lumps = either = share * (self.floating + fed / 2)
        self.floating += fed - either
        lag = lumps - loose
        dissolved, returning = loose + x[SLOW_SHARE] * lag, hungry_hours / SLUDGE_HOURS
        returned = returning * x[SLUDGE]
        net = dissolved * (1 - SINKING_SHARE + x[DOSE] + x[FEEDER_FAULT]) + returned - used
        scale, held = 1 + x[MASS_ERROR], x[SLUDGE] * hours / (SLUDGE_HOURS * room)

        for rows in (P, P.swapaxes(0, 1)):  # F P F', with F nearly the identity
            from_sludge = returning * rows[SLUDGE] - held * rows[ALUMINA]
            from_feed = dissolved * (rows[DOSE] + rows[FEEDER_FAULT]) + lag * rows[SLOW_SHARE]
            rows[ALUMINA] += scale * (from_feed + from_sludge) + net * rows[MASS_ERROR]
            rows[SLUDGE] -= from_sludge
        x[ALUMINA] += scale * net
        x[SLUDGE] += SINKING_SHARE * dissolved - returned

    def wander(
        self, elapsed: Floats, noise: ResistanceNoise, upset: Upset, loudness: Floats
    ) -> None:
        """What changes by itself, or by work on the pot."""
        x, P, hours = self.state, self.covariance, np.minimum(elapsed, _DRIFT_HOURS)
        drift_left, wave_left = np.exp(elapsed / -_DRIFT_HOURS), np.exp(elapsed / -_WAVE_HOURS)
        for rows in (x, P, P.swapaxes(0, 1)):
            rows[LEVEL] += hours * rows[DRIFT]
            rows[DRIFT] *= drift_left
            rows[WAVE] *= wave_left
        P[OWN, OWN] += WANDER**2 * hours
        P[ALUMINA, ALUMINA] += upset.stirred**2 * hours
        P[LEVEL, LEVEL] += _LEVEL_WANDER**2 * hours * noise.wander
        P[DRIFT, DRIFT] += _DRIFT_WANDER**2 * hours * noise.wander
        P[WAVE, WAVE] += noise.wave * loudness * (1 - wave_left**2)
        if upset.heavy.any():
            x[ALUMINA] += upset.crust
            x[SLUDGE] += 0.7 * upset.crust
            P[ALUMINA, ALUMINA] += 0.12**2 * upset.heavy + (0.2 * upset.crust) ** 2
            P[SLUDGE, SLUDGE] += (0.7 * upset.crust) ** 2
            # A new anode drifts as it warms up.
            P[DRIFT, DRIFT] += 0.2**2 * upset.heavy + (0.8 * upset.crust) ** 2

    def coast(self, without_feed: Floats, without_resistance: Floats) -> None:
        """For these hours the log does not show the pot, which still cycles about its mean.

        Without the feed, its place in that cycle is lost within the hour, though not in the first
        minutes. So is what the last hours' feed taught, since a counter fails before that shows.
        Without the resistance, the mass balance holds for some hours.
        """
        before = self.unseen.copy()
        self.unseen[:] = np.where(without_feed > 0, before + without_feed, 0.0)
        if not (without_feed.any() or without_resistance.any()):
            return
        lost = self.unseen**2 / (self.unseen + 0.5) - before**2 / (before + 0.5)
        kept = np.exp(np.maximum(lost, 0) / -0.7)
        x, P = self.state, self.covariance
        fed_states = self.mean_alumina, x[SLUDGE], x[DOSE]
        for values, settled in zip(fed_states, self.settled, strict=True):
            values += (1 - kept) * (settled - values)
        kept *= np.exp(without_resistance / -6)
        x[ALUMINA] += (1 - kept) * (self.mean_alumina - x[ALUMINA])
        P[ALUMINA] *= kept
        P[:, ALUMINA] *= kept
        P[ALUMINA, ALUMINA] += (1 - kept**2) * np.maximum(self.roaming, _CYCLE_DEVIATION**2)

    def apply_priors(self, hours: Floats) -> None:
        """Three things that are known without any instrument count as one rough reading.

        A pot with no anode effect is above its critical concentration. A pot is near the usual
        margin until its dose is learned, or a wrong dose would carry it out to the flat of the
        curve. And a pot that the lab found rich tends to stay so, where the resistance cannot say.
        """
        margin = self.state[ALUMINA] - self.state[CRITICAL]
        # Each is the precision that an hour of that knowledge has, or 0 where it does not apply.
        brink = np.where(margin < _LEAST_MARGIN, 1 / 0.03**2, 0.0)
        young = np.exp(self.age / -6)
        young[young <= 1e-3] = 0
        rich = np.where(self.last_believed > _FOUND_RICH, 1 / 3.0**2, 0.0)
        weight = hours * (brink + young + rich)
        if weight.any():
            found = self.last_believed - self.state[CRITICAL]
            pull = hours * (brink * _LEAST_MARGIN + young * USUAL_MARGIN + rich * found)
            cross_covariance, variance = self._with_margin()
            innovation = pull / np.maximum(weight, 1e-12) - margin
            self.correct(cross_covariance, weight / (weight * variance + 1), innovation)

    def see_anode_effects(self, onset: Bools) -> None:
        """An anode effect shows that the pot's margin is all but used up."""
        cross_covariance, variance = self._with_margin()
        variance += 0.08**2
        innovation = 0.05 - (self.state[ALUMINA] - self.state[CRITICAL])
        self.correct(cross_covariance, onset / variance, innovation)
        self.weigh(np.where(onset, np.minimum(misfit(innovation, variance), 40), 0.0))

    def quench(self, onset: Bools, stays_blocked: float) -> None:
        """The crew stirs up sludge and crust, and may clear a blocked feeder."""
        self.state[ALUMINA] += 0.25 * onset
        self.covariance[ALUMINA, ALUMINA] += 0.2**2 * onset
        self.blocked[onset] *= stays_blocked

    def see_resistance(
        self, line: BathConstants, resistance: Floats, moved: Bools, jitter: Floats
    ) -> tuple[Floats, Bools]:
        """100 ln of the pseudo-resistance, which suits pots of any size. NaN where unknown.

        Gives the surprise in standard deviations, and whether the reading could correct the pot.
        """
        x, P, seen = self.state, self.covariance, np.isfinite(resistance)
        rise, slope = np.exp(x[STEEPNESS]) * np.array(line.lean_arm(x[ALUMINA] - x[CRITICAL]))
        richness, whole_slope = x[ALUMINA] - USUAL_ALUMINA, slope + x[RICH_SLOPE]

        def sensed(rows: Floats) -> Floats:
            lean = whole_slope * rows[ALUMINA] - slope * rows[CRITICAL] + rise * rows[STEEPNESS]
            return np.asarray(lean + richness * rows[RICH_SLOPE] + rows[LEVEL] + rows[WAVE])

        expected = rise + richness * x[RICH_SLOPE] + x[LEVEL] + x[WAVE]
        innovation = np.where(seen, resistance - expected, 0.0)
        cross_covariance = sensed(P)
        variance = sensed(cross_covariance) + jitter
        surprise = innovation / np.sqrt(variance)

        # A step that neither filter can explain is a move that nobody logged.
        self.level_lost |= moved | (np.abs(surprise).min(axis=0) > _STEP_DEVIATIONS)
        jumped, usable = seen & self.level_lost, seen & ~self.level_lost
        self.level_lost &= ~seen
        if jumped.any():
            x[LEVEL] += jumped * innovation
            P[LEVEL] -= jumped * cross_covariance
            P[:, LEVEL] -= jumped * cross_covariance
            P[LEVEL, LEVEL] += jumped * variance
        self.correct(cross_covariance, usable / variance, innovation)
        self.weigh(_TRUST * usable * misfit(innovation, variance))
        self.keep_in_bounds()
        return np.minimum(np.maximum(self.mean(surprise), -3), 3), usable

    def restart_lost_pots(self, line: BathConstants, noise: ResistanceNoise) -> None:
        """Start afresh where a pot seems rich, yet its resistance follows the feed as a lean one's.

        The filter cannot find that out by itself: on the flat of the curve, nothing moves it.
        """
        x, P = self.state, self.covariance
        if not (lean := noise.shows_lean_arm()).any():
            return
        least = np.minimum(x[ALUMINA, CLEAR], self.mean_alumina)
        lost = np.flatnonzero(lean & (least - x[CRITICAL, CLEAR] > _FLAT_MARGIN))
        for pot in lost.tolist():
            usual = x[CRITICAL, CLEAR, pot] + USUAL_MARGIN
            dose = line.consumption / max(line.consumption + noise.surplus[pot], 0.1) - 1
            for name, value, deviation in ((ALUMINA, usual, 0.5), (DOSE, dose, 0.05)):
                P[name, :, :, pot] = P[:, name, :, pot] = 0
                x[name, :, pot], P[name, name, :, pot] = value, deviation**2
            x[SLUDGE, :, pot], self.floating[:, [pot]] = line.usual_sludge, _usually_floating(line)
            self.mean_alumina[pot], self.level_lost[pot] = usual, True
            self.settled[:, pot] = x[_FED_STATES, CLEAR, pot]
            self.age[pot] = self.last_believed[pot] = noise.agreement[pot] = 0

    def take_sample(self, slot: int) -> None:
        for rows in (self.state, self.covariance, self.covariance.swapaxes(0, 1)):
            rows[len(OWN) + slot] = rows[ALUMINA]

    def see_analysis(self, line: BathConstants, slot: int, alumina: float) -> bool:
        """For a single pot. Gives whether the analysis is believed.

        Where the resistance showed the pot's place, one wild analysis is a slip and is passed over,
        and a second in a row moves its critical concentration. On the flat of the curve the lab
        knows better at once.
        """
        x, P, copy = self.state, self.covariance, len(OWN) + slot
        innovation, error = alumina - x[copy], line.analysis_error**2 + _MOMENT_DEVIATION**2
        excess = np.maximum((innovation / _WILD_DEVIATIONS) ** 2 - P[copy, copy] - error, 0)
        margin = x[copy] - x[CRITICAL]
        variance = self.variance(
            margin, P[copy, copy] - 2 * P[copy, CRITICAL] + P[CRITICAL, CRITICAL]
        )
        in_sight = (self.mean(margin) + 2 * np.sqrt(variance)).item() < _FLAT_MARGIN
        wild = bool(excess.all()) and (in_sight or alumina > RICHEST_ANALYSIS)
        self.doubted[:] = passed_over = wild and not self.doubted.item()
        if passed_over:
            return False
        # The samples that are still in the lab are as wrong as this one.
        wrong = np.zeros((len(x), 1, 1))  # The direction in which the filter is made less sure.
        wrong[ALUMINA] = wrong[len(OWN) :] = 1
        if wild:
            wrong[CRITICAL], excess = 1, innovation**2
        else:
            wrong[DOSE], wrong[SLUDGE] = 0.01, 0.3
        P += wrong[:, None] * wrong * excess
        before = self.alumina()
        self.correct(P[copy], 1 / (P[copy, copy] + error), innovation)
        self.keep_in_bounds()
        # The sample is hours old, so the last hours' estimates were as far off as this one.
        self.mean_alumina += self.alumina() - before
        self.settled[0] += self.alumina() - before
        self.last_believed[:] = alumina
        return True

    def typical_traits(self) -> Floats:
        """The mean of the middle half of the pots, which a few odd ones do not move."""
        ordered, quarter = np.sort(self.state[TRAITS, CLEAR]), len(self.pot) // 4
        return np.asarray(ordered[:, quarter : len(self.pot) - quarter].mean(axis=1))

    def drawn_to(self, traits: Floats, share: float) -> Self:
        """A copy in which each pot has gone a part of the way to these traits.

        The less it knows of its own, the further it goes. It becomes no surer, since the line's
        traits came from the pots' own.
        """
        x, P = self.state.copy(), self.covariance
        for trait, typical in zip(TRAITS, traits, strict=True):
            x += P[trait] * (share * (typical - x[trait]) / (P[trait, trait] + SPREAD[trait] ** 2))
        return replace(self, state=x)

    def _follow_means(self, alumina: Floats, hours: Floats) -> None:
        self.age += hours
        self.mean_alumina += (alumina - self.mean_alumina) * hours / (_MEAN_HOURS + hours)
        share = hours / np.maximum(np.minimum(self.age, _SETTLED_HOURS), hours + 1e-9)
        self.settled += share * (self.state[_FED_STATES, CLEAR] - self.settled)
        self.roaming += share / 4 * ((alumina - self.settled[0]) ** 2 - self.roaming)

    def _with_margin(self) -> tuple[Floats, Floats]:
        """Each state's covariance with the margin, and the margin's variance."""
        cross_covariance = self.covariance[ALUMINA] - self.covariance[CRITICAL]
        return cross_covariance, np.maximum(
            cross_covariance[ALUMINA] - cross_covariance[CRITICAL], 0
        )


def _usually_floating(line: BathConstants) -> Floats:
    return np.asarray(line.consumption * line.dissolving_minutes / 60 * _SLOWNESS)
