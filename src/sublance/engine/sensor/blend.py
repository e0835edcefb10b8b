"""Several models, each on its own features, as one. A single model is a blend of one."""

from typing import Self

import numpy as np

from sublance.base.arrays import Floats, Ints
from sublance.base.store import stored
from sublance.engine.sensor.memory import Memory
from sublance.engine.sensor.weights import Weights
from sublance.models.base import Model
from sublance.numerics.side_by_side import side_by_side

_BIAS_HALF_LIFE = 2.0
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
    bias: Memory
    weights: Weights

    @classmethod
    def of(cls, members: list[Member], adapts: bool = True) -> Self:
        biased = np.flatnonzero([member.bias_update and adapts for member in members])
        no_taps = np.empty(0, np.int64)
        bias = Memory(np.zeros(len(members)), no_taps, no_taps, biased, (_BIAS_HALF_LIFE,))
        lab_free = [member.lab_free for member in members] + [False] * len(biased)
        return cls(members, adapts, bias, Weights(np.array(lab_free)))

    @property
    def voters(self) -> Ints:
        """The member behind each vote."""
        return np.concatenate([np.arange(len(self.members)), self.bias.smoothed])

    def predict(self, X: Floats) -> Floats:
        """The votes (n, voters) of the members as they stand, with no bias update."""
        own = [member.model.predict(X[:, member.columns]) for member in self.members]
        return np.column_stack(own)[:, self.voters]

    def replay(self, X_new: Floats, y_new: Floats, X: Floats, known: Ints) -> Floats:
        """`Model.replay` for every member: votes (n, voters), with no bias update yet."""
        if not self.adapts:
            return self.predict(X)

        def vote(member: Member) -> Floats:
            return member.model.replay(X_new[:, member.columns], y_new, X[:, member.columns], known)

        if len(self.members) > 2 and len(X) >= _ROWS_FOR_THREADS:
            own = side_by_side(vote, self.members[::-1])[::-1]  # the slow members are the last
        else:
            own = list(map(vote, self.members))
        return np.column_stack(own)[:, self.voters]

    def update_bias(self, errors: Floats, group: Ints, asking: Ints, known: Ints) -> Floats:
        """Learn the members' own errors (m, members), and give what to add to the later votes."""
        if not len(self.bias.smoothed):
            return np.empty((len(known), 0))
        return self.bias.advance(errors, group, np.zeros(len(group), bool), asking, known).values
