"""A stored state's arrays as the `.npy` members of its zip."""

import io
import math
import zipfile
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

Place = str | list[Any]
"""Where an array is: a member's name, or [name, start, shape] for a stretch of a shared member."""

_SMALL_BYTES = 1 << 14


class Packer:
    """A state has hundreds of small arrays, and a member costs more to open than they do to read.

    So the small ones of each type share a member. An array that several objects hold is written
    once.
    """

    def __init__(self) -> None:
        self._members: dict[str, list[NDArray[Any]]] = {}
        self._used: dict[str, int] = {}
        self._places: dict[int, Place] = {}

    def keep(self, array: NDArray[Any]) -> Place:
        if id(array) not in self._places:
            if array.nbytes > _SMALL_BYTES:
                name = f"arrays/{len(self._members)}.npy"
                self._places[id(array)] = name
            else:
                name = f"arrays/small-{array.dtype.name}.npy"
                start = self._used.get(name, 0)
                self._places[id(array)] = [name, start, list(array.shape)]
                self._used[name] = start + array.size
            self._members.setdefault(name, []).append(array)
        return self._places[id(array)]

    def write(self, archive: zipfile.ZipFile) -> None:
        for name, arrays in self._members.items():
            content = np.concatenate(arrays, axis=None) if name in self._used else arrays[0]
            with archive.open(zipfile.ZipInfo(name), "w") as member:
                np.lib.format.write_array(member, content, allow_pickle=False)


class Unpacker:
    def __init__(self, archive: zipfile.ZipFile) -> None:
        @cache
        def member(name: str) -> NDArray[Any]:
            # Reading a member to its end is what makes zipfile test its checksum.
            return np.lib.format.read_array(io.BytesIO(archive.read(name)), allow_pickle=False)

        self._member = member

    def fetch(self, place: Place) -> NDArray[Any]:
        if isinstance(place, str):
            return self._member(place)
        name, start, shape = place
        return self._member(name)[start : start + math.prod(shape)].reshape(shape).copy()
