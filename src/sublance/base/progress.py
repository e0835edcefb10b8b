"""How long work says how far it is."""

from collections.abc import Callable

from sublance.base.languages import joined

Progress = Callable[[str, float], None]
"""Called with the stage of the work, and the share of that stage that is done."""


def silent(stage: str, done: float) -> None:
    """Progress that nobody watches."""


def staged(progress: Progress, part: str) -> Progress:
    """Progress of one part of a larger job."""
    return lambda stage, done: progress(joined([part, stage], ": "), done)
