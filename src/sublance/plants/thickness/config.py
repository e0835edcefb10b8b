"""The roles and settings of a rolling stand."""

from collections.abc import Sequence
from typing import Any, Literal

from sublance.base.errors import SublanceError, listing
from sublance.base.languages import N_, _
from sublance.base.options import Option
from sublance.engine.intake.gauge_pairing import ROLL_MARK, THICKNESS, TIME_IN_COIL
from sublance.io.reading import Table
from sublance.plants.config import PlantConfig, Role, Schema
from sublance.plants.thickness.guessing import guessed

GAUGEMETER, ROLLING, READ_AT = "gaugemeter (mm)", "rolling", "gauge read at"
_MADE_COLUMNS = (THICKNESS, READ_AT, ROLLING, ROLL_MARK, TIME_IN_COIL, GAUGEMETER)

_MM = {"mm": 1.0, "мм": 1.0, "um": 0.001, "µm": 0.001, "μm": 0.001, "мкм": 0.001}
_THICK, _ENTRY = r"(?=.*(thick|厚|толщ))", r"entry|incoming|入口|来料|вход|подкат"
_AIM = r"target|\baim|nominal|set|目标|设定|задан|уставк|номин"
_NO_GAUGEMETER = N_("there is no gaugemeter, and nothing checks the gauge")

SCHEMA = Schema(
    "thickness",
    {
        "time": Role(
            N_("When the row was logged: a date and time, or seconds."), r"^(time|t|时间|время)\b"
        ),
        "coil": Role(
            N_("The coil's number. No reading is paired across a change of it."),
            r"^(coil|strip)[\W_]*(no|number|id)?\W*$|卷号|^(номер |№ ?)?(рулон|полос).?$",
            without=N_("one coil is told from the next only where the stand is empty"),
        ),
        "aim": Role(
            N_("The thickness ordered."),
            rf"^(?!.*(dev|偏差|отклон)){_THICK}.*({_AIM})",
            units=_MM,
            usual=(0.05, 49),
            without=N_(
                "nothing shows which instrument is wrong if the gauge and the gaugemeter part at "
                "a coil's head"
            ),
        ),
        "gauge": Role(
            N_("What the exit gauge reads at the row's time."),
            rf"^(?!.*({_ENTRY}))({_THICK}|.*x.?ray)",
            required=True,
            units=_MM,
            usual=(0.05, 49),
        ),
        "gap": Role(
            N_("The roll gap, larger when more open."),
            r"^(?!.*(diff|差|разн)).*(gap|screw|辊缝|зазор|раствор)",
            units=_MM,
            usual=(0.05, 49),
            without=_NO_GAUGEMETER,
        ),
        "force": Role(
            N_("The rolling force, both sides together."),
            r"^(?!.*(bend|diff|弯|差|изгиб|разн)).*(force|轧制力|усилие)",
            units={"MN": 1.0, "МН": 1.0, "kN": 1e-3, "кН": 1e-3, "t": 0.00980665, "тс": 0.00980665},
            usual=(1, 60),
            without=_NO_GAUGEMETER,
        ),
        "speed": Role(
            N_("The strip's speed out of the stand. Without it, rows are taken as already paired."),
            r"speed|速度|скорость",
            units={"m/s": 1.0, "м/с": 1.0, "m/min": 1 / 60, "м/мин": 1 / 60},
            usual=(0.3, 30),
            without=N_(
                "each reading is taken for its own row's. If the gauge stands behind the mill, "
                "the real errors are larger than any that the fit shows"
            ),
        ),
        "rolls": Role(
            N_("The name or number of the work rolls, which differs after a roll change."),
            r"^(F\d.)?(work.)?rolls?.?(set|id|no|number)|campaign|"
            r"辊号|辊期|номер валк|комплект|кампани",
            without=N_(
                "a roll change shows only as a long pause, and wear is followed only as drift"
            ),
        ),
        "roll_age": Role(
            N_("In place of 'rolls': a count since the roll change, such as kilometres or tonnes."),
            r"since.*change|roll.age|换辊后|轧制公里|после перевалки",
            instead_of="rolls",
        ),
        "inputs": Role(
            N_("Other numbers that bear on the piece in the roll bite."),
            rf"{_ENTRY}|width|temp|bend|tension|宽|温|弯|张力|ширин|темпер|изгиб|натяж",
            shape="list",
        ),
    },
    {
        "gauge_distance_m": Option(
            float,
            0.0,
            N_("The distance from the roll bite to the gauge, in m. 0 finds it from the log."),
            low=0,
            high=200,
        ),
        "modulus_mn_mm": Option(
            float, 0.0, N_("The mill modulus, in MN/mm. 0 finds it from the log."), low=0, high=1000
        ),
        "model": Option(
            Literal["auto", "regions", "nearest-region"],
            "auto",
            N_(
                "'auto' is the gaugemeter filter if there are gap and force, and otherwise "
                "'regions'. That has an LS-SVM for each operating region, and gives their "
                "weighted mean. 'nearest-region' gives the nearest region's estimate alone."
            ),
        ),
        "residual": Option(
            bool,
            True,
            N_("Model the gaugemeter's error. With false, the regions model the thickness itself."),
        ),
        "reads_deviation": Option(
            bool, False, N_("Whether the gauge gives the deviation from the thickness ordered.")
        ),
        "least_force_mn": Option(
            float, 0.1, N_("With a force of less than so many MN, the stand is empty."), low=0
        ),
        "spike_um": Option(
            float,
            100.0,
            N_("A reading of the gauge that jumps by more than so many µm is not believed."),
            low=1,
        ),
        "tolerance_um": Option(
            float,
            10.0,
            N_("The report counts an estimate within so many µm of the gauge as within tolerance."),
            low=0,
        ),
        "test": Option(
            float, 0.3, N_("The last share of the rows, to test on."), low=0.05, high=0.9
        ),
    },
)


