"""The networks beside their peers: python benchmarks/networks.py --help"""

import subprocess
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator
from functools import partial

import numpy as np
from harness import SHARED, Data, Result, Timed, duration, load, main, timed
from reservoirpy import nodes
from scipy.optimize import leastsq
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPRegressor
from sko.GA import GA
from sko.PSO import PSO
from sko.tools import set_run_mode
from threadpoolctl import threadpool_limits

from sublance.estimators.networks import EchoStateNetwork, LMNetwork
from sublance.models.network import UnitRange
from sublance.numerics import perceptron

HIDDEN, WEIGHTS = 19, 191
POPULATION = 40
SAME_ERROR, SEEDS = 1.02, 50
EPOCHS = (1, 2, 3, 4, 6, 8, 11, 16, 23, 32, 45, 64, 90, 128)
ITERATIONS = (8, 11, 16, 23, 32, 45, 64, 90, 128, 180, 256, 360, 512, 720, 1024)


def at_best_threads(work: Callable[[], object], budget: float = 0.3) -> Timed:
    """A peer gets one BLAS thread or two, whichever suits it."""
    with threadpool_limits(1):
        single = timed(work, budget)
    return min(single, timed(work, budget), key=lambda run: run.seconds)


def held_out_rmse(data: Data, estimates: np.ndarray) -> float:
    return float(np.sqrt(np.mean((estimates.ravel() - data.y_test) ** 2)))


def unit_samples(data: Data) -> tuple[np.ndarray, np.ndarray]:
    """The samples as our network sees them."""
    X, y = (UnitRange.of(part).transform(part) for part in (data.X, data.y))
    return perceptron.as_columns(X), y


def by_default(data: Data) -> Result:
    """Both as a user would first call them, told only the shape of the network."""
    network = MLPRegressor(
        hidden_layer_sizes=(HIDDEN,),
        activation="tanh",
        solver="lbfgs",
        max_iter=1000,
        random_state=0,
    )
    peer = at_best_threads(partial(network.fit, data.X, data.y))
    ours = timed(partial(LMNetwork(HIDDEN).fit, data.X, data.y))
    errors = [held_out_rmse(data, run.value.predict(data.X_test)) for run in (ours, peer)]
    return Result(
        "8-19-1 network, by default",
        "MLPRegressor, L-BFGS",
        peer.seconds,
        ours.seconds,
        8,
        "RMSE {:.4f} and {:.4f}".format(*errors),
    )


def at_the_best_step(data: Data) -> Result:
    """Each side gets the decay and the count of steps that reach the error soonest.

    That error is 2 % above the best of the side that ends up worse. The peer runs in float32,
    where it is fastest.
    """

    def ours(penalty: float, epochs: int) -> LMNetwork:
        return LMNetwork(HIDDEN, penalty=penalty, epochs=epochs, validation=0).fit(data.X, data.y)

    def peer(alpha: float, steps: int) -> MLPRegressor:
        settings = {"solver": "lbfgs", "alpha": alpha, "max_iter": steps, "tol": 0}
        network = MLPRegressor(
            hidden_layer_sizes=(HIDDEN,), activation="tanh", random_state=0, **settings
        )
        return network.fit(data.X.astype(np.float32), data.y.astype(np.float32))

    def trials(fit: Callable, decays: Iterable[float], counts: Iterable[int]) -> Iterator[tuple]:
        for count in counts:
            for decay in decays:
                yield held_out_rmse(data, fit(decay, count).predict(data.X_test)), decay, count

    def soonest(tried: list[tuple], target: float) -> tuple:
        return next(trial for trial in tried if trial[0] <= target)

    our_trials, peer_trials = list(trials(ours, (0.1, 0.01, 0.001), EPOCHS)), []
    with threadpool_limits(1):
        for trial in trials(peer, (1.0, 0.1, 0.001), ITERATIONS):
            peer_trials.append(trial)
            if trial[0] <= min(our_trials)[0]:
                break
    target = SAME_ERROR * max(min(our_trials)[0], min(peer_trials)[0])
    (our_error, *our_best), (peer_error, *peer_best) = (
        soonest(tried, target) for tried in (our_trials, peer_trials)
    )
    return Result(
        "8-19-1 network, each stopped at its best step",
        "MLPRegressor, L-BFGS",
        at_best_threads(partial(peer, *peer_best)).seconds,
        timed(partial(ours, *our_best), 0.3).seconds,
        2,
        f"RMSE {our_error:.4f} and {peer_error:.4f}, in {our_best[1]} and {peer_best[1]} steps",
    )


