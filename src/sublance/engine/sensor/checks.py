"""What there is to remark on an estimate: what is believed of its inputs, and of the lab."""

from dataclasses import field
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sublance.base.arrays import Bools, Floats, Ints, Objects
from sublance.base.messages import Remark, Remarks
from sublance.base.store import stored
from sublance.engine.sensor.normal.doubts import Doubt
from sublance.engine.sensor.normal.findings import Finding
from sublance.engine.sensor.normal.levels import GRADE, TAGS, Level, Levels

_OLDEST = 1e15  # stands for the age of no result at all, since inf - inf is not a number
# How many results it takes to trust the offset of a new grade, or of a tag's real move.
_RESULTS_FOR_A_GRADE = 4
_RESULTS_FOR_A_MOVE = 8

CODES = (
    "out-of-range:stop",
    "out-of-range:dead",
    "out-of-range:leapt",
    "frozen-input",
    "missing-input",
    "suspect-input",
    "suspect-lab:stuck",
    "suspect-lab:code",
    "suspect-lab",
    "no-lab:heat",
    "gap",
    "stale-lab",
    "out-of-range:re-ranged",
    "out-of-range:moved",
    "out-of-range:new",
    "out-of-range",
    "ok:re-ranged",
    "ok:moved",
    "ok:was-constant",
)
"""The remarks of a sensor, the gravest first: a lost input, a doubted lab, and then a change."""
_NUMBERS = {code: number for number, code in enumerate(CODES, 1)}
_OF_FINDINGS = {
    Finding.BLANK: "missing-input",
    Finding.OUTSIDE: "out-of-range",
    Finding.DISAGREES: "suspect-input",
    Finding.NEW_WORD: "out-of-range:new",
    Finding.STOP: "out-of-range:stop",
    Finding.LEAPT: "out-of-range:leapt",
    Finding.DEAD: "out-of-range:dead",
    Finding.CORRECTED: "out-of-range:re-ranged",
    Finding.LEFT_PEERS: "suspect-input",
    Finding.REALIGNED: "suspect-input",
    Finding.WAS_CONSTANT: "ok:was-constant",
}
_OF_DOUBTS = dict.fromkeys(list(Doubt)[1:], "suspect-lab") | {
    Doubt.CODE: "suspect-lab:code",
    Doubt.STUCK: "suspect-lab:stuck",
}
_FINDING_NUMBERS = np.array([_NUMBERS.get(_OF_FINDINGS.get(f, ""), 0) for f in Finding], np.uint8)
_DOUBT_NUMBERS = np.array([_NUMBERS.get(_OF_DOUBTS.get(d, ""), 0) for d in Doubt], np.uint8)
_CAN_FREEZE = (Finding.FINE, Finding.DISAGREES, Finding.CORRECTED, Finding.REALIGNED)
_ROW_COLUMNS = 4


class Signs(NamedTuple):
    """What is known of the rows to remark on. The first three are of the newest reading used."""

    findings: NDArray[np.uint8]
    causes: Ints
    unchanged: Ints
    """For how many readings each input has kept its value."""
    overdue: Floats
    """How many lab results each row has missed."""
    gap: Bools
    """The rows that follow a long gap or a stop."""
    is_first: Bools
    """The rows of a heat that has no result yet."""
    doubts: Ints
    """The doubt on the lab's last result."""


@stored("first-samples", fixed=True)
class FirstSamples:
    """The rows of a heat that has no result yet, which can be estimated only roughly."""

    tag: int
    """The input that counts the heat's results."""
    widening: float
    """How many times the error of the other rows to expect."""


