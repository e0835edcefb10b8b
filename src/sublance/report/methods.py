"""Each method's own picture, and a sentence on what it chose."""

import numpy as np

from sublance import models
from sublance.engine.sensor.blend import Member
from sublance.engine.sensor.features import INPUT_HALF_LIVES, LAB_HALF_LIVES, LAGS
from sublance.engine.sensor.machine import Sensor
from sublance.models.kernel_machine import KernelMachine
from sublance.report import charts
from sublance.report.charts import BLUE, ORANGE, RED, Figure
from sublance.training.job import Job
from sublance.training.recipes import METHODS
from sublance.training.spec import Spec

_NAMED_TRACES, _MOST_TRACES = 8, 60
_LEAST_WEIGHT_PERCENT = 0.5
# What the first, second... feature of each kind is, for one tag.
_NAME_ENDINGS = {
    "input": [""],
    "rank": [", by rank"],
    "delayed": [", at its dead time"],
    "previous": [", 1 row back"],
    "lag": [f", about {lag} rows back" for lag in LAGS],
    "smoothed": [f", mean over {rows:g} rows" for rows in INPUT_HALF_LIVES],
    "at-sample": [", at the last sample"],
    "result": [", last result", ", 2 results back", ", 3 results back"],
    "other-result": [", last result"],
    "result-mean": [f", mean over {count:g} results" for count in LAB_HALF_LIVES],
}


def method_text(sensor: Sensor, job: Job) -> str:
    members = sensor.blend.members
    method = METHODS.get(job.options.model.lower())
    if method:
        text = f"{method.title} on {len(members[0].columns)} features{_choices(members[0].model)}."
    else:
        text = (
            f"A blend of {len(members)} linear and non-linear models, each weighted "
            "by how well its past estimates did."
        )
    if not job.options.adapt:
        return f"{text} It does not learn after training."
    if any(member.model.online for member in members):
        return f"{text} It goes on learning from each lab result."
    following = "follows the lab through a bias update, and " if job.spec.ordered else ""
    return f"{text} It {following}was fitted again on all known results before it was saved."


def _choices(model: models.Model) -> str:
    match model:
        case KernelMachine():
            chosen = f"C = {model.C_:.4g} and gamma = {model.gamma_:.3g}"
            return f", with the {model.kernel} kernel, {chosen}"
        case models.LocalLSSVMModel():
            return f", with {len(model.models_)} regions at the end"
        case models.NetworkModel():
            return f", with {model.hidden_} hidden units (training stopped: {model.stop_reason_})"
        case models.RidgeTraceModel() | models.ReadoutModel():
            return f", with a penalty of {model.penalty_:.3g}"
    return ""


def method_charts(sensor: Sensor, job: Job) -> dict[str, Figure]:
    member = sensor.blend.members[0]
    match model := member.model:
        case models.RidgeTraceModel():
            return {"Ridge trace": ridge_trace(model, _feature_names(sensor, member, job.spec))}
        case KernelMachine():
            if not model.cv_mse_.size:
                return {}
            return {"Cross-validation error": error_surface(model)}
        case models.LocalLSSVMModel():
            return {"Operating regions": regions(model)}
        case models.NetworkModel():
            return training_curves(model)
        case models.ReadoutModel():
            if not len(model.penalties_):
                return {}
            return {"Choice of the readout's penalty": _penalty_curve(model)}
    return {"The blend after the last row": _blend_weights(sensor)}


def _blend_weights(sensor: Sensor) -> Figure:
    shares = 100 * np.bincount(sensor.blend.voters, sensor.blend.weights.weights_)
    order = [index for index in np.argsort(-shares) if shares[index] >= _LEAST_WEIGHT_PERCENT]
    names = [sensor.blend.members[index].name for index in order]
    return charts.bars(names, shares[order].tolist(), [BLUE] * len(order), "Weight (%)")


def _feature_names(sensor: Sensor, member: Member, spec: Spec) -> list[str]:
    tags = [*spec.input_tags, *spec.results]
    features = list(zip(sensor.features.owners.tolist(), sensor.features.kinds, strict=True))
    names = []
    for column in member.columns:
        tag, kind = features[column]
        earlier_of_its_kind = features[:column].count((tag, kind))
        names.append(tags[tag] + _NAME_ENDINGS[kind][earlier_of_its_kind])
    return names