def one_epoch(data: Data) -> Result:
    """Time per Jacobian from the same start. MINPACK is given the exact one, in its own layout."""
    columns, y = unit_samples(data)
    ours = LMNetwork(HIDDEN, penalty=0, validation=0, epochs=0)
    start = ours.fit(data.X, data.y).weights_

    def errors(weights: np.ndarray) -> np.ndarray:
        return perceptron.propagate(weights, columns)[1] - y

    def jacobian(weights: np.ndarray) -> np.ndarray:
        units = perceptron.propagate(weights, columns)[0]
        slopes = weights[-HIDDEN - 1 : -1, None] * (1 - units**2)
        return np.vstack([(slopes[:, None] * columns).reshape(-1, len(y)), units, columns[-1]])

    def minpack() -> dict:
        return leastsq(errors, start, Dfun=jacobian, col_deriv=True, maxfev=12, full_output=True)[2]

    peer = timed(minpack, 0.3)  # MINPACK calls no BLAS
    count = peer.value["njev"]
    seconds = timed(partial(ours.set_params(epochs=count).fit, data.X, data.y), 0.3).seconds
    return Result(
        "One Levenberg-Marquardt epoch",
        "SciPy's MINPACK",
        peer.seconds / count,
        seconds / (len(ours.training_curve_) - 1),
        10,
        f"MSE {ours.training_curve_[-1]:.5f} and {np.mean(peer.value['fvec'] ** 2):.5f} "
        f"after {count} epochs",
    )


def search(start: str, like_for_like: bool, data: Data) -> Result | None:
    """The peer scores its whole population on every sample, in one NumPy product.

    By default ours scores on 500 samples. Like for like, it scores on all, and the peer has our
    own scoring function, so that only the searches differ. The errors are on all samples.
    PSO has no goal there, since both sides only wait for the same products.
    """
    if like_for_like and len(data.y) > 2_000:
        return None
    columns, y = unit_samples(data)
    generations = 100 if len(y) <= 2_000 else 20  # so that the peer finishes
    singles = columns.astype(np.float32), y.astype(np.float32)

    def score(members: np.ndarray) -> np.ndarray:
        if like_for_like:
            return perceptron.population_errors(*singles, members.astype(np.float32))
        units = members[:, : -HIDDEN - 1].reshape(-1, len(columns)) @ columns
        units = np.tanh(units, out=units).reshape(len(members), HIDDEN, -1)
        outputs = (members[:, None, -HIDDEN - 1 : -1] @ units)[:, 0] + members[:, -1:]
        return np.mean((outputs - y) ** 2, axis=1)

    def peer() -> np.ndarray:
        np.random.seed(0)  # noqa: NPY002 - scikit-opt draws from the global state
        box = {"lb": -np.ones(WEIGHTS), "ub": np.ones(WEIGHTS)}
        if start == "ga":  # 8 bits a weight, where its slower default is 25
            searcher = GA(score, WEIGHTS, POPULATION, generations, precision=2 / 255, **box)
        else:
            searcher = PSO(score, WEIGHTS, POPULATION, generations, **box)
        return searcher.run()[0]

    set_run_mode(score, "vectorization")
    ours = LMNetwork(HIDDEN, start=start, penalty=0, validation=0, epochs=0)
    ours.set_params(population=POPULATION, generations=generations)
    if like_for_like:
        ours.set_params(search_samples=len(y))
    theirs, seconds = at_best_threads(peer), timed(partial(ours.fit, data.X, data.y), 0.3).seconds
    scoring = "both with our scoring of all rows" if like_for_like else "ours scoring 500 rows"
    peer_error = perceptron.mean_squared_error(columns, y, theirs.value.ravel())
    return Result(
        f"{start.upper()}, {POPULATION} x {generations}, {scoring}",
        "scikit-opt, vectorised",
        theirs.seconds,
        seconds,
        None if like_for_like and start == "pso" else 10,
        f"MSE {ours.training_curve_[0]:.4f} and {peer_error:.4f}",
    )


