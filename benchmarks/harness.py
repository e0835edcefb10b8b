"""What the benchmark scripts share: the inputs, side-by-side timing, and a Markdown table.

A script is a dict of named rows, each a function from `Data` to `Result`, handed to `main`.
"""

import argparse
import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

SHARED = Path(os.environ.get("SUBLANCE_SHARED", Path(__file__).parents[2] / "shared"))
SIZES = (500, 2_000, 20_000)
_HELD_OUT = 2_000


class Data(NamedTuple):
    """Standardised samples with 8 inputs, and held-out ones from the same source."""

    name: str
    X: np.ndarray
    y: np.ndarray
    X_test: np.ndarray
    y_test: np.ndarray


class Timed(NamedTuple):
    seconds: float
    value: Any


class Result(NamedTuple):
    work: str
    peer: str
    peer_seconds: float
    our_seconds: float
    goal: float | None
    """The ratio aimed at, if there is one."""
    accuracy: str
    """The evidence that both did the same job, ours first."""


def simulated(rows: int, seed: int = 0) -> np.ndarray:
    """Friedman's first test function with unit noise. Three of the eight inputs are idle."""
    random = np.random.default_rng(seed)
    X = random.uniform(size=(rows, 8))
    y = 10 * np.sin(np.pi * X[:, 0] * X[:, 1]) + 20 * (X[:, 2] - 0.5) ** 2 + X[:, 3:5] @ [10, 5]
    return np.column_stack([X, y + random.normal(size=rows)])


def turbine(rows: int, seed: int = 0) -> np.ndarray:
    """Real hours of a gas turbine, drawn at random from five years: eight instruments, and NOx."""
    files = [SHARED / "data" / f"turbine-{year}.csv" for year in range(2011, 2016)]
    table = np.vstack([np.loadtxt(file, delimiter=",", skiprows=1) for file in files])
    return np.random.default_rng(seed).permutation(table)[:rows, [*range(8), 10]]


SOURCES = {"simulated": simulated, "turbine": turbine}


def load(source: str, rows: int, seed: int = 0) -> Data:
    table = SOURCES[source](rows + _HELD_OUT, seed)
    table = (table - table[:rows].mean(axis=0)) / table[:rows].std(axis=0)
    X, y = table[:, :-1].copy(), table[:, -1].copy()
    return Data(source, X[:rows], y[:rows], X[rows:], y[rows:])


def timed(work: Callable[[], Any], budget: float = 1.0) -> Timed:
    """The fastest of as many runs as start within `budget` seconds, and what the last returned.

    Work that outlasts the budget runs once, so warm it on a small input first.
    """
    times: list[float] = []
    while sum(times) < budget and len(times) < 25:
        start = time.perf_counter()
        value = work()
        times.append(time.perf_counter() - start)
    return Timed(min(times), value)


def duration(seconds: float) -> str:
    return f"{seconds:.3g} s" if seconds >= 0.9995 else f"{seconds * 1000:.3g} ms"


def main(
    rows: dict[str, Callable[[Data], Result | None]],
    notes: dict[str, Callable[[], str]] | None = None,
) -> None:
    """Print the chosen rows as a table, then the chosen notes. A row gives None to skip a size."""
    notes = notes or {}
    names = [*rows, *notes]
    parser = argparse.ArgumentParser(description="Time sublance beside its peers.")
    parser.add_argument("--rows", nargs="+", choices=names, default=names)
    parser.add_argument("--sizes", nargs="+", type=int, default=SIZES)
    parser.add_argument("--data", nargs="+", choices=list(SOURCES), default=list(SOURCES))
    parser.add_argument("--seed", type=int, default=0, help="which draw of the data to use")
    chosen = parser.parse_args()
    inputs = [load(source, size, chosen.seed) for size in chosen.sizes for source in chosen.data]
    print(
        "| Work | Data | Rows | Peer | Peer's time | Ours | Ratio | Goal | Accuracy, ours first |"
    )
    print("|---|---|--:|---|--:|--:|--:|--:|---|")
    for name in filter(rows.__contains__, chosen.rows):
        for data in inputs:
            if result := rows[name](data):
                print(_line(result, data), flush=True)
    for name in filter(notes.__contains__, chosen.rows):
        print(f"\n{notes[name]()}", flush=True)


def _line(result: Result, data: Data) -> str:
    ratio = result.peer_seconds / result.our_seconds
    if result.goal is None:
        goal = "none"
    elif ratio >= result.goal:
        goal = f"{result.goal:g}x"
    else:
        goal = f"{result.goal:g}x, missed"
    cells = [
        result.work,
        data.name,
        f"{len(data.y):,}",
        result.peer,
        duration(result.peer_seconds),
        duration(result.our_seconds),
        f"{ratio:.1f}x",
        goal,
        result.accuracy,
    ]
    return f"| {' | '.join(cells)} |"
