"""The sensor file: a zip of one JSON document and plain arrays. Nothing in it runs.

A class marked `@stored` is saved field by field, under a name and a version of its own. The class
may be renamed or moved freely. A change to its fields needs a higher version, and a step in
`sublance.base.migrations`.
"""

import hashlib
import io
import json
import zipfile
from collections.abc import Callable
from dataclasses import dataclass, field, fields
from functools import cache
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple, TypeVar, dataclass_transform

import numpy as np

from sublance.base import migrations
from sublance.base.errors import SublanceError
from sublance.base.files import PathLike, atomic_write, cannot_read
from sublance.base.languages import Message, _, in_english
from sublance.base.packing import Packer, Unpacker
from sublance.base.release import RELEASE
from sublance.base.tree import DamageError, Node, as_json, from_json, with_children

FORMAT = 2
MAX_UNPACKED_BYTES = 1 << 30
PLOT_DATA = {"plot_data": True}
"""The metadata of a field that only a report reads. A file may leave such fields out."""
_DOCUMENT = "sensor.json"
_PLAIN = (str, int, float, list, tuple, dict, np.generic, np.ndarray)

T = TypeVar("T")


class _Kind(NamedTuple):
    name: str
    version: int


class _NewerError(Exception):
    """A file was written by a later release, which stores something that this one cannot read."""


_KINDS: dict[type, _Kind] = {}
_CLASSES: dict[str, type] = {}
_CHANGING: set[type] = {list, dict}
"""The types that `fork` must copy. All others are shared."""


@dataclass_transform(field_specifiers=(field,), eq_default=False)
def stored(name: str, version: int = 1, *, fixed: bool = False) -> Callable[[type[T]], type[T]]:
    """Make a class a dataclass that can be saved, loaded and forked.

    Fields hold None, numbers, text, arrays, other stored objects, and lists, tuples and dicts of
    these. An array is replaced and never written in place, so copies can share it. A field whose
    name starts with `_` is a cache: it defaults to None, and is not saved.

    A `fixed` object never changes once it is in use, so copies share the whole of it.
    """

    def mark(cls: type[T]) -> type[T]:
        if name in _CLASSES:
            raise TypeError(f"Two stored kinds are called {name}.")
        _CLASSES[name], _KINDS[cls] = dataclass(eq=False)(cls), _Kind(name, version)
        if not fixed:
            _CHANGING.add(cls)
        return cls

    return mark


def fork(state: T, *, caches: bool = True) -> T:
    """A copy that can run on without changing the original. The two share their arrays.

    A copy that is only put by for later should go without its `caches`, which can be large.
    """
    twin: Any = state
    if isinstance(state, list):
        twin = [fork(item, caches=caches) if type(item) in _CHANGING else item for item in state]
    elif isinstance(state, dict):
        twin = {
            key: fork(item, caches=caches) if type(item) in _CHANGING else item
            for key, item in state.items()
        }
    elif type(state) in _CHANGING:
        twin = object.__new__(type(state))
        twin.__dict__ = fork(vars(state), caches=caches)
        if not caches:
            vars(twin).update(dict.fromkeys(_cache_names(type(state))))  # type: ignore[arg-type]
    return twin


def save(state: object, path: PathLike, *, plot_data: bool = True) -> None:
    """Write `state` atomically. The same state always gives the same bytes."""
    with atomic_write(path) as file:
        _write(state, file, plot_data)


def dumps(state: object) -> bytes:
    """The bytes that `save` would write."""
    _write(state, buffer := io.BytesIO(), plot_data=True)
    return buffer.getvalue()


def load(path: PathLike, kind: type[T]) -> T:
    """Read a `kind` back. Only classes marked `@stored` can be built, whatever the file names."""
    try:
        file = Path(path).open("rb")  # noqa: SIM115
    except OSError as error:
        raise cannot_read(path, error) from error
    with file:
        return _read(file, str(path), kind)


def loads(content: bytes, name: str, kind: type[T]) -> T:
    """As `load`, from the bytes of a file. `name` says what they are in a message."""
    return _read(io.BytesIO(content), name, kind)


