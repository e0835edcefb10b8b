"""The words for remarks on a rolling stand."""

from sublance.base.languages import N_

WORDINGS = {
    # Of an estimate.
    "stopped:no-force": N_("the stand shows no force, though the gauge reads strip"),
    "stale-lab:head": N_("the gauge has not yet read this strip"),
    "stale-lab:gauge": N_("no reading of the gauge has been learned lately"),
    "suspect-lab:reading": N_("the gauge's last reading is far from the gaugemeter, and is held"),
    "suspect-input:gauge": N_("{column} has parted from the gaugemeter, and is not used"),
    "suspect-input:gaugemeter": N_(
        "the gaugemeter has parted from the gauge, so the estimate rests on the gauge alone, and "
        "one of these may be at fault: {names}"
    ),
    "suspect-input:leap": N_("the gaugemeter has leapt, and the gauge has not yet confirmed it"),
    # Of a reading of the gauge.
    "suspect:frozen": N_("The gauge is frozen, so its reading is not learned."),
    "suspect:gauge": N_("The gauge has parted from the gaugemeter, so its reading is not learned."),
}
