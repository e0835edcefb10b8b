"""Reads a formula or a condition. Names need no quotes, since the plant's columns are known."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping
from typing import Literal, NamedTuple

from sublance.base.errors import SublanceError, listing, unknown_column
from sublance.base.languages import N_, _, joined
from sublance.base.names import fold, match
from sublance.engine.formulas.terms import FUNCTIONS, SIGNS, Term

MAX_LENGTH = 2000
MAX_DEPTH = 30
_LONGEST_NAME = 60
"""In pieces, each a word, a number or a sign."""
_SPELLINGS = {"==": "=", "<>": "!=", "≥": ">=", "≤": "<=", "≠": "!=", "**": "^"}
_SPELLINGS |= {"×": "*", "·": "*", "÷": "/", "−": "-", ";": ",", "log": "ln", "lg": "log10"}
_NUMBER = r"(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?"
_SIGN = r"<=|>=|==|!=|<>|\*\*|[-+*/^(),;<>=≥≤≠×·÷−]"
_PIECE = re.compile(rf""""[^"]*"|'[^']*'|`[^`]*`|{_SIGN}|{_NUMBER}(?![\w.])|(?:(?!{_SIGN})\S)+""")
_KEYWORDS = ("and", "or", "not")
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "=": "=", "!=": "!="}

Kind = Literal["number", "text", "time"]


class Known(NamedTuple):
    """A column that a formula may name."""

    name: str
    kind: Kind


class _Token(NamedTuple):
    kind: str
    """A sign, a keyword, `function`, `number`, `column`, `word` or `end`."""
    written: str
    column: Known | None = None


def parse(text: str, columns: Mapping[str, Known], option: str) -> Term:
    """`columns` has each under every name that it goes by. `option` is what a refusal names.

    >>> columns = {name: Known(name, "number") for name in ("Coal (t/h)", "Blast")}
    >>> term = parse("1000 * coal (t/h) / Blast", columns, "--formula")
    >>> term.kind, term.columns
    ('/', ['Coal (t/h)', 'Blast'])
    """
    if len(text) > MAX_LENGTH:
        raise SublanceError(
            _("{option} is longer than {most:,} characters.", option=option, most=MAX_LENGTH)
        )
    return _Parser(text, columns, option).whole()


def parse_formulas(
    written: Iterable[str], columns: Mapping[str, Known], option: str = "--formula"
) -> dict[str, Term]:
    """Each NAME = FORMULA, by its name. A formula may use those before it."""
    known, formulas = dict(columns), {}
    for item in written:
        name, formula = name_and_formula(item, option)
        if match(name, known):
            raise SublanceError(
                _("The formula {name!r} needs a name that no column has.", name=name)
            )
        formulas[name] = parse(formula, known, f"{option} {name}")
        if not formulas[name].columns:
            raise SublanceError(_("The formula {name!r} uses no column.", name=name))
        known[name] = Known(name, "number")
    return formulas


def name_and_formula(item: str, option: str = "--formula") -> tuple[str, str]:
    name, sign, formula = item.replace("＝", "=").partition("=")
    if not (sign and (name := name.strip().strip("\"'`"))):
        raise SublanceError(
            _(
                '{option} cannot be {text!r}: write it as in "Basicity = CaO / SiO2".',
                option=option,
                text=item[:80],
            )
        )
    return name, formula


