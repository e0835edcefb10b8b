"""The statuses that a sensor's state can have."""

STATUSES = (
    *("ok", "suspect-lab", "stale-lab", "gap", "frozen-input", "out-of-range", "missing-input"),
    *("stopped", "waiting", "stale", "no-link"),
    *("anode-effect", "no-lab"),
    *("limited", "withheld"),
    "suspect-input",
    "alarm",
)
"""A status's place here is its number in a PLC and in the metrics, so new ones go at the end."""

BY_GRAVITY = (
    *("ok", "stopped", "waiting", "stale-lab", "gap", "no-lab", "suspect-lab", "limited"),
    *("out-of-range", "suspect-input", "missing-input", "frozen-input", "alarm", "withheld"),
    *("anode-effect", "stale", "no-link"),
)
"""The order in which a page lists sensors, from the last to the first."""
