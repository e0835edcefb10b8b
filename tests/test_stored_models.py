"""What a model's file must hold for the model to go on."""

from dataclasses import fields

import numpy as np
import pytest
from numpy.testing import assert_allclose

from sublance import models
from sublance.base import migrations, store
from sublance.base.tree import Node
from sublance.models.regions import Regions


def two_products(rows, seed):
    """Simulated samples in two groups, which lie further apart for a higher seed."""
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, 2)) + 6 * (1 + seed) * random.integers(2, size=(rows, 1))
    return X, np.sin(X[:, 0]) + X[:, 1] / 10 + random.normal(0, 0.05, rows)


@pytest.mark.parametrize(
    "model",
    [
        models.RidgeTraceModel(),
        models.SVRModel(),
        models.LSSVMModel(),
        models.LocalLSSVMModel(radius=0.5),
        models.NetworkModel(3, "ga", 0.01, epochs=10, generations=5),
        models.ReadoutModel(),
        models.DriftingModel(models.LocalLSSVMModel(radius=0.5), np.arange(2)),
    ],
    ids=lambda model: type(model).__name__,
)
def test_a_model_saved_without_plot_data_is_smaller_and_goes_on_the_same(model, tmp_path):
    model.fit(*two_products(80, seed=0))
    store.save(model, tmp_path / "lean", plot_data=False)
    assert (tmp_path / "lean").stat().st_size < len(store.dumps(model))
    lean = store.load(tmp_path / "lean", models.Model)
    X, y = two_products(70, seed=1)  # The far product opens a region.
    known = np.arange(70)
    assert_allclose(lean.replay(X, y, X, known), model.replay(X, y, X, known), atol=1e-9)
    assert_allclose(lean.fit(X, y).predict(X), model.fit(X, y).predict(X), atol=1e-9)


@pytest.mark.parametrize(
    ("kind", "cls", "constants"),
    [
        ("recursive-ridge", models.RecursiveRidge, {"period_": 48}),
        ("local-lssvm", models.LocalLSSVMModel, {"least_closeness_": 0.1}),
        ("regions", Regions, {"visits_kept": 2000, "changes_kept": 500}),
        (
            "drifting-model",
            models.DriftingModel,
            {"period": 16, "slow_keep": 0.9, "changes_kept": 8, "mark_tolerance": 1e-7},
        ),
    ],
)
def test_a_model_of_0_1_0_keeps_that_releases_constants_whatever_the_defaults(kind, cls, constants):
    assert migrations.upgraded(Node(kind, 1, {}), store.FORMAT).fields == constants
    assert constants.keys() <= {item.name for item in fields(cls)}
