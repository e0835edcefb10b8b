"""Time and memory of reading simulated minute data, beside polars' own reader.

python benchmarks/reading.py [YEARS ...]     (default: 1 10; ten years take 2 GB of disk)
"""

import json
import resource
import subprocess
import sys
import tempfile
import time
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import polars as pl

from sublance.io.reading import read_tables

ROWS_A_YEAR, TAGS, LAB_EVERY = 525_600, 50, 120
READERS = {
    "sublance": lambda path: read_tables([path])[0].frame,
    "polars": lambda path: pl.read_csv(path, infer_schema_length=None, try_parse_dates=True),
}


def simulate(path: Path, years: int, historian: bool) -> None:
    """A clean CSV, or one with semicolons, decimal commas, day-first dates and state words."""
    random = np.random.default_rng(0)
    rows = np.arange(ROWS_A_YEAR)
    with path.open("wb") as file:
        for year in range(years):
            start = datetime(2016, 1, 1) + timedelta(minutes=year * ROWS_A_YEAR)
            frame = pl.DataFrame(
                {"time": np.datetime64(start, "us") + rows * np.timedelta64(1, "m")}
                | {f"tag_{i}": random.normal(20 * i, 5, len(rows)).round(3) for i in range(TAGS)}
                | {"lab": np.where(rows % LAB_EVERY, np.nan, random.random(len(rows)).round(3))}
            ).fill_nan(None)
            style = {"datetime_format": "%Y-%m-%d %H:%M:%S"}
            if historian:
                text = pl.col(r"^tag_.*$").cast(pl.String).str.replace(".", ",", literal=True)
                frame = frame.with_columns(text.str.replace(r"^.*,777$", "Bad Input"))
                style = {"datetime_format": "%d.%m.%Y %H:%M", "separator": ";"}
            frame.write_csv(file, include_header=not year, decimal_comma=historian, **style)


def measure(reader: str, path: str) -> None:
    start = time.perf_counter()
    frame = READERS[reader](path)
    seconds = time.perf_counter() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    print(json.dumps([seconds, peak / (8 * frame.height * frame.width)]))


def apart(*arguments: object) -> str:
    """Run a step in a process of its own, so that its peak memory is its own."""
    command = [sys.executable, __file__, *map(str, arguments)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def main(all_years: list[int]) -> None:
    print("| Simulated file | Rows | MB | sublance, s | polars, s | Ratio | Peak memory / table |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    for style, years in [*(("clean", years) for years in all_years), ("historian", all_years[0])]:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "plant.csv"
            apart("simulate", path, years, style)
            ours, memory = json.loads(apart("measure", "sublance", path))
            peer = "- | -"
            if style == "clean":
                theirs, _ = json.loads(apart("measure", "polars", path))
                peer = f"{theirs:.2f} | {ours / theirs:.2f}"
            size = f"{years * ROWS_A_YEAR:,} | {path.stat().st_size / 1e6:,.0f}"
            print(f"| {style} | {size} | {ours:.2f} | {peer} | {memory:.1f}x |", flush=True)


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["simulate", path, years, style]:
            simulate(Path(path), int(years), style == "historian")
        case ["measure", reader, path]:
            measure(reader, path)
        case years:
            main([int(count) for count in years] or [1, 10])
