"""The thickness models: their errors, and one estimate with its update beside KernelRidge.

    python benchmarks/thickness.py [--samples 1000000] [--rows accuracy speed endurance row force]

`force` is measured on a real mill's coils, and the others on the simulated stand.
"""

import argparse
import copy
import tempfile
import time
from contextlib import nullcontext
from pathlib import Path

import numpy as np
from harness import SHARED, duration
from sklearn.kernel_ridge import KernelRidge

from sublance.base import store
from sublance.engine.application import Application
from sublance.engine.rows import Block
from sublance.io.reading import ReadOptions, read_tables
from sublance.io.source import read_for
from sublance.models import GlobalLSSVMModel, Model
from sublance.numerics.linear import one_blas_thread
from sublance.plants import thickness
from sublance.plants.config import PlantConfig
from sublance.plants.thickness import wording
from sublance.plants.thickness.config import SCHEMA, draft
from sublance.plants.thickness.simulator import simulate_stand

WINDOWS = (500, 1000, 1500, 2000)
GOAL, EQUAL, REFITS = 20, 1.05, 10
LIVE_ROWS = 1000


def fitted(log, model):
    document = draft(read_tables([log]))
    document["settings"]["model"] = model
    return thickness.FittedStand([log], PlantConfig.of(document, SCHEMA, ""))


class Refitted(Model):
    """KernelRidge on the latest samples, fitted anew after each. It has no intercept of its own."""

    def __init__(self, twin: GlobalLSSVMModel) -> None:
        machine = twin.machine
        self.ridge = KernelRidge(alpha=1 / machine.C, kernel="rbf", gamma=machine.kernel.gamma)
        self.window = machine.window
        self.fit(machine.X_, machine.y_)

    def fit(self, X, y):
        self.X, self.y = X[-self.window :], y[-self.window :]
        self.ridge.fit(self.X, self.y - self.y.mean())
        return self

    def predict(self, X):
        return self.ridge.predict(X) + self.y.mean()

    def replay(self, X_new, y_new, X, known):
        """For one sample, and rows that come before it."""
        estimates = self.predict(X)
        self.fit(np.vstack([self.X, X_new]), np.append(self.y, y_new))
        return estimates


class Stream:
    """The simulated stand's pieces, as its sensor shows them to its model."""

    def __init__(self) -> None:
        online = fitted(simulate_stand(), "regions").backtests.trials.regions
        self.job, sensor = online.tested.job, online.fitted
        readings, results = self.job.stream.readings, self.job.stream.results
        features, self.blank = sensor.features, sensor.blend.members[0].model
        values = readings.values[results.sample, : len(self.job.spec.inputs)]
        self.X = np.nan_to_num(features.input_scaling.standardise(values))
        self.y = features.standard_target(results.values[:, 0])
        self.cut = int(np.sum(results.sample < self.job.cut))
        due = np.sort(self.job.timing.schedule(readings, 0, results).due)
        self.known = np.searchsorted(due, results.sample[self.cut :], "right") - self.cut
        self.um = 1000 * features.lab_scaling.spread[0]

    def trained(self, part=None):
        model = copy.deepcopy(self.blank)
        model.part = part or model.part
        X, y = self.X[: self.cut], self.y[: self.cut]
        return model.tune(X, y).fit(X, y)

    def rmse_um(self, model) -> float:
        X, y = self.X[self.cut :], self.y[self.cut :]
        errors = store.fork(model).replay(X, y, X, self.known.clip(0)) - y
        return self.um * float(np.sqrt(np.mean(errors**2)))

    def one_by_one(self, model, samples=None, clock=time.perf_counter) -> tuple[float, np.ndarray]:
        """The mean time of an estimate with its update, fresh solves included."""
        X, y, now = self.X[self.cut :][:samples], self.y[self.cut :][:samples], np.zeros(1, int)
        start = clock()
        estimates = [model.replay(X[[i]], y[[i]], X[[i]], now)[0] for i in range(len(y))]
        return (clock() - start) / len(y), self.um * np.array(estimates)


def accuracy() -> None:
    tests = [fitted(simulate_stand(seed=seed), "regions").backtests for seed in range(8, 16)]
    print("| Simulated, seeds 8 to 15 | RMSE (µm) | At coil heads |\n|---|--:|--:|")
    for name in tests[0].summary["models"]:
        scores = [each.summary["models"][name] for each in tests]
        sizes = [[each[key] for each in scores] for key in ("rmse_um", "head_rmse_um")]
        cells = " | ".join(f"{min(each):.1f} to {max(each):.1f}" for each in sizes)
        print(f"| {wording.title(tests[0], name)} | {cells} |")


