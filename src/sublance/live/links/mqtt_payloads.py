"""The values in a gateway's message: a bare one, one in JSON, or many as Kepware sends them."""

from contextlib import suppress
from datetime import datetime
from functools import lru_cache
from typing import Any

from pydantic_core import from_json, to_json

from sublance.base.errors import SublanceError
from sublance.base.languages import _
from sublance.live.links.tag_value import TagValue
from sublance.live.messages import MAX_BODY_BYTES, cell_of

_IDS = ("id", "tag", "tagname", "name")
_VALUES = ("v", "value", "val")
_TIMES = ("t", "ts", "time", "timestamp", "timestampms", "sourcetimestamp")
_QUALITIES = ("q", "quality", "qc", "status", "statuscode", "valid")
_FLAGS = {"true": True, "false": False}
_LARGEST_SECONDS = 1e11  # As seconds this is past the year 5000, and as milliseconds 1973.
Good = int | str | None


def one_value(payload: bytes, good: Good = None) -> TagValue:
    """What a tag's own topic says.

    >>> one_value(b"3590.5").value, one_value(b'{"value": 7, "ts": 1773477000000}')
    (3590.5, TagValue(value=7, fault='', stamp=1773477000.0))
    >>> one_value(b'{"v": 7, "q": "Bad"}').fault
    'of quality Bad'
    """
    try:
        content = _content(payload)
    except SublanceError as error:
        return TagValue(fault=str(error))
    return _value_of(content, {}, good)


@lru_cache(maxsize=1)  # Each pot of a line is told the same message in turn.
def many_values(payload: bytes, good: Good = None) -> dict[str, list[TagValue]]:
    """Each id's values, in the order of the message.

    >>> many_values(b'{"timestamp": 9, "values": [{"id": "a", "v": 7, "q": true, "t": 8}]}')
    {'a': [TagValue(value=7, fault='', stamp=8.0)]}
    >>> many_values(b'{"a": 7}')
    {'a': [TagValue(value=7, fault='', stamp=None)]}
    """
    content, shared = _content(payload), dict[str, Any]()
    if isinstance(content, dict):
        shared = _folded(content)
        is_one_item = _first(shared, _IDS) is not None and not shared.keys().isdisjoint(_VALUES)
        content = [content] if is_one_item else shared.get("values", content)
        # Beside other tags, a `T`, a `Q` or a `status` may well be one more tag.
        shared = {key: shared[key] for key in (*_TIMES[1:], "quality") if key in shared}
    if isinstance(content, dict):
        items = [(id, item) for id, item in content.items() if _fold(id) not in shared]
    elif isinstance(content, list):
        named = [(_first(_folded(i), _IDS), i) for i in content if isinstance(i, dict)]
        items = [(str(id), item) for id, item in named if id is not None]
    else:
        raise SublanceError(_("not JSON with many tags"))
    values: dict[str, list[TagValue]] = {}
    for id, item in items:
        values.setdefault(id, []).append(_value_of(item, shared, good))
    return values


def _content(payload: bytes) -> Any:
    if len(payload) > MAX_BODY_BYTES:
        raise SublanceError(_("over {limit} MB", limit=MAX_BODY_BYTES >> 20))
    try:
        text = payload.decode("utf-8-sig").strip(" \t\r\n\0")
    except UnicodeDecodeError:
        raise SublanceError(_("not text in UTF-8")) from None
    try:
        return from_json(text)
    except ValueError:
        if text.startswith(("{", "[")):
            raise SublanceError(_("not valid JSON")) from None
        return text


def _value_of(item: Any, shared: dict[str, Any], good: Good) -> TagValue:
    """`shared` is the message's own time and quality, which hold for an item that has none."""
    own = _folded(item) if isinstance(item, dict) else {"value": item}
    value, time, quality = (_first(own, keys) for keys in (_VALUES, _TIMES, _QUALITIES))
    time = _first(shared, _TIMES) if time is None else time
    quality = shared.get("quality") if quality is None else quality
    if quality is not None and not _is_good(quality, good):
        word = quality if isinstance(quality, str) else to_json(quality).decode()
        return TagValue(fault=_("of quality {quality}", quality=word[:40]))
    if cell_of(value) is None:
        return TagValue(fault=_("without a value"))
    stamp = None if time is None else _seconds(time)
    if time is not None and stamp is None:
        return TagValue(fault=_("with a time that is neither ISO 8601 nor counted from 1970"))
    if isinstance(value, str):
        value = _FLAGS.get(value.lower(), value)
    return TagValue(value, stamp=stamp)


def _is_good(quality: object, good: Good) -> bool:
    """0 is good in OPC UA and bad in classic OPC, so only the links file can call it good."""
    word = str(quality).strip().lower()
    if good is not None:
        return word == str(good).lower()
    if word.isascii() and word.isdigit():
        return len(word) == 3 and 128 <= int(word) <= 255
    return word in ("true", "ok") or word.startswith("good")


def _seconds(time: Any) -> float | None:
    """From seconds, milliseconds or less since 1970, or ISO 8601 in this machine's zone."""
    with suppress(ValueError, TypeError, OverflowError):
        seconds = float(time)
        for _unit in ("s", "ms", "µs", "ns"):
            if abs(seconds) < _LARGEST_SECONDS:
                return seconds
            seconds /= 1000
    with suppress(ValueError, TypeError, OverflowError, OSError):
        return datetime.fromisoformat(time).timestamp()
    return None


def _fold(key: str) -> str:
    return key.replace("_", "").lower()


def _folded(item: dict[str, Any]) -> dict[str, Any]:
    return {_fold(key): value for key, value in item.items()}


def _first(item: dict[str, Any], keys: tuple[str, ...]) -> Any:
    return next((item[key] for key in keys if item.get(key) is not None), None)
