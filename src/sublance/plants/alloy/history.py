"""Each heat's yield, and whether to believe it."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from sublance.base.arrays import Bools, Floats
from sublance.base.errors import SublanceError
from sublance.plants.alloy.elements import spelled
from sublance.plants.alloy.heats import Heats
from sublance.plants.alloy.request import HIGHEST_YIELD

_WEIGHT_FACTOR = 1.5
_FAR = 4.0  # robust standard deviations


@dataclass
class Yields:
    """One element's. Nothing is clipped: a flagged heat keeps its value."""

    values: Floats
    impossible: dict[str, Bools]
    doubtful: dict[str, Bools]
    """Each reason, with the heats that it holds for."""

    @property
    def is_impossible(self) -> Bools:
        return np.any(list(self.impossible.values()), axis=0)

    @property
    def usable(self) -> Floats:
        """Doubtful heats stay in: without them the spread would look smaller than it is."""
        return np.where(self.is_impossible, np.nan, self.values)


def yields_of(heats: Heats, element: str) -> Yields:
    for stage, analyses in (("final", heats.final), ("initial", heats.initial)):
        if element not in analyses:
            other = ", or a value under assumed_initial" * (stage == "initial")
            raise SublanceError(
                f"The yield of {spelled(element)} needs a column under [columns.{stage}]{other}."
            )
    initial, final, steel = heats.initial[element], heats.final[element], heats.steel_kg
    values = heats.yield_at(element, final)
    if not np.isfinite(values).any():
        raise SublanceError(
            f"No heat of {heats.table.name} has a weight, both analyses and an addition of "
            f"{spelled(element)}, so it has no yield."
        )
    light, heavy = np.nanquantile(steel, [0.05, 0.95])
    low, middle, high = np.nanquantile(values, [0.25, 0.5, 0.75])
    if not 0.02 < middle < HIGHEST_YIELD:
        raise SublanceError(
            f"The median yield of {spelled(element)} comes out as {middle:.3g}: check the units of "
            "its analyses, the weight and the additions, and that every alloy's column is found."
        )
    added = heats.added_kg(element)
    impossible = {
        "the weight is far from this plant's": (steel > _WEIGHT_FACTOR * heavy)
        | (steel < light / _WEIGHT_FACTOR),
        f"{element} yield below 0": values < 0,
        f"{element} yield over {HIGHEST_YIELD}": values > HIGHEST_YIELD,
        f"{element} more than doubled with none added": (added == 0) & (final > 2 * initial + 0.01),
    }
    far = np.abs(values - middle) > max(_FAR * (high - low) / 1.349, 0.05)
    doubtful = {
        f"{element} yield over 1": (values > 1) & (values <= HIGHEST_YIELD),
        f"{element} yield far below the others": far & (values < middle) & (values >= 0),
        f"end-point {element} is 0 or less": (initial <= 0) & (np.mean(initial > 0) > 0.1),
        "an addition is not a weight": np.isnan(added),
        "the heat's number is repeated": pl.Series(heats.names).is_duplicated().to_numpy(),
    }
    return Yields(values, impossible, doubtful)


def yield_rows(heats: Heats, found: dict[str, Yields]) -> pl.DataFrame:
    """`heat`, a column an element, `flag` and `reason`, in the file's own order."""
    flags, reasons = np.full(len(heats.names), "", object), [list[str]() for _ in heats.names]
    for flag in ("impossible", "doubtful"):
        causes = {why: rows for each in found.values() for why, rows in getattr(each, flag).items()}
        for reason, rows in causes.items():
            flags[rows & (flags == "")] = flag
            for row in np.flatnonzero(rows):
                reasons[row].append(reason)
    columns: dict[str, object] = {element: each.values for element, each in found.items()}
    words = {"flag": flags.tolist(), "reason": ["; ".join(each) for each in reasons]}
    return heats.in_file_order(columns | words)
