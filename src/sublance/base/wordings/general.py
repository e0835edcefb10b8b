"""The words for remarks that any application may make."""

WORDINGS = {
    # Of an estimate.
    "gap": "history was reset after a long gap or a stop",
    "missing-input": "missing: {}",
    "out-of-range": "outside the range seen so far: {}",
    "out-of-range:new": "has a value that is new: {}",
    "out-of-range:stop": "the plant seems to have stopped, so these are not used: {}",
    "out-of-range:leapt": "has leapt out of range, and is not used: {}",
    "out-of-range:dead": "is out of range and hardly moves, so it is taken for dead: {}",
    "out-of-range:re-ranged": "has leapt to a new level, and is corrected as if re-ranged: {}",
    "out-of-range:moved": "has moved to a new level, and the lab results with it: {}",
    "ok:re-ranged": "is taken to have been re-ranged, and is corrected: {}",
    "ok:moved": "has moved to a new level for good: {}",
    "ok:was-constant": "was constant in the fit, so only a new fit can use it: {}",
    "suspect-input": "disagrees with the tags that it has always followed: {}",
    "frozen-input": "frozen: {}",
    "stale-lab": "the lab result is stale",
    "suspect-lab": "the last lab result is held as suspect",
    "no-lab:heat": "the heat has no result yet, so this is only a rough estimate",
    "suspect-lab:code": "the last lab result looks like a code for no value, and is held",
    "suspect-lab:stuck": "the lab results repeat while the plant moves, and are held",
    "stopped": "the plant is not running",
    "to-come": "still to come",
    # Of a row that gets no estimate.
    "already-seen": "the sensor's history holds this row",
    "already-seen:late": "it came after newer rows, and has been put in its place in the history",
    "already-seen:too-old": "it is older than the rows that the sensor can still learn from",
    "collected": "it goes into the means of the next estimate",
    "no-time": "the row has no {}",
    "set-aside": "its time is far ahead of the readings around it",
    # Of a live sensor.
    "waiting": "no reading has been estimated yet",
    "stale": "the last reading is {} old",
    "no-link": "{}",
    # Of a lab result.
    "learned": "",
    "learned:late": "",
    "repeat": "The sample already has its result. Nothing changes.",
    "correction": "The sensor is as if the result had been right from the start.",
    "correction:withdrawn": "The result is withdrawn, and the sensor is as if it had never come.",
    "correction:suspect": (
        "The new value is far from its estimate and from the last result, so it is held."
    ),
    "suspect:code": "It is the code for no value, and is not learned.",
    "suspect:like-a-code": "It looks like a code for no value, so it is held.",
    "suspect:out-of-bounds": "It is outside the bounds of the target, so it is held.",
    "suspect:stuck": "It repeats the result before it while the plant moves, so it is held.",
    "unmatched": "No estimated reading has that id or time. It is not learned.",
    "unmatched:nothing-to-withdraw": "The sample has no result to withdraw.",
    "suspect": (
        "It is far from its estimate and from the last result, so it is held until it is corrected."
    ),
    "unmatched:stopped": (
        "The sample was taken while the plant was not running. The result is kept, but not learned."
    ),
    "unmatched:learned": "The sensor was fitted on another result of this sample: fit again.",
    "unmatched:too-old": "The sample is older than the rows that the sensor can still learn from.",
    # Of a whole file.
    "rows:already-seen:late": "Rows that came after newer ones, and were put in their place: {:,}.",
    "rows:already-seen:too-old": (
        "Rows that are older than the sensor can still learn from: {:,}. Any new or changed "
        "result among them needs a new fit."
    ),
    "results:learned:late": "Results for earlier rows that were learned now: {:,}.",
    "results:correction": "Results that were corrected: {:,}.",
    "results:no-gauge": "The rows have no column {}, so nothing is learned from them.",
    "results:not-learned": "Results that were not learned: {:,}. {}",
}
