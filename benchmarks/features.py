"""Each application through Python, the command line, HTTP and the page, at two sizes.

python benchmarks/features.py [--rows heats thickness ...] [--scales 1 10] [--seed 7]

All data is simulated. There is no peer: the aim is that ten times the rows take no more than ten
times as long, and that no interface costs much more than Python does.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from datetime import datetime
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from control_room import browser_page
from harness import duration, timed
from live import client, server, serving

import sublance
from sublance.live.playback import messages_of
from sublance.plants.alloy import simulator as shop
from sublance.plants.alloy.config import SCHEMA as SHOP_SCHEMA
from sublance.plants.alumina.simulator import simulate_line
from sublance.plants.draft import as_toml
from sublance.plants.heats.simulator import simulate_heats
from sublance.plants.levelling.simulator import SimulatedMill
from sublance.plants.silicon.simulator import simulate_furnace
from sublance.plants.thickness.simulator import simulate_stand

FITTED_SHARE, MESSAGES = 0.9, 300


class Case(NamedTuple):
    old: list[pl.DataFrame]
    new: list[pl.DataFrame]
    options: dict[str, str] | None = None
    """Those of `sublance fit`. A plant's application has none."""


def cut(tables: list[pl.DataFrame], column: str) -> tuple[list[pl.DataFrame], list[pl.DataFrame]]:
    """The earlier and the later rows of tables that share a time or a key."""
    values = tables[0][column].unique(maintain_order=True)
    is_old = pl.col(column).is_in(values[: int(FITTED_SHARE * len(values))].implode())
    return [table.filter(is_old) for table in tables], [table.filter(~is_old) for table in tables]


def sensor(scale: int, seed: int) -> Case:
    return Case(*cut([simulate_furnace(1200 * scale, seed)], "Time"), {"target": "Si"})


def heats(scale: int, seed: int) -> Case:
    tables = simulate_heats(400 * scale, seed, datetime.now())
    return Case(*cut(list(tables), "Heat"), {"target": "Temperature", "key": "Heat"})


def silicon(scale: int, seed: int) -> Case:
    return sensor(scale, seed)._replace(options=None)


def alloy(scale: int, seed: int) -> Case:
    table = shop.Shop(400 * scale, seed).table()
    return Case(*cut([table], table.columns[0]))


def levelling(scale: int, seed: int) -> Case:
    tables = SimulatedMill(2000 * scale, seed).tables()
    return Case(*cut([tables["coils"], tables["centre-lines"]], "Coil"))


def thickness(scale: int, seed: int) -> Case:
    return Case(*cut([simulate_stand(4 * scale, 4, seed)], "Coil"))


def alumina(scale: int, seed: int) -> Case:
    line = simulate_line(12 * scale, 7, seed, step_minutes=4)
    (old,), (new,) = cut([line.log], "Time")
    is_old = pl.col("Sampled") <= old["Time"].max()
    return Case([old, line.analyses.filter(is_old)], [new, line.analyses.filter(~is_old)])


def saved(tables: list[pl.DataFrame], stem: Path) -> list[Path]:
    paths = [stem.with_name(f"{stem.name}-{number}.csv") for number in range(len(tables))]
    for table, path in zip(tables, paths, strict=True):
        table.write_csv(path)
    return paths


def fitters(name: str, case: Case, files: list[Path], out: Path) -> tuple[Callable[[], Any], list]:
    """The fit as a Python call, and as the words of a command that writes `out`."""
    if case.options:
        words = [word for key, value in case.options.items() for word in (f"--{key}", value)]
        return lambda: sublance.fit(files, **case.options), ["fit", *files, *words, "--out", out]
    plant, words = import_module(f"sublance.plants.{name}"), [name, "fit", *files, "--out", out]
    if name != "alloy":
        return lambda: plant.fit(files), words
    shop.ALLOYS.write_csv(alloys := out.with_name("alloys.csv"))
    (config := out.with_name("shop.toml")).write_text(as_toml(shop.shop_config(), SHOP_SCHEMA))
    return lambda: plant.fit(files, alloys, config), [
        *words,
        "--alloys",
        alloys,
        "--config",
        config,
    ]


def command(*words: object) -> float:
    call = [sys.executable, "-m", "sublance", *map(str, words)]
    return timed(lambda: subprocess.run(call, check=True, capture_output=True)).seconds


def live(fitted: Path, new: list[Path]) -> list[float]:
    """The mean time of a reading or result over HTTP, and the time to draw the sensor's view."""
    messages = messages_of(sublance.load(fitted).application.layout, new)[:MESSAGES]
    with server(serving(fitted), fitted.parent) as (port, *_), client(port) as http:
        replies = [
            http.post(f"/v1/sensors/{fitted.stem}/{kind}", json=body).raise_for_status()
            for kind, body in messages
        ]
        with browser_page() as page:
            started = time.perf_counter()
            page.goto(f"http://127.0.0.1:{port}/#sensor/{fitted.stem}")
            page.wait_for_selector(".history[aria-busy=false]")
            drawn = time.perf_counter() - started
    return [np.mean([reply.elapsed.total_seconds() for reply in replies]), drawn]


def line(name: str, case: Case, folder: Path) -> str:
    old, new = saved(case.old, folder / "old"), saved(case.new, folder / "new")
    out = folder / ("fitted.sensor" if case.options else "fitted")
    call, words = fitters(name, case, old, out)
    fitting = [timed(call).seconds, command(*words)]
    fitted = sublance.load(out)
    estimating = [timed(lambda: fitted.predict(new)).seconds, command("predict", out, *new)]
    explaining = "-"
    if name in ("sensor", "heats", "silicon"):
        explaining = duration(timed(lambda: fitted.predict(new, explain=True)).seconds)
    times = [*map(duration, fitting + estimating), explaining, *map(duration, live(out, new))]
    return f"| {name} | {len(case.old[0]):,} | {' | '.join(times)} |"


def main() -> None:
    cases = {c.__name__: c for c in (sensor, heats, silicon, alloy, levelling, thickness, alumina)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", nargs="+", choices=list(cases), default=list(cases))
    parser.add_argument("--scales", nargs="+", type=int, default=[1, 10])
    parser.add_argument("--seed", type=int, default=7)
    chosen = parser.parse_args()
    print(
        "| Application | Rows | Fit | By command, with its report | Estimate a tenth more | "
        "By command | Explained | An event by HTTP | Its page |\n|---|" + "--:|" * 8
    )
    for name in chosen.rows:
        for scale in chosen.scales:
            # Beside the project, since a temporary folder may be in memory, where a commit is free.
            with tempfile.TemporaryDirectory(prefix=".benchmark-", dir=Path.cwd()) as folder:
                print(line(name, cases[name](scale, chosen.seed), Path(folder)), flush=True)


if __name__ == "__main__":
    main()
