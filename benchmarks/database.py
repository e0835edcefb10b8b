"""Fitting a simulated year of minute rows from PostgreSQL, beside the same rows from CSV.

    python benchmarks/database.py

It starts a server of its own on loopback, as the tests do. The goal is at most twice the time.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from reading import TAGS, simulate

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from databases import PASSWORD, Plant, Postgres


def load(path: Path, url: str) -> None:
    plant = Plant(url)
    tags = ", ".join(f"tag_{number} double precision" for number in range(TAGS))
    plant.run(f"create table minutes (time timestamp primary key, {tags}, lab double precision)")
    with plant.engine.begin() as connection, path.open("rb") as file:
        cursor = connection.connection.cursor()
        with cursor.copy("copy minutes from stdin with csv header") as copy:
            while block := file.read(1 << 20):
                copy.write(block)


def fit(folder: str, *source: str) -> tuple[float, str]:
    command = [sys.executable, "-m", "sublance", "fit", *source, "--target", "lab", "--json"]
    env, start = os.environ | {"SUBLANCE_DB_PASSWORD": PASSWORD}, time.perf_counter()
    done = subprocess.run(command, cwd=folder, env=env, check=True, capture_output=True, text=True)
    return time.perf_counter() - start, done.stdout


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, Postgres() as server:
        simulate(path := Path(folder) / "minutes.csv", years=1, historian=False)
        load(path, url := server.emptied())
        from_file, summary = fit(folder, path.name)
        from_database, again = fit(folder, url, "--table", "minutes")
    print(f"From CSV {from_file:.1f} s, and from PostgreSQL {from_database:.1f} s: ", end="")
    print(f"{from_database / from_file:.2f} times as long. The same summary: {summary == again}.")
