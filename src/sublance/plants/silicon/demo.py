"""The silicon application on the simulated furnace."""

from datetime import datetime
from pathlib import Path

import polars as pl

from sublance.base.progress import Progress
from sublance.io.writing import save_csv
from sublance.plants import silicon
from sublance.plants.demo_text import demo_text
from sublance.plants.silicon.folder import CONFIG
from sublance.plants.silicon.simulator import simulate_furnace

_FITTED_CASTS, _CASTS_BEFORE_NOW, _LATER_CASTS = 300, 36, 2000


def demo(out: Path, seed: int, progress: Progress) -> str:
    casts, report = out / "simulated-casts.csv", out / "simulated-silicon.html"
    save_csv(simulate_furnace(seed=seed), casts)
    furnace = silicon.fit(casts, progress=progress)
    furnace.save(out)
    furnace.report(report, simulated=True)
    command = ("silicon", "fit", casts, "--config", out / CONFIG, "--out", out)
    return demo_text([str(furnace)], [command], [report])


def live_demo(
    out: Path, seed: int, now: datetime, progress: Progress
) -> tuple[Path, list[pl.DataFrame]]:
    """A fitted folder, and the casts that follow its history, on a clock that passes `now`."""
    casts = simulate_furnace(_FITTED_CASTS + _CASTS_BEFORE_NOW + _LATER_CASTS, seed)
    shift = now - casts["Time"][_FITTED_CASTS + _CASTS_BEFORE_NOW]
    casts, folder = casts.with_columns(pl.col("Time") + shift), out / "simulated-silicon"
    silicon.fit(casts[:_FITTED_CASTS], progress=progress).save(folder)
    return folder, [casts[_FITTED_CASTS:]]
