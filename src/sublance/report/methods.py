"""Each method's own picture, and a sentence on what it chose."""

from collections.abc import Sequence

import numpy as np

from sublance import models
from sublance.base.languages import N_, _, joined, translated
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
_FAINT = "#d3d8de"
# By the kind of a feature: its name, and the count in that name for a tag's first, second...
_FEATURE_NAMES: dict[str, tuple[str, Sequence[float]]] = {
    "input": ("{tag}", [0]),
    "rank": (N_("{tag}, by rank"), [0]),
    "delayed": (N_("{tag}, at its dead time"), [0]),
    "previous": (N_("{tag}, 1 row back"), [0]),
    "lag": (N_("{tag}, about {count:g} rows back"), LAGS),
    "smoothed": (N_("{tag}, mean over {count:g} rows"), INPUT_HALF_LIVES),
    "at-sample": (N_("{tag}, at the last sample"), [0]),
    "result": (N_("{tag}, result {count:g} from the end"), [1, 2, 3]),
    "other-result": (N_("{tag}, last result"), [0]),
    "result-mean": (N_("{tag}, mean over {count:g} results"), LAB_HALF_LIVES),
}


def method_text(sensor: Sensor, job: Job) -> str:
    members = sensor.blend.members
    if method := METHODS.get(job.options.model.lower()):
        what = _(
            "{method} on {count} features.", method=_(method.title), count=len(members[0].columns)
        )
        sentences = [what, *_choices(members[0].model)]
    else:
        sentences = [
            _(
                "A blend of {count} linear and non-linear models, each weighted by how well its "
                "past estimates did.",
                count=len(members),
            )
        ]
    if not job.options.adapt:
        learning = _("It does not learn after training.")
    elif any(member.model.online for member in members):
        learning = _("It goes on learning from each lab result.")
    elif job.spec.ordered:
        learning = _(
            "It follows the lab through a bias update, and was fitted again on all known results "
            "before it was saved."
        )
    else:
        learning = _("It was fitted again on all known results before it was saved.")
    return joined([*sentences, learning])


def _choices(model: models.Model) -> list[str]:
    match model:
        case KernelMachine():
            return [
                _(
                    "It has the {kernel} kernel, with C = {C:.4g} and gamma = {gamma:.3g}.",
                    kernel=model.kernel,
                    C=model.C_,
                    gamma=model.gamma_,
                )
            ]
        case models.LocalLSSVMModel():
            return [_("Regions at the end: {count}.", count=len(model.models_))]
        case models.NetworkModel():
            return [
                _(
                    "Hidden units: {count} (training stopped: {code}).",
                    count=model.hidden_,
                    code=model.stop_reason_,
                )
            ]
        case models.RidgeTraceModel() | models.ReadoutModel():
            return [_("Its penalty is {penalty:.3g}.", penalty=model.penalty_)]
    return []


def method_charts(sensor: Sensor, job: Job) -> dict[str, Figure]:
    member = sensor.blend.members[0]
    match model := member.model:
        case models.RidgeTraceModel():
            return {_("Ridge trace"): ridge_trace(model, _feature_names(sensor, member, job.spec))}
        case KernelMachine():
            if not model.cv_mse_.size:
                return {}
            return {_("Cross-validation error"): error_surface(model)}
        case models.LocalLSSVMModel():
            return {_("Operating regions"): regions(model)}
        case models.NetworkModel():
            return training_curves(model)
        case models.ReadoutModel():
            if not len(model.penalties_):
                return {}
            return {_("Choice of the readout's penalty"): _penalty_curve(model)}
    return {_("The blend after the last row"): _blend_weights(sensor)}


def _blend_weights(sensor: Sensor) -> Figure:
    shares = 100 * np.bincount(sensor.blend.voters, sensor.blend.weights.weights_)
    order = [index for index in np.argsort(-shares) if shares[index] >= _LEAST_WEIGHT_PERCENT]
    names = [translated(sensor.blend.members[index].name) for index in order]
    return charts.bars(
        names, shares[order].tolist(), [BLUE] * len(order), _("Weight in the blend (%)")
    )


