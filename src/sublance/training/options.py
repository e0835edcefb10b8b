"""Everything that a user can ask of a fit."""

import json
import math
import re
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from datetime import timedelta
from pathlib import Path
from typing import Any

from sublance.base.errors import SublanceError, listing
from sublance.base.files import PathLike, write_text
from sublance.engine.events import Span
from sublance.io.reading import ReadOptions

MAX_ROWS_LATE = 100_000
_UNITS = {"s": 1, "sec": 1, "second": 1, "min": 60, "minute": 60, "h": 3600, "hour": 3600}
_UNITS |= {"hr": 3600, "d": 86400, "day": 86400}
_PART = re.compile(r"(\d+(?:\.\d+)?)\s*([a-z]+)\s*")

Length = int | str | timedelta


def _option(default: Any, kinds: type | tuple[type, ...], text: str) -> Any:
    return field(default=default, metadata={"kinds": kinds, "text": text})


_LENGTH, _NAMES = (int, str, timedelta), (str, Sequence)


@dataclass
class FitOptions:
    """The keywords of `sublance.fit`, the options of `sublance fit`, and the keys of its TOML."""

    target: Any = _option("", (str, Sequence), "The column to estimate, or a list of them.")
    each: str | None = _option(None, str, "Build a sensor for each value of this column.")
    time: str | None = _option(None, str, "The column of (sample) times.")
    key: str | None = _option(None, str, "The column that numbers or names the rows.")
    group: str | None = _option(None, str, "The column of pots, coils or converters.")
    reported: str | None = _option(None, str, "The column of times when results were reported.")
    delay: Length = _option(1, _LENGTH, "How late a result comes: rows, or such as '90min'.")
    ahead: Length = _option(0, _LENGTH, "How far ahead to estimate: rows, or such as '2h'.")
    inputs: Sequence[str] = _option((), _NAMES, "Use only these inputs.")
    ignore: Sequence[str] = _option((), _NAMES, "Never use these columns.")
    lab: Sequence[str] = _option((), _NAMES, "Columns that arrive with the result.")
    sums: Mapping[str, Mapping[str, float]] | None = _option(
        None,
        Mapping,
        "New inputs, each a weighted sum: { Carbon = { FeMn = 0.017, Coke = 0.96 } }.",
    )
    test: float = _option(0.3, (int, float), "The last rows to backtest on: a share or a count.")
    when: str | None = _option(None, str, "When the plant is running, such as 'Blast > 1000'.")
    exclude: Sequence[str] = _option((), _NAMES, "Bad periods, each as FROM..TO.")
    order: bool = _option(True, bool, "False for a table in no time order.")
    max_age: Length | None = _option(None, _LENGTH, "How old a joined value may be.")
    window: Length | None = _option(None, _LENGTH, "The time over which fast tags are averaged.")
    model: str = _option("blend", str, "The method.")
    settings: Mapping[str, Any] | None = _option(None, Mapping, "The method's parameters.")
    history: bool = _option(True, bool, "False leaves out lags and lab history.")
    adapt: bool = _option(True, bool, "False stops the model learning after training.")
    seed: int = _option(0, int, "For random starts and splits.")
    missing: Sequence[str] = _option((), _NAMES, "Codes for no value: '-200', 'Temp=0', 'Fe=none'.")
    text: Sequence[str] = _option((), _NAMES, "Columns to read as text, such as grade numbers.")
    zeros: Sequence[str] = _option((), _NAMES, "Columns of a sum in which a blank means 0.")
    encoding: str | None = _option(None, str, "Such as 'gb18030' or 'cp1251'.")
    separator: str | None = _option(None, str, "Such as ';' or 'tab'.")
    decimal: str | None = _option(None, str, "'point' or 'comma'.")
    date_order: str | None = _option(None, str, "'dmy', 'mdy' or 'ymd'.")
    header_row: int | None = _option(None, int, "The row of column names, from 1; 0 for none.")
    sheet: str | None = _option(None, str, "Read only this sheet.")

    def __post_init__(self) -> None:
        for option in fields(self):
            value, kinds = getattr(self, option.name), option.metadata["kinds"]
            if value is None:
                value = option.default
            elif hasattr(value, "tolist"):  # a NumPy number, or a frame's columns
                value = value.tolist()
            if value is not None and not isinstance(value, kinds):
                raise SublanceError(f"{option.name} cannot be {value!r}. {option.metadata['text']}")
            if kinds is _NAMES:
                value = [value] if isinstance(value, str) else [str(item) for item in value or ()]
            setattr(self, option.name, value)
        self.target = self.targets[0] if len(self.targets) == 1 else self.targets
        if not self.target:
            raise SublanceError("Name the column to estimate with --target.")
        if not span("--delay", self.delay):
            raise SublanceError("--delay must be at least 1 row, or a duration such as 90min.")
        if not (0 <= self.test < 1 or (self.test >= 1 and self.test % 1 == 0)):
            raise SublanceError(f"--test cannot be {self.test}: give a share below 1, or rows.")
        for name, terms in (self.sums or {}).items():
            weights = list(terms.values()) if isinstance(terms, Mapping) else []
            if not weights or not all(
                isinstance(w, int | float) and abs(w) < math.inf for w in weights
            ):
                raise SublanceError(f"The sum {name!r} must give a number for each of its columns.")
        if self.seed < 0:
            raise SublanceError("--seed cannot be negative.")

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> "FitOptions":
        names = [option.name for option in fields(cls)]
        if unknown := [name for name in given if name not in names]:
            raise SublanceError(
                f"There is no option {unknown[0]!r}. They are: {listing(names, 40)}."
            )
        return cls(**given)

    @property
    def targets(self) -> list[str]:
        return [self.target] if isinstance(self.target, str) else [str(n) for n in self.target]

    @property
    def reading(self) -> ReadOptions:
        as_text = [name for name in (self.key, self.group, self.each) if name]
        as_text += [name for item in self.text for name in dict.fromkeys([item, *item.split(",")])]
        marks = self.encoding, self.separator, self.decimal
        return ReadOptions(*marks, self.date_order, self.header_row, self.sheet, as_text)


