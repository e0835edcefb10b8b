"""The roles and settings of a finishing mill."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from sublance.base.errors import SublanceError
from sublance.base.languages import N_, _
from sublance.base.options import Option
from sublance.io.reading import Table
from sublance.plants import draft as drafting
from sublance.plants.config import PlantConfig, Role, Schema, lowest_first

_MM = {"mm": 1.0, "мм": 1.0, "um": 0.001, "µm": 0.001, "μm": 0.001, "мкм": 0.001}
_MM |= {"cm": 10.0, "m": 1000.0}
_LEVELLING = r"(?=.*(?:level|tilt|调平|倾斜|预摆|перекос))"
_STAND = r".*?(F\d|(?<=клеть )\d+|(?<=клети )\d+)"
_AHEAD = r"pre-?set|set.?up|set.?point|target|\baim|预|设定|目标|уставк|задан"

SCHEMA = Schema(
    "levelling",
    {
        "coil": Role(
            N_("The coil's or bar's number, under the same name in every table."),
            r"^(coil|bar|strip|slab)[\W_]*(no|number|id)?\W*$|卷号|板坯号|"
            r"^(номер |№ ?)?(рулон|полос).?$",
            ties_tables=True,
        ),
        "time": Role(
            N_("When the bar was rolled."),
            without=N_("the bars are taken in the file's order, and no pause can be seen"),
        ),
        "preset": Role(
            N_("Each stand's levelling before threading, in rolling order."),
            rf"^(?=.*(?:{_AHEAD})){_LEVELLING}{_STAND}",
            required=True,
            shape="keyed",
            units=_MM,
            usual=(0.005, 3),
        ),
        "applied": Role(
            N_("Each stand's levelling during the bar."), rf"^{_LEVELLING}{_STAND}", shape="keyed"
        ),
        "wedge": Role(
            N_("The wedge after the last stand: the head's, or its curve in a table of points."),
            r"^(?!R\d).*(wedge|楔形|клин)",
            required=True,
            units=_MM,
            usual=(0.001, 0.5),
        ),
        "off_centre": Role(
            N_(
                "How far the strip is off centre after the last stand: the head's figure, or its "
                "curve in a table of points."
            ),
            r"^(?!R\d).*off.?cent|(F[5-8]|精轧出口).*(跑偏|deviation|смещ|увод)",
            required=True,
            units=_MM,
        ),
        "camber": Role(
            N_("The head's camber, if the mill logs that and not the centre line."),
            r"camber|弯曲量|镰刀弯|серповид",
            units=_MM,
            instead_of="position",
        ),
        "head_deviation": Role(
            N_("The head's mean deviation, if the mill logs that and not the centre line."),
            r"head.*deviation|头部跑偏|смещение голов",
            units=_MM,
            instead_of="position",
        ),
        "centre_line": Role(
            N_("In a table with a row for each point of a transfer bar: its offset there."),
            r"cent(re|er).?line|中心线|осев|средн.. лини",
            units=_MM,
        ),
        "position": Role(
            N_("In the table of centre lines: the distance from the head end."),
            r"^(position|dist(ance|\b)|位置|позиция|координата)",
            without=N_(
                "a centre line's points are taken as evenly spaced, and a missed head is seen "
                "only after many bars"
            ),
        ),
        "deviation": Role(
            N_("In a table with a row for each point of a strip between stands: its offset there."),
            r"^(deviation|(机架间)?跑偏[值量]?|смещение|увод)\W*(\w{1,2}\W*)?$",
            units=_MM,
            without=N_(
                "the stands are not rated, and nothing shows where the presets send the head "
                "between them"
            ),
        ),
        "stand": Role(
            N_(
                "In the inter-stand table: the stand that the strip has just left, named as under "
                "'preset'."
            ),
            r"^(after.)?stand$|^机架号?$|^клеть$",
        ),
        "strip_position": Role(
            N_(
                "In the inter-stand table: the distance from the head end, if its name is not "
                "that of 'position'."
            ),
            r"^(strip.(length|position)|带钢长度|длина полосы)",
        ),
        "exit_position": Role(
            N_(
                "In a table of wedge or off-centre curves: the distance from the head end, if its "
                "name is not that of 'position'."
            ),
            r"^(exit|F[5-8])[\W_]*(position|distance)|^(精轧)?出口(位置|距离)|^позиция на выходе",
        ),
        "roll_change": Role(
            N_(
                "What shows a work-roll change: a flag on the next bar, a count that starts "
                "afresh, or the rolls' or campaign's name."
            ),
            r"roll.?change|campaign|^(work.?)?rolls?[\W_]*(set|id|no|number)\b|换辊|辊期|辊号|"
            r"перевалк|кампани|номер валк",
            without=N_("only a long pause or a jump in the outcomes shows a roll change"),
        ),
        "roughing": Role(
            N_("The roughing mill's variables, all known before threading."),
            r"^(R\d|E\d|slab|rough)|粗轧|板坯|中间坯|出炉|чернов|сляб|подкат",
            shape="list",
            without=N_(
                "nothing that the roughing mill measured goes into the presets. Variables under "
                "'finishing' are never inputs, so move any that come in time"
            ),
        ),
        "setup": Role(
            N_("The finishing mill's variables that are known before threading."),
            _AHEAD,
            shape="list",
        ),
        "finishing": Role(
            N_(
                "The variables that are measured during the bar. They are screened, but are never "
                "inputs to a preset."
            ),
            shape="list",
        ),
    },
    {
        "method": Option(
            Literal["steer", "imitate"],
            "steer",
            N_(
                "'steer' goes by what presets do to the outcomes. 'imitate' copies the presets of "
                "the coils that ran well, by support vector regression, and gives them whether or "
                "not they are shown to help."
            ),
        ),
        "least_gain": Option(
            float,
            0.1,
            N_(
                "Presets are withheld unless they are shown to lessen the off-centre by this share."
            ),
            low=0,
            high=0.9,
        ),
        "between_stands_weight": Option(
            float,
            0.7,
            N_(
                "How much the head's deviation between the stands counts, against 1 for the "
                "off-centre after the last."
            ),
            low=0,
            high=100,
        ),
        "head": Option(
            float, 0.2, N_("The share of a curve's length that is the head."), low=0.02, high=0.5
        ),
        "wedge_limit_um": Option(
            float,
            0.0,
            N_("A coil ran well only if its wedge was within so many µm. 0 takes the median."),
            low=0,
        ),
        "off_centre_limit_mm": Option(
            float,
            0.0,
            N_(
                "A coil ran well only if it was within so many mm of the centre. 0 takes the "
                "median."
            ),
            low=0,
        ),
        "stands": Option(
            list[str | int],
            [],
            N_("The stands to preset. An empty list takes the earliest two that can steer."),
        ),
        "limits_mm": Option(
            tuple[float, float],
            (-2.0, 2.0),
            N_("The lowest and highest preset that the mill allows, in mm."),
            after=lowest_first,
        ),
        "step_mm": Option(
            float, 0.01, N_("Presets are whole multiples of so many mm."), low=1e-6, high=1
        ),
        "positive_opens": Option(
            Literal["", "drive", "operator"],
            "",
            N_(
                "The side that a positive preset opens, 'drive' or 'operator'. It only fills the "
                "column 'opens', and changes no preset."
            ),
        ),
        "most_inputs": Option(
            int, 8, N_("The most variables that screening may keep."), low=1, high=50
        ),
        "follow": Option(bool, True, N_("Let the imitated presets follow drift by a bias update.")),
        "test": Option(
            float, 0.2, N_("The last share of the bars, to test on."), low=0.05, high=0.5
        ),
    },
)


def draft(tables: Sequence[Table]) -> dict[str, Any]:
    """Numbers that no name places before threading are taken to come after it, which is safe."""
    document = drafting.draft(SCHEMA, tables)
    columns = document["columns"]
    for role in ("preset", "applied"):
        columns[role] = dict(sorted(columns.get(role, {}).items()))
    presets = [entry["column"] for entry in columns["preset"].values()]
    if coils := next((table for table in tables if presets and table.find(presets[0])), None):
        numbers = [column.name for column in coils.frame if column.dtype.is_float()]
        for role in ("roughing", "setup"):
            columns[role] = [name for name in columns.get(role, []) if name in numbers]
        taken = set(drafting.names_in(columns))
        columns["finishing"] = [name for name in numbers if name not in taken]
        columns["time"] = next(iter(coils.times), None)
    document["columns"] = {role: entry for role, entry in columns.items() if entry}
    return document


def steps_allowed(config: PlantConfig) -> tuple[float, float]:
    """The lowest and highest preset, in whole steps."""
    low, high = (np.array(config.settings["limits_mm"]) / config.settings["step_mm"]).round(9)
    return float(np.ceil(low)), float(np.floor(high))


def check(config: PlantConfig) -> PlantConfig:
    """Refuse what the schema alone cannot see, above all an outcome among the inputs."""
    roles = ("preset", "applied", "wedge", "off_centre", "roughing", "setup", "finishing")
    config.refuse_shared_columns([*roles, "camber", "head_deviation", "roll_change"])
    if not any(map(config.name, ("centre_line", "camber", "head_deviation"))):
        raise SublanceError(
            _(
                "A preset needs the bar's shape: give the table of centre lines, and name its "
                "centre_line column, or else camber or head_deviation, in the configuration."
            )
        )
    for role, needed in (("centre_line", "coil"), ("deviation", "coil"), ("deviation", "stand")):
        if config.name(role) and not config.name(needed):
            raise SublanceError(
                _(
                    "With {given}, the configuration must also name {needed}.",
                    given=role,
                    needed=needed,
                )
            )
    for stand in config.settings["stands"]:
        if str(stand) not in config.columns["preset"]:
            raise SublanceError(
                _("The stand {stand!r} has no column under [columns.preset].", stand=stand)
            )
    lowest, highest = steps_allowed(config)
    if lowest > highest:
        raise SublanceError(
            _("limits_mm holds no whole step_mm: widen the one or lessen the other.")
        )
    return config
