"""The words for remarks that any application may make."""

from sublance.base.languages import N_

WORDINGS = {
    # Of an estimate.
    "gap": N_("history was reset after a long gap or a stop"),
    "missing-input": "missing: {names}",
    "out-of-range": N_("outside the range seen so far: {names}"),
    "out-of-range:new": N_("has a value that is new: {names}"),
    "out-of-range:stop": N_("the plant seems to have stopped, so these are not used: {names}"),
    "out-of-range:leapt": N_("has leapt out of range, and is not used: {names}"),
    "out-of-range:dead": N_("is out of range and hardly moves, so it is taken for dead: {names}"),
    "out-of-range:re-ranged": N_(
        "has leapt to a new level, and is corrected as if re-ranged: {names}"
    ),
    "out-of-range:moved": N_("has moved to a new level, and the lab results with it: {names}"),
    "ok:re-ranged": N_("is taken to have been re-ranged, and is corrected: {names}"),
    "ok:moved": N_("has moved to a new level for good: {names}"),
    "ok:was-constant": N_("was constant in the fit, so only a new fit can use it: {names}"),
    "suspect-input": N_("disagrees with the tags that it has always followed: {names}"),
    "frozen-input": "frozen: {names}",
    "stale-lab": N_("the lab result is stale"),
    "suspect-lab": N_("the last lab result is held as suspect"),
    "no-lab:heat": N_("the heat has no result yet, so this is only a rough estimate"),
    "suspect-lab:code": N_("the last lab result looks like a code for no value, and is held"),
    "suspect-lab:stuck": N_("the lab results repeat while the plant moves, and are held"),
    "stopped": N_("the plant is not running"),
    "to-come": N_("still to come"),
    # Of a row that gets no estimate.
    "already-seen": N_("the sensor's history holds this row"),
    "already-seen:late": N_(
        "it came after newer rows, and has been put in its place in the history"
    ),
    "already-seen:too-old": N_("it is older than the rows that the sensor can still learn from"),
    "collected": N_("it goes into the means of the next estimate"),
    "no-time": N_("the row has no {column}"),
    "set-aside": N_("its time is far ahead of the readings around it"),
    # Of a live sensor.
    "waiting": N_("no reading has been estimated yet"),
    "stale": N_("the last reading is {age} old"),
    "no-link": "{reason}",
    # Of a lab result.
    "learned": "",
    "learned:late": "",
    "repeat": N_("The sample already has its result. Nothing changes."),
    "correction": N_("The sensor is as if the result had been right from the start."),
    "correction:withdrawn": N_(
        "The result is withdrawn, and the sensor is as if it had never come."
    ),
    "correction:suspect": (
        N_("The new value is far from its estimate and from the last result, so it is held.")
    ),
    "suspect:code": N_("It is the code for no value, and is not learned."),
    "suspect:like-a-code": N_("It looks like a code for no value, so it is held."),
    "suspect:out-of-bounds": N_("It is outside the bounds of the target, so it is held."),
    "suspect:stuck": N_("It repeats the result before it while the plant moves, so it is held."),
    "unmatched": N_("No estimated reading has that id or time. It is not learned."),
    "unmatched:nothing-to-withdraw": N_("The sample has no result to withdraw."),
    "suspect": (
        N_(
            "It is far from its estimate and from the last result, so it is held until it is "
            "corrected."
        )
    ),
    "unmatched:stopped": (
        N_(
            "The sample was taken while the plant was not running. The result is kept, but not "
            "learned."
        )
    ),
    "unmatched:learned": N_("The sensor was fitted on another result of this sample: fit again."),
    "unmatched:too-old": N_(
        "The sample is older than the rows that the sensor can still learn from."
    ),
    # Of a whole file.
    "rows:already-seen:late": N_(
        "Rows that came after newer ones, and were put in their place: {count:,}."
    ),
    "rows:already-seen:too-old": (
        N_(
            "Rows that are older than the sensor can still learn from: {count:,}. Any new or "
            "changed result among them needs a new fit."
        )
    ),
    "results:learned:late": N_("Results for earlier rows that were learned now: {count:,}."),
    "results:correction": N_("Results that were corrected: {count:,}."),
    "results:no-gauge": N_("The rows have no column {column}, so nothing is learned from them."),
    "results:not-learned": N_("Results that were not learned: {count:,}. {reason}"),
}