@stored("input-checks", version=2)
class InputChecks:
    """How long each input, and the lab, may be silent."""

    names: list[str]
    """Of each tag of a reading."""
    frozen_after: Floats
    """For each input, how many readings it may stay unchanged."""
    missing_after: Floats
    """For each input, how many readings it may be blank: none, unless it often is."""
    lab_age: float
    """How old the newest known sample usually is when the next is estimated."""
    lab_interval: float
    """The usual time between two samples of a group."""
    stale_after: float = 3.0
    """How many results may be missed before the last one is called stale."""
    first_samples: FirstSamples | None = None
    absent: list[str] = field(default_factory=list)
    """The inputs that the user has said to do without."""

    def overdue(self, age: Floats) -> Floats:
        """How many results have been missed, when the newest known sample has this age."""
        late = np.maximum(np.minimum(age, _OLDEST) - self.lab_age, 0.0)
        return (late / self.lab_interval).round(9)

    def remarks(self, signs: Signs, levels: Levels) -> Objects:
        """Each row's remarks, the gravest first."""
        # A row's remarks are laid out as numbers: four for the row itself, and one for each tag.
        table = np.zeros((len(signs.gap), _ROW_COLUMNS + len(self.names)), np.uint8)
        table[signs.gap, 0] = _NUMBERS["gap"]
        table[signs.overdue >= self.stale_after, 1] = _NUMBERS["stale-lab"]
        table[signs.is_first, 3] = _NUMBERS["no-lab:heat"]
        table[:, 2] = _DOUBT_NUMBERS[signs.doubts]
        tags, inputs = table[:, _ROW_COLUMNS:], len(self.frozen_after)
        if np.count_nonzero(signs.findings):
            tags[:] = _FINDING_NUMBERS[signs.findings]
            is_blank = signs.findings[:, :inputs] == Finding.BLANK
            tags[:, :inputs][is_blank & (signs.unchanged < self.missing_after)] = 0
            tags[:, [name in self.absent for name in self.names]] = 0
            _heed_results(tags, signs, levels)
        if np.count_nonzero(still := signs.unchanged >= self.frozen_after):
            is_read = np.isin(signs.findings[:, :inputs], _CAN_FREEZE)
            tags[:, :inputs][still & is_read] = _NUMBERS["frozen-input"]
        # Rows share a few patterns, so each pattern is read once.
        patterns, names = table.view(f"V{table.shape[1]}").ravel().tolist(), tuple(self.names)
        remarks = {pattern: _remarks_on(pattern, names) for pattern in set(patterns)}
        return np.fromiter(map(remarks.get, patterns), object, len(patterns))


def _heed_results(tags: NDArray[np.uint8], signs: Signs, levels: Levels) -> None:
    """What the lab has shown since a grade came, or a tag leapt, changes what is said of it."""
    grades = signs.causes[:, GRADE]
    for grade in set(grades[grades < 0].tolist()):
        if levels[grade].results >= _RESULTS_FOR_A_GRADE:
            tags[(grades == grade)[:, None] & (signs.findings == Finding.NEW_WORD)] = 0
    causes = signs.causes[:, TAGS:]
    findings, inputs = signs.findings[:, : causes.shape[1]], tags[:, : causes.shape[1]]
    for cause in set(causes[causes != 0].tolist()):
        for finding in map(Finding, np.unique(findings[causes == cause]).tolist()):
            if code := _verdict(finding, levels[cause], levels.settled_after):
                inputs[(causes == cause) & (findings == finding)] = _NUMBERS[code]


def _verdict(finding: Finding, level: Level, settled_after: int) -> str | None:
    if finding == Finding.BLANK:
        return None
    if level.is_large:
        return "ok:moved" if level.results >= _RESULTS_FOR_A_MOVE else "out-of-range:moved"
    if level.results >= settled_after and finding in (Finding.CORRECTED, Finding.REALIGNED):
        return "ok:re-ranged"
    return None


@lru_cache(maxsize=1024)
def _remarks_on(pattern: bytes, names: tuple[str, ...]) -> Remarks:
    """The remarks for one row of the table that `InputChecks.remarks` lays out."""
    remarks = []
    for number in sorted(set(pattern) - {0}):
        tags = [name for name, n in zip(names, pattern[_ROW_COLUMNS:], strict=True) if n == number]
        remarks.append(Remark(CODES[number - 1], (tuple(dict.fromkeys(tags)),) if tags else ()))
    return tuple(remarks)
