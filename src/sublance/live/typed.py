"""Numbers and times as an operator types them into the page, read as those of a file are."""

from datetime import datetime, timedelta, timezone

import polars as pl

from sublance.base.errors import SublanceError
from sublance.base.languages import _, current_language
from sublance.io.options import DATE_ORDERS
from sublance.io.reading.numbers import to_numbers
from sublance.io.reading.stamps import NO_TIME, split_stamps
from sublance.live.served import Served


def number_in(text: str) -> float:
    """
    >>> number_in("0，3"), number_in("1 234,5"), number_in("<0.01"), number_in("1.234")
    (0.3, 1234.5, 0.005, 1.234)
    """
    cell = pl.Series([text.strip()])
    with_point, with_comma = (to_numbers(cell, decimal).item() for decimal in ".,")
    if with_point is None:
        raise SublanceError(_("{text!r} is not a number.", text=text))
    if abs(with_point) <= abs(with_comma):  # No comma stands where it could part thousands.
        return with_point
    if current_language() == "ru":
        return with_comma
    raise SublanceError(
        _(
            "{text!r} may be {large:g} or {small:g}: type it without the comma.",
            text=text,
            large=with_point,
            small=with_comma,
        )
    )


def time_in(text: str, usual_order: str | None = None) -> str | None:
    """In ISO 8601, with an offset only if one was typed. None if it is no date.

    `usual_order` is that of day, month and year in the sensor's own files.

    >>> time_in("2027-01-02 2:25"), time_in("02.01.2027 02:25"), time_in("1/2/2027", "mdy")
    ('2027-01-02T02:25:00', '2027-01-02T02:25:00', '2027-01-02T00:00:00')
    """
    stamps = split_stamps(pl.Series([text.strip()]))
    moments = {order: stamps.moments(order).item() for order in DATE_ORDERS}
    moments = {order: moment for order, moment in moments.items() if moment != NO_TIME}
    if not moments:
        return None
    order = usual_order or ("dmy" if stamps.dotted or stamps.named else None)
    if order not in moments and len(set(moments.values())) > 1:
        raise SublanceError(
            _("Which is the day in {text!r}? Type the year first, as in 2026-03-14.", text=text)
        )
    microseconds = moments[order] if order in moments else next(iter(moments.values()))
    moment = datetime(1970, 1, 1) + timedelta(microseconds=microseconds)
    if stamps.offsets is not None:
        moment = moment.replace(tzinfo=timezone(timedelta(seconds=stamps.offsets.item())))
    return moment.isoformat()


def sample_for(served: Served, text: str) -> dict[str, str]:
    """A sample's `time`, or its `id` with any `group`, whichever the text is."""
    text = text.strip()
    if reading := served.records.reading(text):
        return {"id": text, "group": reading.group}
    # A date alone would be taken for its midnight, and a heat's number may look like one.
    has_time_of_day = any(sign in text for sign in ":：时")
    if has_time_of_day and (time := time_in(text, served.layout.reading.get("date_order"))):
        return {"time": time}
    if served.layout.key and not has_time_of_day:  # It may be a heat of the training file.
        return {"id": text}
    raise SublanceError(
        _(
            "No reading has the id {text!r}, and it is not a time such as 2026-03-14 08:00.",
            text=text,
        )
    )