def draft(tables: Sequence[Table]) -> dict[str, Any]:
    return guessed(SCHEMA, tables)


def check(config: PlantConfig) -> PlantConfig:
    """Refuse what the schema alone cannot see."""
    config.refuse_shared_columns(config.columns)
    needs = {
        "speed": (config.name("speed"), "time"),
        "gauge_distance_m": (config.settings["gauge_distance_m"], "speed"),
        "reads_deviation": (config.settings["reads_deviation"], "aim"),
    }
    for what, (given, needed) in needs.items():
        if given and not config.name(needed):
            raise SublanceError(
                _(
                    "With {given}, the configuration must also name {needed}.",
                    given=what,
                    needed=needed,
                )
            )
    if not model_inputs(config):
        raise SublanceError(_("The configuration names no input: give gap, force or inputs."))
    for name in (*names_of(config, "time", "coil"), *model_inputs(config)):
        if name in _MADE_COLUMNS:
            raise SublanceError(
                _(
                    "An input cannot be called any of these, so rename it: {names}.",
                    names=listing(_MADE_COLUMNS),
                )
            )
    return config


def model_inputs(config: PlantConfig) -> list[str]:
    """The columns of the log that the models read as they are."""
    return names_of(config, "gap", "force", "speed", "aim", "inputs")


def made_inputs(config: PlantConfig) -> list[str]:
    """The inputs that are worked out from the log."""
    is_made = {
        TIME_IN_COIL: config.name("speed") and config.name("coil"),
        GAUGEMETER: has_gaugemeter(config),
        ROLL_MARK: config.name("rolls") or config.name("roll_age"),
    }
    return [name for name in is_made if is_made[name]]


def names_of(config: PlantConfig, *roles: str) -> list[str]:
    return [name for role in roles for name in config.names(role)]


def has_gaugemeter(config: PlantConfig) -> bool:
    return bool(config.name("gap") and config.name("force"))


def uses_filter(config: PlantConfig) -> bool:
    """Whether the model that is saved is the gaugemeter filter, and not the regions."""
    settings = config.settings
    return has_gaugemeter(config) and settings["residual"] and settings["model"] == "auto"
