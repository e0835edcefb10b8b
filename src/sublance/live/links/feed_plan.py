"""Holds an entry of the links file against its sensor, before anything is connected."""

from sublance.base.errors import SublanceError, listing
from sublance.base.languages import _
from sublance.engine.layout import Layout
from sublance.live.blocks import respelled, tag_names, under_own_names
from sublance.live.links.settings import Feed
from sublance.live.messages import Values

_READINGS_IN_A_MEAN = 30


def pace_of(feed: Feed, layout: Layout) -> float:
    """Seconds from one reading to the next, where there is no trigger."""
    return feed.every or layout.window / _READINGS_IN_A_MEAN or layout.step


def group_of(feed: Feed, layout: Layout) -> Values:
    return {layout.group: feed.group} if layout.group and feed.group else {}


def as_the_sensor_names(values: Values, layout: Layout) -> Values:
    return respelled(under_own_names(values, layout), tag_names(layout))


def numbers_among(feed: Feed, layout: Layout) -> set[str]:
    """The nodes or topics that must hold numbers."""
    joined = [name for join in layout.joins for name in join.numbers if name not in join.times]
    tags = as_the_sensor_names({**feed.tags}, layout)
    return {str(tags[name]) for name in (*layout.numbers, *joined) if name in tags}


def check_feed(feed: Feed, layout: Layout, link: str) -> None:
    """Refuse tags that could never make a reading, or not at the sensor's pace."""
    if not feed.tags:
        return
    wanted = [*layout.raw_columns(layout.needed), *filter(None, [layout.group])]
    given = as_the_sensor_names({**feed.tags, **group_of(feed, layout)}, layout)
    if lacking := [name for name in wanted if name not in given]:
        raise SublanceError(
            _(
                "The {link} tags of {sensor} lack {tags}.",
                link=link,
                sensor=feed.name,
                tags=listing(lacking),
            )
        )
    if not (layout.time or feed.every or feed.trigger):
        raise SublanceError(
            _(
                "{sensor} was fitted without times, so its pace is unknown: give it "
                'every = "10s" or a trigger in the links file.',
                sensor=feed.name,
            )
        )
    if feed.every and layout.time and not layout.window:
        is_near = 0.5 <= feed.every / layout.step <= 2
        if not is_near:
            raise SublanceError(
                _(
                    "{sensor} counts its lags in rows {step:g} s apart, so it cannot be read "
                    "every {every:g} s: leave `every` out, or fit it on rows at that pace.",
                    sensor=feed.name,
                    step=layout.step,
                    every=feed.every,
                )
            )
