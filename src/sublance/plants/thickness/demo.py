"""The thickness application on the simulated stand."""

from pathlib import Path

import polars as pl

from sublance.base.progress import Progress
from sublance.io.writing import save_csv
from sublance.plants import thickness
from sublance.plants.thickness.simulator import simulate_stand
from sublance.plants.thickness.stand import CONFIG


def demo(out: Path, seed: int, progress: Progress) -> str:
    names = ("stand.csv", "new-coil.csv", "thickness.html")
    history, new, report = (out / f"simulated-{name}" for name in names)
    log, last = simulate_stand(seed=seed), pl.col("Coil") == pl.col("Coil").last()
    save_csv(log.filter(~last), history)
    save_csv(log.filter(last), new)
    stand = thickness.fit(history, progress=progress)
    stand.save(out)
    stand.report(report, simulated=True)
    return (
        f"{stand}\n\nTo do the same yourself:\n"
        f"  sublance thickness fit {history} --config {out / CONFIG} --out {out}\n"
        f"  sublance thickness estimate {out} {new}\n\n"
        f"Open the report in a browser: {report}"
    )
