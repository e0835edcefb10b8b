"""Searches that move a whole population at once: a genetic algorithm and a particle swarm.

Both take `score`, which maps members (m, p) to costs (m,), and a first population.
Both return the best member, and the best cost at the start and after each generation.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from sublance.base.arrays import Floats

Singles = NDArray[np.float32]

_TOURNAMENT = 3
_CROSSOVER = 0.8
"""The share of the children that have two parents. The others copy one."""
_OVERSHOOT = 0.5
"""How far beyond its parents a child's gene may lie, as a share of the gap between them."""
_MUTATED_SHARE = 0.02
_MUTATION_SIZE = 0.2
"""The standard deviation of a mutation in the first generation."""

_FIRST_INERTIA, _LAST_INERTIA = 0.9, 0.4
_ACCELERATION = 1.49445
"""The pull towards each best (Eberhart and Shi, 2000)."""
_TOP_SPEED = 0.1


def genetic_search(
    score: Callable[[Singles], Floats],
    members: Singles,
    generations: int,
    random: np.random.Generator,
) -> tuple[Floats, Floats]:
    """Tournaments of three, blending crossover, shrinking Gaussian mutation, and one elite."""
    size, costs = len(members), score(members)
    curve = [costs.min()]
    mutations = max(round(_MUTATED_SHARE * members.size), 1)
    for spread in np.linspace(_MUTATION_SIZE, 0, generations, endpoint=False):
        ranked = costs.argsort(kind="stable")
        winning_ranks = random.integers(size, size=(_TOURNAMENT, 2, size)).min(axis=0)
        mothers, fathers = members[ranked[winning_ranks]]
        share = random.random(members.shape, np.float32) * (1 + 2 * _OVERSHOOT) - _OVERSHOOT
        share[random.random(size) > _CROSSOVER] = 0
        children = mothers + share * (fathers - mothers)
        genes = random.integers(members.size, size=mutations)
        children.ravel()[genes] += random.normal(0, spread, mutations)
        children[0] = members[ranked[0]]
        members, costs = children, score(children)
        curve.append(costs.min())
    return members[costs.argmin()].astype(np.float64), np.array(curve)


def swarm_search(
    score: Callable[[Singles], Floats],
    members: Singles,
    generations: int,
    random: np.random.Generator,
) -> tuple[Floats, Floats]:
    """Falling inertia, equal pulls to a particle's own best and the swarm's, and clamped speed."""
    members, bests, costs = members.copy(), members.copy(), score(members)
    speeds, curve = np.zeros_like(members), [costs.min()]
    for inertia in np.linspace(_FIRST_INERTIA, _LAST_INERTIA, generations).tolist():
        own, social = random.random((2, *members.shape), np.float32)
        speeds *= inertia
        to_own_best, to_swarm_best = bests - members, bests[costs.argmin()] - members
        speeds += _ACCELERATION * (own * to_own_best + social * to_swarm_best)
        members += speeds.clip(-_TOP_SPEED, _TOP_SPEED, out=speeds)
        latest = score(members)
        better = latest < costs
        bests[better], costs[better] = members[better], latest[better]
        curve.append(costs.min())
    return bests[costs.argmin()].astype(np.float64), np.array(curve)
