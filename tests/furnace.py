"""A simulated blast furnace."""

from functools import cache

from sublance.plants import silicon
from sublance.plants.silicon.simulator import simulate_furnace

CASTS = simulate_furnace(160, seed=2)
FITTED, NEW = CASTS[:100], CASTS[100:120]


@cache
def fitted_furnace():
    """Fitted once for all the tests that save it. They must not update it."""
    return silicon.fit(FITTED)
