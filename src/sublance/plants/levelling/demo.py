"""The levelling application on the simulated mill, with its presets played back."""

from datetime import datetime
from pathlib import Path

import numpy as np
import polars as pl

from sublance.base.languages import _, joined
from sublance.base.progress import Progress
from sublance.io.writing import save_csv
from sublance.plants import levelling
from sublance.plants.demo_text import demo_text
from sublance.plants.levelling.folder import CONFIG
from sublance.plants.levelling.simulator import SimulatedMill

_BARS, _NEW_BARS = 2500, 300
_LIVE_HISTORY, _LIVE_PAST, _LIVE_BARS = 600, 40, 1500
"""The bars that are fitted on, those rolled since, and all that the live demo plays."""


def split(
    simulated: SimulatedMill, known: int
) -> tuple[dict[str, pl.DataFrame], dict[str, pl.DataFrame]]:
    """The tables of the first bars, and what is known of the others before they are threaded."""
    tables, old = simulated.tables(), pl.col("Coil").is_in(simulated.names[:known].tolist())
    early = pl.col("^(Time|Coil|Campaign|R\\d.*|Slab.*|Target.*|.*setup.*)$")
    new = {
        "new-bars": tables["coils"].filter(~old).select(early),
        "new-centre-lines": tables["centre-lines"].filter(~old),
    }
    return {name: table.filter(old) for name, table in tables.items()}, new


def play_back(simulated: SimulatedMill, presets: pl.DataFrame) -> dict[str, tuple[float, float]]:
    """The last bars' RMS wedge and off-centre: under the operators, and under these presets."""
    settings = {}
    for (stand,), rows in presets.group_by("stand"):
        settings[str(stand)] = np.full(simulated.bars, np.nan)
        settings[str(stand)][-rows.height :] = rows["preset"].to_numpy()
    new, found = slice(-presets["Coil"].n_unique(), None), []
    for rolled in (simulated.thread(), simulated.thread(settings)):
        outcomes = np.array([1000 * rolled.wedge_mm[-1, new], rolled.head_mm[-1, new]])
        found.append(np.sqrt(np.mean(outcomes**2, axis=1)).tolist())
    wedge, off_centre = zip(*found, strict=True)
    return {"wedge_um": wedge, "off_centre_mm": off_centre}


def demo(out: Path, seed: int, progress: Progress) -> str:
    simulated = SimulatedMill(_BARS + _NEW_BARS, seed)
    history, new = (
        {out / f"simulated-{name}.csv": table for name, table in tables.items()}
        for tables in split(simulated, _BARS)
    )
    for path, table in (history | new).items():
        save_csv(table, path)
    mill, report = levelling.fit(list(history), progress=progress), out / "simulated-levelling.html"
    mill.save(out)
    mill.report(report, simulated=True)
    presets = mill.preset(list(new))
    save_csv(presets, out / "simulated-presets.csv")
    wedge, off_centre = play_back(simulated, presets).values()
    withheld = presets.filter(status="withheld")["Coil"].n_unique()
    played_back = [
        _(
            "The next {count} simulated bars, under the operators and then under these presets "
            "({withheld} withheld):",
            count=_NEW_BARS,
            withheld=withheld,
        ),
        _("RMS wedge: {before:.1f} and {after:.1f} µm.", before=wedge[0], after=wedge[1]),
        _(
            "RMS off-centre: {before:.1f} and {after:.1f} mm.",
            before=off_centre[0],
            after=off_centre[1],
        ),
    ]
    commands = [
        ("levelling", "fit", *history, "--config", out / CONFIG, "--out", out),
        ("levelling", "preset", out, *new),
    ]
    return demo_text([str(mill), joined(played_back, "\n  ")], commands, [report])


def live_demo(
    out: Path, seed: int, now: datetime, progress: Progress
) -> tuple[Path, list[pl.DataFrame]]:
    """A fitted folder, and the coils and centre lines that follow its history and pass `now`."""
    simulated = SimulatedMill(_LIVE_HISTORY + _LIVE_BARS, seed)
    tables = simulated.tables()
    time = pl.col("Time")
    coils = tables["coils"].with_columns(time - time.get(_LIVE_HISTORY + _LIVE_PAST) + now)
    lines = tables["centre-lines"]
    old = pl.col("Coil").is_in(simulated.names[:_LIVE_HISTORY].tolist())
    mill = levelling.fit([coils.filter(old), lines.filter(old)], progress=progress)
    folder = out / "simulated-levelling"
    mill.save(folder)
    return folder, [coils.filter(~old), lines.filter(~old)]
