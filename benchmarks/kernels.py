"""Times the kernel methods beside scikit-learn and its Intel extension.

python benchmarks/kernels.py [--rows svr-grid memory ...] [--sizes 500 2000] [--data turbine]
"""

import os
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

import numpy as np
from harness import Data, Result, Timed, duration, load, main, timed
from sklearn import clone, svm
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics import root_mean_squared_error
from sklearn.model_selection import GridSearchCV
from sklearnex import svm as intel_svm

from sublance.estimators import LSSVMCV, SVR, SVRCV

CS = [0.1, 1.0, 10.0, 30.0, 100.0]
GAMMAS = [0.01, 0.03, 0.1, 0.3, 1.0]
ONE = {"C": 10.0, "gamma": 0.1}
LARGE = 5_000
# Each gets a cache that holds the whole kernel matrix. The extension can work in single precision.
PEERS = {
    "scikit-learn": (svm.SVR(cache_size=2000), np.float64),
    "intelex": (intel_svm.SVR(cache_size=2000), np.float64),
    "intelex, float32": (intel_svm.SVR(cache_size=2000), np.float32),
}


def search(estimator, grid: dict, folds: int = 10, refit: bool = True) -> GridSearchCV:
    scoring = "neg_mean_squared_error"
    return GridSearchCV(estimator, grid, scoring=scoring, cv=folds, n_jobs=2, refit=refit)


@cache
def warm_up() -> None:
    """Load the compiled code, and every library in both of the peers' worker processes."""
    data = load("simulated", 200)
    SVRCV(Cs=CS, gammas=GAMMAS).fit(data.X, data.y)
    LSSVMCV(Cs=CS, gammas=GAMMAS).fit(data.X, data.y)
    for peer in [KernelRidge(), *(peer for peer, _ in PEERS.values())]:
        search(peer, {"gamma": GAMMAS}).fit(data.X, data.y)


def fit_peer(estimator, name: str, data: Data, budget: float = 1.0) -> Timed:
    X, y = data.X.astype(PEERS[name][1]), data.y.astype(PEERS[name][1])
    return timed(lambda: estimator.fit(X, y), budget)


def compare_errors(ours, peer, data: Data) -> str:
    errors = [root_mean_squared_error(data.y_test, m.predict(data.X_test)) for m in (ours, peer)]
    return "test RMSE {:.4f}, {:.4f}".format(*errors)


def svr_grid(data: Data) -> Result:
    warm_up()
    large = len(data.y) > LARGE
    Cs, gammas = ([ONE["C"]], [ONE["gamma"]]) if large else (CS, GAMMAS)
    ours = timed(lambda: SVRCV(Cs=Cs, gammas=gammas, cv=10).fit(data.X, data.y))
    # To keep the run short, the peers race over two folds, and the winner runs all ten.
    # On large inputs the race is left out: the row for one fit shows who would win it.
    grid, name = {"C": Cs, "gamma": gammas}, "intelex, float32"
    if not large:
        rows = np.arange(len(data.y))
        folds = [(np.delete(rows, fold), fold) for fold in np.array_split(rows, 10)[:2]]
        heats = {name: search(peer, grid, folds, False) for name, (peer, _) in PEERS.items()}
        name = min(heats, key=lambda name: fit_peer(heats[name], name, data, 0.1).seconds)
    peer = fit_peer(search(PEERS[name][0], grid), name, data)
    accuracy = f"best CV MSE {ours.value.best_mse_:.5f}, {-peer.value.best_score_:.5f}"
    work = f"SVR, {len(Cs)}x{len(gammas)} grid, 10 folds"
    return Result(work, name, peer.seconds, ours.seconds, 10, accuracy)


def svr_fit(data: Data) -> Result:
    warm_up()
    ours = timed(lambda: SVR(**ONE).fit(data.X, data.y))
    peers = {
        name: fit_peer(clone(peer).set_params(**ONE), name, data, 0.5)
        for name, (peer, _) in PEERS.items()
    }
    name = min(peers, key=lambda name: peers[name].seconds)
    accuracy = compare_errors(ours.value, peers[name].value, data)
    return Result("One SVR fit", name, peers[name].seconds, ours.seconds, 2, accuracy)


