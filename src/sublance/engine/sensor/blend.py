"""Several models, each on its own features, as one. A single model is a blend of one."""

from collections.abc import Callable
from typing import Self

import numpy as np

from sublance.base.arrays import Floats, Ints
from sublance.base.store import stored
from sublance.engine.sensor.lag_buffer import LagBuffer
from sublance.engine.sensor.weights import BlendWeights
from sublance.models.base import Model
from sublance.numerics.linear import one_blas_thread
from sublance.numerics.side_by_side import side_by_side

_BIAS_HALF_LIFE = 2.0  # results
_ROWS_FOR_THREADS = 200


@stored("member")
class Member:
    name: str
    model: Model
    columns: Ints
    """The features that it sees."""
    lab_free: bool = False
    """Whether none of them comes from the lab."""
    bias_update: bool = False
    """Whether it also votes with the mean of its recent errors added."""


@stored("blend")
class Blend:
    """The votes are the members' estimates, then those of the members with a bias update."""

    members: list[Member]
    adapts: bool
    """Whether the members learn the results."""
    bias: LagBuffer
    """The mean of each member's recent errors, for each group."""
    weights: BlendWeights
    _last_row: tuple[bytes, Floats] | None = None

    @classmethod
    def of(cls, members: list[Member], adapts: bool = True) -> Self:
        biased = np.flatnonzero([member.bias_update and adapts for member in members])
        no_taps = np.empty(0, np.int64)
        bias = LagBuffer(np.zeros(len(members)), no_taps, no_taps, biased, (_BIAS_HALF_LIFE,))
        lab_free = [member.lab_free for member in members] + [False] * len(biased)
        return cls(members, adapts, bias, BlendWeights(np.array(lab_free)))

    @property
    def voters(self) -> Ints:
        """The member behind each vote."""
        return np.concatenate([np.arange(len(self.members)), self.bias.smoothed])

    def predict(self, X: Floats) -> Floats:
        """The votes (n, voters) of the members as they stand, with no bias update."""
        return self._gathered(
            lambda member: member.model.predict(X.take(member.columns, 1)), len(X)
        )

    def votes(self, X: Floats, group: Ints) -> Floats:
        """The votes (n, voters) for rows of these groups, from all the results so far."""
        # The row that was looked ahead to often comes next, with the very same features.
        if len(X) > 1 and self._last_row and self._last_row[0] == X[0].tobytes():
            votes = np.concatenate([self._last_row[1], self.predict(X[1:])])
        else:
            votes = self.predict(X)
        self._last_row = X[-1].tobytes(), votes[-1:].copy()
        votes[:, len(self.members) :] += self.bias.latest(group)
        return votes

    def replay(self, X_new: Floats, y_new: Floats, X: Floats, known: Ints) -> Floats:
        """`Model.replay` for every member: votes (n, voters), with no bias update yet."""
        self._last_row = None
        if not self.adapts:
            return self.predict(X)

        def vote(member: Member) -> Floats:
            columns = member.columns
            return member.model.replay(X_new.take(columns, 1), y_new, X.take(columns, 1), known)

        return self._gathered(vote, len(X))

    def refit(self, X: Floats, y: Floats) -> None:
        """Fit afresh, on these samples, the members that do not learn as they go."""
        self._last_row = None
        with one_blas_thread():
            for member in self.members:
                if not (self.adapts and member.model.online):
                    member.model.fit(X[:, member.columns], y)

    def replay_bias(
        self, votes: Floats, errors: Floats, group: Ints, asking: Ints, known: Ints
    ) -> None:
        """Learn the members' errors, and add the bias updates to the votes that `replay` gave.

        Args:
            votes: Those votes (n, voters), which are changed in place.
            errors: The errors of the samples' votes (m, voters). Only the members' own are read.
            group: The group of each sample.
            asking: The group of each row of `votes`.
            known: How many of the errors each such row may use.
        """
        if len(self.bias.smoothed):
            own, never = len(self.members), np.zeros(len(group), bool)
            votes[:, own:] += self.bias.advance(errors[:, :own], group, never, asking, known).values

    def _gathered(self, vote: Callable[[Member], Floats], rows: int) -> Floats:
        if len(self.members) > 2 and rows >= _ROWS_FOR_THREADS:
            own = side_by_side(vote, self.members[::-1])[::-1]  # The slow members are the last.
        else:
            own = list(map(vote, self.members))
        return np.array(own + [own[member] for member in self.bias.smoothed.tolist()]).T
