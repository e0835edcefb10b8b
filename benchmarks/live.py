"""The live service on loopback, with its journal on, beside MLflow's model server.

python benchmarks/live.py --mlflow VENV/bin/mlflow [--parts throughput memory sensors]

All data is simulated. Every server gets the same client, and one worker, which is MLflow's default.
"""

import argparse
import asyncio
import itertools
import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import numpy as np
import polars as pl
import psutil
from fastapi import FastAPI, Request
from harness import simulated

import sublance

TAGS = [f"x{number}" for number in range(8)]
TRAINING_ROWS, CLIENTS, GOAL = 2000, (1, 16), 2
SMALL_ROWS = 300
TABLE = simulated(TRAINING_ROWS + 5000)
ROWS = [(dict(zip(TAGS, row[:-1], strict=True)), row[-1]) for row in TABLE[TRAINING_ROWS:].tolist()]
HEADERS = "Host: 127.0.0.1\r\nContent-Type: application/json"
SAVE_FOR_MLFLOW = """
import mlflow.sklearn, pandas
from sklearn import pipeline, preprocessing, svm
X = pandas.read_csv("train.csv")
y = X.pop("y")
model = pipeline.make_pipeline(preprocessing.StandardScaler(), svm.SVR()).fit(X, y)
mlflow.sklearn.save_model(model, "model", pip_requirements=[])
"""

bare = FastAPI()


@bare.post("/")
async def answer(request: Request) -> dict[str, int]:
    return {"tags": len((await request.json())["values"])}


