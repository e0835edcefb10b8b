"""The thickness application on the simulated stand."""

from datetime import datetime
from pathlib import Path

import polars as pl

from sublance.base.progress import Progress
from sublance.io.writing import save_csv
from sublance.plants.demo_text import demo_text
from sublance.plants.thickness.fitting import fit
from sublance.plants.thickness.folder import CONFIG, REPORT
from sublance.plants.thickness.simulator import simulate_stand

_LIVE_CAMPAIGNS, _LIVE_COILS_AN_ORDER = 3, 2
_ROWS_BEFORE_NOW = 40


def demo(out: Path, seed: int, progress: Progress) -> str:
    names = ("stand.csv", "new-coil.csv", REPORT)
    history, new, report = (out / f"simulated-{name}" for name in names)
    log, last = simulate_stand(seed=seed), pl.col("Coil") == pl.col("Coil").last()
    save_csv(log.filter(~last), history)
    save_csv(log.filter(last), new)
    stand = fit(history, progress=progress)
    stand.save(out)
    stand.report(report, simulated=True)
    commands = [
        ("thickness", "fit", history, "--config", out / CONFIG, "--out", out),
        ("thickness", "estimate", out, new),
    ]
    return demo_text([str(stand)], commands, [report])


def live_demo(
    out: Path, seed: int, now: datetime, progress: Progress
) -> tuple[Path, list[pl.DataFrame]]:
    """Fit on the first campaign. Gives the folder, and the log of the campaigns that follow."""
    log = simulate_stand(_LIVE_CAMPAIGNS, _LIVE_COILS_AN_ORDER, seed)
    fitted_rows = int((log["Roll set"] == 1).sum())
    log = log.with_columns(pl.col("Time") + (now - log["Time"][fitted_rows + _ROWS_BEFORE_NOW]))
    folder = out / "simulated-thickness"
    fit(log[:fitted_rows], progress=progress).save(folder)
    return folder, [log[fitted_rows:]]
