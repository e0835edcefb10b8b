"""Each heat's yield, and whether to believe it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from sublance.base.arrays import Bools, Floats
from sublance.base.errors import SublanceError
from sublance.base.files import PathLike
from sublance.io.frames import Data
from sublance.io.reading import Source
from sublance.plants.alloy.config import elements_of
from sublance.plants.alloy.elements import spelled
from sublance.plants.alloy.heats import Heats, read_heats
from sublance.plants.alloy.recovery import LOWEST_YIELD
from sublance.plants.alloy.values import HIGHEST_YIELD

_FAR = 4.0  # robust standard deviations
_QUARTILE_RANGE = 1.349  # of a normal distribution, in standard deviations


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
            other = ", or a value under assumed_initial" if stage == "initial" else ""
            raise SublanceError(
                f"The yield of {spelled(element)} needs a column under [columns.{stage}]{other}."
            )
    initial, final = heats.initial[element], heats.final[element]
    values = heats.yield_at(element, final)
    if not np.isfinite(values).any():
        raise SublanceError(
            f"No heat of {heats.table.name} has a weight, both analyses and an addition of "
            f"{spelled(element)}, so it has no yield."
        )
    low, middle, high = np.nanquantile(values, [0.25, 0.5, 0.75])
    if not LOWEST_YIELD < middle < HIGHEST_YIELD:
        raise SublanceError(
            f"The median yield of {spelled(element)} comes out as {middle:.3g}: check the units of "
            "its analyses, the weight and the additions, and that every alloy's column is found."
        )
    added = heats.added_kg(element)
    impossible = {
        "the weight is far from this plant's": heats.has_odd_weight,
        f"{element} yield below 0": values < 0,
        f"{element} yield over {HIGHEST_YIELD}": values > HIGHEST_YIELD,
        f"{element} more than doubled with none added": (added == 0) & (final > 2 * initial + 0.01),
    }
    far = np.abs(values - middle) > max(_FAR * (high - low) / _QUARTILE_RANGE, 0.05)
    doubtful = {
        f"{element} yield over 1": (values > 1) & (values <= HIGHEST_YIELD),
        f"{element} yield far below the others": far & (values < middle) & (values >= 0),
        f"end-point {element} is 0 or less": (initial <= 0) & (np.mean(initial > 0) > 0.1),
        "an addition is not a weight": np.isnan(added),
        "the heat's number is repeated": pl.Series(heats.names).is_duplicated().to_numpy(),
    }
    return Yields(values, impossible, doubtful)


def yields(
    data: Data, alloys: Source, config: PathLike | None = None, *, elements: Sequence[str] = ()
) -> pl.DataFrame:
    """Each heat's yields, with `flag` and `reason`.

    Parameters
    ----------
    data
        The heats: a file's path, a pandas or polars frame, or a list of these.
    alloys
        The alloy list, with each one's contents and price: a file's path or a frame.
    config
        The file that `sublance alloy init` drafts. Without it, roles are guessed from names.
    elements
        Default: those in the configuration.
    """
    return yield_table(read_heats(data, alloys, config), elements)


def yield_table(heats: Heats, elements: Sequence[str] = ()) -> pl.DataFrame:
    """`heat`, a column an element, `flag` and `reason`, in the file's own order."""
    found = {element: yields_of(heats, element) for element in elements_of(heats.config, elements)}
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
