import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

from sublance.estimators.networks import EchoStateNetwork, LMNetwork

ORDER = "a reservoir's estimate depends on the rows before it"
FORCED_BY_ORDER = {
    "check_methods_sample_order_invariance": ORDER,
    "check_methods_subset_invariance": ORDER,
}
SEARCHED = [LMNetwork(3, start=start, penalty=0.1, generations=10) for start in ("ga", "pso")]


@parametrize_with_checks(
    [LMNetwork(), *SEARCHED, EchoStateNetwork()],
    expected_failed_checks=lambda estimator: (
        FORCED_BY_ORDER if type(estimator) is EchoStateNetwork else {}
    ),
)
def test_scikit_learn_contract(estimator, check):
    check(estimator)


def test_the_core_models_run_without_the_slow_imports():
    script = """
import sys
import numpy as np
from sublance.models import network, readout, reservoir
X = reservoir.Reservoir(5).build(9).run(np.eye(9))
for model in network.NetworkModel(2, "ga", 0.1), readout.ReadoutModel():
    model.fit(X, X[:, 0]).predict(X)
print(*sys.modules)
"""
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "scipy.linalg" in loaded
    assert not {"numba", "sklearn", "scipy.optimize", "scipy.sparse"} & set(loaded)


@pytest.mark.parametrize("seeds", [1, pytest.param(30, marks=pytest.mark.slow)])
@pytest.mark.parametrize("trained", [490, 700])
@pytest.mark.parametrize("method", ["nguyen-widrow", "ga", "pso", "esn"])
def test_defaults_beat_the_last_lab_value_on_silicon(shared, method, trained, seeds):
    casts = pd.read_csv(shared / "tasks" / "silicon.csv")
    inputs, lab = casts[["x0", "x1", "x2"]], casts.y.shift()
    history = [lab, lab.shift(), lab.shift(2), *(lab.ewm(halflife=h).mean() for h in (3, 15))]
    X, y = pd.concat([inputs, inputs.shift(), *history], axis=1).to_numpy(), casts.y.to_numpy()
    for seed in range(seeds):
        estimator = EchoStateNetwork() if method == "esn" else LMNetwork(start=method)
        estimator.set_params(random_state=seed).fit(X[3:trained], y[3:trained])
        errors = estimator.predict(X[trained:])[-300:] - y[-300:]
        assert np.mean(errors**2) < np.mean(np.diff(y)[-300:] ** 2)
