"""What the summaries share."""

from typing import Any

from sublance.base.languages import _, figure
from sublance.report.summary import thousands, with_unit

Rows = list[list[str]]
Summary = dict[str, Any]
"""What a command's `--json` prints."""


def paragraphs(*parts: list[str]) -> str:
    return "\n\n".join("\n".join(lines) for lines in parts if lines)


def kilograms(kg: float) -> str:
    return figure(f"{kg:,.1f}")


def money(amount: float, summary: Summary) -> str:
    return with_unit(thousands(amount), summary["currency"])


def in_currency(label: str, summary: Summary) -> str:
    """The heading of a column or an axis that shows money."""
    return _("{label} ({unit})", label=label, unit=summary["currency"] or _("list currency"))
