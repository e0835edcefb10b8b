"""The roles and settings of a blast furnace."""

from collections.abc import Sequence
from typing import Any

from sublance.base.languages import N_
from sublance.base.lengths import Length, as_delay
from sublance.base.options import Option, share_or_count
from sublance.engine.outputs.casts import CastOutlook
from sublance.io.reading import Table
from sublance.plants import draft as drafting
from sublance.plants.config import PlantConfig, Role, Schema, lowest_first

_ELEMENT = r"^(hot.?metal\W*|铁水)?\W*(w\W*)?({})(\W*(content|含量))?\W*$"

SCHEMA = Schema(
    "silicon",
    {
        "silicon": Role(
            N_("The hot metal's silicon."),
            _ELEMENT.format("si|silicon|硅|кремний"),
            required=True,
            units={"%": 1.0, "fraction": 100.0},
            usual=(0.05, 4.0),
        ),
        "time": Role(N_("When the cast was sampled.")),
        "cast": Role(
            N_("The cast's number, which orders the rows. Rows that share one are its samples."),
            r"^(cast|tap)[\W_]*(no|nr|number|id)?\W*$|铁次|炉次|выпуск",
        ),
        "lab": Role(
            N_("What else comes from the same sample, and so counts only as history."),
            _ELEMENT.format("s|mn|p|ti|c|v|sulphur|sulfur|硫|锰|磷|钛|сера")
            + "|slag|basicity|渣|碱度|шлак",
            shape="list",
        ),
        "blast": Role(
            N_("Blast volume, for the paper's set-up."),
            r"^blast\W*(\(.*|volume.*|flow.*)?$|风量|расход дутья",
        ),
        "coal": Role(N_("Injected coal, for the paper's set-up."), r"coal|pci|喷煤|пут"),
        "ignore": Role(N_("Columns never to use. All others are inputs."), shape="list"),
    },
    {
        "window": Option(
            tuple[float, float],
            (0.3, 0.7),
            N_("The lowest and highest silicon wanted, in per cent."),
            low=0,
            high=10,
            after=lowest_first,
        ),
        "hit": Option(
            float,
            0.1,
            N_("An estimate within this many points of the lab is a hit."),
            low=0,
            high=10,
        ),
        "dead_band": Option(
            float, 0.05, N_("A change of at most this many points is steady."), low=0, high=10
        ),
        "resolution": Option(
            float, 0.01, N_("The last digit that the lab reports, in points."), low=0, high=1
        ),
        "casts": Option(
            int, 3, N_("How many casts ahead to estimate, from 1 to 3."), low=1, high=3
        ),
        "delay": Option(
            Length,
            "1",
            N_("How late the lab is: casts, or a duration such as '45min'."),
            before=as_delay,
        ),
        "test": Option(
            float,
            0.3,
            N_("The last casts to backtest on: a share or a count."),
            after=share_or_count,
        ),
    },
    unplaced=N_("They are inputs."),
)


def draft(tables: Sequence[Table]) -> dict[str, Any]:
    return drafting.draft(SCHEMA, tables)


def outlook_of(config: PlantConfig) -> CastOutlook:
    settings = config.settings
    return CastOutlook(
        casts=settings["casts"],
        factor=config.one("silicon").factor,
        window=settings["window"],
        dead_band=settings["dead_band"],
        resolution=settings["resolution"],
    )


def fit_keywords(config: PlantConfig) -> dict[str, Any]:
    """The options of an ordinary fit that the configuration stands for."""
    return {
        "target": config.name("silicon"),
        "unit": "%" if config.one("silicon").unit == "%" else None,
        "time": config.name("time"),
        "key": config.name("cast"),
        "formula": config.formulas,
        "lab": config.names("lab"),
        "ignore": config.names("ignore"),
        "delay": config.settings["delay"],
        "test": config.settings["test"],
    }
