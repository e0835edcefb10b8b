"""The plant's names for columns, heats and pots: when two are the same, and which comes first."""

import hashlib
import re
import unicodedata
import zlib
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import pairwise

import numpy as np

from sublance.base.arrays import Floats, Ints, Texts

SortKey = tuple[float | str, ...]


@lru_cache(maxsize=1 << 14)
def fold(name: str) -> str:
    """What is left of a name without its case, spaces and character width.

    >>> fold(" 钒铁（FeV50） ") == fold("钒铁 (fev50)")
    True
    """
    return "".join(unicodedata.normalize("NFKC", name).casefold().split())


def with_case(name: str) -> str:
    """As `fold`, for a plant in which case alone tells two pots apart.

    >>> with_case("Ａ 1"), with_case("a1")
    ('A1', 'a1')
    """
    return "".join(unicodedata.normalize("NFKC", name).split())


def match(name: str, names: Iterable[str]) -> str | None:
    """The one of `names` that is meant. Case still tells CO from Co where a file has both."""
    wanted = fold(name)
    alike = [other for other in names if fold(other) == wanted]
    if len(alike) > 1:
        alike = [other for other in alike if other == name.strip()]
    return alike[0] if alike else None


@lru_cache(maxsize=1 << 14)
def name_number(name: str) -> int:
    """A number that stands for a name, and is the same in every file. A blank name has 0.

    >>> name_number("Pot 12") == name_number("pot12"), name_number("")
    (True, 0)
    """
    folded = fold(name).encode()
    return int.from_bytes(hashlib.blake2b(folded, digest_size=7).digest()) if folded else 0


def name_numbers(names: Iterable[str]) -> Ints:
    return np.fromiter(map(name_number, names), np.int64)


def text_checksums(words: Texts) -> Ints:
    """The CRC-32 of each word, exactly as it is written."""
    checksums = {word: zlib.crc32(word.encode()) for word in set(words)}
    return np.fromiter(map(checksums.get, words), np.int64, len(words))


def sort_key(key: str) -> SortKey:
    """Orders numbers by value, and text by its words and its numbers.

    >>> sorted(["A10", "A9", "2.5", "2.25"], key=sort_key)
    ['2.25', '2.5', 'A9', 'A10']
    """
    if re.fullmatch(r"-?\d{1,15}(\.\d+)?", key):
        return ("", float(key), "")
    parts = re.split(r"(\d{1,15})", key.casefold())
    return tuple(float(part) if index % 2 else part for index, part in enumerate(parts))


def key_jumps(keys: Sequence[str]) -> Floats:
    """How far each key's last number is past the one before; NaN where the rest differs too."""
    parts = [sort_key(key) for key in keys]
    return np.array(
        [
            float(b[-2]) - float(a[-2])
            if len(a) > 1 and len(b) > 1 and a[:-2] == b[:-2]
            else np.nan
            for a, b in pairwise(parts)
        ]
    )
