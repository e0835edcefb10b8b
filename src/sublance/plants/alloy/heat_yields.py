"""Each heat's yield, and whether to believe it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from sublance.base.arrays import Bools, Floats
from sublance.base.errors import SublanceError
from sublance.base.files import PathLike
from sublance.base.languages import _, joined
from sublance.io.frames import Data
from sublance.io.reading import Source
from sublance.plants.alloy.config import elements_of
from sublance.plants.alloy.elements import spelled
from sublance.plants.alloy.heats import Heats, read_heats
from sublance.plants.alloy.pooled_yields import LOWEST_YIELD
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
    def is_doubtful(self) -> Bools:
        return np.any(list(self.doubtful.values()), axis=0)

    @property
    def usable(self) -> Floats:
        """Doubtful heats stay in: without them the spread would look smaller than it is."""
        return np.where(self.is_impossible, np.nan, self.values)


def yields_of(heats: Heats, element: str) -> Yields:
    if element not in heats.final:
        raise SublanceError(
            _(
                "The yield of {element} needs a column under [columns.final].",
                element=spelled(element),
            )
        )
    if element not in heats.initial:
        raise SublanceError(
            _(
                "The yield of {element} needs a column under [columns.initial], or a value under "
                "assumed_initial.",
                element=spelled(element),
            )
        )
    initial, final = heats.initial[element], heats.final[element]
    values = heats.yield_at(element, final)
    if not np.isfinite(values).any():
        raise SublanceError(
            _(
                "No heat of {source} has a weight, both analyses and an addition of {element}, so "
                "it has no yield.",
                source=heats.table.name,
                element=spelled(element),
            )
        )
    low, middle, high = np.nanquantile(values, [0.25, 0.5, 0.75])
    if not LOWEST_YIELD < middle < HIGHEST_YIELD:
        raise SublanceError(
            _(
                "The median yield of {element} comes out as {median:.3g}: check the units of its "
                "analyses, the weight and the additions, and that every alloy's column is found.",
                element=spelled(element),
                median=middle,
            )
        )
    added = heats.added_kg(element)
    has_doubled = (added == 0) & (final > 2 * initial + 0.01)
    impossible: dict[str, Bools] = {
        _("the weight is far from this plant's"): heats.has_odd_weight,
        _("{element} yield below 0", element=element): values < 0,
        _("{element} yield over {limit}", element=element, limit=HIGHEST_YIELD): values
        > HIGHEST_YIELD,
        _("{element} more than doubled with none added", element=element): has_doubled,
    }
    is_over_1 = (values > 1) & (values <= HIGHEST_YIELD)
    is_far_below = (values >= 0) & (
        middle - values > max(_FAR * (high - low) / _QUARTILE_RANGE, 0.05)
    )
    # An end point of 0 is no surprise for an element that the blow burns out of nearly every heat.
    lacks_end_point = (initial <= 0) & (np.mean(initial > 0) > 0.1)
    doubtful: dict[str, Bools] = {
        _("{element} yield over {limit}", element=element, limit=1): is_over_1,
        _("{element} yield far below the others", element=element): is_far_below,
        _("end-point {element} is 0 or less", element=element): lacks_end_point,
        _("an addition is not a weight"): np.isnan(added),
        _("the heat's number is repeated"): pl.Series(heats.names).is_duplicated().to_numpy(),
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
    flags, reasons = np.full(len(heats.names), "", object), [list[str]() for _heat in heats.names]
    for flag in ("impossible", "doubtful"):
        causes = {why: rows for each in found.values() for why, rows in getattr(each, flag).items()}
        for reason, rows in causes.items():
            flags[rows & (flags == "")] = flag
            for row in np.flatnonzero(rows):
                reasons[row].append(reason)
    columns: dict[str, object] = {element: each.values for element, each in found.items()}
    words = {"flag": flags.tolist(), "reason": [joined(each, "; ") for each in reasons]}
    return heats.in_file_order(columns | words)