def lssvm_tuning(data: Data) -> Result | None:
    """Ours leaves out one row at a time, and the peer one fold. Both then refit.

    On large inputs ours searches on 3,000 rows and refits in fixed size, and the peer is exact.
    That takes the peer a minute and several GB, so it is run on the real data alone.
    """
    warm_up()
    large = len(data.y) > LARGE
    if large and data.name == "simulated":
        return None
    Cs, gammas, folds = ([1.0, 10.0], [ONE["gamma"]], 2) if large else (CS, GAMMAS, 10)
    ours = timed(lambda: LSSVMCV(Cs=Cs, gammas=gammas).fit(data.X, data.y))
    grid = {"alpha": [1 / C for C in Cs], "gamma": gammas}
    peer = timed(lambda: search(KernelRidge(kernel="rbf"), grid, folds).fit(data.X, data.y))
    work = f"LS-SVM tuning, {len(Cs)}x{len(gammas)} grid, ours by leave-one-out"
    accuracy = compare_errors(ours.value, peer.value, data)
    return Result(work, f"KernelRidge, {folds} folds", peer.seconds, ours.seconds, 20, accuracy)


def prediction(data: Data) -> Result | None:
    """Both take a fixed time for each support vector, so the large inputs would add nothing."""
    if len(data.y) > LARGE:
        return None
    rows = np.resize(data.X_test, (50_000, data.X.shape[1]))
    models = SVR(**ONE).fit(data.X, data.y), svm.SVR(**ONE).fit(data.X, data.y)
    ours, peer = (timed(lambda model=model: model.predict(rows), 0.5) for model in models)
    accuracy = f"largest difference {np.abs(ours.value - peer.value).max():.4f}"
    work = "Kernel prediction, 50,000 rows"
    return Result(work, "scikit-learn", peer.seconds, ours.seconds, 5, accuracy)


def fresh_python(code: str, **environment: str) -> str:
    run = subprocess.run(
        [sys.executable, "-c", code],
        env=os.environ | environment,
        cwd=Path(__file__).parent,
        check=True,
        capture_output=True,
        text=True,
    )
    return run.stdout.strip()


def memory() -> str:
    """Linux only: the peak is read from /proc."""
    lines = [
        "| Fit on 20,000 simulated rows | Time | Peak memory of the process |",
        "|---|--:|--:|",
    ]
    for model in [
        "SVR(C=10, gamma=0.1)",
        "SVRCV(Cs=[1], gammas=[0.1], cv=4)",
        "LSSVMCV()",
        "LocalLSSVM()",
        "SubtractiveClustering()",
    ]:
        seconds, kilobytes = fresh_python(
            "from sublance.estimators import *; from harness import *\n"
            "data = load('simulated', 20_000)\n"
            f"print(timed(lambda: {model}.fit(data.X, data.y), 1e-9).seconds)\n"
            "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
        ).split()
        lines.append(f"| `{model}` | {duration(float(seconds))} | {int(kilobytes) / 1024:.0f} MB |")
    return "\n".join(lines)


def cold_start() -> str:
    code = (
        "import numpy as np; from sublance.models.svr import SVRModel\n"
        "SVRModel(C=1, gamma=1).fit(np.eye(9), np.arange(9.0))"
    )
    with tempfile.TemporaryDirectory() as folder:
        first, later = (
            timed(lambda: fresh_python(code, NUMBA_CACHE_DIR=folder), 1e-9).seconds for _ in "12"
        )
    return (
        f"A new process that fits one small SVR takes {duration(first)} the first time, when it "
        f"compiles, and {duration(later)} from then on."
    )


if __name__ == "__main__":
    main(
        {
            "svr-grid": svr_grid,
            "svr-fit": svr_fit,
            "lssvm-tuning": lssvm_tuning,
            "prediction": prediction,
        },
        {"memory": memory, "cold-start": cold_start},
    )
