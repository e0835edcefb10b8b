"""The control room in headless Chromium: a year of history, and 300 sensors on one page.

python benchmarks/control_room.py [--parts year sensors]

All data is simulated. The year's answers are written straight into the journal, since the time to
draw them does not depend on how they were made.
"""

import argparse
import itertools
import shutil
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import polars as pl
from harness import duration
from live import ROWS, TABLE, TAGS, client, server, serving
from playwright.sync_api import Page, sync_playwright

import sublance
from sublance.base import store
from sublance.live import state_folder
from sublance.live.service import Service

MINUTES, MINUTES_A_RESULT, SENSORS, TRAINING_ROWS = 365 * 24 * 60, 60, 300, 300
FILL_READINGS = """
WITH RECURSIVE minutes(n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM minutes WHERE n + 1 < :minutes)
INSERT INTO readings (sensor, number, id, time, received, grp, kind, estimate, low, high, status,
    reason, baseline, cells)
SELECT 1, n, 'old ' || n, :start + 60 * n, :start + 60 * n, '', 'row', level, level - 2, level + 2,
    iif(n % 9000 < 30, 'gap', 'ok'), '', level, :cells
FROM (SELECT n, 12 + abs(n % 70000 - 35000) / 9000.0 + n % 97 / 60.0 AS level FROM minutes)
"""
FILL_RESULTS = """
INSERT INTO results (sensor, reading, named, arrived, received, value, used, suspect, cells, latest,
    declined)
SELECT 1, number, id, number + 1, received, estimate + number % 7 / 2.0 - 1.5, 1, 0, '{}', 1, 0
FROM readings WHERE number % :every = 0
"""
# Scrolls up and down, and gives the milliseconds from each frame to the next.
FRAMES = """async (seconds) => {
  const frames = [];
  for (let start = performance.now(), last = start; last - start < 1000 * seconds; ) {
    await new Promise(requestAnimationFrame);
    frames.push(performance.now() - last);
    last = performance.now();
    scrollTo(0, document.body.scrollHeight * Math.abs(Math.sin((last - start) / 3000)));
  }
  return frames;
}"""


def fitted(folder: Path, name: str) -> Path:
    """A sensor with a row each minute, whose history ends a year ago."""
    end = datetime.now() - timedelta(minutes=MINUTES + 1)
    times = pl.Series("time", [end - timedelta(minutes=n) for n in range(TRAINING_ROWS, 0, -1)])
    rows = pl.DataFrame(TABLE[:TRAINING_ROWS], [*TAGS, "y"], orient="row").with_columns(times)
    sublance.fit(rows, "y", model="ridge").save(file := folder / f"{name}.sensor")
    return file


@contextmanager
def browser_page() -> Iterator[Page]:
    with sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update"]
        chromium = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=quiet)
        yield chromium.new_page(viewport={"width": 1920, "height": 1080})


@contextmanager
def readings_sent(port: int, names: list[str], pause: float) -> Iterator[list[float]]:
    """Sends a reading to each sensor in turn meanwhile. Gives the seconds that each took."""
    latencies, done = list[float](), threading.Event()

    def send() -> None:
        with client(port) as http:
            for name, (values, _y) in zip(itertools.cycle(names), itertools.cycle(ROWS)):
                reading = {"id": time.time_ns(), "values": values}
                reply = http.post(f"/v1/sensors/{name}/readings", json=reading).raise_for_status()
                latencies.append(reply.elapsed.total_seconds())
                if done.wait(pause):
                    return

    (sender := threading.Thread(target=send)).start()
    try:
        yield latencies
    finally:
        done.set()
        sender.join()


def spread(seconds: list[float]) -> str:
    median, slow = np.quantile(seconds, [0.5, 0.99])
    return f"{duration(median)}, and {duration(slow)} at the 99th percentile"


def year(folder: Path) -> None:
    file = fitted(folder, "year")
    with state_folder.writing(folder / "year", create=True) as journal:
        served = Service(journal, [file]).sensor("year")
        start, cells = served.clock.now() - 60 * MINUTES, pl.DataFrame([ROWS[0][0]]).write_ndjson()
        with journal.transaction():
            journal.db.execute(FILL_READINGS, {"minutes": MINUTES, "start": start, "cells": cells})
            journal.db.execute(FILL_RESULTS, {"every": MINUTES_A_RESULT})
            # As after a trim, so that the service does not run the year again when it starts.
            served.records.set_base(1, served.records.position(), store.dumps(served.application))

    with server(serving(file, "--state", "year"), folder) as (port, *_), browser_page() as page:

        def until_drawn(action) -> float:
            started = time.perf_counter()
            action()
            page.wait_for_selector(".history[aria-busy=false]")
            return time.perf_counter() - started

        first = until_drawn(lambda: page.goto(f"http://127.0.0.1:{port}/#sensor/year"))
        print(f"| The sensor's view, in a browser with nothing cached | {duration(first)} |")
        for period in ("Year", "Month", "Day"):
            click = page.get_by_role("button", name=period).click
            seconds = [until_drawn(click) for _ in range(3)]
            rows = page.locator(".note span").first.inner_text().split()[0]
            print(f"| {period}, {rows} readings, from click to chart | {duration(max(seconds))} |")
        page.goto("about:blank")

        with readings_sent(port, ["year"], 0.01) as idle:
            time.sleep(2)
        with readings_sent(port, ["year"], 0.01) as busy, client(port) as http:
            asked = [http.get(f"/v1/sensors/year/trend?last={60 * MINUTES}") for _ in range(6)]
        slowest = max(reply.raise_for_status().elapsed.total_seconds() for reply in asked)
        print(f"| The service's own time for the year | {duration(slowest)} |")
        print(f"| A reading, with nobody looking | {spread(idle)} |")
        print(f"| A reading, while the year is asked for without a pause | {spread(busy)} |")


def sensors(folder: Path) -> None:
    content, names = fitted(folder, "pot").read_bytes(), [f"pot {n}" for n in range(SENSORS)]
    for name in names:
        (folder / f"{name}.sensor").write_bytes(content)
    command = serving(*(f"{name}.sensor" for name in names), "--state", "many")
    with server(command, folder) as (port, *_), browser_page() as page:
        with client(port) as http:
            for name in names:
                http.post(f"/v1/sensors/{name}/readings", json={"id": 0, "values": ROWS[0][0]})
        started = time.perf_counter()
        page.goto(f"http://127.0.0.1:{port}/")
        page.wait_for_selector("body[data-drawn]")
        print(f"| {SENSORS} cards, first drawn | {duration(time.perf_counter() - started)} |")
        with readings_sent(port, names, 0.03) as latencies:
            frames = [milliseconds / 1000 for milliseconds in page.evaluate(FRAMES, 8)]
        print(f"| A frame, while scrolling through them as they change | {spread(frames)} |")
        print(f"| A reading meanwhile | {spread(latencies)} |")


def main() -> None:
    parts = {part.__name__: part for part in (year, sensors)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=list(parts), default=list(parts))
    chosen = parser.parse_args().parts
    print("| Work | Time |\n|---|--:|")
    # Beside the project, since a temporary folder may be in memory, where a commit is free.
    with tempfile.TemporaryDirectory(prefix=".benchmark-", dir=Path.cwd()) as name:
        for part in chosen:
            parts[part](Path(name))


if __name__ == "__main__":
    main()
