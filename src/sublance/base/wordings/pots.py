"""The words for remarks on reduction cells."""

from sublance.base.languages import N_

WORDINGS = {
    # Of an estimate.
    "anode-effect": N_("the pot has an anode effect"),
    "frozen-input:current": N_(
        "the current is frozen for much longer than is usual in this pot, and is not used"
    ),
    "frozen-input:voltage": N_(
        "the voltage is frozen for much longer than is usual in this pot, and is not used"
    ),
    "frozen-input:feed": N_(
        "the feed has stood at zero, or at one value, for much longer than it usually does: its "
        "counter is dead or the feeders have stopped"
    ),
    "frozen-input:operations": N_(
        "the log no longer shows beam moves, tapping or anode changes, or shows one without a break"
    ),
    "gap:log": N_("the pot's log has a gap before this row"),
    "missing-input:current": N_("the current is blank or impossible"),
    "missing-input:voltage": N_("the voltage is blank or impossible"),
    "missing-input:feed": N_("the feed is blank or impossible"),
    "missing-input:unusual-current": N_("the current is too far from usual to read the resistance"),
    "no-lab": N_("no analysis of this pot has come yet"),
    "out-of-range:anode-effect": N_("the estimate is rough for some hours after an anode effect"),
    "suspect-input:voltage": N_("the voltage jumps too much to be read, and is not used"),
    "suspect-input:feed": N_(
        "the feed has for hours been far from what the current consumes, and is not used: check "
        "its counter and its unit"
    ),
    # Of an analysis.
    "suspect:impossible": N_(
        "No bath holds that much or that little: the range is {low:g} to {high:g} %."
    ),
    "suspect:wild": N_(
        "It is far from its estimate, and is passed over unless the next one is too."
    ),
    "unmatched:not-in-log": N_("The log has no row for that sample, at or just before its time."),
    "unmatched:no-slot": N_(
        "Its pot already had {most} samples in the lab, which is all that can count."
    ),
}
