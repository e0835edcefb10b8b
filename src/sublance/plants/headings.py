"""What a column's heading says, once a historian's tag is spelled out."""

import re
from collections.abc import Iterable

_WORD_ENDS = re.compile(r"[\s_]+|(?<=[a-z])(?=[A-Z])|(?<=[A-Z\d])(?=[A-Z][a-z]{2})")
_IN_FULL = {
    "thickness": ("thk", "thck", "thkn"),
    "target": ("tgt", "trg", "ref"),
    "entry": ("ent", "inlet"),
    "speed": ("spd", "vel", "velocity"),
    "force": ("frc", "rsf"),
    "tension": ("tens",),
    "width": ("wid", "wdt"),
    "temperature": ("degc", "fet", "fdt", "rdt"),
    "work roll": ("wr",),
    "bending": ("wrb", "bnd"),
    "position": ("pos",),
    "distance": ("dist",),
    "centre line": ("cl",),
    "levelling": ("lvl",),
    "current": ("amps", "curr"),
    "number": ("nr", "num", "nbr"),
}
_WORDS = {short: word for word, shorts in _IN_FULL.items() for short in shorts}
_UNIT_SPELLINGS = {
    "m/min": ("mpm", "m_min", "mmin"),
    "m/s": ("mps", "m_s"),
    "t": ("tf", "ton", "tons", "tonne", "tonnes", "吨"),
    "um": ("micron", "microns"),
    "%": ("wt%", "pct"),
}


def spelled_out(heading: str) -> str:
    """
    >>> spelled_out("F7_RollSpd_mpm"), spelled_out("WRSetNr")
    ('F7 Roll speed mpm', 'work roll Set number')
    """
    return " ".join(_WORDS.get(word.casefold(), word) for word in _WORD_ENDS.split(heading))


def unit_in(heading: str, units: Iterable[str]) -> str | None:
    """The one of `units` that stands in brackets, or that ends the heading as a word.

    >>> unit_in("Force (kN) F7", ["MN", "kN"]), unit_in("Speed_mpm", ["m/s", "m/min"])
    ('kN', 'm/min')
    """
    for unit in units:
        spellings = "|".join(map(re.escape, (unit, *_UNIT_SPELLINGS.get(unit, ()))))
        if re.search(rf"[(\[（]\s*({spellings})\s*[)\]）]|[\s_,]({spellings})$", heading, re.I):
            return unit
    return None
