"""The silicon application on the simulated furnace."""

from pathlib import Path

from sublance.base.progress import Progress
from sublance.io.writing import save_csv
from sublance.plants import silicon
from sublance.plants.silicon.simulator import simulate_furnace


def demo(out: Path, seed: int, progress: Progress) -> str:
    casts, report = out / "simulated-casts.csv", out / "simulated-silicon.html"
    save_csv(simulate_furnace(seed=seed), casts)
    furnace = silicon.fit(casts, progress=progress)
    furnace.save(out)
    furnace.report(report, simulated=True)
    return (
        f"{furnace}\n\nTo do the same yourself:\n"
        f"  sublance silicon fit {casts} --config {out / 'furnace.toml'} --out {out}\n\n"
        f"Open the report in a browser: {report}"
    )
