"""The words for remarks on levelling."""

WORDINGS = {
    # Of a preset.
    "limited": "held at the mill's or the good coils' limit",
    "withheld:missing": "missing: {}",
    "withheld:out-of-range": "outside the range of the bars seen: {}",
    "withheld:unlike": "unlike any coil that ran well",
    "withheld:no-limits": "the mill's limits are not known: use the folder that its fit wrote",
    # Of a rolled coil.
    "not-selected:wedge": "The coil did not run well: its wedge is over {:g} µm.",
    "not-selected:off-centre": "The coil did not run well: it is over {:g} mm off centre.",
    "not-selected:unmeasured": "The coil's wedge or off-centre was not measured.",
}
