"""The alumina application on the simulated line."""

from datetime import datetime, timedelta
from pathlib import Path

import polars as pl

from sublance.base.progress import Progress
from sublance.io.writing import save_csv
from sublance.plants import alumina
from sublance.plants.alumina.simulator import simulate_line
from sublance.plants.demo_text import demo_text

_LIVE_POTS, _LIVE_DAYS, _TRACKED_DAYS, _MINUTES_BEFORE_NOW = 4, 7, 5, 30
_STEP_MINUTES = 4


def demo(out: Path, seed: int, progress: Progress) -> str:
    files = [out / f"simulated-{name}.csv" for name in ("daily", "log", "analyses")]
    report = out / "simulated-alumina.html"
    for table, path in zip(
        simulate_line(12, 130, seed, log_days=7, step_minutes=_STEP_MINUTES), files, strict=False
    ):
        save_csv(table, path)
    line = alumina.fit(files, progress=progress)
    line.save(out, prefix="simulated-")
    line.report(report, simulated=True)
    return demo_text([str(line)], [("alumina", "fit", *files, "--out", "line")], [report])


def live_demo(
    out: Path, seed: int, now: datetime, progress: Progress
) -> tuple[Path, list[pl.DataFrame]]:
    """A tracked folder, and the log and analyses that follow it, on a clock that passes `now`."""
    line = simulate_line(_LIVE_POTS, _LIVE_DAYS, seed, step_minutes=_STEP_MINUTES)
    cut = now - timedelta(minutes=_MINUTES_BEFORE_NOW)
    shift = cut - (line.log["Time"][0] + timedelta(days=_TRACKED_DAYS))
    log = line.log.with_columns(pl.col("Time") + shift)
    analyses = line.analyses.with_columns(pl.col("Sampled", "Reported") + shift)
    old_rows, old_samples = pl.col("Time") <= cut, pl.col("Sampled") <= cut
    tracked = alumina.track([log.filter(old_rows), analyses.filter(old_samples)], progress=progress)
    tracked.save(folder := out / "simulated-alumina")
    return folder, [log.filter(~old_rows), analyses.filter(~old_samples)]
