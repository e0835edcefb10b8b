"""The elements of steelmaking, and how plants write them."""

import re

from sublance.base.errors import SublanceError, listing
from sublance.base.languages import N_, _

# Each element's name, and the other words that a heading may have for it.
_WORDS = {
    "C": (N_("carbon"), "碳 углерод"),
    "Mn": (N_("manganese"), "锰 марганец"),
    "Si": (N_("silicon"), "硅 кремний"),
    "P": (N_("phosphorus"), "磷 фосфор"),
    "S": (N_("sulphur"), "sulfur 硫 сера"),
    "Al": (N_("aluminium"), "aluminum alt 铝 алюминий"),
    "Ca": (N_("calcium"), "钙 кальций"),
    "V": (N_("vanadium"), "钒 ванадий"),
    "N": (N_("nitrogen"), "氮 азот"),
    "Cr": (N_("chromium"), "铬 хром"),
    "Ni": (N_("nickel"), "镍 никель"),
    "Cu": (N_("copper"), "铜 медь"),
    "Mo": (N_("molybdenum"), "钼 молибден"),
    "Nb": (N_("niobium"), "铌 ниобий"),
    "Ti": (N_("titanium"), "钛 титан"),
    "B": (N_("boron"), "硼 бор"),
    "W": (N_("tungsten"), "钨 вольфрам"),
    "Co": (N_("cobalt"), "钴 кобальт"),
    "Mg": (N_("magnesium"), "镁 магний"),
    "Ba": (N_("barium"), "钡 барий"),
    "Zr": (N_("zirconium"), "锆 цирконий"),
    "Ce": (N_("cerium"), "铈 церий"),
    "Pb": (N_("lead"), "铅 свинец"),
    "Sn": (N_("tin"), "锡 олово"),
    "Fe": (N_("iron"), "铁 железо"),
}
ELEMENTS = tuple(_WORDS)
TRAMPS = ("P", "S")
"""Unwanted, so never bought, and given no yield."""
DEOXIDISERS_AND_NITROGEN = ("Al", "Ca", "Mg", "Ba", "N")
"""Deoxidisers and nitrogen: a heat needs them, though its window seldom says so."""
CARBON_EQUIVALENT = {"C": 1, "Mn": 1 / 6} | dict.fromkeys(("Cr", "V", "Mo"), 1 / 5)
CARBON_EQUIVALENT |= dict.fromkeys(("Cu", "Ni"), 1 / 15)

_SYMBOLS = {
    word: symbol
    for symbol, (name, others) in _WORDS.items()
    for word in (symbol.lower(), name, *others.split())
}
_SYMBOLS |= {"с": "C", "р": "P", "са": "Ca", "мо": "Mo"}  # typed on a Russian keyboard
_DRESSING = re.compile(
    r"[(\[（]\s*(%|wt.*|мас.*|доли?.*|fraction)\s*[)\]）]|[%％]|含量|content|wt\b"
)
LOWEST = r"\bmin(imum)?\b\.?|\blow(est|er)?\b|\blsl\b|≥|>=?|下限|最[小低]值?|не менее|\bмин\b\.?"
HIGHEST = (
    r"\bmax(imum)?\b\.?|\bhigh(est)?\b|\bupper\b|\busl\b|≤|<=?|上限|最[大高]值?|не более"
    r"|\bмакс\b\.?"
)
AIM = r"\baim\b|\btarget\b|目标值?|\bцел\w+|\bзадан\w+"


def symbol_of(name: str) -> str | None:
    """The element that a heading stands for.

    >>> [symbol_of(name) for name in ("MN", "Si, %", "碳含量(%)", "price")]
    ['Mn', 'Si', 'C', None]
    """
    return _SYMBOLS.get(_DRESSING.sub("", name.casefold()).strip(" ,._()[]（）"))


def marked_symbol(name: str, marks: str) -> str | None:
    """The element of a heading that also holds one of these marks, which are a pattern.

    >>> [marked_symbol(name, HIGHEST) for name in ("C max %", "P, не более", "Mn_max", "Mn")]
    ['C', 'P', 'Mn', None]
    """
    rest, count = re.subn(marks, " ", name.replace("_", " "), flags=re.I)
    return symbol_of(re.sub(r"[(\[（][\s,.]*[)\]）]", " ", rest)) if count else None


def checked_symbol(name: object, where: str, *, equivalent: bool = False) -> str:
    if isinstance(name, str) and name in _WORDS:
        return name
    if equivalent and str(name).strip().lower() in ("ceq", "cev"):
        return "Ceq"
    if symbol := symbol_of(str(name)):
        return symbol
    known = listing([*ELEMENTS, "Ceq"] if equivalent else ELEMENTS, 30)
    raise SublanceError(
        _(
            "In {where!r}, {name!r} is not an element. They are: {elements}.",
            where=where,
            name=str(name)[:40],
            elements=known,
        )
    )


def spelled(symbol: str) -> str:
    """
    >>> spelled("C")
    'carbon (C)'
    """
    name = _("carbon equivalent") if symbol == "Ceq" else _(_WORDS[symbol][0])
    return _("{element} ({symbol})", element=name, symbol=symbol)


def terms_of(limited: str) -> dict[str, float]:
    """The elements that make up what a window limits, each with its weight."""
    return CARBON_EQUIVALENT if limited == "Ceq" else {limited: 1.0}
