"""Sensors of one element's yield and final content, each scored on final chemistry."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from sublance import models
from sublance.api.fitting import FittedSensor, fit
from sublance.base.arrays import Bools, Floats, Ints
from sublance.base.errors import SublanceError
from sublance.base.languages import N_, _, joined
from sublance.base.progress import Progress, staged
from sublance.engine.formulas.parser import name_and_formula
from sublance.numerics.linear import one_blas_thread
from sublance.plants.alloy.config import analyses
from sublance.plants.alloy.drivers import yield_drivers
from sublance.plants.alloy.elements import spelled
from sublance.plants.alloy.folder import DEFAULT_MODEL
from sublance.plants.alloy.heat_yields import Yields
from sublance.plants.alloy.heats import Heats
from sublance.training.backtest import last_and_mean
from sublance.training.verdict import figures, gain, verdict_of

MEAN, BALANCE = N_("Grade's mean"), N_("Mass balance, fixed yield")
_FOLDS, _FEWEST = 10, 20
_PAPER_NETWORK = {"hidden": 8, "penalty": 0.0, "goal": 0.001, "epochs": 1000}
_NETWORK_ELEMENTS, _ECHO_ELEMENTS = ("S", "P", "Mn", "Si"), ("C", "Si", "Mn", "P", "S", "Fe")


class Method(NamedTuple):
    title: str
    """Its key in a summary, and its name, which is marked with `N_`."""
    target: str
    """What its sensor estimates: "yield" or "final". The mass balance gives the other."""


METHODS = {
    DEFAULT_MODEL: Method(N_("Default"), "final"),
    "bp": Method(N_("BP"), "yield"),
    "pso-bp": Method(N_("PSO-BP"), "yield"),
    "esn": Method(N_("Echo state network"), "final"),
}


@dataclass
class ElementFit:
    """One element's sensors, and their estimates of its final per cent on the test heats."""

    element: str
    yields: Yields
    sensors: dict[str, FittedSensor]
    cut: int
    scored: Bools
    estimates: dict[str, Floats]
    """By title, one for each heat."""
    summary: dict[str, Any]


def fit_element(heats: Heats, element: str, yields: Yields, progress: Progress) -> ElementFit:
    usable, final, config = yields.usable, heats.final[element], heats.config
    known = np.flatnonzero(np.isfinite(usable))
    learned = len(known) - max(round(config.settings["test"] * len(known)), 1)
    if learned < _FEWEST:
        raise SublanceError(
            _(
                "{source} has {usable} usable yields of {element}, which leaves {left} to learn "
                "from: it takes {fewest}.",
                source=heats.table.name,
                usable=len(known),
                element=spelled(element),
                left=max(learned, 0),
                fewest=_FEWEST,
            )
        )
    cut, column = int(known[learned]), analyses(config, "final")[element]
    targets = {"yield": f"{element} yield", "final": heats.table.column(column.name)}
    frame = heats.table.frame.with_columns(
        pl.Series(targets["yield"], usable, nan_to_null=True),
        pl.Series(targets["final"], np.where(final > 0, heats.table.numbers(column.name), np.nan)),
    ).fill_nan(None)
    # The sensors work the formulas out themselves, so that they can take the plant's own columns.
    frame = frame.drop(name_and_formula(item)[0] for item in config.formulas)
    sensors, estimates, ten_fold = {}, {}, {}
    for model, method in METHODS.items():
        columns, sums = _inputs(heats, element, model)
        sensors[model] = sensor = fit(
            frame,
            targets[method.target],
            model=model,
            inputs=[*columns, *sums],
            formula=config.formulas,
            sums=sums,
            zeros=[column.name for column, _place in heats.sources],
            # A lab writes 0 for an element that it did not analyse, in new heats as in these.
            missing=[f"{targets['final']}=0"] if method.target == "final" else [],
            history=model == DEFAULT_MODEL,
            settings=_PAPER_NETWORK if method.target == "yield" else None,
            unit=column.unit if method.target == "final" and column.unit != "fraction" else None,
            time=config.name("time"),
            key=config.name("heat"),
            group=config.name("grade") if model == DEFAULT_MODEL else None,
            delay=config.settings["delay"],
            test=len(final) - cut,
            progress=staged(progress, joined([element, _(method.title)], ", ")),
        )
        issued = np.append(np.full(cut, np.nan), sensor.tested.estimates.estimate)
        by_yield = method.target == "yield"
        estimates[method.title] = (
            heats.final_at(element, issued) if by_yield else issued * column.factor
        )
        if model != DEFAULT_MODEL:  # which reads the lab's last results, and so cannot be shuffled
            folded = _ten_fold(sensor, model, usable if by_yield else final, known)
            ten_fold[method.title] = heats.final_at(element, folded) if by_yield else folded
    estimates[MEAN] = _grade_means(heats, element, yields, sensors[DEFAULT_MODEL])
    estimates[BALANCE] = heats.final_at(element, float(np.median(usable[known[:learned]])))
    scored = np.isfinite(sum(estimates.values(), usable))
    summary = _summary(heats, element, yields, scored, estimates, ten_fold)
    return ElementFit(element, yields, sensors, cut, scored, estimates, summary)


