"""Tags that have always followed each other, so that each can be checked against the rest."""

from functools import cached_property
from typing import Self

import numpy as np

from sublance.base.arrays import Bools, Floats, Ints
from sublance.base.store import stored

_RIDGE = 1e-3
_FEWEST_ROWS = 40
_MOST_ROWS = 5000
_MOST_BLANK = 0.05
# These three are for a residual that one row in a hundred exceeds, in spreads of the tag.
_FOLLOWS_WITHIN = 1.0
_TOLERANCE = 2.5
_LEAST_TOLERANCE = 0.2


@stored("peers", fixed=True)
class Peers:
    """A joint normal law of some tags, which gives what each should read from the others.

    The second tag is always twice the first, and reads 3 too high:

    >>> first = np.sin(np.arange(100.0))
    >>> peers = Peers.of(np.column_stack([first, 2 * first]), np.arange(2))
    >>> peers.residuals(np.array([[0.5, 4.0]])).round(1)
    array([[-1.5,  3. ]])
    >>> peers.filled(np.array([[0.5, np.nan]])).round(1)
    array([[0.5, 1. ]])
    """

    tags: Ints
    centre: Floats
    precision: Floats
    """The inverse of their covariance, in plant units."""
    followers: Ints
    """Those of the tags that the others give closely, as places in `tags`."""
    tolerance: Floats
    """How far each follower may be from what the others give."""

    @classmethod
    def none(cls) -> Self:
        no_tags = np.empty(0, np.int64)
        return cls(no_tags, np.empty(0), np.empty((0, 0)), no_tags, np.empty(0))

    @classmethod
    def of(cls, values: Floats, candidates: Ints) -> Self:
        """From training rows in order, among the columns that are `candidates`."""
        values = values[:: len(values) // _MOST_ROWS + 1]
        tags = candidates[np.isnan(values[:, candidates]).mean(axis=0) < _MOST_BLANK]
        rows = values[:, tags][np.isfinite(values[:, tags]).all(axis=1)]
        if len(rows) < max(_FEWEST_ROWS, 3 * len(tags)):
            return cls.none()
        tags, rows = tags[np.ptp(rows, axis=0) > 0], rows[:, np.ptp(rows, axis=0) > 0]
        if len(tags) < 2:
            return cls.none()
        centre, spread = rows.mean(axis=0), rows.std(axis=0)
        standard = (rows - centre) / spread
        # Two tags that wander agree by chance for a while, so each half tests the other's law.
        early, late = np.array_split(standard, 2)
        unforeseen = np.vstack([_residuals(early, late), _residuals(late, early)])
        rare = np.quantile(np.abs(unforeseen), 0.99, axis=0)
        followers = np.flatnonzero(rare < _FOLLOWS_WITHIN)
        if not len(followers):
            return cls.none()
        tolerance = np.maximum(_TOLERANCE * rare, _LEAST_TOLERANCE) * spread
        precision = _precision(standard) / np.outer(spread, spread)
        return cls(tags, centre, precision, followers, tolerance[followers])

    @cached_property
    def following(self) -> Ints:
        """The followers, as columns of a reading."""
        return self.tags[self.followers]

    def residuals(self, values: Floats) -> Floats:
        """(rows, followers): how much higher each reads than the others say. NaN if it is blank."""
        own = values.take(self.tags, axis=1) - self.centre
        if not np.count_nonzero(blank := np.isnan(own)):
            return own @ self._weights
        return np.where(blank[:, self.followers], np.nan, self._completed(own) @ self._weights)

    def filled(self, values: Floats) -> Floats:
        """The rows, with each blank follower at what the other tags give for it."""
        own = values.take(self.tags, axis=1) - self.centre
        filled = values.copy()
        filled[:, self.following] = (self._completed(own) + self.centre)[:, self.followers]
        return np.where(
            np.isnan(values) & self._can_be_filled(own, values.shape[1]), filled, values
        )

    def _can_be_filled(self, own: Floats, width: int) -> Bools:
        """A follower whose peers are blank as well is better held at its last value."""
        can, blank = np.zeros((len(own), width), bool), np.isnan(own)
        can[:, self.following] = ~(blank @ self._relies_on)
        return can

    @cached_property
    def _weights(self) -> Floats:
        return (self.precision / self.precision.diagonal())[:, self.followers]

    @cached_property
    def _relies_on(self) -> Bools:
        """(tags, followers): whether the two have a partial correlation of over a half."""
        scale = np.sqrt(self.precision.diagonal())
        close = np.abs(self.precision / np.outer(scale, scale)) > 0.5
        np.fill_diagonal(close, False)
        return close[:, self.followers]

    def _completed(self, own: Floats) -> Floats:
        """Centred rows, with each blank at its conditional mean."""
        blanks = np.isnan(own)
        completed, counts = np.where(blanks, 0.0, own), blanks.sum(axis=1)
        # Most rows lack one tag at the most, and those need no solving.
        rows, tags = (blanks & (counts == 1)[:, None]).nonzero()
        pull = np.vecdot(self.precision[tags], completed[rows])
        completed[rows, tags] = -pull / self.precision[tags, tags]
        patterns = blanks.view(f"V{blanks.shape[1]}").ravel()
        for pattern in set(patterns[counts > 1].tolist()):
            blank, rows = np.frombuffer(pattern, bool), np.flatnonzero(patterns == np.void(pattern))
            pulls = self.precision[blank] @ completed[rows].T
            among = self.precision[np.ix_(blank, blank)]
            completed[np.ix_(rows, blank)] = -np.linalg.solve(among, pulls).T
        return completed


def _precision(standard: Floats) -> Floats:
    covariance = np.cov(standard.T) + _RIDGE * np.eye(standard.shape[1])
    return np.linalg.inv(covariance).astype(np.float64)


def _residuals(learned_from: Floats, rows: Floats) -> Floats:
    precision = _precision(learned_from)
    return (rows - learned_from.mean(axis=0)) @ (precision / precision.diagonal())
