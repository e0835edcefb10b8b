"""An answer's reason, which the journal keeps as codes so that it can be read in any language."""

import json
from functools import lru_cache
from typing import Any

from sublance.base.languages import Language, Message, current_language, in_english, in_language
from sublance.base.messages import Remark, Remarks, worded
from sublance.base.wordings import WORDINGS


class Reason(Message):
    remarks: Remarks

    def reworded(self) -> Message:
        return _reason(self.remarks, current_language())


def reason_of(remarks: Remarks) -> str:
    return _reason(remarks, current_language()) if remarks else ""


@lru_cache(maxsize=1024)
def _reason(remarks: Remarks, language: Language) -> Reason:
    with in_language(language):
        reason = Reason(worded(remarks))
    reason.remarks = remarks
    return reason


def to_journal(reason: str) -> tuple[str, str | None]:
    """A reason in English, and its remarks as JSON.

    >>> kept = to_journal(reason_of((Remark("frozen-input", (("Blast",),)),)))
    >>> kept
    ('frozen: Blast', '[{"code": "frozen-input", "arguments": [["Blast"]]}]')
    >>> from_journal(*kept).remarks
    (Remark(code='frozen-input', arguments=(('Blast',),)),)
    """
    if not isinstance(reason, Reason):
        return reason, None
    return _reason(reason.remarks, "en"), _as_json(reason.remarks)


def from_journal(english: str, remarks: str | None) -> str:
    """Format 1 kept no codes, and a later release may drop one. Then the English has to do."""
    found = _remarks_in(remarks) if remarks else ()
    if found and all(remark.code in WORDINGS for remark in found):
        return reason_of(found)
    return english


@lru_cache(maxsize=1024)
def _as_json(remarks: Remarks) -> str:
    return json.dumps(_plain(remarks), ensure_ascii=False, default=lambda number: number.item())


def _plain(part: Any) -> Any:
    if isinstance(part, Remark):
        return {"code": part.code, "arguments": _plain(part.arguments)}
    return list(map(_plain, part)) if isinstance(part, tuple) else in_english(part)


@lru_cache(maxsize=1024)
def _remarks_in(text: str) -> Remarks:
    def built(part: Any) -> Any:
        if isinstance(part, dict):
            return Remark(part["code"], built(part["arguments"]))
        return tuple(map(built, part)) if isinstance(part, list) else part

    return built(json.loads(text))
