"""Start-up, replay and small-table accuracy, each beside its peer.

python benchmarks/commands.py [start] [replay] [mixes]
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from harness import SHARED, duration, timed

import sublance
from sublance.cli.demo import PLANTS
from sublance.plants.silicon.simulator import simulate_furnace

LAGS = (1, 2, 4, 8)


def start() -> None:
    """Whole commands on the simulated furnace, against starting Python and importing NumPy."""
    with tempfile.TemporaryDirectory() as folder:
        casts, command = simulate_furnace(1010), str(Path(sys.executable).with_name("sublance"))
        casts[:1000].write_csv(Path(folder) / "old.csv")
        casts[1000:].write_csv(Path(folder) / "new.csv")
        job = ["old.csv", "--target", "Si", "--lab", "S", "--ahead", "1"]
        calls = {
            '`python -c "import numpy"`': [sys.executable, "-c", "import numpy"],
            "`--help`": [command, "--help"],
            "`inspect`, 1,000 rows": [command, "inspect", "old.csv"],
            "`fit` with its report, 1,000 rows": [command, "fit", *job],
            "`predict`, 10 rows": [command, "predict", "Si.sensor", "new.csv"],
            "`compare`, nine models": [command, "compare", *job],
            "`silicon fit`": [command, "silicon", "fit", "old.csv"],
        } | {f"`demo {plant}`": [command, "demo", plant] for plant in PLANTS}
        print("| Command | Time | Times the first |\n|---|--:|--:|")
        first = None
        for name, call in calls.items():
            seconds = timed(
                lambda c=call: subprocess.run(c, cwd=folder, check=True, capture_output=True), 4
            ).seconds
            first = first or seconds
            print(f"| {name} | {duration(seconds)} | {seconds / first:.1f} |", flush=True)


def river_replay(X: np.ndarray, y: np.ndarray, delay: int, cut: int):
    """river's model with an expert's lags, trained to `cut`, as a function that runs the rest.

    Both sides are timed from the table to the estimates. river gives no band or status.
    """
    from copy import deepcopy

    from river.linear_model import BayesianLinearRegression

    X = (
        pl.DataFrame(X, nan_to_null=True)
        .fill_null(strategy="forward")
        .fill_null(strategy="mean")
        .to_numpy()
    )
    X = X[:, X[:cut].std(axis=0) > 0]
    centre, spread = np.nanmean(y[:cut]), np.nanstd(y[:cut])
    X, y = (X - X[:cut].mean(axis=0)) / X[:cut].std(axis=0), (y - centre) / spread
    samples, results = np.flatnonzero(np.isfinite(y)), y.tolist()

    def run(model: BayesianLinearRegression, first: int, stop: int) -> np.ndarray:
        rows = np.arange(first - delay, stop)
        newest = np.searchsorted(samples + delay, rows, "right") - 1
        earlier = [samples[np.maximum(newest - back, 0)] for back in range(3)]
        lagged = [X[np.maximum(rows - lag, 0)] for lag in (0, *LAGS)]
        table = np.column_stack(
            [*lagged, X[earlier[0]], *(y[e] for e in earlier), np.ones(len(rows))]
        )
        features, estimates = [dict(enumerate(row)) for row in table.tolist()], []
        for index in range(stop - first):
            if (result := results[first + index - delay]) == result:
                model.learn_one(features[index], result)
            estimates.append(model.predict_one(features[index + delay]))
        return np.array(estimates) * spread + centre

    run(trained := BayesianLinearRegression(), delay, cut)
    return lambda: run(deepcopy(trained), cut, len(y))


def replay() -> None:
    """The last 30 % of each real series, through `predict` with `model="ridge"`."""
    print(
        "| Series | Rows | river, rows/s | Ours | Ratio | Our RMSE over river's |"
        "\n|---|--:|--:|--:|--:|--:|"
    )
    for name, task in json.loads((SHARED / "tasks" / "anchors.json").read_text()).items():
        frame = pl.read_csv(SHARED / "tasks" / f"{name}.csv", infer_schema_length=None).cast(float)
        truth, cut = frame.drop_in_place("truth").to_numpy(), int(0.7 * len(frame))
        sensor = sublance.fit(frame[:cut], "y", delay=task["delay"], model="ridge")
        ours = timed(lambda s=sensor, new=frame[cut:]: s.predict(new)["estimate"].to_numpy())
        theirs = timed(
            river_replay(frame.drop("y").to_numpy(), frame["y"].to_numpy(), task["delay"], cut)
        )
        rows, errors = (
            len(frame) - cut,
            [np.nanmean((r.value - truth[cut:]) ** 2) for r in (ours, theirs)],
        )
        print(
            f"| {name} | {rows:,} | {rows / theirs.seconds:,.0f} | {rows / ours.seconds:,.0f} | "
            f"{theirs.seconds / ours.seconds:.1f}x | {np.sqrt(errors[0] / errors[1]):.2f} |"
        )


def mixes() -> None:
    """`--no-order` on the concrete mixes, beside FLAML with 20 s on the same training rows."""
    from flaml import AutoML

    frame = pl.read_excel(SHARED / "data" / "concrete.xls")
    table = frame.to_numpy()
    print("| Seed | Our RMSE | Our time | FLAML's RMSE |\n|--:|--:|--:|--:|")
    for seed in range(3):
        seconds, sensor = timed(
            lambda s=seed: sublance.fit(frame, frame.columns[-1], order=False, seed=s)
        )
        test = sensor.backtest["row"].to_numpy() - 1
        training, peer = np.delete(table, test, axis=0), AutoML()
        peer.fit(
            training[:, :-1],
            training[:, -1],
            task="regression",
            metric="rmse",
            time_budget=20,
            seed=seed,
            verbose=0,
        )
        theirs = np.sqrt(np.mean((peer.predict(table[test, :-1]) - table[test, -1]) ** 2))
        print(
            f"| {seed} | {sensor.tested.figures['rmse']:.2f} | {duration(seconds)} | {theirs:.2f} |"
        )


if __name__ == "__main__":
    parts = {"start": start, "replay": replay, "mixes": mixes}
    for part in sys.argv[1:] or parts:
        parts[part]()
        print()