class _Parser:
    """Recursive descent, from `or`, which binds least, to the power, which binds most."""

    def __init__(self, text: str, columns: Mapping[str, Known], option: str) -> None:
        self.text, self.columns, self.option = text.strip(), columns, option
        self.tokens, self.depth = _tokens(unicodedata.normalize("NFKC", text), columns)[::-1], 0

    def whole(self) -> Term:
        term = self._numeric(self._either())
        self._expect("end", _("a sign"))
        return term

    def _either(self) -> Term:
        return self._joined("or", lambda: self._joined("and", self._negated))

    def _joined(self, keyword: str, part: Callable[[], Term]) -> Term:
        parts = [part()]
        while self._take(keyword):
            parts.append(part())
        return Term(keyword, list(map(self._numeric, parts))) if parts[1:] else parts[0]

    def _negated(self) -> Term:
        if self._take("not"):
            return Term("not", [self._numeric(self._nested(self._negated))])
        left, tests = self._sum(), []
        while sign := self._take(*SIGNS):
            right = self._word() if self._is_text(left) and sign in ("=", "!=") else self._sum()
            tests.append(self._comparison(left, sign, right))
            left = right
        if len(tests) > 1:
            return Term("and", tests)
        return tests[0] if tests else left

    def _comparison(self, left: Term, sign: str, right: Term) -> Term:
        """A column comes first, whichever way round it was written."""
        if left.kind in ("number", "word") and right.kind not in ("number", "word"):
            left, sign, right = right, _MIRRORED[sign], left
        if right.kind == "word" and self._is_text(left) and sign in ("=", "!="):
            return Term(sign, [left, right])
        if right.kind == "word" and left.kind == "column":
            raise SublanceError(
                _(
                    "{option} compares {column} with {word!r}: give a number.",
                    option=self.option,
                    column=left.name,
                    word=right.name,
                )
            )
        if left.kind == right.kind == "time":
            return Term(sign, [left, right])
        return Term(sign, [self._numeric(left), self._numeric(right)])

    def _word(self) -> Term:
        """What a text is compared with is a word, even if it looks like a number or a column."""
        written = []
        while self.tokens[-1].kind not in ("and", "or", ")", ",", "end", *SIGNS):
            written.append(self.tokens.pop().written)
        if not written:
            raise self._refusal(_("a word"))
        return Term("word", name="".join(written))

    def _sum(self) -> Term:
        parts = [self._product()]
        while sign := self._take("+", "-"):
            part = self._product()
            if sign == "-" and part.kind == parts[-1].kind == "time":
                parts[-1] = Term("between", [parts[-1], part])
            else:
                parts.append(part if sign == "+" else Term("negative", [self._numeric(part)]))
        return Term("+", list(map(self._numeric, parts))) if parts[1:] else parts[0]

    def _product(self) -> Term:
        term = self._signed()
        if sign := self._take("*", "/"):
            return self._nested(lambda: self._further_factors(term, sign))
        return term

    def _further_factors(self, term: Term, sign: str) -> Term:
        term = Term(sign, [self._numeric(term), self._numeric(self._signed())])
        if following := self._take("*", "/"):
            return self._nested(lambda: self._further_factors(term, following))
        return term

    def _signed(self) -> Term:
        if sign := self._take("+", "-"):
            term = self._numeric(self._nested(self._signed))
            if sign == "-" and term.kind == "number":
                return Term("number", number=-term.number)
            return term if sign == "+" else Term("negative", [term])
        term = self._value()
        if self._take("^"):
            return Term("^", [self._numeric(term), self._numeric(self._nested(self._signed))])
        return term

    def _value(self) -> Term:
        if self._take("("):
            term = self._nested(self._either)
            self._expect(")", _("a closing bracket"))
            return term
        if self.tokens[-1].kind not in ("number", "word", "column", "function"):
            raise self._refusal(_("a column or a number"))
        token = self.tokens.pop()
        if token.column:
            return Term("time" if token.column.kind == "time" else "column", name=token.column.name)
        if token.kind == "function":
            return self._call(_spelled(token.written))
        if token.kind == "number":
            return Term("number", number=float(token.written))
        word = Term("word", name=token.written)
        return self._numeric(word) if self.tokens[-1].kind == "(" else word

    def _call(self, function: str) -> Term:
        self._take("(")
        parts = [self._nested(self._either)]
        while self._take(","):
            parts.append(self._nested(self._either))
        self._expect(")", _("a closing bracket"))
        fewest, most, _work = FUNCTIONS[function]
        if not fewest <= len(parts) <= most:
            if fewest == most:
                fault = N_("In {option}, {function} takes {count} of its arguments.")
            else:
                fault = N_("In {option}, {function} takes at least {count} of its arguments.")
            raise SublanceError(_(fault, option=self.option, function=function, count=fewest))
        return Term(function, list(map(self._numeric, parts)))

    def _nested(self, part: Callable[[], Term]) -> Term:
        self.depth += 1
        if self.depth > MAX_DEPTH:
            raise SublanceError(
                _(
                    "{option} is nested over {most} deep: split it up.",
                    option=self.option,
                    most=MAX_DEPTH,
                )
            )
        term = part()
        self.depth -= 1
        return term

    def _numeric(self, term: Term) -> Term:
        if term.kind == "word":
            if self.tokens[-1].kind == "(":
                functions = listing(list(FUNCTIONS), len(FUNCTIONS))
                raise SublanceError(
                    _(
                        "There is no function {name!r}. They are: {names}.",
                        name=term.name,
                        names=functions,
                    )
                )
            error = unknown_column(_("The data"), term.name, list(self.columns))
            raise SublanceError(joined([self.option, str(error)], ": "))
        if term.kind == "time":
            raise SublanceError(
                _(
                    "In {option}, {column} is a time, which can only be taken from another or "
                    "compared with one.",
                    option=self.option,
                    column=term.name,
                )
            )
        return term

    def _is_text(self, term: Term) -> bool:
        return term.kind == "column" and Known(term.name, "text") in self.columns.values()

    def _take(self, *kinds: str) -> str | None:
        return self.tokens.pop().kind if self.tokens[-1].kind in kinds else None

    def _expect(self, kind: str, wanted: str) -> None:
        if self.tokens[-1].kind != kind:
            raise self._refusal(wanted)
        self.tokens.pop()

    def _refusal(self, wanted: str) -> SublanceError:
        if found := self.tokens[-1].written[:40]:
            fault = N_("{option} cannot be {text!r}: it needs {wanted} before {found!r}.")
        else:
            fault = N_("{option} cannot be {text!r}: it needs {wanted} at its end.")
        return SublanceError(
            _(fault, option=self.option, text=self.text[:80], wanted=wanted, found=found)
        )


