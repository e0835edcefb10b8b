"""Prices and analyses that look mistyped. A solver would build its whole recipe on one."""

import re
from statistics import median

from sublance.base.languages import _
from sublance.plants.alloy.alloys import Alloys

_CHEAP, _DEAR = 1 / 3, 5.0
_FERROALLOY = re.compile(r"Fe((?:[A-Z][a-z]?\d{1,2}(?![\d.]))+)")
_RUSSIAN = re.compile(r"\b(ФС|МнС|ФМн|ФВд|ФТи)(\d\d)(?!\d)")
_RUSSIAN_ELEMENTS = {"ФС": "Si", "МнС": "Si", "ФМн": "Mn", "ФВд": "V", "ФТи": "Ti"}


def doubtful_prices(alloys: Alloys) -> dict[str, str]:
    """Alloys priced far from what their contents cost in the rest of the list, with the reason.

    An element costs what the other alloys that are mainly of it charge for their contents.
    """
    contents = {e: values.tolist() for e, values in alloys.contents.items() if e != "Fe"}
    prices, places = alloys.price.tolist(), range(len(alloys.names))
    mains = [max(contents, key=lambda e: contents[e][i], default="") for i in places]
    rates: dict[str, dict[int, float]] = {element: {} for element in contents}
    for index in places:
        if prices[index] and (total := sum(values[index] for values in contents.values())):
            rates[mains[index]][index] = prices[index] / total
    doubts: dict[str, str] = {}
    for index, (name, price) in enumerate(zip(alloys.names, prices, strict=True)):
        worths = {
            element: values[index] * median(others)
            for element, values in contents.items()
            if values[index] and (others := [r for i, r in rates[element].items() if i != index])
        }
        worth = sum(worths.values())
        # A minor element that nothing else prices, such as titanium, may well explain the price.
        priced = all(e in worths or values[index] < 0.02 for e, values in contents.items())
        if not price:
            doubts[name] = _("{alloy} costs nothing: check its price.", alloy=name)
        elif price < _CHEAP * worth or (priced and price > _DEAR * worth > 0):
            doubts[name] = _(
                "{alloy} costs {price:,.0f} a tonne, but its contents cost about {worth:,.0f} in "
                "the other alloys: check its price.",
                alloy=name,
                price=price,
                worth=worth,
            )
    return doubts


def doubts_on_analysis(alloys: Alloys, index: int) -> list[str]:
    name, doubts = alloys.names[index], list[str]()
    listed = {element: 100 * values.item(index) for element, values in alloys.contents.items()}
    total = sum(listed.values())
    # A full analysis that adds up to so little was typed as fractions among per cents.
    if total > 102 or (0 < total <= 1 and len(listed) > 4):
        doubts.append(
            _(
                "The analysis of {alloy} adds up to {total:.3g} %: check it.",
                alloy=name,
                total=total,
            )
        )
    for element, nominal in _nominal(name).items():
        if abs(listed.get(element, nominal) - nominal) > max(5, 0.2 * nominal):
            doubts.append(
                _(
                    "{alloy} is listed with {listed:.3g} % {element}, but its name says about "
                    "{nominal} %: check its analysis.",
                    alloy=name,
                    listed=listed[element],
                    element=element,
                    nominal=nominal,
                )
            )
    return doubts


def slips(alloys: Alloys) -> list[str]:
    analyses = [d for index in range(len(alloys.names)) for d in doubts_on_analysis(alloys, index)]
    return [*doubtful_prices(alloys).values(), *analyses]


def _nominal(name: str) -> dict[str, int]:
    """
    >>> _nominal("FeMn64Si27"), _nominal("ФС75")
    ({'Mn': 64, 'Si': 27}, {'Si': 75})
    """
    pairs = re.findall(r"(\D+)(\d+)", "".join(_FERROALLOY.findall(name)))
    pairs += [(_RUSSIAN_ELEMENTS[mark], share) for mark, share in _RUSSIAN.findall(name)]
    # Standards write carbon in tenths of a per cent, as in FeMn75C80.
    return {element: int(share) for element, share in pairs if element != "C"}
