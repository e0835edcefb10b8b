"""Learns to steer, and sets both methods beside the crews on the test bars."""

from typing import NamedTuple

import numpy as np

from sublance.base.arrays import Floats
from sublance.engine.intake.curves import BODY, mean_head_deviation
from sublance.engine.intake.good_coils import OFF_CENTRE, GoodCoils
from sublance.engine.levelling.evidence import COMPARED_BARS
from sublance.engine.levelling.remarks import NOTES, remarks_in
from sublance.engine.levelling.results import side_by_side
from sublance.engine.levelling.roll_changes import ROLL_CHANGE
from sublance.engine.levelling.steering import JUMP, Steering, steered
from sublance.engine.pipeline import Stream
from sublance.plants.levelling.bars import Bars
from sublance.plants.levelling.comparison import Comparison
from sublance.plants.levelling.prepared import after, stretch
from sublance.plants.levelling.response import Record, centred, effect_on, learn_rule, typical_size
from sublance.plants.levelling.screening import FEWEST_COILS

_WARMING_BARS = 100
_MOST_BARS = 10_000
"""The rule is learned from so many of the latest."""


class SteeringBacktest(NamedTuple):
    steering: Steering
    """Learned from all the bars, and as it stands after the last."""
    methods: dict[str, Comparison]
    """On the test bars, with presets that were learned from the earlier ones alone."""
    heads: dict[str, tuple[float, float]]
    """The head's RMS deviation behind each stand on those bars: as rolled, and if steered."""
    jumps: int
    """How often the level jumped among them."""


def backtest_steering(
    bars: Bars, stream: Stream, selection: GoodCoils, between: dict[str, Floats], imitated: Floats
) -> SteeringBacktest:
    """`stream` has the bars after the alarm, and `imitated` the test bars' presets by the SVRs."""
    settings, stands, test = bars.config.settings, [*selection.presets], slice(bars.training, None)
    gauged = _gauged(bars, stands[0], between)
    record = _record(bars, selection, [between[stand] for stand in gauged])
    to_mm = np.array([bars.config.columns["preset"][stand].factor for stand in stands])

    def run(learned: int) -> tuple[Steering, Stream]:
        """Learn from so many bars. Steer the last of those, to warm up, and all later ones."""
        rule = learn_rule(record[max(learned - _MOST_BARS, 0) : learned], settings)
        start = max(learned - _WARMING_BARS, 0)
        steering = Steering.of(
            rule, selection.outcomes, selection.presets, to_mm, settings["least_gain"], start
        )
        return steering, after([steering], stretch(stream, start, len(bars)))

    (_, issued), (steering, _) = run(bars.training), run(len(bars))
    issued, rule = stretch(issued, bars.training, len(bars)), steering.rule
    own = side_by_side(issued.cells, [*map(steered, stands)])
    methods = {
        name: Comparison(
            (presets * to_mm).clip(*rule.limits),
            record.presets[test],
            record.outcomes[test],
            rule.effect,
            rule.crews_rms,
            rule.tolerance,
            settings["least_gain"],
        )
        for name, presets in (("steer", own), ("imitate", imitated))
    }
    # The bars that the final rule has just run over taught it, so the test bars stand for them.
    found, evidence = methods["steer"], steering.evidence
    evidence.compared, evidence.since_judged = found.bars[-COMPARED_BARS:], 0
    evidence.helps = found.verdict == "better"
    evidence.ratio = found.benefit[OFF_CENTRE].value if found.benefit else 1.0
    jumps = sum(JUMP in notes for notes in remarks_in(issued.cells, NOTES, len(issued)))
    return SteeringBacktest(steering, methods, _heads(record, test, gauged, found), jumps)


def _gauged(bars: Bars, first: str, between: dict[str, Floats]) -> list[str]:
    """The stands from `first` on whose cameras saw enough bars to learn from."""
    stands, fewest = [*bars.config.columns["preset"]], FEWEST_COILS + len(bars.before_threading)
    return [
        stand
        for stand in stands[stands.index(first) :]
        if stand in between and np.isfinite(between[stand][: bars.training, 0]).sum() >= fewest
    ]


def _record(bars: Bars, selection: GoodCoils, curves: list[Floats]) -> Record:
    cells, outcomes = bars.stream.cells, bars.outcomes()
    others = [stand for stand in bars.config.columns["preset"] if stand not in selection.presets]
    heads = [mean_head_deviation(each, bars.config.settings["head"]) for each in curves]
    return Record(
        {name: cells[name] for name in bars.before_threading},
        bars.measures,
        bars.presets_mm([*selection.presets]),
        np.column_stack([bars.presets_mm(others), bars.values([n for n in BODY if n in cells])]),
        outcomes.T,
        np.reshape(heads, (len(heads), len(bars))).T,
        cells[ROLL_CHANGE],
        selection.ran_well(outcomes),
    )


def _heads(
    record: Record, test: slice, gauged: list[str], found: Comparison
) -> dict[str, tuple[float, float]]:
    heads = centred(record.heads)
    rolled = heads[test][found.counted]
    moved = rolled + found.bars.moves @ effect_on(heads, record).slopes.T
    return {
        stand: (typical_size(rolled[:, [place]]).item(), typical_size(moved[:, [place]]).item())
        for place, stand in enumerate(gauged)
        if np.isfinite(rolled[:, place]).sum() >= FEWEST_COILS
    }
