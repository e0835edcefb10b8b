"""The sensor file: a zip of one JSON document and plain arrays. Nothing in it runs.

A class marked `@stored` is saved field by field, so its field names are part of the format.
Its arrays are replaced and never written in place, which is what makes `fork` cheap.
"""

import io
import json
import math
import zipfile
from dataclasses import dataclass, field, fields, is_dataclass
from pathlib import Path
from typing import Any, TypeVar, dataclass_transform

import numpy as np

from sublance.base.errors import SublanceError
from sublance.base.files import PathLike, atomic_write

FORMAT = 1
MAX_UNPACKED_BYTES = 1 << 30
_DOCUMENT = "sensor.json"
_KINDS: dict[str, type] = {}
_NESTING: set[type] = {list, dict}

T = TypeVar("T")


@dataclass_transform(field_specifiers=(field,), eq_default=False)
def stored(cls: type[T]) -> type[T]:
    """Make `cls` a dataclass that can be saved, loaded and forked.

    Fields hold None, numbers, text, numeric arrays, other stored objects, and lists, tuples and
    text-keyed dicts of these. A field whose name starts with `_` is a cache and is not saved.
    """
    if cls.__name__ in _KINDS:
        raise TypeError(f"Two stored classes are called {cls.__name__}.")
    _KINDS[cls.__name__] = dataclass(eq=False)(cls)
    _NESTING.add(cls)
    return cls


def fork(state: T) -> T:
    """A copy that can run on without changing the original. The two share their arrays."""
    twin: Any
    if isinstance(state, list):
        nested = state and type(state[0]) in _NESTING
        twin = [fork(item) for item in state] if nested else state.copy()
    elif isinstance(state, dict):
        twin = {key: fork(item) if type(item) in _NESTING else item for key, item in state.items()}
    else:
        twin = object.__new__(type(state))
        twin.__dict__ = fork(vars(state))
    return twin


def save(state: object, path: PathLike) -> None:
    """Write `state` atomically. The same state always gives the same bytes."""
    members: dict[str, bytes] = {}
    document = {"format": FORMAT, "state": _encode(state, members)}
    text = json.dumps(document, ensure_ascii=False, allow_nan=False)
    with atomic_write(path) as file, zipfile.ZipFile(file, "w") as archive:
        for name, content in {_DOCUMENT: text.encode(), **members}.items():
            archive.writestr(zipfile.ZipInfo(name), content)


def load(path: PathLike, kind: type[T]) -> T:
    """Read a `kind` back. Only classes marked `@stored` can be built, whatever the file names."""
    try:
        file = Path(path).open("rb")  # noqa: SIM115
    except OSError as error:
        raise SublanceError(f"Cannot read {path}: {error.strerror}.") from error
    try:
        with file, zipfile.ZipFile(file) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise SublanceError(f"{path} unpacks to more than the 1 GB that a sensor may take.")
            document = json.loads(archive.read(_DOCUMENT))
            if document["format"] > FORMAT:
                raise SublanceError(
                    f"{path} was written by a newer sublance (format {document['format']}, and "
                    f"this one reads up to {FORMAT}): upgrade sublance to open it."
                )
            state = _decode(document["state"], archive)
    except SublanceError:
        raise
    except Exception as error:  # damaged bytes fail in zipfile, json and NumPy in many ways
        raise damaged(path) from error
    if not isinstance(state, kind):
        raise damaged(path)
    return state


def damaged(path: PathLike) -> SublanceError:
    return SublanceError(
        f"{path} is damaged or is not a sensor file: restore a copy, or run `sublance fit` again."
    )


def _encode(value: Any, members: dict[str, bytes]) -> Any:
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, np.ndarray):
        name, buffer = f"arrays/{len(members)}.npy", io.BytesIO()
        np.save(buffer, value, allow_pickle=False)
        members[name] = buffer.getvalue()
        return {"array": name}
    if isinstance(value, float) and not math.isfinite(value):
        return {"float": repr(value)}
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, list):
        return [_encode(item, members) for item in value]
    if isinstance(value, tuple):
        return {"tuple": _encode(list(value), members)}
    if isinstance(value, dict):
        return {"map": {key: _encode(item, members) for key, item in value.items()}}
    if not is_dataclass(value) or _KINDS.get(type(value).__name__) is not type(value):
        raise TypeError(f"{type(value).__name__} is not marked @stored.")
    names = [item.name for item in fields(value) if not item.name.startswith("_")]
    saved = {name: _encode(getattr(value, name), members) for name in names}
    return {"kind": type(value).__name__, "fields": saved}


def _decode(value: Any, archive: zipfile.ZipFile) -> Any:
    match value:
        case list():
            return [_decode(item, archive) for item in value]
        case {"array": name}:
            return np.lib.format.read_array(io.BytesIO(archive.read(name)), allow_pickle=False)
        case {"float": text}:
            return float(text)
        case {"tuple": items}:
            return tuple(_decode(items, archive))
        case {"map": items}:
            return {key: _decode(item, archive) for key, item in items.items()}
        case dict():
            return _KINDS[value["kind"]](**_decode({"map": value["fields"]}, archive))
    return value
