"""How plants write numbers, times and "no value". The patterns suit both `re` and polars."""

import re
import unicodedata

import polars as pl

_ENGLISH = "jan feb mar apr may jun jul aug sep oct nov dec"
_RUSSIAN = "янв фев мар апр май июн июл авг сен окт ноя дек"
MONTHS = {"мая": 5} | {
    name: number for names in (_ENGLISH, _RUSSIAN) for number, name in enumerate(names.split(), 1)
}
_MONTH = rf"(?:{'|'.join(MONTHS)})[a-zа-я]{{0,6}}\.?"
# Which of a, b and c is the day is settled for a whole table.
DATE = (
    rf"(?P<a>[0-9]{{1,4}}|{_MONTH})(?P<mark> ?[-/.年] ?| )(?P<b>[0-9]{{1,2}}|{_MONTH})"
    r"(?: ?[-/.月,] ?|月 ?-| )(?P<c>[0-9]{1,4})(?: ?(?:日|号|г\.?))?"
)
CLOCK = (
    r"(?:(?P<before>上午|下午) ?)?(?P<hour>[0-9]{1,2})[:时点](?P<minute>[0-9]{1,2})"
    r"(?:[:分](?P<second>[0-9]{1,2})(?:[.,:](?P<fraction>[0-9]{1,9}))?)?[分秒]?"
    r"(?: ?(?P<after>am|pm|上午|下午))?"
    r"(?: ?(?P<zone>z|utc|gmt|(?:utc|gmt)?[+-][0-9]{1,2}(?::?[0-9]{2})?))?"
)
STAMP = rf"{DATE}(?:[t_, ]*{CLOCK})?"

# Only the commonest: any other text in a number column is missing too. These serve to tell a
# failed reading from a column's name, and a failed tag from a column of text.
STATE = (
    r"(?i)^(?:[-–—/\\?*.]+|#.+|[<>≤≥].+|\[-?[0-9]+\].*|[+-]?(?:nan|inf|infinity)|null|none|n/?a"
    r"|n\.[ad]\.|nat|bad(?: .*)?|error|err|(?:i/o )?timeout|no (?:data|good|sample|result).*"
    r"|(?:comm|calc|scan) (?:fail|failed|off)|shutdown|pt created|(?:over|under) ?range|missing"
    r"|无|空|无数据|缺失|未检|未检出|坏值|故障|нет|нет данных|н/д|ошибка|обрыв)$"
)
TIME_NAME = re.compile(r"(?i)time|date|stamp|时间|日期|时刻|дата|время")
START_OR_END = re.compile(
    r"(?i)start|begin|(?<![a-z])end|finish|stop|开始|起始|结束|终止|начал|конец|оконч"
)
ANNOTATION = r"^#(?:group|datatype|default)$"  # the first cell of the rows that InfluxDB adds
_SIMPLE_UNIT = (
    r"(?:[kmµμcdnMG]?(?:g|m|s|l|Pa|bar|Wh?|J|Hz|N|V|A)|t|h|hr|min|sec|deg ?[CF]?|[°º] ?[CFС]?|℃"
    r"|(?:wt|vol)?\.? ?%|‰|pp[mb]|rpm|Nm|psi|kcal|r|1/(?:min|s|h)"
    r"|K|[kM]Ω|kgf|[mM]?L|mmHg|mmH2O"
    r"|分钟|小时|立方米|[千兆]帕|千?[瓦伏安]|[мМ]?[ВА]|кВт·?ч|吨|千克|公斤|度|秒|米|毫米|мм|см|м|нм|кг|т|ч|сек|с|мин"
    r"|[кМ]?(?:Па|Вт)|к[НАВ]|бар|атм|град|об|л|г)\^?[23²³]?"
)
UNIT = rf"{_SIMPLE_UNIT}(?:[/·*]{_SIMPLE_UNIT})*"

# 10A may name a pot and 316L a grade, but 10 A, 10.5A and 10kA are amounts.
_WITH_UNIT = re.compile(rf"(?![0-9]+[A-Za-zА-Яа-я]$)[+\-−]?[0-9][0-9 .,]*{UNIT}")
_NUMBER = re.compile(r"[+\-−]?(?:\d+(?:[ ',.]\d{3})*(?:[.,]\d*)?|[.,]\d+)(?:e[+-]?\d+)?%?")
_TIME = re.compile(f"{STAMP}|{re.sub(r'[?]P<[a-z]+>', '?:', CLOCK)}")
_STATE = re.compile(STATE)


def kind(cell: str) -> str:
    """A first look at one stripped cell.

    >>> [kind(cell) for cell in ("1 234,5", "14-Mar-26 11:50", "Bad Input", "Si", "")]
    ['number', 'time', 'state', 'word', 'blank']
    """
    if not cell:
        return "blank"
    text = " ".join(unicodedata.normalize("NFKC", cell[:80]).split())
    lower = text.lower()
    unbracketed = lower[1:-1] if lower.startswith("(") and lower.endswith(")") else lower
    if _NUMBER.fullmatch(unbracketed) or _WITH_UNIT.fullmatch(text):
        return "number"
    if _TIME.fullmatch(lower):
        return "time"
    return "state" if _STATE.match(lower) else "word"


def plain(cells: pl.Series) -> pl.Series:
    """Text in lower case, with full-width characters and odd spaces made ordinary."""
    text = cells.str.normalize("NFKC").str.to_lowercase()
    return text.str.replace_all(r"\s{2,}", " ").str.replace_all("−", "-", literal=True)
