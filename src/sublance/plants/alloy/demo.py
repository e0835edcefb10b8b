"""The alloy application on the simulated shop."""

from pathlib import Path

from sublance.base.files import write_text
from sublance.base.progress import Progress
from sublance.io.writing import save_csv
from sublance.plants import alloy
from sublance.plants.alloy.config import SCHEMA
from sublance.plants.alloy.simulator import ALLOYS, Shop, shop_config
from sublance.plants.alloy.wording import advice_text
from sublance.plants.draft import as_toml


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
    files = f"{heats} --alloys {alloys} --config {config}"
    return (
        f"{ladle}\n\n{audit}\n\nAdvice for 80 t of Rebar:\n{advice_text(advice)}\n\n"
        f"To do the same yourself:\n  sublance alloy fit {files} --out {out}\n"
        f"  sublance alloy audit {files}\n"
        f"  sublance alloy advise --fitted {out} --alloys {alloys} --grade Rebar "
        "--steel-kg 80000 --initial C=0.06,Mn=0.10\n\n"
        f"Open the reports in a browser: {report} and {audited}"
    )
