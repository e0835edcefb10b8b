"""The roles and settings of a steel shop."""

import re
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from sublance.base.errors import SublanceError
from sublance.base.languages import N_, _
from sublance.base.lengths import Length, as_delay
from sublance.base.names import match
from sublance.base.options import Option
from sublance.io.order import texts
from sublance.io.reading import Table
from sublance.plants import draft as drafting
from sublance.plants.alloy.alloys import Alloys
from sublance.plants.alloy.elements import (
    AIM,
    HIGHEST,
    LOWEST,
    TRAMPS,
    checked_symbol,
    marked_symbol,
    symbol_of,
)
from sublance.plants.alloy.request import CHANCE, CHANCES
from sublance.plants.alloy.values import Windows, by_element, initial_content, windows_of
from sublance.plants.config import Column, PlantConfig, Role, Schema

FEWEST_OF_A_GRADE = 30
_CONTENT = {"%": 1.0, "fraction": 100.0, "ppm": 1e-4}
_STAGES = {
    "initial": r"(转炉|电炉|吹炼)?(终点|出钢|初始)|end.?point|initial|tap(ping)?|blow.?end|\bend"
    r"|(на )?повалк[аеи]|(на )?выпуске?|начальн\w+|полупродукт\w*",
    "final": r"(连铸)?(正样|成品|中包|最终)|final|product|tundish|ladle|cast|конечн\w+|готов\w+"
    r"|маркировочн\w+|ковш\w*|разливк\w+",
}
_OF_AN_ORDER = {"lowest": LOWEST, "highest": HIGHEST, "aim": AIM}
_ORDER_WORDS = r"order|spec(ification)?|limit|ppm|订单|内控|заказ\w*"
# A median below this cannot be in per cent, so the column holds fractions.
_LEAST_PER_CENT = {"C": 0.008, "Mn": 0.025, "P": 0.001, "S": 0.0008}
_LEAST_FINAL_PER_CENT = {"Si": 0.008, "V": 0.001}

SCHEMA = Schema(
    "alloy",
    {
        "time": Role(N_("When the heat was tapped.")),
        "heat": Role(
            N_("The heat's number. Without a time, it orders the rows."),
            r"^heat[\W_]*(no|number|id)?\W*$|炉号|炉次|熔炼号|плавк[аи]\W*$",
        ),
        "grade": Role(N_("The steel grade."), r"grade|钢号|牌号|марка"),
        "steel": Role(
            N_("The steel's weight."),
            r"(steel|heat|tap).*(weight|mass|kg|\bt\b|_t$)|^weight|钢水.*[重量]|出钢量"
            r"|(вес|масса).*(стал|плав|металл)|^(вес|масса)\W*(кг|т)?\W*$",
            required=True,
            units={"kg": 1.0, "t": 1000.0},
            usual=(1000, 500_000),
        ),
        "temperature": Role(N_("The end-point temperature."), r"temp|温度|температур"),
        "slag_mn": Role(
            N_(
                "Manganese in the furnace's final slag, if it is known before the steel's analysis."
            ),
            r"slag.*mn|mn.*slag|渣.*(mn|锰)|mn.*шлак",
        ),
        "inputs": Role(
            N_("Other columns known at tapping, for the default sensors."), shape="list"
        ),
        "initial": Role(
            N_("Each element before alloying, at the end point."),
            required=True,
            shape="keyed",
            units=_CONTENT,
        ),
        "final": Role(
            N_("Each element after alloying."), required=True, shape="keyed", units=_CONTENT
        ),
        "lowest": Role(
            N_("Where each heat has its own order: the lowest content of each element."),
            shape="keyed",
            units=_CONTENT,
        ),
        "highest": Role(
            N_("The highest content of each element that the heat's order allows, and of Ceq."),
            shape="keyed",
            units=_CONTENT,
        ),
        "aim": Role(
            N_("The content of each element that the heat's order aims at."),
            shape="keyed",
            units=_CONTENT,
        ),
        "additions": Role(
            N_("Each alloy's column, where that is not named as in the alloy list."),
            shape="keyed",
            units={"kg": 1.0, "t": 1000.0},
        ),
    },
    {
        "elements": Option(
            list[str], ["C", "Mn"], N_("The elements for `yields` and for the sensors.")
        ),
        "weight": Option(
            Literal["final", "tapped"],
            "final",
            N_("Is the steel weighed 'final' or as 'tapped', before alloying?"),
        ),
        "assumed_initial": Option(
            dict[str, float], {}, N_("Per cent, for elements with no end-point column.")
        ),
        "grades": Option(
            dict[str, dict[str, Any]],
            {},
            N_(
                "Each grade's window in per cent, as "
                "{ B500.C = [0.19, 0.24], B500.Ceq = [0, 0.52] }.\n"
                "A draft holds the middle 98 % of your heats: put your own limits in."
            ),
        ),
        "chance": Option(
            float,
            CHANCE,
            N_("The chance of being on grade that advice aims at."),
            low=CHANCES[0],
            high=CHANCES[1],
        ),
        "alloy_yields": Option(
            dict[str, dict[str, float]],
            {},
            N_('Yields that you know to differ by alloy, as { "Silicon carbide".Si = 0.7 }.'),
        ),
        "step_kg": Option(
            dict[str, float],
            {},
            N_('The weighing step. For all alloys as { "*" = 5 }, or by name.'),
        ),
        "min_kg": Option(
            dict[str, float], {}, N_("The least that a bin can deliver, if it is used at all.")
        ),
        "max_kg": Option(
            dict[str, float],
            {},
            N_("The most that a bin can deliver. After `fit`: the most you use."),
        ),
        "stock_kg": Option(dict[str, float], {}, N_("What is in stock.")),
        "always_kg": Option(
            dict[str, float], {}, N_("What every heat gets at the least, such as its deoxidiser.")
        ),
        "total_kg": Option(
            float,
            0.0,
            N_("The most to add to one heat. 0 is a fifth of the steel."),
            low=0,
            high=1e7,
        ),
        "delay": Option(
            Length,
            "1",
            N_("How late the lab is: heats, or a duration such as '45min'."),
            before=as_delay,
        ),
        "test": Option(
            float,
            0.3,
            N_("The share of the analysed heats, the latest, to test on."),
            low=0.05,
            high=0.9,
        ),
    },
    unplaced=N_("Those named as in the alloy list are its additions, and the others are not used."),
)


