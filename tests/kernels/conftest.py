import numpy as np
import pytest

from sublance.numerics.linear import one_blas_thread


@pytest.fixture(autouse=True)
def as_in_a_sensor():
    with one_blas_thread():
        yield


@pytest.fixture(scope="session")
def curve():
    """Makes simulated samples of a smooth function of four inputs, with noise of 0.2."""

    def make(rows, seed=0):
        random = np.random.default_rng(seed)
        X = random.normal(size=(rows, 4))
        return X, np.sin(2 * X[:, 0]) + X[:, 1] * X[:, 2] / 2 + random.normal(0, 0.2, rows)

    return make
