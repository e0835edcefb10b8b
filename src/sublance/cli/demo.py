"""`sublance demo`."""

from pathlib import Path
from typing import Annotated

import typer

from sublance.cli.output import progress_shown, write_rows

_NEW_CASTS = 24


def demo(
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to fill.")] = Path("demo"),
    seed: Annotated[int, typer.Option(metavar="N", min=0, help="Another simulated history.")] = 0,
) -> None:
    """Run the whole job on a simulated blast furnace."""
    from sublance.fitting import fit
    from sublance.plants.silicon.simulator import simulate_furnace

    names = ("casts.csv", "new-casts.csv", "si.sensor", "si.html", "estimates.csv")
    history, new, saved, report, estimates = (out / f"simulated-{name}" for name in names)
    casts = simulate_furnace(seed=seed)
    write_rows(casts[:-_NEW_CASTS], history)
    write_rows(casts[-_NEW_CASTS:], new)
    with progress_shown() as progress:
        sensor = fit(history, "Si", lab=["S"], ahead=1, progress=progress)
        sensor.save(saved)
        sensor.report(report, simulated=True)
        write_rows(sensor.predict(new), estimates)
    print(
        f"Simulated blast furnace: these figures prove nothing about a real plant.\n\n{sensor}\n\n"
        "To do the same yourself:\n"
        f"  sublance fit {history} --target Si --lab S --ahead 1 --out {saved}\n"
        f"  sublance predict {saved} {new} --out {estimates}\n\n"
        f"Open the report in a browser: {report}"
    )