def draft(tables: Sequence[Table]) -> dict[str, Any]:
    heats = max(tables, key=lambda table: table.frame.height)
    document = drafting.draft(SCHEMA, [heats])
    columns, settings = document["columns"], document["settings"]
    if "grade" not in columns and heats.find("钢种"):
        columns["grade"] = heats.column("钢种")
    for stage in _STAGES:
        columns[stage] = _analyses(heats, stage)
    for role, marks in _OF_AN_ORDER.items():
        if ordered := _ordered(heats, marks):
            columns[role] = ordered
    both = [element for element in columns["final"] if element in columns["initial"]]
    settings["elements"] = [e for e in ("C", "Mn") if e in both] or both[:1]
    # The blow burns these out, so what the steel has of them was added.
    burnt = [e for e in ("Si", "V", "Nb") if e in columns["final"] and e not in both]
    settings["assumed_initial"] = dict.fromkeys(burnt, 0.0)
    limited = [e for e in (*both, *burnt) if e not in TRAMPS]
    settings["grades"] = usual_windows(heats, columns, limited)
    return document


def _analyses(table: Table, stage: str) -> dict[str, dict[str, str]]:
    """Each element's entry, from the columns whose names hold this stage and an element."""
    elements = {}
    for name in table.frame.columns:
        rest, marks = re.subn(f"({_STAGES[stage]})", "", name, flags=re.I)
        if marks and (element := symbol_of(re.sub(r"_val$|_|ppm", " ", rest))):
            elements[name] = element
    return _entries(table, elements, is_final=stage == "final")


def _ordered(table: Table, marks: str) -> dict[str, dict[str, str]]:
    """The same for one figure of an order, from names such as `Mn min` or `Order aim Cr, %`."""
    elements = {}
    for name in table.frame.columns:
        if element := marked_symbol(re.sub(_ORDER_WORDS, " ", name, flags=re.I), marks):
            elements[name] = element
    return _entries(table, elements, is_final=True)


def _entries(table: Table, elements: dict[str, str], is_final: bool) -> dict[str, dict[str, str]]:
    """`elements` gives each heading's element. The first column that has values counts."""
    found: dict[str, dict[str, str]] = {}
    least = _LEAST_PER_CENT | (_LEAST_FINAL_PER_CENT if is_final else {})
    for name, element in elements.items():
        if element in found or name in table.times:
            continue
        values = table.numbers(name)
        if not (values > 0).any():
            continue
        heading = (name + table.units.get(name, "")).lower()
        if "ppm" in heading:
            unit = "ppm"
        elif "%" not in heading and np.median(values[values > 0]) < least.get(element, 0):
            unit = "fraction"
        else:
            unit = "%"
        found[element] = {"column": name, "unit": unit}
    return found


def usual_windows(table: Table, columns: dict[str, Any], elements: list[str]) -> dict[str, Any]:
    """For each grade with enough heats, the middle 98 % of each element's final content."""
    windows: dict[str, Any] = {}
    grades = np.array(texts(table, columns["grade"]) if "grade" in columns else [])
    for element in elements:
        entry = columns["final"][element]
        values = table.numbers(entry["column"]) * _CONTENT[entry["unit"]]
        for grade in filter(None, np.unique(grades).tolist()):
            own = values[(grades == grade) & (values > 0)]
            if len(own) >= FEWEST_OF_A_GRADE:
                ends = np.quantile(own, [0.01, 0.99], method="nearest")
                windows.setdefault(grade, {})[element] = [float(f"{end:.3g}") for end in ends]
    return windows


def analyses(config: PlantConfig, stage: str) -> dict[str, Column]:
    return by_element(config.columns[stage], f"columns.{stage}")


def elements_of(config: PlantConfig, chosen: Sequence[str] = ()) -> list[str]:
    names = chosen or config.settings["elements"]
    if not names:
        raise SublanceError(_("Name at least one element in the configuration's `elements`."))
    return list(dict.fromkeys(checked_symbol(name, "elements") for name in names))


def assumed_initial(config: PlantConfig) -> dict[str, float]:
    given = by_element(config.settings["assumed_initial"], "assumed_initial")
    return {element: initial_content(value, element).mean for element, value in given.items()}


def stated_yields(config: PlantConfig, alloys: Alloys) -> Alloys:
    return alloys.with_yields(config.settings["alloy_yields"])


def grade_windows(config: PlantConfig, grade: str) -> Windows:
    """Empty for a grade that the configuration does not have."""
    name = match(grade, config.settings["grades"])
    return {} if name is None else windows_of(config.settings["grades"][name], f"grades.{name}")
