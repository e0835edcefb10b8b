"""A whole simulated pot line: `fit --each` on one worker and on two, then all served at once.

python benchmarks/line.py [POTS]     (default: 300)
"""

import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import httpx

from sublance.plants.alumina.simulator import simulate_daily

SUBLANCE = [sys.executable, "-m", "sublance"]
TARGET, LAB = "Al2O3 (%)", "Molar ratio"


def fit(folder: Path, jobs: int) -> float:
    options = [
        "--target",
        TARGET,
        "--lab",
        LAB,
        "--each",
        "Pot",
        "--jobs",
        str(jobs),
        "--out",
        str(jobs),
    ]
    start = time.perf_counter()
    subprocess.run(
        [*SUBLANCE, "fit", "line.csv", *options], cwd=folder, check=True, capture_output=True
    )
    return time.perf_counter() - start


def serve(folder: Path, values: dict[str, float], stamp: str) -> str:
    sensors = sorted((folder / "2").glob("*.sensor"))
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    start, command = time.perf_counter(), [*SUBLANCE, "serve", *sensors, "--port", str(port)]
    with (
        subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL) as service,
        httpx.Client(base_url=f"http://127.0.0.1:{port}/v1/sensors", trust_env=False) as client,
    ):
        try:
            for _ in range(1200):
                try:
                    client.get(f"/{sensors[0].stem}")
                    break
                except httpx.TransportError:
                    time.sleep(0.1)
            ready = time.perf_counter()
            for sensor in sensors:
                reading = {"id": "1", "time": stamp, "values": values}
                assert client.post(f"/{sensor.stem}/readings", json=reading).json()["estimate"]
            each = (time.perf_counter() - ready) / len(sensors)
            pages = int(Path(f"/proc/{service.pid}/statm").read_text().split()[1])
        finally:
            service.terminate()
    return (
        f"One process serves all {len(sensors)}: ready in {ready - start:.1f} s, "
        f"{1000 * each:.1f} ms a reading, {pages * 4096 / 1e6:.0f} MB."
    )


def main(pots: int) -> None:
    days = simulate_daily(pots, 366)
    today = days["Date"] == days["Date"].max()
    with tempfile.TemporaryDirectory() as name:
        days.filter(~today).write_csv(Path(name) / "line.csv")
        one, two = (fit(Path(name), jobs) for jobs in (1, 2))
        print(f"{pots} simulated pots, a year each: {one:.0f} s on one worker,", end=" ")
        print(f"{two:.0f} s on two ({one / two:.2f}x).", flush=True)
        last = days.filter(today).drop_nulls().drop("Pot", TARGET, LAB).row(0, named=True)
        stamp = last.pop("Date").isoformat()
        print(serve(Path(name), last, stamp))


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 300)
