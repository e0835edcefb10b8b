"""The alumina application on the simulated line."""

from pathlib import Path

from sublance.base.progress import Progress
from sublance.io.writing import save_csv
from sublance.plants import alumina
from sublance.plants.alumina.simulator import simulate_line


def demo(out: Path, seed: int, progress: Progress) -> str:
    files = [out / f"simulated-{name}.csv" for name in ("daily", "log", "analyses")]
    report = out / "simulated-alumina.html"
    for table, path in zip(simulate_line(12, 130, seed, log_days=10), files, strict=False):
        save_csv(table, path)
    line = alumina.fit(files, progress=progress)
    line.save(out, prefix="simulated-")
    line.report(report, simulated=True)
    return (
        f"{line}\n\nTo do the same yourself:\n"
        f"  sublance alumina fit {' '.join(map(str, files))} --out line\n\n"
        f"Open the report in a browser: {report}"
    )
