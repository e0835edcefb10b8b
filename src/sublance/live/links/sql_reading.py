"""What each entry of `[[sql.read]]` offers its sensors. The link and its check both read so."""

from collections.abc import Mapping
from datetime import datetime
from typing import NamedTuple

import numpy as np
import sqlalchemy as sa

from sublance.base.errors import SublanceError, listing
from sublance.base.languages import _, in_english
from sublance.engine.application import Application
from sublance.io.reading import NamedFrame, ReadOptions
from sublance.live.clock import Clock
from sublance.live.links.offers import Offers, offers_from
from sublance.live.links.sql_window import Watermark, Window, read_window
from sublance.live.links.table_settings import Read, Sql


class QueryResult(NamedTuple):
    window: Window
    offers: dict[str, Offers]
    """By sensor."""


def names_of(settings: Sql) -> list[str]:
    """What messages call each entry. The journal keeps these as the origins of results."""
    return [
        read.table or in_english(_("query {number}", number=number))
        for number, read in enumerate(settings.read, 1)
    ]


def run_query(
    connection: sa.Connection,
    read: Read,
    name: str,
    sensors: Mapping[str, Application],
    watermark: Watermark,
) -> QueryResult:
    """Only those of the entry's sensors count that are among `sensors`."""
    own = {sensor: sensors[sensor] for sensor in read.sensor if sensor in sensors}
    clocks = [clock for application in own.values() for clock in _clocks(application)]
    ends = list(filter(None, map(_history_end, own.values())))
    end = min(ends, key=lambda moment: moment.replace(tzinfo=None), default=None)
    window = read_window(connection, read, name, clocks, watermark, end)
    if window.frame.is_empty():
        return QueryResult(window, {})
    offers = {}
    for sensor, application in own.items():
        rows = NamedFrame(name, window.frame)
        offers[sensor] = offers_from(rows, application.layout, ReadOptions(), read.id)
        if not offers[sensor].kinds:
            raise SublanceError(
                _(
                    "{source} has neither the tags nor the results of {sensor}. Its columns are: "
                    "{columns}. AS gives a column the name that it had in the fit.",
                    source=name,
                    sensor=sensor,
                    columns=listing(window.frame.columns, 30),
                )
            )
    return QueryResult(window, offers)


def _clocks(application: Application) -> list[str]:
    """The columns of times that could serve as a watermark, the best first."""
    layout = application.layout
    timed = [join.on for join in layout.joins if not join.by_key]
    events = [join for join in layout.joins if join.events and len(join.times) < 3]
    starts = [join.columns[name] for join in events for name in join.times]
    return [*filter(None, (layout.time, layout.sampled)), *timed, *starts]


def _history_end(application: Application) -> datetime | None:
    layout, newest = application.layout, application.history.newest
    if not layout.time or layout.time_in_seconds or not np.isfinite(newest):
        return None
    return datetime.fromisoformat(Clock(layout.utc_offset).written(newest))
