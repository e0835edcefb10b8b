"""The published set-up: this cast's Si, S, blast and coal give the next cast's Si."""

from dataclasses import replace
from typing import Any

import numpy as np

from sublance.base.arrays import Floats
from sublance.base.errors import SublanceError
from sublance.base.files import PathLike
from sublance.base.languages import N_, _
from sublance.base.progress import Progress, silent
from sublance.io.frames import Data, sources_of
from sublance.plants.draft import settle
from sublance.plants.silicon.config import SCHEMA, draft, fit_keywords
from sublance.plants.silicon.samples import prepare_casts
from sublance.report.summary import aligned, percent
from sublance.training.backtest import backtest
from sublance.training.options import FitOptions
from sublance.training.verdict import figures

_NETWORK = {"hidden": 8, "penalty": 0, "tolerance": 0}
"""Plain Levenberg-Marquardt, with no penalty on the weights and no early stop."""
_TEST_CASTS = 48
_STARTS = {N_("GA start"): "ga-bp", N_("Random start"): "bp"}
_CLAIM = {"mre": 0.0367, "direction": 0.9167}


def run_paper(
    data: Data, config: PathLike | None = None, seeds: int = 30, progress: Progress = silent
) -> dict[str, Any]:
    """Mean relative error and direction on the last 48 casts: for each seed, and the baselines."""
    settled = settle(config, SCHEMA, draft, sources_of(data))
    inputs, sulphur = [*settled.names("blast"), *settled.names("coal")], settled.names("lab")[:1]
    if len(inputs) < 2 or not sulphur:
        raise SublanceError(
            _("The paper's set-up needs the roles blast, coal and lab (sulphur first).")
        )
    set_up = {
        "inputs": inputs,
        "lab": [*settled.names("silicon"), *sulphur],
        "ahead": 1,
        "test": _TEST_CASTS,
    }
    frozen = {"history": False, "adapt": False, "settings": _NETWORK}
    job = prepare_casts(sources_of(data), FitOptions.of(fit_keywords(settled) | set_up | frozen))

    found: dict[str, Any] = {}
    for title, model in _STARTS.items():
        runs = []
        for seed in range(seeds):
            progress(_(title), seed / seeds)
            options = replace(job.options, model=model, seed=seed)
            tested = backtest(replace(job, options=options), silent)[1]
            runs.append(
                _scores(tested.lab, tested.estimates.estimate, tested.baselines["last_lab"])
            )
        found[title] = {measure: [run[measure] for run in runs] for measure in _CLAIM}
    last, mean = tested.baselines["last_lab"], tested.baselines["mean"]
    repeat, towards = _scores(tested.lab, last, last), _scores(tested.lab, mean, last)
    return found | {
        "baseline": {"mre": repeat["mre"], "direction": towards["direction"]},
        "claim": _CLAIM,
    }


def _scores(lab: Floats, estimate: Floats, last: Floats) -> dict[str, float]:
    """Direction has no dead band here, as in the paper. Casts that did not move are left out."""
    moved = np.abs(lab - last) > 0
    if (error := figures(lab, estimate)["mre"]) is None or not moved.any():
        raise SublanceError(_("The last 48 casts hold no changes of silicon to test on."))
    return {
        "mre": error,
        "direction": float(np.mean((np.sign(estimate - last) == np.sign(lab - last))[moved])),
    }


def paper_text(found: dict[str, Any]) -> str:
    def spread(shares: list[float]) -> str:
        middle, low, high = 100 * np.quantile(shares, [0.5, 0, 1])
        return _("{middle:.1f} % ({low:.1f} to {high:.1f})", middle=middle, low=low, high=high)

    rows: list[list[str]] = [[_("Last 48 casts"), _("Mean relative error"), _("Direction right")]]
    rows += [[_(title), *map(spread, found[title].values())] for title in _STARTS]
    rivals = {"baseline": _("Last cast; back towards the mean"), "claim": _("The paper's claim")}
    for key, title in rivals.items():
        rows.append([title, *(percent(value, 1) for value in found[key].values())])
    closing = _(
        "A 4-8-1 network: the median of {seeds} seeds, and their range.",
        seeds=len(found["GA start"]["mre"]),
    )
    return "\n".join([*aligned(rows), closing])
