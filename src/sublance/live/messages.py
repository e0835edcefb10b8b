"""What clients send and get back, over HTTP and MQTT alike, and the limits on it."""

import math
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Annotated, Any, Literal, NotRequired, Self, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StringConstraints,
    TypeAdapter,
    ValidationError,
    model_validator,
)
from typing_extensions import TypedDict

from sublance.base.detection_limits import value_beyond_limit
from sublance.base.errors import SublanceError
from sublance.base.languages import _
from sublance.base.options import fault_of

MAX_BODY_BYTES = 4 << 20
MAX_READINGS = 1000
MAX_RESULTS = 100
MAX_TAGS = 2000
MAX_TEXT = 200
_LARGEST = 1e30  # beyond it lie the fault codes of instruments, and squares that overflow

Cell = float | str | list[float | None] | None
Values = dict[str, Cell]


class TooLargeError(SublanceError):
    pass


def cell_of(value: object) -> Cell:
    """A number, a short text or a list of numbers. All else, such as a state object, is missing.

    >>> cell_of(3), cell_of("auto"), cell_of([1, "Bad"]), cell_of({"Name": "Bad", "Value": 307})
    (3.0, 'auto', [1.0, None], None)
    """
    if isinstance(value, int | float):
        return float(value) if abs(value) < _LARGEST else None
    if isinstance(value, str) and len(value) <= MAX_TEXT:
        return value.strip() or None
    if isinstance(value, list) and value:
        return [item if type(item) is float else None for item in map(cell_of, value)]
    return None


def number_of(cell: Cell) -> float:
    if isinstance(cell, str):
        with suppress(ValueError):
            return number_of(cell_of(float(cell)))
        cell = cell_of(value_beyond_limit(cell))
    return cell if isinstance(cell, float) else math.nan


def text_of(cell: Cell) -> str:
    """As a file would have it: 12 for 12.0, and nothing for a blank."""
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0")
    return cell if isinstance(cell, str) else ""


def moment_in(cell: Cell, in_seconds: bool) -> datetime | None:
    """The time that a reading's own time column gives, if it is in ISO 8601 or counts seconds."""
    with suppress(ValueError, OverflowError):
        if in_seconds:
            return datetime(1970, 1, 1) + timedelta(seconds=number_of(cell))
        return _plausible(datetime.fromisoformat(text_of(cell))) if isinstance(cell, str) else None
    return None


def _id(value: object) -> object:
    return str(value) if type(value) is int else value


def _lab_value(value: object) -> object:
    """Text is taken as in a reading. What is no number stays text, and is refused."""
    is_number = isinstance(value, str) and math.isfinite(number_of(cell_of(value)))
    return number_of(cell_of(value)) if is_number else value


def _moment(value: object) -> object:
    if isinstance(value, str):  # pydantic alone would take "20260314" for seconds since 1970
        return datetime.fromisoformat(value)
    return value


def _plausible(moment: datetime) -> datetime:
    if not 1971 <= moment.year < 3000:  # Windows converts no others to local time
        raise ValueError(_("the year must be from 1971 to 2999"))
    return moment


Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=MAX_TEXT)]
Id = Annotated[Text, BeforeValidator(_id)]
Moment = Annotated[datetime, BeforeValidator(_moment), AfterValidator(_plausible)]
LabValue = Annotated[
    float, Field(strict=True, gt=-_LARGEST, lt=_LARGEST), BeforeValidator(_lab_value)
]
SentValues = Annotated[
    dict[Text, Any],
    Field(max_length=MAX_TAGS),
    AfterValidator(lambda values: {name: cell_of(value) for name, value in values.items()}),
]


class Message(BaseModel):
    model_config = ConfigDict(extra="forbid")


class NewReading(Message):
    id: Id = Field(description="Names the reading, such as by its cast number.")
    time: Moment | None = Field(None, description="ISO 8601. Default: now.")
    values: SentValues
    sample: bool | None = Field(
        None, description="Only where tags were joined by time: whether to estimate now."
    )


class LinkReading(NewReading):
    """A reading, with what a plant link knows of it and no client can send."""

    lost: list[str] = []
    """Tags that are bad or silent. A sensor may hold a slow tag's last value without a remark."""
    sent_after: float | None = None
    """If it has waited somewhere for an unknown time: the earliest that it can have been sent."""


class NewResult(Message):
    id: Id | None = Field(None, description="The reading that the sample belongs to.")
    sample_time: Moment | None = Field(None, description="Or else when the sample was taken.")
    value: LabValue | None = Field(
        None, description="null withdraws the result. It may also stand in values, by its name."
    )
    values: SentValues = Field({}, description="Other lab columns, and the group of a sample_time.")

    @model_validator(mode="after")
    def _names_a_sample(self) -> Self:
        if self.id is None and self.sample_time is None:
            raise ValueError(_("give the id of the sample's reading, or its sample_time"))
        return self


class Estimate(TypedDict):
    estimate: float | None
    low: float | None
    high: float | None
    status: str
    reason: str
    outputs: NotRequired[dict[str, float | bool | str | None]]


class Answer(Estimate):
    """With `ahead`, the estimate is of the row to come, and `this_row` is the reading's own."""

    id: str
    time: str
    group: NotRequired[str]
    ahead: NotRequired[str]
    this_row: NotRequired[Estimate]


class Outcome(TypedDict):
    """What became of a lab result. `to_come` is the estimate ahead, now that it is known.

    `id`, `sample_time` and `group` say which sample took it, as far as that is known. `previous`
    has the lab's columns as they stood before, if the sample already had a result.
    """

    outcome: Literal["learned", "suspect", "repeat", "correction", "unmatched", "not-selected"]
    reason: str
    id: str | None
    sample_time: str | None
    group: NotRequired[str]
    previous: dict[str, float | None] | None
    to_come: NotRequired[Estimate]


M = TypeVar("M", bound=Message)
_LISTS: dict[type, TypeAdapter[Any]] = {
    NewReading: TypeAdapter(
        Annotated[list[NewReading], Field(max_length=MAX_READINGS, fail_fast=True)]
    ),
    NewResult: TypeAdapter(
        Annotated[list[NewResult], Field(max_length=MAX_RESULTS, fail_fast=True)]
    ),
}


def parse(body: bytes | bytearray, kind: type[M]) -> tuple[list[M], bool]:
    """The messages in a JSON body, and whether they came as a list."""
    if len(body) > MAX_BODY_BYTES:
        raise TooLargeError(_("A message may hold at most {size} MB.", size=MAX_BODY_BYTES >> 20))
    body = body.removeprefix(b"\xef\xbb\xbf").lstrip()
    try:
        if body.startswith(b"["):
            return _LISTS[kind].validate_json(body), True
        return [kind.model_validate_json(body)], False
    except ValidationError as error:
        raise SublanceError(fault_of(error)) from None
