"""`fit` and `predict` on the simulated furnace."""

from pathlib import Path

from sublance.api.fitting import fit
from sublance.base.progress import Progress
from sublance.io.writing import save_csv
from sublance.plants.demo_text import demo_text
from sublance.plants.silicon.simulator import simulate_furnace

_NEW_CASTS = 24


def demo(out: Path, seed: int, progress: Progress) -> str:
    """Write a history, its sensor, a report and new estimates into `out`. Gives what to print."""
    history, new = out / "simulated-casts.csv", out / "simulated-new-casts.csv"
    report = out / "simulated-si.html"
    casts = simulate_furnace(seed=seed)
    save_csv(casts[:-_NEW_CASTS], history)
    save_csv(casts[-_NEW_CASTS:], new)
    sensor = fit(history, "Si", lab=["S"], ahead=1, progress=progress)
    sensor.save(out / "simulated-si.sensor")
    sensor.report(report, simulated=True)
    save_csv(sensor.predict(new), out / "simulated-estimates.csv")
    commands = [
        ("fit", history, "--target", "Si", "--lab", "S", "--ahead", 1, "--out", "si.sensor"),
        ("predict", "si.sensor", new, "--out", "estimates.csv"),
    ]
    return demo_text([str(sensor)], commands, [report])
