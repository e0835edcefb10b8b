"""The filter of a whole simulated pot line, logged every minute: from files, and then live.

python benchmarks/pots.py [POTS]     (default: 300)

All times are CPU seconds. The live events are handed to the application as the service does.
"""

import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

import numpy as np
import polars as pl

from sublance.engine.application import Application
from sublance.engine.rows import Block, Rows
from sublance.io.reading import ReadOptions
from sublance.io.source import read_for
from sublance.plants import alumina
from sublance.plants.alumina.folder import FILTER
from sublance.plants.alumina.simulator import SimulatedLine, simulate_line

DAYS, LIVE_MINUTES = 17, 10


@contextmanager
def timed(what: str, count: int = 1) -> Iterator[None]:
    start = time.process_time()
    yield
    print(f"{what}: {(time.process_time() - start) / count:.3g} s", flush=True)


def days_of(line: SimulatedLine, first: float, last: float) -> list[pl.DataFrame]:
    """The rows that were logged in these days, and the analyses that were reported in them."""
    start, stop = (line.log["Time"][0] + timedelta(days=days) for days in (first, last))
    return [
        line.log.filter(pl.col("Time").is_between(start, stop, closed="left")),
        line.analyses.filter(pl.col("Reported").is_between(start, stop, closed="left")),
    ]


def from_files(line: SimulatedLine, folder: Path) -> None:
    files = [folder / "log.csv", folder / "analyses.csv"]
    for table, file in zip(days_of(line, 0, 7), files, strict=True):
        table.write_csv(file)
    with timed("A week from files"):
        tracked = alumina.track(files)
    tracked.save(folder)
    del tracked
    for first, last in ((7, 14), (14, 15), (15, 16), (16, DAYS - 0.1)):
        with timed(f"Load, estimate days {first} to {last}, and save"):
            running = alumina.load(folder)
            running.estimate(days_of(line, first, last), update=True)
            running.save(folder)
        print(f"  The file then has {(folder / FILTER).stat().st_size / 1e6:.0f} MB.")


def live(line: SimulatedLine, application: Application) -> None:
    layout, pots = application.layout, len(application.history.latest)
    log = days_of(line, DAYS - 0.1, DAYS)[0]
    rows = read_for(layout, [log], ReadOptions()).block(layout).rows
    application.run(Block(rows[:pots], live=True))  # The first makes room for more rows.
    alone, listed = rows[pots : pots * LIVE_MINUTES], rows[pots * LIVE_MINUTES :]
    blocks = [Block(alone[row : row + 1], live=True) for row in range(len(alone))]
    with timed("A lone reading", len(blocks)):
        for block in blocks:
            application.run(block)
    with timed(f"A list of {pots} readings", LIVE_MINUTES):
        for start in range(0, pots * LIVE_MINUTES, pots):
            application.run(Block(listed[start : start + pots], live=True))

    blank = Rows.blank(1, layout.lab, [])
    for hours in (2, 24):
        with timed(f"An analysis {hours} hours late", 3):
            for pot in range(3):
                result = replace(
                    blank,
                    time=np.array([application.history.newest - 3600 * hours]),
                    group=rows.group[pot : pot + 1],
                    cells={layout.lab[0]: np.array([2.5])},
                )
                reply = application.run(Block(rows[:0], results=result, live=True))
                assert reply.samples[0] >= 0
    with timed("A reading 2 hours late"):
        late = listed[:1]
        application.run(Block(replace(late, time=late.time - 7230), live=True))


def main(pots: int) -> None:
    line = simulate_line(pots, DAYS, step_minutes=1)
    with tempfile.TemporaryDirectory() as name:
        from_files(line, Path(name))
        live(line, alumina.load(name).application)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 300)