def _write(state: object, file: BinaryIO, plot_data: bool) -> None:
    arrays = Packer()
    tree = as_json(_tree_of(state, plot_data), arrays.keep)
    document = {"format": FORMAT, "writer": RELEASE, "digest": _digest(tree), "state": tree}
    with zipfile.ZipFile(file, "w") as archive:
        text = json.dumps(document, ensure_ascii=False, allow_nan=False)
        archive.writestr(zipfile.ZipInfo(_DOCUMENT), text)
        arrays.write(archive)
        if _is_too_large(archive):
            raise SublanceError(
                _(
                    "The sensor is not saved, since it would take more than 1 GB and could not be "
                    "opened again: give it fewer tags, or tags at a slower pace."
                )
            )


def _is_too_large(archive: zipfile.ZipFile) -> bool:
    return sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES


def _digest(tree: Any) -> str:
    """The zip's checksums show damage to the bytes. This shows a document that was edited."""
    return hashlib.sha256(json.dumps(tree).encode()).hexdigest()


def _read(file: BinaryIO, name: str, kind: type[T]) -> T:
    """Only the unpacking may fail in any way. Any other error from here on is a bug of ours."""
    try:
        state = _built(migrations.upgraded(*_unpacked(file, name)))
        if not isinstance(state, kind):
            raise DamageError(_("it holds something else"))
    except _NewerError as error:
        raise SublanceError(
            _(
                "{name} was written by a newer sublance ({error}): upgrade sublance to open it.",
                name=name,
                error=error,
            )
        ) from None
    except DamageError as error:
        raise SublanceError(
            _(
                "{name} is damaged or is not a sensor file ({error}): restore a copy, or run "
                "`sublance fit` again.",
                name=name,
                error=error,
            )
        ) from error
    return state


def _unpacked(file: BinaryIO, name: str) -> tuple[Any, int]:
    """The file's tree, and its format."""
    try:
        with zipfile.ZipFile(file) as archive:
            if _is_too_large(archive):
                raise SublanceError(
                    _("{name} unpacks to more than the 1 GB that a sensor may take.", name=name)
                )
            document = json.loads(archive.read(_DOCUMENT))
            if (written := document["format"]) > FORMAT:
                raise _NewerError(
                    _(
                        "format {written}, and this one reads up to {newest}",
                        written=written,
                        newest=FORMAT,
                    )
                )
            if written > 1 and document["digest"] != _digest(document["state"]):
                raise DamageError(_("it has been changed since it was written"))
            return from_json(document["state"], Unpacker(archive).fetch), written
    except (SublanceError, DamageError, _NewerError):
        raise
    except Exception as error:  # Damaged bytes fail in zipfile, json and NumPy in many ways.
        raise DamageError(_("it cannot be unpacked")) from error


def _tree_of(value: Any, plot_data: bool) -> Any:
    if isinstance(value, Message):
        return in_english(value)
    if type(value) in _KINDS:
        kept = {
            item.name: getattr(value, item.name)
            for item in fields(value)
            if not item.name.startswith("_") and (plot_data or item.metadata != PLOT_DATA)
        }
        value = Node(*_KINDS[type(value)], kept)
    elif value is not None and not isinstance(value, _PLAIN):
        raise TypeError(f"{type(value).__name__} is not marked @stored.")
    return with_children(value, lambda child: _tree_of(child, plot_data))


def _built(tree: Any) -> Any:
    if not isinstance(tree, Node):
        return with_children(tree, _built)
    # The file is as its writer left it, so a kind that we do not know is one that came later.
    cls = _CLASSES.get(tree.kind)
    if cls is None or tree.version > _KINDS[cls].version:
        raise _NewerError(
            _("it holds version {version} of {kind!r}", version=tree.version, kind=tree.kind[:40])
        )
    if tree.version < _KINDS[cls].version:
        raise NotImplementedError(f"No migration takes {tree.kind} on from version {tree.version}.")
    if unknown := tree.fields.keys() - {item.name for item in fields(cls)}:
        raise DamageError(
            _("its {kind} has no field {name!r}", kind=tree.kind, name=min(unknown)[:40])
        )
    return cls(**_built(tree.fields))


@cache
def _cache_names(cls: type) -> list[str]:
    return [item.name for item in fields(cls) if item.name.startswith("_")]
