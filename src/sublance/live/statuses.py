"""The statuses that a sensor's state can have."""

STATUSES = (
    *("ok", "suspect-lab", "stale-lab", "gap", "frozen-input", "out-of-range", "missing-input"),
    *("stopped", "waiting", "stale", "no-link"),
    *("anode-effect", "no-lab"),
    *("limited", "withheld"),
)
"""A status's place here is its number in a PLC and in the metrics, so new ones go at the end."""
