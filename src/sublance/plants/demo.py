"""`fit` and `predict` on the simulated furnace."""

from pathlib import Path

from sublance.api.fitting import fit
from sublance.base.progress import Progress
from sublance.io.writing import save_csv
from sublance.plants.silicon.simulator import simulate_furnace

_NEW_CASTS = 24


def demo(out: Path, seed: int, progress: Progress) -> str:
    names = ("casts.csv", "new-casts.csv", "si.sensor", "si.html", "estimates.csv")
    history, new, saved, report, estimates = (out / f"simulated-{name}" for name in names)
    casts = simulate_furnace(seed=seed)
    save_csv(casts[:-_NEW_CASTS], history)
    save_csv(casts[-_NEW_CASTS:], new)
    sensor = fit(history, "Si", lab=["S"], ahead=1, progress=progress)
    sensor.save(saved)
    sensor.report(report, simulated=True)
    save_csv(sensor.predict(new), estimates)
    return (
        f"{sensor}\n\nTo do the same yourself:\n"
        f"  sublance fit {history} --target Si --lab S --ahead 1 --out si.sensor\n"
        f"  sublance predict si.sensor {new} --out estimates.csv\n\n"
        f"Open the report in a browser: {report}"
    )