def echo_state(data: Data) -> Result:
    """Both draw a reservoir, run it and fit a readout. The errors are with our matrices in both."""
    ours = EchoStateNetwork(penalty=1.0)
    seconds = timed(partial(ours.fit, data.X, data.y), 0.3).seconds

    def peer(**weights: object) -> tuple:
        reservoir = nodes.Reservoir(ours.units, lr=ours.leak, seed=0, **weights)
        features = np.hstack([data.X, reservoir.run(data.X)])
        return reservoir, nodes.Ridge(1.0).fit(features, data.y[:, None], warmup=ours.washout)

    # A connectivity of 1 gives it dense matrices. It gets the faster of the two forms.
    times = [
        at_best_threads(
            partial(peer, sr=ours.spectral_radius, rc_connectivity=share, input_connectivity=1.0)
        ).seconds
        for share in (ours.density, 1.0)
    ]
    drawn = ours.reservoir_
    reservoir, readout = peer(
        W=drawn.recurrent_weights_, Win=drawn.input_weights_, bias=drawn.bias_
    )
    theirs = readout.run(np.hstack([data.X_test, reservoir.run(data.X_test)]))
    errors = held_out_rmse(data, ours.predict(data.X_test)), held_out_rmse(data, theirs)
    accuracy = "RMSE {:.5f} and {:.5f}".format(*errors)
    return Result(
        "Echo state network fit, 100 units", "reservoirpy", min(times), seconds, 3, accuracy
    )


def silicon() -> Data:
    """The next cast's silicon from this cast's silicon, sulphur, coal and blast."""
    casts = np.loadtxt(SHARED / "tasks" / "silicon.csv", delimiter=",", skiprows=1)
    X, y = np.column_stack([casts[1:, :3], casts[:-1, 3]]), casts[1:, 3]
    return Data("silicon", X[:700], y[:700], X[700:], y[700:])


def starts() -> str:
    """What a searched start gives: the held-out RMSE over many seeds."""
    lines = [
        f"| RMSE over {SEEDS} seeds: mean ± s.d. (worst) | Penalty | Nguyen-Widrow | GA | PSO |",
        "|---|--:|---|---|---|",
    ]
    for data, hidden in (silicon(), 8), (load("simulated", 500), 19), (load("turbine", 500), 19):
        for penalty in (0, None):
            cells = [f"{data.name}, {data.X.shape[1]}-{hidden}-1", f"`{penalty}`"]
            for start in ("nguyen-widrow", "ga", "pso"):
                networks = (
                    LMNetwork(hidden, start=start, penalty=penalty, random_state=seed)
                    for seed in range(SEEDS)
                )
                errors = [
                    held_out_rmse(data, network.fit(data.X, data.y).predict(data.X_test))
                    for network in networks
                ]
                cells.append(f"{np.mean(errors):.4f} ± {np.std(errors):.4f} ({max(errors):.4f})")
            lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines)


_FRESH_PROCESS = """
import re, time
began = time.perf_counter()
import numpy as np
from sublance.estimators.networks import EchoStateNetwork, LMNetwork
X = np.random.default_rng(0).normal(size=({rows}, {inputs}))
{estimator}.fit(X, np.sin(X[:, 0]) + X[:, 1] * X[:, 2] + X[::-1, 3]).predict(X)
# Linux only. getrusage would report the peak of the parent, which a child inherits.
peak = re.search("VmHWM:(.*)kB", open("/proc/self/status").read())[1]
print(time.perf_counter() - began, int(peak) / 1024)
"""


def fresh_processes() -> str:
    """Cold start and memory, imports and tuning included. The networks compile nothing."""
    lines = ["| A fresh process | Simulated data | Time | Peak memory |", "|---|---|--:|--:|"]
    for estimator in ("LMNetwork(start='ga')", "EchoStateNetwork()"):
        for rows, inputs in ((500, 8), (20_000, 100)):
            script = _FRESH_PROCESS.format(estimator=estimator, rows=rows, inputs=inputs)
            seconds, peak = map(
                float, subprocess.check_output([sys.executable, "-c", script]).split()
            )
            lines.append(
                f"| `{estimator}` | {rows:,} x {inputs} | {duration(seconds)} | {peak:.0f} MB |"
            )
    return "\n".join(lines)


if __name__ == "__main__":
    warnings.simplefilter("ignore", ConvergenceWarning)
    main(
        {
            "network-default": by_default,
            "network-best-step": at_the_best_step,
            "epoch": one_epoch,
            "ga": partial(search, "ga", False),
            "pso": partial(search, "pso", False),
            "ga-same-scoring": partial(search, "ga", True),
            "pso-same-scoring": partial(search, "pso", True),
            "esn": echo_state,
        },
        {"starts": starts, "fresh": fresh_processes},
    )
