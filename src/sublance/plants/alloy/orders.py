"""What each heat was to be: its grade's window, and the limits and aims of its own order."""

import math
from dataclasses import dataclass, field

import numpy as np

from sublance.base.arrays import Floats, Texts
from sublance.base.languages import _
from sublance.io.reading import Table
from sublance.plants.alloy.config import grade_windows
from sublance.plants.alloy.values import Windows, by_element
from sublance.plants.alloy.windows import target_of
from sublance.plants.config import PlantConfig


@dataclass
class Orders:
    count: int
    limits: dict[str, tuple[Floats, Floats]]
    """Each heat's lowest and highest per cent of an element or of `Ceq`. None is 0 or infinity."""
    aims: dict[str, Floats]
    """NaN where a heat has none."""
    notes: list[str] = field(default_factory=list)

    def first(self, count: int) -> "Orders":
        limits = {name: (low[:count], high[:count]) for name, (low, high) in self.limits.items()}
        return Orders(count, limits, {name: aim[:count] for name, aim in self.aims.items()})

    def window_of(self, row: int) -> Windows:
        ends = {name: (low.item(row), high.item(row)) for name, (low, high) in self.limits.items()}
        return {name: window for name, window in ends.items() if window != (0, math.inf)}

    def aims_of(self, row: int) -> dict[str, float]:
        return {name: aim.item(row) for name, aim in self.aims.items() if np.isfinite(aim[row])}

    def limits_of(self, element: str) -> tuple[Floats, Floats]:
        return self.limits.get(element, (np.zeros(self.count), np.full(self.count, math.inf)))

    def targets(self, element: str) -> Floats:
        return target_of(*self.limits_of(element), self.aims.get(element, math.nan))


def read_orders(table: Table, config: PlantConfig, grades: Texts) -> Orders:
    """A limit of an order takes the place of its grade's. A blank or a 0 leaves the grade's."""
    lowest, highest, aims = (_stated(table, config, role) for role in ("lowest", "highest", "aim"))
    of_grades = {grade: grade_windows(config, grade) for grade in np.unique(grades)}
    names = [name for windows in of_grades.values() for name in windows]
    orders, none = Orders(len(grades), {}, aims), np.full(len(grades), np.nan)
    for name in dict.fromkeys([*names, *lowest, *highest]):
        usual = np.reshape([of_grades[g].get(name, (0, math.inf)) for g in grades], (-1, 2)).T
        ordered = np.array([lowest.get(name, none), highest.get(name, none)])
        low, high = ends = np.where(np.isnan(ordered), usual, ordered)
        aim = aims.get(name, none)
        if (clash := (low > high) | (aim < low) | (aim > high)).any():
            ends[:, clash], aim[clash] = usual[:, clash], np.nan
            orders.notes.append(
                _(
                    "The limits and aim for {element} contradict each other in {count:,} of the "
                    "orders, first at {place}: those are not used.",
                    element=name,
                    count=int(clash.sum()),
                    place=table.place(int(clash.argmax())),
                )
            )
        orders.limits[name] = (low, high)
    return orders


def _stated(table: Table, config: PlantConfig, role: str) -> dict[str, Floats]:
    columns = by_element(config.columns[role], f"columns.{role}", equivalent=role != "aim")
    found = {name: column.numbers(table).round(9) for name, column in columns.items()}
    return {name: np.where((v > 0) & (v <= 100), v, np.nan) for name, v in found.items()}
