"""Time and memory of the whole `sublance fit` on simulated minute data.

python benchmarks/scale.py [YEARS ...]     (default: 1 10; ten years take 2 GB of disk)
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from reading import ROWS_A_YEAR, TAGS, apart


def main(all_years: list[int]) -> None:
    print(
        "| Simulated rows | `fit`, s | Peak memory, MB | Over the table as float64 | Report, MB |"
    )
    print("|--:|--:|--:|--:|--:|")
    for years in all_years:
        with tempfile.TemporaryDirectory() as folder:
            table, sensor = Path(folder) / "plant.csv", Path(folder) / "lab.sensor"
            apart("simulate", table, years, "clean")
            options = ["--target", "lab", "--delay", "1h", "--out", str(sensor)]
            start = time.perf_counter()
            command = [sys.executable, "-m", "sublance", "fit", str(table), *options]
            with subprocess.Popen(command, stdout=subprocess.DEVNULL) as fit:
                _, status, usage = os.wait4(fit.pid, 0)
            seconds, rows, peak = (
                time.perf_counter() - start,
                years * ROWS_A_YEAR,
                usage.ru_maxrss * 1024,
            )
            assert not status
            report = sensor.with_suffix(".html").stat().st_size / 1e6
            ratio = peak / (8 * rows * (TAGS + 2))
            print(f"| {rows:,} | {seconds:.1f} | {peak / 1e6:,.0f} | {ratio:.1f}x | {report:.1f} |")


if __name__ == "__main__":
    main([int(years) for years in sys.argv[1:]] or [1, 10])
