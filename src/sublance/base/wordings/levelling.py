"""The words for remarks on levelling."""

_COUNTS = " Its outcomes count, but its presets are not imitated."

WORDINGS = {
    # Of a preset.
    "limited": "held at the mill's or the good coils' limit",
    "withheld:missing": "missing: {}",
    "withheld:out-of-range": "outside the range of the bars seen: {}",
    "withheld:unlike": "unlike any coil that ran well",
    "withheld:no-limits": "the mill's limits are not known: use the folder that its fit wrote",
    "withheld:not-shown": "not shown to help: the crews' own presets do about as well",
    "withheld:no-outcomes": "not shown to help so long after the last outcome: send rolled coils",
    "withheld:roll-change": "not shown to help until a few bars have been rolled on the new rolls",
    "withheld:jump": "not shown to help until the mill's new level is known",
    "withheld:alarm-wedge": "alarm: the latest bars have far more wedge than usual",
    "withheld:alarm-off-centre": "alarm: the latest bars ran far further off centre than usual",
    "alarm:wedge": "alarm: the wedge has grown, so look at the last stands' levelling",
    "alarm:none-good": "alarm: no coil has run well for far longer than usual",
    "withheld:camera-flat": "the camera reads zero, or one value, along the whole bar",
    "withheld:camera-zero": "the camera reads zero, or next to it, bar after bar",
    "withheld:camera-stuck": "the camera stood still over part of the bar",
    "withheld:camera-repeat": "the camera repeats an earlier bar",
    "withheld:camera-head": "the camera missed the head",
    "withheld:camera-still": "the camera shows all heads alike: it may start late, or be stuck",
    "withheld:camera-short": "the camera saw only part of the bar",
    "withheld:frozen": "frozen: {}",
    "withheld:dead-gauge": "no preset can be checked, since a gauge is stuck, zero or blank: {}",
    "ok:roll-change": "the first bar after what is taken for a roll change",
    "ok:jump": "the mill's level has jumped, as after a roll change",
    # Of a rolled coil.
    "not-selected:dead-gauge": "A gauge is taken for dead: {}.",
    "not-selected:dead-input": "The bar's camera, or another input, is taken for dead.",
    "not-selected:wedge": "The coil did not run well: its wedge is over {:g} µm." + _COUNTS,
    "not-selected:off-centre": "The coil did not run well: it is over {:g} mm off centre."
    + _COUNTS,
    "not-selected:unmeasured": "The coil's wedge or off-centre was not measured.",
}
