"""How late, and how strongly, each input shows in the target."""

from typing import NamedTuple

import numpy as np

from sublance.base.arrays import Floats, Ints

_MOST_SAMPLES = 4000
_MOST_CONTROLS = 12
_PLAUSIBLE = 6.0  # a lag whose deviance is within this of the best cannot be ruled out


class DeadTimes(NamedTuple):
    rows: Ints
    """For each input, its dead time in rows, or -1 where there is no clear delay."""
    strength: Floats
    """How much it explains at its best lag, as a likelihood-ratio statistic."""


def find_dead_times(
    X: Floats, before: Ints, sample: Ints, y: Floats, earlier: Ints, longest: int
) -> DeadTimes:
    """Try each lag of each input, beside what earlier results and the other inputs explain.

    X holds standardised inputs, `before` each row's predecessor, and `earlier` each sample's.
    Raw correlation would peak later, as it adds the process's lag to its dead time, and would
    find a delay between any two series that wander.
    """
    used = np.flatnonzero(earlier[earlier] != earlier)[-_MOST_SAMPLES:]
    rows, strength = np.full(X.shape[1], -1), np.zeros(X.shape[1])
    if len(used) < 20 or not X.shape[1]:
        return DeadTimes(rows, strength)
    # lagged[k] holds the row k before each sample, then the same for the sample before it.
    lagged = np.empty((longest + 1, 2, len(used)), np.int64)
    lagged[0] = sample[used], sample[earlier[used]]
    for lag in range(longest):
        lagged[lag + 1] = before[lagged[lag]]
    history = [np.ones(len(used)), y[earlier[used]], y[earlier[earlier[used]]]]
    needed = 12 + 2 * np.log(X.shape[1] * (longest + 1))  # chance passes about one time in 200

    def scan(tag: int, others: list[int]) -> None:
        controls = [X[lagged[rows[other], side], other] for other in others for side in (0, 1)]
        x, known = X[:, tag][lagged], np.column_stack(history + controls)
        deviance = _deviance(x, y[used], known)
        best = int(deviance.argmax())
        # One upset can make a peak by itself, but a real delay shows in both halves.
        halves = np.array_split(np.arange(len(used)), 2)
        twice = all(
            _deviance(x[best, None][..., h], y[used[h]], known[h]) > _PLAUSIBLE for h in halves
        )
        plausible = np.flatnonzero(deviance > deviance[best] - _PLAUSIBLE)
        sharp = np.ptp(plausible) <= max(2, best // 2) and best < longest
        rows[tag] = best if sharp and twice and deviance[best] > needed else -1
        strength[tag] = deviance[best]

    for tag in range(X.shape[1]):
        scan(tag, [])
    most = min(_MOST_CONTROLS, len(used) // 20)
    leading = [tag for tag in np.argsort(-strength) if rows[tag] >= 0][:most]
    if leading:
        for tag in np.argsort(strength):  # weakest first: those that only echo another drop out
            scan(tag, [other for other in leading if other != tag and rows[other] >= 0])
    return DeadTimes(rows, strength)


def _deviance(x: Floats, y: Floats, controls: Floats) -> Floats:
    """n log(RSS without / RSS with) for adding each pair x[k] of shape (2, n) to the controls."""
    basis = np.linalg.qr(controls)[0]
    y = y - basis @ (basis.T @ y)
    flat = x.reshape(-1, len(y))
    x = (flat - (flat @ basis) @ basis.T).reshape(x.shape)
    gram, moment = x @ x.transpose(0, 2, 1) + 1e-9 * len(y) * np.eye(2), x @ y
    weights = np.linalg.solve(gram, moment[..., None])[..., 0]
    # The value at the earlier sample only tidies up: it must not carry a lag by itself.
    both, earlier_alone = np.sum(weights * moment, axis=1), moment[:, 1] ** 2 / gram[:, 1, 1]
    total = y @ y + 1e-12
    left = np.maximum(total - both, 1e-9 * total)
    deviance = len(y) * np.log(total / left)
    return np.where(
        len(y) * np.log(np.maximum(total - earlier_alone, left) / left) > 4, deviance, 0
    )
