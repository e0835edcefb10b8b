"""What the addresses that only look give back. The OpenAPI page shows these types."""

from typing import Literal, NotRequired

from typing_extensions import TypedDict

from sublance.live.drift import RecentError
from sublance.live.messages import Answer, Estimate

Attention = Literal["none", "warning", "alarm"]


class Refusal(TypedDict):
    detail: str


class ShownQuantity(TypedDict):
    """What a sensor estimates. A mill has one for each stand, and a shop for each element."""

    name: str
    unit: str | None
    limits: tuple[float | None, float | None]


class Facts(TypedDict):
    name: str
    plant: str | None
    target: str
    unit: str | None
    quantities: list[ShownQuantity]
    simulated: bool
    ahead: str | None
    ahead_in_words: str | None
    latest: Answer | None
    labels: dict[str, str]
    aim: float | None
    recent: RecentError
    tags: list[str]
    lab_value: str | None
    lab_columns: list[str]
    group_column: str | None
    groups: list[str]
    side_by_side: bool
    utc_offset: int | None
    readings: int
    unmatched_results: int
    results_not_learned: int
    rows_awaiting_results: int
    days_awaiting_results: float
    version: int
    revision: int


class State(Estimate, Facts):
    """`estimate` is null unless it is current. `latest` is the last answer, however old.

    `flag` is the gravest thing that needs a look: a status, or else `drift`, `warning`, `rich`,
    `link` or `groups`. Where groups run side by side, the estimate is of the one that reported
    last, and `flagged_groups` has the flag of each one that has any.
    """

    age_seconds: float | None
    links: dict[str, str]
    flag: str | None
    flagged_groups: dict[str, str]
    attention: Attention


class GroupState(Estimate):
    """`flag` and `attention` are as in a sensor's state."""

    group: str
    age_seconds: float | None
    recent: RecentError
    flag: str | None
    attention: Attention


class HistoryRow(Answer):
    """`learned` is null where there is no result."""

    number: int
    lab: float | None
    suspect: bool
    learned: bool | None


class Point(TypedDict):
    """One row, or else several: their mean estimate, widest band and gravest status.

    `after_gap` says that the estimate had gone stale before it.
    """

    time: str
    estimate: float | None
    low: float | None
    high: float | None
    status: str
    after_gap: bool
    id: NotRequired[str]
    reason: NotRequired[str]


class LabPoint(TypedDict):
    id: str
    time: str
    value: float
    estimate: float | None
    standing: Literal["learned", "suspect", "not-learned"]


class Trend(TypedDict):
    """`seconds_a_point` is null if each point is one row. `rows` counts those of the period."""

    start: str
    end: str
    group: str | None
    rows: int
    seconds_a_point: float | None
    points: list[Point]
    results: list[LabPoint]
    results_thinned: bool


class Move(TypedDict):
    """`change` is of the estimate. `then` and `now` are the values of the driver's first tag."""

    driver: str
    change: float
    then: float | None
    now: float | None


class Why(TypedDict):
    """It has only an empty `moves` where nothing can be said."""

    moves: list[Move]
    sample_time: NotRequired[str | None]
    estimate_then: NotRequired[float]
    estimate: NotRequired[float]
    change: NotRequired[float]
