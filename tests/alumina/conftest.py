import pytest

from sublance.plants import alumina
from sublance.plants.alumina.simulator import simulate_line


@pytest.fixture(scope="session")
def small_line():
    return simulate_line(pots=3, days=4, seed=1, step_minutes=5)


@pytest.fixture(scope="session")
def small_tracked(small_line):
    return alumina.track(small_line[:3])
