"""`fit` and `predict` on the simulated furnace."""

from pathlib import Path

import polars as pl

from sublance.api.fitting import fit
from sublance.base.progress import Progress
from sublance.io.writing import save_csv
from sublance.plants.demo_text import demo_text
from sublance.plants.silicon.simulator import simulate_furnace

_NEW_CASTS = 24


def demo_tables(seed: int = 0) -> dict[str, pl.DataFrame]:
    """A simulated furnace's history and some later casts, by the names of their files."""
    casts = simulate_furnace(seed=seed)
    return {
        "simulated-casts.csv": casts[:-_NEW_CASTS],
        "simulated-new-casts.csv": casts[-_NEW_CASTS:],
    }


def demo(out: Path, seed: int, progress: Progress) -> str:
    """Write a history, its sensor, a report and new estimates into `out`. Gives what to print."""
    tables = {out / name: rows for name, rows in demo_tables(seed).items()}
    for path, rows in tables.items():
        save_csv(rows, path)
    history, new = tables
    report = out / "simulated-si.html"
    sensor = fit(history, "Si", lab=["S"], ahead=1, progress=progress)
    sensor.save(out / "simulated-si.sensor")
    sensor.report(report, simulated=True)
    save_csv(sensor.predict(new), out / "simulated-estimates.csv")
    commands = [
        ("fit", history, "--target", "Si", "--lab", "S", "--ahead", 1, "--out", "si.sensor"),
        ("predict", "si.sensor", new, "--out", "estimates.csv"),
    ]
    return demo_text([str(sensor)], commands, [report])
