"""The roles and settings of a pot line, whose data comes in up to three tables."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import polars as pl

from sublance.base.languages import N_
from sublance.base.lengths import Length, as_length
from sublance.base.options import Option
from sublance.io.reading import Table
from sublance.plants import draft as drafting
from sublance.plants.config import Role, Schema, lowest_first

_POT = Role(
    N_(
        "The pot's number, under each name that it has in your tables. Leave it out for a single "
        "pot."
    ),
    r"^(pot|cell)[\W_]*(no|number|id|name)?\W*$|槽号|槽编号|^电解槽$"
    r"|^\W*(номер)?\W*(электролиз[её]ра?|ванн[аы])\W*$",
    shape="list",
)
_ALUMINA = Role(
    N_("Daily reports: the bath's alumina, by analysis."),
    r"^(?!.*(feed|fed|dos|shot|下料|加料|подач|расход|доз))"
    r".*(al[2₂]o[3₃]|alumina|氧化铝|氧化鋁|глиноз[её]м)",
    units={"%": 1.0, "fraction": 100.0},
    usual=(0.5, 10),
)
_CURRENT = Role(
    N_("Daily reports: the line current."),
    r"^(?!.*(effic|效率|выход)).*(current|amperage|amps|电流|電流|\bток|\bтока)",
    units={"kA": 1.0, "A": 1e-3},
    usual=(10, 1000),
)
_VOLTAGE = Role(
    N_("Daily reports: the pot voltage."),
    r"^(?!.*(set|target|effect|设定|效应|устав|задан)).*(volt|电压|電壓|напряжени)",
    units={"V": 1.0, "mV": 1e-3},
    usual=(3, 8),
)
_FEED = r"feed|\bfed\b|shots|下料|加料|апг|доз|(подача|расход) глиноз"
_SHOTS = ("shot", "count", "次数", "доз")

DAILY = {
    "date": Role(N_("Daily reports: the day of the report.")),
    "alumina": _ALUMINA,
    "current": _CURRENT,
    "voltage": _VOLTAGE,
    "feed": Role(N_("Daily reports: the alumina fed that day."), _FEED),
    "tapped": Role(
        N_("Daily reports: the metal tapped that day."),
        r"tapp|出铝|出鋁|выли[вт]",
        units={"kg": 1.0, "t": 1000.0},
        usual=(100, 20_000),
    ),
    "metal_level": Role(
        N_("Daily reports: the metal level."),
        r"metal.?(level|height|pad)|[铝鋁]液?水平|уровень металла",
    ),
    "resistance": Role(
        N_("Daily reports: the pot resistance."), r"resistance|电阻|電阻|сопротивлени"
    ),
    "molar_ratio": Role(
        N_("Daily reports: the molar ratio."), r"ratio\b|分子比|криолитов|^ко$|^cr$"
    ),
    "bath_level": Role(
        N_("Daily reports: the bath level."),
        r"(bath|electrolyte).?(level|height)|电解质水平|電解質水平|уровень электролита",
    ),
}
LOG = {
    "log_time": Role(
        N_("Controllers' log: the time of the row. Rows should be at most five minutes apart.")
    ),
    "log_current": replace(_CURRENT, text=N_("Controllers' log: the line current.")),
    "log_voltage": replace(_VOLTAGE, text=N_("Controllers' log: the pot voltage.")),
    "log_feed": Role(
        N_("Controllers' log: the alumina fed since the row before."),
        _FEED,
        units={"kg": 1.0, "t": 1000.0, "shots": 1.0},
    ),
    "beam_position": Role(
        N_("Controllers' log: the position of the anode beam."),
        r"(beam|bridge).?pos|(阳极|母线)位置|положение анод",
    ),
    "operations": Role(
        N_(
            "Controllers' log: columns that are blank or 0 except at a beam move, tapping or "
            "anode change."
        ),
        r"beam|tapp|(\b|_)tap(?!e)|anode.?(chang|set)|operation|event|阳极(移动|升|降)|[升降]阳极|出铝|换极|作业"
        r"|перемещени|выливк|замена анод|операци",
        shape="list",
    ),
}
ANALYSES = {
    "reported": Role(
        N_("Bath analyses: when the result was reported."),
        r"report|received|报出|报告|化验时间|выда[чн]|готов",
    ),
    "sampled": Role(
        N_("Bath analyses: when the bath was sampled, with the time of day."), r"sampl|取样|отбор"
    ),
    "analysis": replace(_ALUMINA, text=N_("Bath analyses: the bath's alumina.")),
}
DAILY_TITLES = {
    "default": N_("Default sensor"),
    "network": N_("Published network"),
    "last_lab": N_("Pot's last analysis"),
    "mean": N_("Pot's mean"),
}
"""What is compared on the daily reports."""
_MOST_REPORTS_A_DAY = 24
# A table of analyses may have these too, so they do not show that a table is a daily report.
_ALSO_IN_ANALYSES = {"alumina", "molar_ratio", "metal_level", "bath_level"}

SCHEMA = Schema(
    "alumina",
    {"pot": _POT} | DAILY | LOG | ANALYSES,
    {
        "window": Option(
            tuple[float, float],
            (1.5, 3.5),
            N_("The lowest and highest alumina wanted, in per cent."),
            low=0,
            high=12,
            after=lowest_first,
        ),
        "delay": Option(
            Length, "24h", N_("How late an analysis is, where no column says so."), before=as_length
        ),
        "ratio_from_lab": Option(
            bool, True, N_("Whether the molar ratio comes late, with the analysis.")
        ),
        "bath_kg_per_ka": Option(
            float,
            20.0,
            N_("The kilograms of liquid bath for each kA: 20 is 8 t at 400 kA."),
            low=5,
            high=100,
        ),
        "shot_kg": Option(
            float,
            1.8,
            N_("The kilograms in one counted shot, if log_feed is in shots."),
            low=0.05,
            high=50,
        ),
        "feed_is_counter": Option(bool, False, N_("Whether log_feed is a running total.")),
        "efficiency": Option(
            float, 0.93, N_("The usual current efficiency, from 0.7 to 1."), low=0.7, high=1
        ),
        "dissolving_minutes": Option(
            float, 5.0, N_("The minutes in which fed alumina dissolves."), low=0.5, high=60
        ),
        "curve_lowest": Option(
            float,
            4.0,
            N_("The per cent of alumina at which the resistance is lowest."),
            low=2.6,
            high=7,
        ),
        "curve_rise": Option(
            float,
            12.0,
            N_("The per cent by which the resistance rises up to an anode effect."),
            low=1,
            high=60,
        ),
        "anode_effect": Option(
            float, 1.3, N_("The per cent of alumina at an anode effect."), low=0.5, high=2
        ),
        "anode_effect_volts": Option(
            float, 8.0, N_("A voltage above so many volts is an anode effect."), low=5, high=50
        ),
        "analysis_error": Option(
            float,
            0.1,
            N_("An analysis's standard deviation, in percentage points."),
            low=0.01,
            high=1,
        ),
        "slope_alarm_mv": Option(
            float,
            35.0,
            N_(
                "A plain slope alarm goes off at a rise of so many mV in ten minutes. Warnings "
                "are compared with it, and aim at fewer false alarms."
            ),
            low=1,
            high=500,
        ),
        "most_false_alarms": Option(
            float,
            None,
            N_("A limit on the false alarms that warnings aim at, for each pot and day."),
            low=0,
            high=24,
        ),
        "warning_margin": Option(
            float,
            None,
            N_(
                "Warn when the alumina is within so many percentage points of an anode effect, in "
                "place of the learned warning."
            ),
            low=0,
            high=2,
        ),
    },
)


def draft(tables: Sequence[Table]) -> dict[str, Any]:
    """Each table is drafted alone, since all three may call a column by the same name."""
    document = drafting.draft(replace(SCHEMA, roles={"pot": _POT}), tables)
    columns = document["columns"]
    for table in tables:
        log, daily, analyses = (_found(roles, table) for roles in (LOG, DAILY, ANALYSES))
        clocks = [name for name in table.times if name != analyses.get("reported")]
        if not clocks:
            continue
        if is_log(table, columns.get("pot", [])):
            columns |= {"log_time": clocks[0]} | log
            feed = columns.get("log_feed")
            if feed and any(word in feed["column"].lower() for word in _SHOTS):
                feed["unit"] = "shots"
        elif len(daily.keys() - _ALSO_IN_ANALYSES) > 1:
            columns |= {"date": clocks[0]} | daily
            if "sampled" not in analyses:  # a date alone cannot place a sample in the feed cycle
                continue
        if "analysis" in analyses:
            clocked = {k: v for k, v in analyses.items() if k == "analysis" or v in table.times}
            columns |= {"sampled": clocks[0]} | clocked
    return document


def _found(roles: dict[str, Role], table: Table) -> dict[str, Any]:
    return drafting.draft(replace(SCHEMA, roles=roles), [table])["columns"]


def pot_column(table: Table, names: Sequence[str]) -> str | None:
    return next(filter(None, map(table.find, names)), None)


def is_log(table: Table, pot_names: Sequence[str]) -> bool:
    """Whether it has more than a row an hour for a pot."""
    if not table.times:
        return False
    pot = pot_column(table, pot_names)
    days = pl.DataFrame({"day": table.frame[table.times[0]].dt.date()})
    counts = days.with_columns(pot=table.frame[pot] if pot else 0).group_by("day", "pot").len()
    return bool(counts["len"].to_numpy().max() > _MOST_REPORTS_A_DAY)
