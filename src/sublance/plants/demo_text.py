"""What every demo prints at its end."""

from collections.abc import Sequence
from pathlib import Path

from sublance.base.languages import _, joined
from sublance.base.shell import command_line


def demo_text(
    summaries: Sequence[str], commands: Sequence[Sequence[object]], reports: Sequence[Path]
) -> str:
    """A command is the words that follow `sublance`. They are quoted for this system's shell."""
    typed = [f"  {command_line('sublance', *words)}" for words in commands]
    if len(reports) == 1:
        closing = _("Open the report in a browser: {report}", report=reports[0])
    else:
        paths = joined(map(str, reports), ", ")
        closing = _("Open the reports in a browser: {reports}", reports=paths)
    return "\n\n".join([*summaries, "\n".join([_("To do the same yourself:"), *typed]), closing])
