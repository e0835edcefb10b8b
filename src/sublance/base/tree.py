"""Stored state as a plain tree, and that tree as JSON with its arrays beside it.

The tree is what migrations work on. It holds None, numbers, text, arrays, lists, tuples, dicts
and `Node`s, and no class of the running program.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sublance.base.languages import _
from sublance.base.packing import Place


class DamageError(Exception):
    """A file does not hold what sublance writes."""


@dataclass
class Node:
    """One stored object. `node["name"]` is one of its fields."""

    kind: str
    version: int
    fields: dict[str, Any]

    def __getitem__(self, name: str) -> Any:
        if name not in self.fields:
            raise DamageError(_("its {kind} lacks the field {name}", kind=self.kind, name=name))
        return self.fields[name]


def as_json(value: Any, keep: Callable[[NDArray[Any]], Place]) -> Any:
    """A tree in JSON's own types. `keep` stores a numeric array, and says where it is.

    >>> as_json(Node("span", 1, {"rows": (1, float("inf"))}), keep=str)
    {'kind': 'span', 'version': 1, 'fields': {'rows': {'tuple': [1, {'float': 'inf'}]}}}
    """
    match value:
        case np.generic():
            return as_json(value.item(), keep)
        case np.ndarray() if value.dtype == object:
            # A column of text has few distinct words, so each is written once.
            places = {word: place for place, word in enumerate(dict.fromkeys(value))}
            coded = np.fromiter(map(places.get, value), np.int32, len(value))
            return {"words": list(places), "places": keep(coded)}
        case np.ndarray():
            return {"array": keep(value)}
        case float() if not math.isfinite(value):
            return {"float": repr(value)}
        case list():
            return [as_json(item, keep) for item in value]
        case tuple():
            return {"tuple": as_json(list(value), keep)}
        case dict() if all(isinstance(key, str) for key in value):
            return {"map": {key: as_json(item, keep) for key, item in value.items()}}
        case dict():
            return {"pairs": [as_json([key, item], keep) for key, item in value.items()]}
        case Node(kind, version, fields):
            written = {name: as_json(item, keep) for name, item in fields.items()}
            return {"kind": kind, "version": version, "fields": written}
    return value


def from_json(value: Any, fetch: Callable[[Place], NDArray[Any]]) -> Any:
    """The tree that `as_json` wrote. `fetch` gives the array at a place."""
    match value:
        case list():
            return [from_json(item, fetch) for item in value]
        case {"words": list(words), "places": place}:
            return np.array(words, object)[fetch(place)]
        case {"array": place}:
            return fetch(place)
        case {"float": "inf" | "-inf" | "nan" as text}:
            return float(text)
        case {"tuple": list(items)}:
            return tuple(from_json(items, fetch))
        case {"map": dict(items)}:
            return {key: from_json(item, fetch) for key, item in items.items()}
        case {"pairs": list(pairs)}:
            return dict(from_json(pairs, fetch))
        case {"kind": str(kind), "fields": dict(fields)}:
            # Format 1 gave its kinds no version.
            return Node(kind, int(value.get("version", 1)), from_json({"map": fields}, fetch))
        case dict():
            raise DamageError(_("it holds an entry of no known shape"))
    return value


def with_children(value: Any, change: Callable[[Any], Any]) -> Any:
    """A copy of one level of a tree, with `change` applied to everything directly inside it."""
    match value:
        case Node(kind, version, fields):
            return Node(kind, version, with_children(fields, change))
        case dict():
            return {key: change(item) for key, item in value.items()}
        case list():
            return [change(item) for item in value]
        case tuple():
            return tuple(change(item) for item in value)
    return value