def _tokens(text: str, columns: Mapping[str, Known]) -> list[_Token]:
    """At each place, the longest run of pieces that spells a column is that column."""
    folded, pieces = set(map(fold, columns)), list(_PIECE.finditer(text))
    tokens, at = list[_Token](), 0
    while at < len(pieces):
        piece, start = pieces[at][0], pieces[at].start()
        runs = [text[start : each.end()] for each in pieces[at : at + _LONGEST_NAME]]
        length = max((n for n, run in enumerate(runs, 1) if fold(run) in folded), default=0)
        is_call = _spelled(piece) in FUNCTIONS and fold(runs[-1][len(piece) :]).startswith("(")
        if length == 1 and (is_call or re.fullmatch(_NUMBER, piece)):
            length = 0
        if len(piece) > 1 and piece[0] in "\"'`" and piece[0] == piece[-1]:
            tokens.append(_named(piece[1:-1], columns))
        elif length:
            tokens.append(_named(runs[length - 1], columns))
        elif is_call:
            tokens.append(_Token("function", piece))
        elif re.fullmatch(_NUMBER, piece):
            tokens.append(_Token("number", piece))
        elif re.fullmatch(_SIGN, piece) or piece.lower() in _KEYWORDS:
            tokens.append(_Token(_spelled(piece), piece))
        elif tokens and tokens[-1].kind == "word":
            tokens[-1] = _Token("word", f"{tokens[-1].written} {piece}")
        else:
            tokens.append(_Token("word", piece))
        at += length or 1
    return [*tokens, _Token("end", "")]


def _named(written: str, columns: Mapping[str, Known]) -> _Token:
    found = match(written, columns)
    return _Token("column", written, columns[found]) if found else _Token("word", written)


def _spelled(piece: str) -> str:
    return _SPELLINGS.get(piece.lower(), piece.lower())