def _feature_names(sensor: Sensor, member: Member, spec: Spec) -> list[str]:
    tags = [*spec.input_tags, *spec.results]
    features = list(zip(sensor.features.owners.tolist(), sensor.features.kinds, strict=True))
    names = list[str]()
    for column in member.columns:
        tag, kind = features[column]
        earlier_of_its_kind = features[:column].count((tag, kind))
        name, counts = _FEATURE_NAMES[kind]
        names.append(_(name, tag=tags[tag], count=counts[earlier_of_its_kind]))
    return names


def ridge_trace(model: models.RidgeTraceModel, names: list[str]) -> Figure:
    """The strongest weights by name, and the rest in grey."""
    shown, order = model.penalties_ > 0, np.argsort(-np.abs(model.weights_))
    x, trace = model.penalties_[shown], model.trace_[shown]
    faint = [
        charts.line(x, trace[:, c], names[c], _FAINT, showlegend=False)
        for c in order[_NAMED_TRACES:_MOST_TRACES]
    ]
    strong = [charts.line(x, trace[:, c], names[c]) for c in order[:_NAMED_TRACES]]
    if faint:
        rest = _(
            "The next {shown} of {count} others", shown=len(faint), count=len(order) - len(strong)
        )
        strong.append(charts.line([None], [None], rest, _FAINT))  # for the legend alone
    return charts.figure(
        faint + strong,
        _("Penalty k (dotted: the one in use)"),
        _("Standardised weight"),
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
        "colorbar": {"title": {"text": charts.text(_("RMSE over the least")), "side": "right"}},
    }
    best = charts.dots(
        [f"{model.gamma_:.4g}"], [f"{model.C_:.4g}"], _("The pair in use"), ORANGE, "star"
    )
    categories = {"type": "category", "showgrid": False}
    return charts.figure([surface, best], "gamma", "C", xaxis=categories, yaxis=categories)


def regions(model: models.LocalLSSVMModel) -> Figure:
    found = model.regions_
    samples = np.arange(found.seen_ - len(found.visits_), found.seen_)
    traces = [charts.dots(samples, found.visits_ + 1, _("Nearest region"), BLUE)]
    changes = found.changes_.reshape(-1, 3)
    changes = changes[changes[:, 0] >= samples.min(initial=found.seen_)]
    kinds = (1, _("Region opened"), ORANGE, "star"), (-1, _("Region retired"), RED, "x")
    for sign, name, colour, symbol in kinds:
        at = changes[changes[:, 2] == sign]
        traces.append(charts.dots(at[:, 0], at[:, 1] + 1, name, colour, symbol))
    return charts.figure(
        traces,
        _("Lab results learned"),
        _("Operating region"),
        yaxis={"tickformat": "d", "dtick": max(found.opened_ // 10, 1)},
    )


def training_curves(model: models.NetworkModel) -> dict[str, Figure]:
    error, log = _("Mean squared error (scaled)"), {"type": "log", "tickformat": ".2~g"}
    curves = {
        _("Training rows"): (model.training_curve_, BLUE),
        _("Validation rows"): (model.validation_curve_, ORANGE),
    }
    lines = [
        charts.line(np.arange(len(y)), y, name, colour)
        for name, (y, colour) in curves.items()
        if len(y)
    ]
    epoch, kept = _("Epoch (dotted: the weights kept)"), [charts.rule("x", model.best_epoch_)]
    found: dict[str, Figure] = {
        _("Training"): charts.figure(lines, epoch, error, yaxis=log, shapes=kept)
    }
    if len(best := model.search_curve_):
        line = charts.line(np.arange(len(best)), best, _("Best of the population"), BLUE)
        title = _("{search} convergence", search=model.start.upper())
        found[title] = charts.figure([line], _("Generation"), error, yaxis=log)
    return found


def _penalty_curve(model: models.ReadoutModel) -> Figure:
    error = _("Held-out error (scaled)")
    return charts.figure(
        [charts.line(model.penalties_, model.validation_curve_, error, BLUE)],
        _("Penalty k (dotted: the one in use)"),
        error,
        xaxis={"type": "log", "dtick": 1},
        shapes=[charts.rule("x", model.penalty_)],
    )