def _inputs(heats: Heats, element: str, model: str) -> tuple[list[str], dict[str, Any]]:
    """The plant's own columns, and the sums that turn additions into element masses."""
    config, ends = heats.config, analyses(heats.config, "initial")
    if METHODS[model].target == "yield":
        columns = config.names("slag_mn") if element == "Mn" else []
        # The study feeds its networks the same four elements for carbon as for manganese.
        elements = [*_NETWORK_ELEMENTS] if element == "C" else [*_NETWORK_ELEMENTS, element]
    else:
        elements = [*_ECHO_ELEMENTS, element]
        roles = ["temperature"]
        if model == DEFAULT_MODEL:
            roles += ["grade", "steel", "inputs"]
        columns = [name for role in roles for name in config.names(role)]
        columns += [column.name for e, column in ends.items() if e in elements]
    sums = {}
    for each in elements:
        shares = {c.name: heats.alloys.content(each)[i] * c.factor for c, i in heats.sources}
        if terms := {name: float(share) for name, share in shares.items() if share}:
            sums[f"{each} added (kg)"] = terms
    if not sums:  # the list has none of the paper's elements
        return _inputs(heats, element, "esn")
    return columns, sums


def _ten_fold(sensor: FittedSensor, model: str, y: Floats, known: Ints) -> Floats:
    """The paper's test: shuffled heats, so that later ones help to estimate earlier ones."""
    job = sensor.tested.job
    X = job.stream.readings.values[:, : len(job.spec.input_tags)]
    X = np.nan_to_num((X - np.nanmedian(X, axis=0)) / np.nanstd(X, axis=0).clip(1e-300))
    if model == "esn":
        X = np.hstack([X, models.Reservoir().build(X.shape[1]).run(X)])
    estimates, start = np.full(len(y), np.nan), "pso" if model == "pso-bp" else "nguyen-widrow"
    shuffled = np.random.default_rng(0).permutation(known)
    with one_blas_thread():
        for fold in np.array_split(shuffled, _FOLDS):
            rest = shuffled[~np.isin(shuffled, fold)]
            settings: dict[str, Any] = _PAPER_NETWORK | {"start": start}
            made = models.ReadoutModel() if model == "esn" else models.NetworkModel(**settings)
            estimates[fold] = made.tune(X[rest], y[rest]).fit(X[rest], y[rest]).predict(X[fold])
    return estimates


def _grade_means(heats: Heats, element: str, yields: Yields, sensor: FittedSensor) -> Floats:
    """The running mean of each heat's grade, over the results that the sensors also had."""
    job, final = sensor.tested.job, heats.final[element]
    results = job.stream.results
    due = job.timing.schedule(job.stream.readings, 0, results).due
    sound = (np.isfinite(final) & ~yields.is_impossible)[results.sample]
    samples, grades = results.sample[sound], np.unique(heats.grades, return_inverse=True)[1]
    return last_and_mean(
        due[sound], grades[samples], final[samples], np.arange(len(final)), grades
    )[1]


def _summary(
    heats: Heats,
    element: str,
    yields: Yields,
    scored: Bools,
    estimates: dict[str, Floats],
    ten_fold: dict[str, Floats],
) -> dict[str, Any]:
    final, usable = heats.final[element], yields.usable

    def errors(estimate: Floats, rows: Bools) -> dict[str, float | None]:
        implied = heats.yield_at(element, estimate)
        return {
            "final_rmse": figures(final[rows], estimate[rows])["rmse"],
            "yield_rmse": figures(usable[rows], implied[rows])["rmse"],
        }

    scores: dict[str, Any] = {}
    for title, estimate in estimates.items():
        folded = errors(ten_fold[title], np.isfinite(usable)) if title in ten_fold else None
        found = gain((estimate - final)[scored], (estimates[MEAN] - final)[scored])
        scores[title] = errors(estimate, scored) | {
            "final_mae": figures(final[scored], estimate[scored])["mae"],
            "ten_fold": folded,
            "gain_over_mean": found._asdict() if found else None,
            "verdict": verdict_of(found, int(scored.sum())),
        }
    return {
        "heats": int(np.isfinite(yields.values).sum()),
        "median_yield": float(np.nanmedian(yields.values)),
        "impossible": int((yields.is_impossible & np.isfinite(yields.values)).sum()),
        "test_heats": int(scored.sum()),
        "scores": scores,
    } | yield_drivers(heats, element, usable)
