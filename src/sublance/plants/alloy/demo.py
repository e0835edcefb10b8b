"""The alloy application on the simulated shop."""

from datetime import datetime, timedelta
from pathlib import Path

import polars as pl

from sublance.base.files import write_text
from sublance.base.languages import _
from sublance.base.progress import Progress
from sublance.io.writing import save_csv
from sublance.plants import alloy
from sublance.plants.alloy.alloy_file import read_alloys
from sublance.plants.alloy.config import SCHEMA, elements_of
from sublance.plants.alloy.folder import CONFIG
from sublance.plants.alloy.heats import heats_in
from sublance.plants.alloy.simulator import ALLOYS, Shop, shop_config
from sublance.plants.alloy.wording.advice import advice_text
from sublance.plants.config import PlantConfig
from sublance.plants.demo_text import demo_text
from sublance.plants.draft import as_toml

_FITTED_HEATS, _HEATS_BEFORE_NOW, _LATER_HEATS = 200, 36, 2000
_TAP_TO_TAP = timedelta(minutes=45)


def demo(out: Path, seed: int, progress: Progress) -> str:
    names = ("heats.csv", "alloys.csv", "shop.toml", "alloy.html", "audit.html")
    heats, alloys, config, report, audited = (out / f"simulated-{name}" for name in names)
    save_csv(Shop(400, seed).table(), heats)
    save_csv(ALLOYS, alloys)
    write_text(as_toml(shop_config(), SCHEMA), config)
    ladle = alloy.fit(heats, alloys, config, progress=progress)
    ladle.save(out)
    ladle.report(report, simulated=True)
    audit = alloy.audit(heats, alloys, config)
    audit.report(audited, simulated=True)
    advice = ladle.advise(alloys, 80_000, grade="Rebar", initial={"C": 0.06, "Mn": 0.1})
    advised = "\n".join([_("Advice for 80 t of the grade Rebar:"), advice_text(advice)])
    files = (heats, "--alloys", alloys, "--config", config)
    heat = ("--grade", "Rebar", "--steel-kg", 80000, "--initial", "C=0.06,Mn=0.10")
    commands = [
        ("alloy", "fit", *files, "--out", out),
        ("alloy", "audit", *files),
        ("alloy", "replay", *files),
        ("alloy", "advise", "--fitted", out, "--alloys", alloys, *heat),
    ]
    return demo_text([str(ladle), str(audit), advised], commands, [report, audited])


def live_demo(
    out: Path, seed: int, now: datetime, progress: Progress
) -> tuple[Path, list[pl.DataFrame]]:
    """A fitted folder, and the heats that follow its history, on a clock that passes `now`."""
    steps = range(-_FITTED_HEATS - _HEATS_BEFORE_NOW, _LATER_HEATS)
    tapped = pl.Series("tapped", [now + step * _TAP_TO_TAP for step in steps])
    table, document = Shop(len(steps), seed).table().insert_column(0, tapped), shop_config()
    document["columns"]["time"] = tapped.name
    config, folder = PlantConfig.of(document, SCHEMA, CONFIG), out / "simulated-alloy"
    heats = heats_in([table[:_FITTED_HEATS]], read_alloys(ALLOYS), config)
    alloy.FittedLadle(heats, elements_of(config), progress).save(folder)
    return folder, [table[_FITTED_HEATS:]]
