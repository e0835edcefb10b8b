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
    lower = " ".join(unicodedata.normalize("NFKC", cell[:80]).lower().split())
    if _NUMBER.fullmatch(lower):
        return "number"
    if _TIME.fullmatch(lower):
        return "time"
    return "state" if _STATE.match(lower) else "word"


def plain(cells: pl.Series) -> pl.Series:
    """Text in lower case, with full-width characters and odd spaces made ordinary."""
    text = cells.str.normalize("NFKC").str.to_lowercase()
    return text.str.replace_all(r"\s{2,}", " ").str.replace_all("−", "-", literal=True)
