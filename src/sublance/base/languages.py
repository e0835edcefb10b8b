"""Puts what users read into their language, from gettext's catalogues.

A message is a whole sentence with named gaps, so that a translation can order them as it must.
"""

import gettext
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from string import Formatter
from typing import Any, Literal, Self, get_args

Language = Literal["en", "zh", "ru"]
LANGUAGES: tuple[Language, ...] = get_args(Language)

_LOCALE = Path(__file__).parents[1] / "locale"

# The program has one language, which its threads share. A request or a job may ask for another.
_usual: Language = "en"
_asked: ContextVar[Language | None] = ContextVar("language", default=None)


def current_language() -> Language:
    return _asked.get() or _usual


def set_usual_language(language: Language) -> None:
    global _usual
    _usual = language


@contextmanager
def in_language(language: Language) -> Iterator[None]:
    """For this thread or task alone."""
    token = _asked.set(language)
    try:
        yield
    finally:
        _asked.reset(token)


@cache
def catalogue(language: Language) -> gettext.NullTranslations:
    if language == "en":
        return gettext.NullTranslations()
    return gettext.translation("sublance", _LOCALE, [language])


def _with_own_thousands(number: str) -> str:
    """A Russian reads 1,200 as 1.2, and parts thousands by a no-break space."""
    return re.sub(r"(?<=\d),(?=\d{3})", "\xa0", number) if current_language() == "ru" else number


class _GapFiller(Formatter):
    def format_field(self, value: Any, format_spec: str) -> str:
        text = format(value, format_spec)
        return _with_own_thousands(text) if "," in format_spec else text


_FILLER = _GapFiller()


class Message(str):
    """Text in the language in which it was made. It keeps its parts, so that `reworded` can give
    it in another: JSON stays English, and each browser gets its own language.
    """

    template: str
    plural: str | None
    values: dict[str, Any]

    @classmethod
    def of(cls, template: str, plural: str | None, values: Mapping[str, Any]) -> Self:
        words = catalogue(current_language())
        if not template:  # gettext keeps the catalogue's header under the empty text
            translation = ""
        elif plural is None:
            translation = words.gettext(template)
        else:
            translation = words.ngettext(template, plural, int(values["count"]))
        filled = {name: _as_value(value) for name, value in values.items()}
        message = cls(_FILLER.vformat(translation, (), filled))
        message.template, message.plural, message.values = template, plural, filled
        return message

    def reworded(self) -> "Message":
        return Message.of(self.template, self.plural, self.values)

    def __str__(self) -> str:
        return self  # So that str(error) is still a message.


class _Joined(Message):
    separator: str
    parts: tuple[str, ...]

    def reworded(self) -> Message:
        return joined(self.parts, self.separator)


class _Figure(Message):
    english: str

    def reworded(self) -> Message:
        return figure(self.english)


class _Verbatim(Message):
    def reworded(self) -> Message:
        return translated(self.template)


def _as_value(value: Any) -> Any:
    if isinstance(value, BaseException):
        value = str(value)  # The error itself would keep its whole traceback alive.
    return value.reworded() if isinstance(value, Message) else value


def _(template: str, /, **values: Any) -> Message:
    """The template in the current language, with its gaps filled as `str.format` fills them.

    The template must be ours. Users' text goes in `values`.

    >>> _("{source} has no rows.", source="casts.csv")
    'casts.csv has no rows.'
    """
    return Message.of(template, None, values)


def ngettext(singular: str, plural: str, count: int, /, **values: Any) -> Message:
    """The same for words that depend on a number, which fills the gap `count`.

    >>> ngettext("{count:,} row", "{count:,} rows", 1200)
    '1,200 rows'
    """
    return Message.of(singular, plural, {"count": count, **values})


def N_(template: str) -> str:
    """Marks a constant for translation. Give it to `_` where it is used."""
    return template


def translated(text: str) -> Message:
    """A constant that has no gaps, such as an option's description, so its braces are its own."""
    if isinstance(text, Message):
        return text.reworded()
    message = _Verbatim(catalogue(current_language()).gettext(text) if text else "")
    message.template = text
    return message


def figure(english: str) -> Message:
    """A written number, with the language's own mark between its thousands.

    >>> with in_language("ru"):
    ...     figure("12,345.6").split()
    ['12', '345.6']
    """
    message = _Figure(_with_own_thousands(english))
    message.english = english
    return message


_CHINESE_SEPARATORS = {", ": "、", "; ": "；", ": ": "：", " ": ""}


def joined(parts: Iterable[str], separator: str = " ") -> Message:
    """Sentences, lines or the items of a list, with the language's own punctuation between them.

    >>> with in_language("zh"):
    ...     joined(["Si", "S"], ", ")
    'Si、S'
    """
    texts = tuple(map(_as_value, parts))
    between = separator
    if current_language() == "zh":
        between = _CHINESE_SEPARATORS.get(separator, separator)
    message = _Joined(between.join(texts))
    message.separator, message.parts = separator, texts
    return message


def reworded(value: Any) -> Any:
    """A copy of some JSON, with each message in it worded in the current language."""
    if isinstance(value, Message):
        return value.reworded()
    if isinstance(value, dict):
        return {reworded(key): reworded(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [reworded(item) for item in value]
    return value


def in_english(value: Any) -> Any:
    """For JSON and files that programs read, which are the same in every language."""
    with in_language("en"):
        return reworded(value)