def span(option: str, length: Length) -> Span:
    """A number of rows, or a duration.

    >>> span("--delay", "1h 30min").seconds, span("--delay", "8").rows
    (5400.0, 8)
    """
    if isinstance(length, timedelta):
        length = f"{length.total_seconds():f}s"
    text = str(length).strip().lower()
    if re.fullmatch(r"\d{1,6}", text) and int(text) <= MAX_ROWS_LATE:
        return Span(rows=int(text))
    parts = [
        (float(n), _UNITS.get(u) or _UNITS.get(u[:-1] if len(u) > 2 else ""))
        for n, u in _PART.findall(text)
    ]
    if not parts or _PART.sub("", text) or not all(size for _, size in parts):
        raise SublanceError(
            f"{option} cannot be {length!r}: give a whole number of rows up to {MAX_ROWS_LATE:,}, "
            "or a duration such as 30s, 90min, 2h or 1d."
        )
    return Span(seconds=sum(count * (size or 0) for count, size in parts))


def read_config(path: PathLike) -> dict[str, Any]:
    try:
        return tomllib.loads(Path(path).read_text("utf-8-sig"))
    except OSError as error:
        raise SublanceError(f"Cannot read {path}: {error.strerror}.") from error
    except (ValueError, RecursionError) as error:
        raise SublanceError(f"{path} is not TOML saved as UTF-8: {error}.") from error


def write_config(options: FitOptions, files: Sequence[str], path: PathLike) -> None:
    """Write every option with its meaning. Those left open are comments."""
    lines = ["# The tables, relative to this file.", f"files = {toml_value(files)}"]
    for option in fields(options):
        value = getattr(options, option.name)
        line = f"# {option.name} =" if value is None else f"{option.name} = {toml_value(value)}"
        lines += ["", f"# {option.metadata['text']}", line]
    write_text("\n".join([*lines, ""]), path)


def toml_value(value: Any) -> str:
    """
    >>> print(toml_value({"column": "喷煤", "a b": [1, True]}))
    { column = "喷煤", "a b" = [1, true] }
    """
    if isinstance(value, Mapping):
        pairs = [f"{toml_key(key)} = {toml_value(item)}" for key, item in value.items()]
        return f"{{ {', '.join(pairs)} }}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(toml_value, value))}]"
    return repr(value) if type(value) is float else json.dumps(value, ensure_ascii=False)


def toml_key(key: str) -> str:
    return key if re.fullmatch(r"[A-Za-z0-9_-]+", key) else toml_value(key)
