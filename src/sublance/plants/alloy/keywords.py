"""The declared options, as editors read them. Do not edit: tests/keywords.py writes this."""

from collections.abc import Mapping, Sequence
from typing import TypedDict


class HeatKeywords(TypedDict, total=False):
    grade: str
    """Take this grade's window, and its yields if they were fitted."""
    initial: Mapping[str, float | tuple[float, float]] | None
    """Each element's per cent before alloying: exact, or with its standard deviation."""
    window: Mapping[str, Sequence[float | None]] | None
    """The lowest and highest per cent wanted of each element, or of Ceq. None is no limit."""
    aim: Mapping[str, float] | None
    """The per cent of an element to aim at, inside its window."""
    planned: Mapping[str, float] | None
    """The melter's own recipe, in kg by alloy. The advice is then its cheapest equal."""
    yields: Mapping[str, float | tuple[float, float]] | None
    """The share of each element that stays in the steel: exact, or with its standard deviation."""
    alloy_yields: Mapping[str, Mapping[str, float]] | None
    """Yields that differ by alloy, as {'FeSi75': {'Si': 0.8}}."""
    chance: float | None
    """The chance of being on grade to aim at. Default: the plan's, configured, or 0.95."""
    savings: bool
    """Whether to work out what easing each limit would save. Default: True."""
    weight: str | None
    """Whether steel_kg is 'tapped' (unalloyed) or 'final'. Default: configured, or tapped."""
    total_kg: float | None
    """The most to add in all. Default: configured, or a fifth of the steel."""
    stock_kg: Mapping[str, float] | None
    """What is in stock, by alloy, or under '*' for all."""
    max_kg: Mapping[str, float] | None
    """The most that a bin can deliver, by alloy, or under '*' for all."""
    min_kg: Mapping[str, float] | None
    """The least that a bin can deliver if it is used at all, by alloy, or under '*' for all."""
    step_kg: Mapping[str, float] | None
    """The weighing step, by alloy, or under '*' for all."""
    always_kg: Mapping[str, float] | None
    """What the heat gets at the least, by alloy, or under '*' for all."""
