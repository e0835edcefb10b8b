"""The kinds of work that a log's columns show, told apart without knowing what they are."""

import numpy as np

from sublance.base.arrays import Ints, Objects
from sublance.base.names import fold
from sublance.engine.rows import Column

KINDS = 12
"""So many are told apart. Any further ones count as the last."""
_IDLE = ("", "false", "no", "否", "нет")
_CODES = {str(code) for code in range(1, 10)}


def work_in(columns: dict[str, Column], known: list[str], rows: int) -> Ints:
    """For each row, a bit for each kind of work in it. New kinds are added to `known`.

    >>> known, beam = [], np.array([0, -1.5, 0.4, np.nan])
    >>> work_in({"Beam": beam, "Job": np.array(["No", "0,0", "Tap", "Set"], object)}, known, 4)
    array([0, 1, 3, 4])
    >>> known
    ['Beam: ', 'Job: tap', 'Job: set']
    """
    found = []
    for name, cells in columns.items():
        busy, kinds = _kinds(cells)
        found += [(busy[kinds == kind], f"{name}: {kind}") for kind in set(kinds.tolist())]
    work = np.zeros(rows, np.int64)
    for busy, kind in sorted(found, key=lambda each: (each[0][0], each[1])):
        if kind not in known and len(known) < KINDS:
            known.append(kind)
        work[busy] |= 1 << (known.index(kind) if kind in known else KINDS - 1)
    return work


def _kinds(cells: Column) -> tuple[Ints, Objects]:
    """The rows that show work, and the kind in each."""
    if cells.dtype != object:
        busy = np.flatnonzero(np.abs(cells) > 0)
        words = [f"{number:g}" for number in cells[busy].tolist()]
    else:
        shows = {word: fold(word) not in _IDLE and bool(word.strip("+-0.,")) for word in set(cells)}
        busy = np.flatnonzero(np.fromiter(map(shows.get, cells), bool, len(cells)))
        words = cells[busy].tolist()
    return busy, np.array([_kind(word) for word in words], object)


def _kind(word: str) -> str:
    """A word or a small whole number names a kind. Any other number is an amount of one kind."""
    return fold(word) if word in _CODES or word.strip("+-0123456789.,e") else ""
