import pytest

from sublance.plants.alumina.simulator import simulate_line


@pytest.fixture(scope="session")
def small_line():
    return simulate_line(pots=3, days=4, seed=1)
