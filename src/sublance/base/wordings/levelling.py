"""The words for remarks on levelling."""

from sublance.base.languages import N_

WORDINGS = {
    # Of a preset.
    "limited": N_("held at the mill's or the good coils' limit"),
    "withheld:missing": N_("missing: {names}"),
    "withheld:out-of-range": N_("outside the range of the bars seen: {names}"),
    "withheld:unlike": N_("unlike any coil that ran well"),
    "withheld:no-limits": N_("the mill's limits are not known: use the folder that its fit wrote"),
    "withheld:not-shown": N_("not shown to help: the crews' own presets do about as well"),
    "withheld:no-outcomes": N_(
        "not shown to help so long after the last outcome: send rolled coils"
    ),
    "withheld:roll-change": N_(
        "not shown to help until a few bars have been rolled on the new rolls"
    ),
    "withheld:jump": N_("not shown to help until the mill's new level is known"),
    "withheld:alarm-wedge": N_("alarm: the latest bars have far more wedge than usual"),
    "withheld:alarm-off-centre": N_("alarm: the latest bars ran far further off centre than usual"),
    "alarm:wedge": N_("alarm: the wedge has grown, so look at the last stands' levelling"),
    "alarm:none-good": N_("alarm: no coil has run well for far longer than usual"),
    "withheld:camera-flat": N_("the camera reads zero, or one value, along the whole bar"),
    "withheld:camera-zero": N_("the camera reads zero, or next to it, bar after bar"),
    "withheld:camera-stuck": N_("the camera stood still over part of the bar"),
    "withheld:camera-repeat": N_("the camera repeats an earlier bar"),
    "withheld:camera-head": N_("the camera missed the head"),
    "withheld:camera-still": N_("the camera shows all heads alike: it may start late, or be stuck"),
    "withheld:camera-short": N_("the camera saw only part of the bar"),
    "withheld:frozen": N_("frozen: {names}"),
    "withheld:dead-gauge": N_(
        "no preset can be checked, since a gauge is stuck, zero or blank: {names}"
    ),
    "ok:roll-change": N_("the first bar after what is taken for a roll change"),
    "ok:jump": N_("the mill's level has jumped, as after a roll change"),
    # Of a rolled coil.
    "not-selected:dead-gauge": N_("A gauge is taken for dead: {names}."),
    "not-selected:dead-input": N_("The bar's camera, or another input, is taken for dead."),
    "not-selected:wedge": N_(
        "The coil did not run well: its wedge is over {limit:g} µm. Its outcomes count, but its "
        "presets are not imitated."
    ),
    "not-selected:off-centre": N_(
        "The coil did not run well: it is over {limit:g} mm off centre. Its outcomes count, but "
        "its presets are not imitated."
    ),
    "not-selected:unmeasured": N_("The coil's wedge or off-centre was not measured."),
}
