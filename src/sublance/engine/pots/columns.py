"""The columns of a pot line's log, and what their values can be."""

import numpy as np

from sublance.base.arrays import Floats
from sublance.base.store import stored

METAL_KG_PER_KA_HOUR = 0.3356
ALUMINA_PER_METAL = 1.889
POSSIBLE = {
    "alumina": (0.3, 12.0),
    "current": (5.0, 1500.0),
    "voltage": (2.5, 200.0),
    "feed": (0.0, np.inf),
    "tapped": (0.0, 20_000.0),
}
"""In per cent, kA, V and kg. Any other value counts as blank."""


@stored("plant-column", fixed=True)
class PlantColumn:
    name: str
    factor: float = 1.0
    """What one of its units is in ours."""

    def possible(self, cells: Floats, quantity: str) -> Floats:
        """The cells in our unit, with blanks for the values that this quantity cannot have.

        >>> PlantColumn("Amps", 1e-3).possible(np.array([400e3, -9999.0]), "current")
        array([400.,  nan])
        """
        values, (least, most) = cells * self.factor, POSSIBLE[quantity]
        return np.where((least <= values) & (values <= most), values, np.nan)


@stored("pot-log-columns", fixed=True)
class LogColumns:
    """What the plant's columns are, and the figures that turn them into points of alumina."""

    current: PlantColumn
    voltage: PlantColumn
    feed: PlantColumn
    analysis: PlantColumn
    beam_position: str | None
    operations: list[str]
    """Columns that are blank or 0, except at a beam move, tapping or anode change."""
    feed_is_counter: bool
    bath_kg_per_ka: float
    efficiency: float
    anode_effect_volts: float

    @property
    def consumption(self) -> float:
        """The points of alumina that the rated current takes in an hour."""
        kg_per_ka = ALUMINA_PER_METAL * METAL_KG_PER_KA_HOUR * self.efficiency
        return 100 * kg_per_ka / self.bath_kg_per_ka

    @property
    def names(self) -> list[str]:
        beam = [self.beam_position] if self.beam_position else []
        return [self.current.name, self.voltage.name, self.feed.name, *beam, *self.operations]
