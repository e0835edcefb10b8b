"""What the estimators owe scikit-learn, and what their models owe a sensor."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.utils.estimator_checks import parametrize_with_checks
from threadpoolctl import threadpool_limits

import sublance
from sublance import estimators
from sublance.base import store
from sublance.base.errors import SublanceError
from sublance.models.local_lssvm import LocalLSSVMModel
from sublance.models.lssvm_cv import LSSVMModel
from sublance.models.ridge_trace import RidgeTraceModel
from sublance.models.svr import SVRModel

MODELS = [RidgeTraceModel, SVRModel, LSSVMModel, LocalLSSVMModel]
every_model = pytest.mark.parametrize("kind", MODELS)


@parametrize_with_checks(
    [
        estimators.RidgeTrace(),
        estimators.SVR(),
        estimators.SVRCV(cv=3),
        estimators.LSSVM(),
        estimators.LSSVMCV(),
        estimators.SubtractiveClustering(),
        estimators.LocalLSSVM(),
    ]
)
def test_scikit_learns_checks_pass(estimator, check):
    check(estimator)


@every_model
def test_by_default_it_beats_the_last_lab_value_on_silicon(kind, shared):
    table = np.loadtxt(shared / "tasks/silicon.csv", delimiter=",", skiprows=1)[:, :4]
    table = (table - table[:700].mean(axis=0)) / table[:700].std(axis=0)
    X = np.column_stack([table[3:, :3], *(table[3 - lag : -lag, 3] for lag in (1, 2, 3))])
    y = table[3:, 3]
    model = kind().fit(X[:700], y[:700])
    estimates = model.replay(X[700:], y[700:], X[700:], np.arange(len(y) - 700))
    assert np.mean((estimates - y[700:]) ** 2) < np.mean((X[700:, 3] - y[700:]) ** 2)


DEGENERATE = {
    "constant and twin columns": lambda X, y: (np.c_[X, X[:, 0], np.full(len(y), 14.62)], y),
    "only constants": lambda X, y: (X * 0 + 14.62, y),
    "no columns": lambda X, y: (X[:, :0], y),
    "constant target": lambda X, y: (X, y * 0 + 0.45),
    "more columns than rows": lambda X, y: (np.tile(X, 15)[:20] + np.eye(20, 60), y[:20]),
    "two rows": lambda X, y: (X[:2], y[:2]),
    "repeated rows": lambda X, y: (np.repeat(X[:3], 20, axis=0), y),
}


@every_model
@pytest.mark.parametrize("case", DEGENERATE)
def test_degenerate_input_ends_in_a_fit_no_worse_than_the_mean(kind, case, curve):
    X, y = DEGENERATE[case](*curve(60))
    errors = kind().fit(X, y).predict(X) - y
    assert np.mean(errors**2) <= 1.1 * y.var() + 1e-20


@every_model
def test_it_is_tuned_once_and_gives_the_same_singly_and_after_loading(kind, curve, tmp_path):
    X, y = curve(330)
    model = kind().tune(X, y)
    chosen = {name: getattr(model, name, None) for name in ("penalty_", "C_", "gamma_", "radius_")}
    model.fit(X[:40], -y[:40]).fit(X, y)
    assert chosen == {name: getattr(model, name, None) for name in chosen}
    store.save(model, tmp_path / "model")
    loaded = store.load(tmp_path / "model", kind)
    assert_allclose([loaded.predict(x[None])[0] for x in X], model.predict(X), atol=1e-9, rtol=0)
    assert model.predict(X[:0]).shape == (0,)


@pytest.mark.parametrize("kind", [estimators.SVRCV, estimators.LSSVMCV])
@pytest.mark.parametrize("as_in_a_sensor", ["off"])  # the search must limit the threads itself
def test_a_search_does_not_depend_on_the_number_of_cores(kind, curve, monkeypatch):
    surfaces = []
    for cores in (1, 3):
        monkeypatch.setattr(os, "cpu_count", lambda cores=cores: cores)
        with threadpool_limits(cores):
            surfaces.append(kind().fit(*curve(300)).cv_mse_)
    assert_array_equal(*surfaces)


@pytest.mark.parametrize(
    ("kind", "name", "value"),
    [
        (RidgeTraceModel, "penalty", -1),
        (RidgeTraceModel, "max_features", 0),
        (SVRModel, "C", 0),
        (SVRModel, "C", "ten"),
        (SVRModel, "gamma", "auto"),
        (SVRModel, "kernel", "RBF"),
        (SVRModel, "epsilon", float("nan")),
        (SVRModel, "Cs", ()),
        (SVRModel, "gammas", (1.0, -1.0)),
        (SVRModel, "cv", None),
        (LSSVMModel, "cv", 1),
        (LSSVMModel, "degree", 2.5),
        (LocalLSSVMModel, "output", "mean"),
        (LocalLSSVMModel, "radius", 0),
        (LocalLSSVMModel, "window", 0),
    ],
)
def test_a_bad_setting_is_named(kind, name, value, curve):
    with pytest.raises(SublanceError, match=f"{name} must be"):
        kind(**{name: value}).fit(*curve(30))


def test_a_kernel_that_overflows_is_a_clear_error(curve):
    X, y = curve(30)
    with pytest.raises(SublanceError, match="standardise"):
        estimators.SVR(kernel="poly", gamma=1.0).fit(X * 1e9, y)


def python(code, **options):
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_loading_and_estimating_import_no_heavy_library(curve, tmp_path):
    store.save([kind().fit(*curve(60)) for kind in MODELS], tmp_path / "models")
    loaded = python(
        f"import sys, numpy as np, sublance.base.store, {', '.join(m.__module__ for m in MODELS)}\n"
        "for model in sublance.base.store.load('models', list):\n"
        "    model.replay(np.ones((99, 4)), np.ones(99), np.ones((1, 4)), np.array([99]))\n"
        "print(*sys.modules)",
        cwd=tmp_path,
    )
    assert "sublance.models.svr" in loaded.split()
    assert not {"numba", "sklearn", "scipy.optimize", "scipy.sparse"} & set(loaded.split())


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="XDG_CACHE_HOME is Linux's")
def test_an_install_that_cannot_be_written_to_compiles_once_into_the_users_cache(tmp_path):
    skipped = shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(sublance.__file__).parent, tmp_path / "sublance", ignore=skipped)
    # A file in the folder's place stops even root, whom permissions would not.
    (tmp_path / "sublance/numerics/__pycache__").touch()
    code = (
        "import numpy as np; from sublance.models.svr import SVRModel\n"
        "SVRModel(C=1, gamma=1).fit(np.eye(9), np.arange(9.0))\n"
        "from sublance.numerics.smo import descend; print(len(descend.stats.cache_hits))"
    )
    environment = os.environ | {"XDG_CACHE_HOME": str(tmp_path / "cache"), "NUMBA_CACHE_DIR": ""}
    assert [python(code, cwd=tmp_path, env=environment) for _ in range(2)] == ["0\n", "1\n"]
    assert list((tmp_path / "cache").rglob("smo.descend*"))
