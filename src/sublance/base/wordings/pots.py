"""The words for remarks on reduction cells."""

WORDINGS = {
    # Of an estimate.
    "anode-effect": "the pot has an anode effect",
    "frozen-input:pot": "frozen for much longer than is usual in this pot, and not used: {}",
    "frozen-input:feed": (
        "the feed has stood at zero, or at one value, for much longer than it usually does: "
        "its counter is dead or the feeders have stopped"
    ),
    "frozen-input:operations": (
        "the log no longer shows beam moves, tapping or anode changes, or shows one without a break"
    ),
    "gap:log": "the pot's log has a gap before this row",
    "missing-input:unusual-current": "the current is too far from usual to read the resistance",
    "no-lab": "no analysis of this pot has come yet",
    "out-of-range:anode-effect": "the estimate is rough for some hours after an anode effect",
    "suspect-input:voltage": "the voltage jumps too much to be read, and is not used",
    "suspect-input:feed": (
        "the feed has for hours been far from what the current consumes, and is not used: "
        "check its counter and its unit"
    ),
    # Of an analysis.
    "suspect:impossible": "No bath holds that much or that little: the range is {:g} to {:g} %.",
    "suspect:wild": "It is far from its estimate, and is passed over unless the next one is too.",
    "unmatched:not-in-log": "The log has no row for that sample, at or just before its time.",
    "unmatched:no-slot": "Its pot already had {} samples in the lab, which is all that can count.",
}