def speed(stream: Stream) -> None:
    with one_blas_thread():
        ours = stream.trained()
        error, (seconds, _) = stream.rmse_um(ours), stream.one_by_one(ours)
    print("| Model | Window | RMSE (µm) | Estimate and update | Ratio | Goal at equal error |")
    print("|---|--:|--:|--:|--:|---|")
    print(f"| Online regions | {ours.part.window:,} each | {error:.2f} | {duration(seconds)} | | |")
    apart = 0.0
    for window in WINDOWS:
        # Refitting through the whole test would take minutes, so the error is that of the same
        # window solved recursively, and the timed refits show that the two agree.
        twin = stream.trained(GlobalLSSVMModel.of(window))
        twin_error, times = stream.rmse_um(twin), []
        for threads in (one_blas_thread, nullcontext):  # the peer gets whichever is quicker
            peer = copy.deepcopy(twin)
            peer.part = Refitted(twin.part)
            with threads():
                took, estimates = stream.one_by_one(peer, REFITS)
            times.append(took)
        apart = max(apart, np.abs(estimates - stream.one_by_one(twin, REFITS)[1]).mean())
        ratio = min(times) / seconds
        met = f"{GOAL}x" + ("" if ratio >= GOAL else ", missed")
        goal = met if twin_error <= EQUAL * error else "less accurate"
        cells = f"{window:,} | {twin_error:.2f} | {duration(min(times))} | {ratio:.1f}x | {goal}"
        print(f"| KernelRidge, refitted | {cells} |", flush=True)
    print(
        "\nThe peer has the same gaugemeter, offset and tuning. Its RMSE is that of its window "
        f"solved recursively, from which {REFITS} refits differ by {apart:.2f} µm on average."
    )


@one_blas_thread()
def endurance(stream: Stream, samples: int) -> None:
    """The log is rolled over and over, and the same pieces are timed early and late."""
    model, X, y, done = stream.trained(), stream.X, stream.y, 0
    model.replay(X[stream.cut :], y[stream.cut :], X[:0], stream.known[:0])
    print(
        "\n| Samples learned | Estimate and update (CPU) | RMSE (µm) | Saved model |\n"
        "|--:|--:|--:|--:|"
    )
    for goal in (len(y), samples):
        while done < goal:
            model.replay(X, y, X[:0], stream.known[:0])
            done += len(y)
        twin = store.fork(model)
        twin.replay(X[: stream.cut], y[: stream.cut], X[:0], stream.known[:0])
        with tempfile.TemporaryDirectory() as folder:
            store.save(twin, Path(folder) / "model")
            size = (Path(folder) / "model").stat().st_size
        error, seconds = stream.rmse_um(twin), stream.one_by_one(twin, 1000, time.process_time)[0]
        print(f"| {done:,} | {duration(seconds)} | {error:.2f} | {size / 1e6:.2f} MB |", flush=True)


def row() -> None:
    """The whole path of a live reading, from the raw log to its answer, and the pairing's part."""
    log = simulate_stand()
    application, regions = (
        fitted(log[:-LIVE_ROWS], model).sensor.application for model in ("auto", "regions")
    )
    layout = application.layout
    rows = read_for(layout, [log[-LIVE_ROWS:]], ReadOptions()).block(layout).rows
    pairing_alone = Application.of(layout, store.fork(application.pipeline.stages))
    print("\n| One row of the log at a time | CPU a row |\n|---|--:|")
    for title, each in {
        "Filter": application,
        "Regions": regions,
        "Pairing": pairing_alone,
    }.items():
        start = time.process_time()
        for place in range(LIVE_ROWS):
            each.run(Block(rows[place : place + 1], live=True))
        print(f"| {title} | {duration((time.process_time() - start) / LIVE_ROWS)} |")


def force() -> None:
    """The file has no gap or gauge, so the same models estimate its last column from the others."""
    coils = read_tables([SHARED / "data" / "rolling-force.csv"])[0].frame
    *inputs, target = coils.columns
    roles = {"gauge": {"column": target, "unit": "um"}, "inputs": inputs}  # errors in its own unit
    stand = thickness.FittedStand([coils], PlantConfig.of({"columns": roles}, SCHEMA, ""))
    print("\n| Real rolling force, last 30 % of the coils | RMSE |\n|---|--:|")
    for name, found in stand.summary["models"].items():
        print(f"| {wording.title(stand.backtests, name)} | {found['rmse_um']:,.0f} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    names = ["accuracy", "speed", "endurance", "row", "force"]
    parser.add_argument("--rows", nargs="+", choices=names, default=names)
    parser.add_argument("--samples", type=int, default=25_000)
    chosen = parser.parse_args()
    pieces = Stream() if set(chosen.rows) - {"accuracy", "row", "force"} else None
    if "accuracy" in chosen.rows:
        accuracy()
    if "speed" in chosen.rows:
        speed(pieces)
    if "endurance" in chosen.rows:
        endurance(pieces, chosen.samples)
    if "row" in chosen.rows:
        row()
    if "force" in chosen.rows:
        force()