@contextmanager
def server(command: list[object], folder: Path) -> Iterator[tuple[int, psutil.Process, float]]:
    """A command that takes --port. Gives the port, the process and the seconds that it took."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    path = f"{Path(str(command[0])).parent}{os.pathsep}{os.environ['PATH']}"
    started = time.perf_counter()
    process = psutil.Popen(
        [*map(str, command), "--port", str(port)],
        cwd=folder,
        env=os.environ | {"PATH": path},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    try:
        while process.poll() is None and time.perf_counter() < started + 120:
            # The service listens before it has loaded its sensors, so only a reply counts.
            with suppress(httpx.TransportError), client(port) as http:
                http.get("/health")
                break
            time.sleep(0.05)
        else:
            sys.exit(f"{command} did not start.")
        yield port, process, time.perf_counter() - started
    finally:
        with suppress(psutil.NoSuchProcess):
            for each in [*process.children(recursive=True), process]:
                each.kill()
        process.wait()


def serving(*files: object) -> list[object]:
    return [sys.executable, "-m", "sublance", "serve", *files]


async def load(
    port: int, requests: Iterator[list[tuple[str, object]]], clients: int, seconds: float
):
    """Each client posts as soon as it has its last answer. Gives the rate and the latencies."""
    latencies, start = [], time.perf_counter()

    async def client() -> None:
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        while time.perf_counter() < start + seconds:
            for path, message in next(requests):
                body, sent = json.dumps(message), time.perf_counter()
                head = f"{HEADERS}\r\nContent-Length: {len(body)}"
                writer.write(f"POST {path} HTTP/1.1\r\n{head}\r\n\r\n{body}".encode())
                reply = (await reader.readuntil(b"\r\n\r\n")).lower()
                length = int(reply.partition(b"content-length:")[2].split()[0])
                content = await reader.readexactly(length)
                assert reply.startswith(b"http/1.1 200"), content
                latencies.append(time.perf_counter() - sent)
        writer.close()

    await asyncio.gather(*(client() for _ in range(clients)))
    return len(latencies) / (time.perf_counter() - start), latencies


def readings(name: str, results_every: int = 0) -> Iterator[list[tuple[str, object]]]:
    for number, (values, y) in enumerate(itertools.cycle(ROWS)):
        posts = [(f"/v1/sensors/{name}/readings", {"id": number, "values": values})]
        if results_every and number % results_every == 0:
            posts.append((f"/v1/sensors/{name}/labs", {"id": number, "value": y}))
        yield posts


def throughput(folder: Path, options: argparse.Namespace) -> None:
    if not options.mlflow:
        sys.exit("Give --mlflow: the path of the `mlflow` command, in a venv of its own.")
    mlflow, uvicorn = options.mlflow.absolute(), [sys.executable, "-m", "uvicorn", "live:bare"]
    os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
    subprocess.run([mlflow.with_name("python"), "-c", SAVE_FOR_MLFLOW], cwd=folder, check=True)
    sublance.fit(folder / "train.csv", "y", ahead=1).save(folder / "ahead.sensor")
    (folder / "lab.sensor").write_bytes((folder / "now.sensor").read_bytes())
    peer = [mlflow, "models", "serve", "-m", "model", "--env-manager", "local", "-h", "127.0.0.1"]
    with (
        server(peer, folder) as (theirs, *_),
        server(serving("now.sensor", "lab.sensor", "ahead.sensor"), folder) as (ours, *_),
        server([*uvicorn, "--no-access-log"], Path(__file__).parent) as (limit, *_),
    ):
        records = ([("/invocations", {"dataframe_records": [v]})] for v, _ in itertools.cycle(ROWS))
        cases = {
            "MLflow, a scaler and an SVR": (theirs, records),
            "sublance, the default blend": (ours, readings("now")),
            "sublance, a lab result after every tenth reading": (ours, readings("lab", 10)),
            "sublance, fitted with `--ahead 1`": (ours, readings("ahead")),
            "Bare FastAPI, the limit": (
                limit,
                ([("/", {"values": v})] for v, _ in itertools.cycle(ROWS)),
            ),
        }
        print("| Server | Clients | Requests a second | p50 | p99 | Ratio to MLflow |")
        print("|---|--:|--:|--:|--:|--:|")
        for clients in CLIENTS:
            # Rounds take turns, so that a change in the machine's load falls on all alike.
            rounds = [
                [asyncio.run(load(*case, clients, seconds)) for case in cases.values()]
                for seconds in (0.5, *[options.seconds / 3] * 3)
            ][1:]
            rates = np.median([[rate for rate, _ in each] for each in rounds], axis=0)
            for index, name in enumerate(cases):
                latencies = np.concatenate([each[index][1] for each in rounds])
                p50, p99 = 1000 * np.quantile(latencies, [0.5, 0.99])
                ratio = rates[index] / rates[0]
                missed = f", under {GOAL}x" * bool(name.startswith("sublance") and ratio < GOAL)
                figures = (
                    f"{rates[index]:,.0f} | {p50:.2f} ms | {p99:.1f} ms | {ratio:.1f}x{missed}"
                )
                print(f"| {name} | {clients} | {figures} |", flush=True)


def memory(folder: Path, options: argparse.Namespace) -> None:
    print("| Events | Resident memory | Journal | Seconds |\n|--:|--:|--:|--:|")
    command, events, shown = serving("now.sensor", "--state", "long"), 0, 0
    with server(command, folder) as (port, process, _), client(port) as http:
        start, stream = time.perf_counter(), readings("now", 100)
        while events < options.events:
            posts = [post for each in itertools.islice(stream, 1000) for post in each]
            for path in dict(posts):  # the readings as one list, then their results
                http.post(path, json=[m for to, m in posts if to == path]).raise_for_status()
            events += len(posts)
            if events >= min(shown + options.events // 10, options.events):
                shown, size = events, (folder / "long" / "journal.sqlite").stat().st_size
                sizes = f"{process.memory_info().rss / 1e6:.0f} MB | {size / 1e6:.0f} MB"
                print(f"| {events:,} | {sizes} | {time.perf_counter() - start:.0f} |", flush=True)
    with server(command, folder) as (*_, seconds):
        print(f"\nKilled after {events:,} events, it served again in {seconds:.1f} s.")


def sensors(folder: Path, _: argparse.Namespace) -> None:
    names = [f"pot-{number}" for number in range(300)]
    small = sublance.fit(pl.read_csv(folder / "train.csv")[:SMALL_ROWS], "y")
    for name in names:
        small.save(folder / f"{name}.sensor")
    command = serving(*(f"{name}.sensor" for name in names), "--state", "many")
    with server(command, folder) as (port, process, seconds), client(port) as http:
        turns = itertools.chain.from_iterable(zip(*map(readings, names), strict=True))
        for [(path, reading)] in itertools.islice(turns, len(names)):  # each builds its caches
            http.post(path, json=reading).raise_for_status()
        rate, _ = asyncio.run(load(port, turns, 16, 4))
        listing = http.get("/v1/sensors").raise_for_status().elapsed.total_seconds()
        print("| Sensors | First start | Resident memory | Readings a second | State of all |")
        print("|--:|--:|--:|--:|--:|")
        resident = f"{process.memory_info().rss / 1e6:.0f} MB"
        label = f"{len(names)}, each the default blend on {SMALL_ROWS} rows"
        print(f"| {label} | {seconds:.0f} s | {resident} | {rate:,.0f} | {listing:.2f} s |")


def client(port: int) -> httpx.Client:
    return httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=60, trust_env=False)


def main() -> None:
    parts = {part.__name__: part for part in (throughput, memory, sensors)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=list(parts), default=list(parts))
    parser.add_argument("--mlflow", type=Path, help="The `mlflow` command.")
    parser.add_argument("--seconds", type=float, default=6, help="For each row of throughput.")
    parser.add_argument("--events", type=int, default=1_000_000)
    options = parser.parse_args()
    # Beside the project, since a temporary folder may be in memory, where a commit is free.
    with tempfile.TemporaryDirectory(prefix=".benchmark-", dir=Path.cwd()) as name:
        folder = Path(name)
        pl.DataFrame(TABLE[:TRAINING_ROWS], [*TAGS, "y"], orient="row").write_csv(
            folder / "train.csv"
        )
        sublance.fit(folder / "train.csv", "y").save(folder / "now.sensor")
        for part in options.parts:
            parts[part](folder, options)
            print(flush=True)


if __name__ == "__main__":
    main()
