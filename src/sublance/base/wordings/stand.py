"""The words for remarks on a rolling stand."""

WORDINGS = {
    # Of an estimate.
    "stopped:no-force": "the stand shows no force, though the gauge reads strip",
    "stale-lab:head": "the gauge has not yet read this strip",
    "stale-lab:gauge": "no reading of the gauge has been learned lately",
    "suspect-lab:reading": "the gauge's last reading is far from the gaugemeter, and is held",
    "suspect-input:gauge": "{} has parted from the gaugemeter, and is not used",
    "suspect-input:gaugemeter": (
        "the gaugemeter has parted from the gauge, so the estimate rests on the gauge alone, and "
        "one of these may be at fault: {}"
    ),
    "suspect-input:leap": "the gaugemeter has leapt, and the gauge has not yet confirmed it",
    # Of a reading of the gauge.
    "suspect:frozen": "The gauge is frozen, so its reading is not learned.",
    "suspect:gauge": "The gauge has parted from the gaugemeter, so its reading is not learned.",
}