def ridge_trace(model: models.RidgeTraceModel, names: list[str]) -> Figure:
    """The strongest weights by name, and the rest in grey."""
    shown, order = model.penalties_ > 0, np.argsort(-np.abs(model.weights_))
    x, trace = model.penalties_[shown], model.trace_[shown]
    faint = [
        charts.line(x, trace[:, c], names[c], "#d3d8de", showlegend=False)
        for c in order[_NAMED_TRACES:_MOST_TRACES]
    ]
    strong = [charts.line(x, trace[:, c], names[c]) for c in order[:_NAMED_TRACES]]
    return charts.figure(
        faint + strong,
        "Penalty k (dotted: the one in use)",
        "Standardised weight",
        height=420,
        xaxis={"type": "log", "dtick": 1},
        shapes=[charts.rule("x", model.penalty_)] if model.penalty_ else [],
        legend={"orientation": "v"},
    )


def error_surface(model: KernelMachine) -> Figure:
    gammas, Cs = ([f"{value:.4g}" for value in axis] for axis in (model.gammas_, model.Cs_))
    relative = np.sqrt(model.cv_mse_ / max(model.best_mse_, 1e-300))
    surface = {
        "type": "heatmap",
        "x": gammas,
        "y": Cs,
        "z": charts.values(relative),
        "zmin": 1,
        "zmax": float(np.clip(relative.max(), 1.01, 1.5)),
        "colorscale": [[0, BLUE], [1, "#f3f5f7"]],
        "colorbar": {"title": {"text": "RMSE over the least", "side": "right"}},
    }
    best = charts.dots([f"{model.gamma_:.4g}"], [f"{model.C_:.4g}"], "Chosen", ORANGE, "star")
    categories = {"type": "category", "showgrid": False}
    return charts.figure(
        [surface, best], "gamma", "C", xaxis=categories, yaxis=categories, showlegend=False
    )


def regions(model: models.LocalLSSVMModel) -> Figure:
    found = model.regions_
    samples = np.arange(found.seen_ - len(found.visits_), found.seen_)
    traces = [charts.dots(samples, found.visits_ + 1, "Nearest region", BLUE)]
    changes = found.changes_.reshape(-1, 3)
    changes = changes[changes[:, 0] >= samples.min(initial=found.seen_)]
    for sign, name, colour, symbol in ((1, "Opened", ORANGE, "star"), (-1, "Retired", RED, "x")):
        at = changes[changes[:, 2] == sign]
        traces.append(charts.dots(at[:, 0], at[:, 1] + 1, name, colour, symbol))
    return charts.figure(
        traces,
        "Lab result",
        "Region",
        yaxis={"tickformat": "d", "dtick": max(found.opened_ // 10, 1)},
    )


def training_curves(model: models.NetworkModel) -> dict[str, Figure]:
    error, log = "Mean squared error (scaled)", {"type": "log", "tickformat": ".2~g"}
    curves = {
        "Training": (model.training_curve_, BLUE),
        "Validation": (model.validation_curve_, ORANGE),
    }
    lines = [
        charts.line(np.arange(len(y)), y, name, colour)
        for name, (y, colour) in curves.items()
        if len(y)
    ]
    kept = [charts.rule("x", model.best_epoch_)]
    found = {
        "Training": charts.figure(
            lines, "Epoch (dotted: the weights kept)", error, yaxis=log, shapes=kept
        )
    }
    if len(best := model.search_curve_):
        line = charts.line(np.arange(len(best)), best, "Best member", BLUE)
        found[f"{model.start.upper()} convergence"] = charts.figure(
            [line], "Generation", error, yaxis=log
        )
    return found


def _penalty_curve(model: models.ReadoutModel) -> Figure:
    line = charts.line(model.penalties_, model.validation_curve_, "Held-out error", BLUE)
    return charts.figure(
        [line],
        "Penalty (dotted: the one in use)",
        "Held-out error (scaled)",
        xaxis={"type": "log", "dtick": 1},
        shapes=[charts.rule("x", model.penalty_)],
    )
