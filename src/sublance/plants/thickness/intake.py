"""The parts of a stand's application that follow from its configuration."""

from sublance.engine.intake.gauge_pairing import THICKNESS, StandSetup
from sublance.engine.layout import Layout
from sublance.plants.config import PlantConfig
from sublance.plants.thickness.config import model_inputs, names_of

_FOLLOWED_ROLES = ("coil", "rolls", "roll_age", "aim", "gauge", "force", "speed")
# As shares of the usual step. A longer one is a hole in the log, and a shorter one is the hour
# that a wall clock shows twice, whose stamps are squeezed together.
_SHORTEST_STEP, _LONGEST_STEP = 0.001, 5.0

# One such code would throw the pairing off, so these count even if the training rows have none.
# A force or an age may truly be 9999, and so may a gauge or a speed, but those are not missed.
_LOW_CODES, _HIGH_CODES = (-32768.0, -9999.0, -999.0), (9999.0, 32767.0, 65535.0)
_USUAL_CODES = {
    "gauge": _LOW_CODES + _HIGH_CODES,
    "speed": _LOW_CODES + _HIGH_CODES,
    "force": _LOW_CODES,
    "roll_age": _LOW_CODES,
}


def layout_of(config: PlantConfig, found_codes: dict[str, list[float]]) -> Layout:
    """The stand's raw log, where `found_codes` stood for "no value" in the training rows.

    It has no lab column, since the results come from the gauge. They are never late, so no row
    need wait for one.
    """
    missing = {name: codes for name, codes in found_codes.items() if codes}
    for role, usual in _USUAL_CODES.items():
        for name in config.names(role):
            # A zero here is an empty stand, new rolls, or strip that is on its aim.
            missing[name] = sorted({*usual, *missing.get(name, [])} - {0.0})
    return Layout(
        numbers=[*model_inputs(config), *names_of(config, "roll_age", "gauge")],
        texts=names_of(config, "coil", "rolls"),
        optional=config.names("gauge"),
        gauges=config.names("gauge"),
        missing=missing,
        patience=0.0,
        time=config.name("time"),
        labels=config.names("coil"),
        units={THICKNESS: "mm"},
    )


def setup_of(
    config: PlantConfig, step_s: float, longest_wait: int = 1, groups_by_coil: bool = False
) -> StandSetup:
    """`step_s` is the usual time from one row to the next. Only pairing needs `longest_wait`."""
    columns = {role: config.one(role) for role in _FOLLOWED_ROLES if config.name(role)}
    settings = config.settings
    return StandSetup(
        columns={role: column.name for role, column in columns.items()},
        factors={role: column.factor for role, column in columns.items()},
        reads_deviation=settings["reads_deviation"],
        least_force_mn=settings["least_force_mn"],
        spike_mm=settings["spike_um"] / 1000,
        gauge_distance_m=settings["gauge_distance_m"],
        shortest_step_s=_SHORTEST_STEP * step_s,
        longest_step_s=_LONGEST_STEP * step_s,
        longest_wait=longest_wait,
        groups_by_coil=groups_by_coil,
    )
