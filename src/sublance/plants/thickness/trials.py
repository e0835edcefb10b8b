"""Each model, built on the training rows and run through the test rows."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from sublance.api.fitting import FittedSensor
from sublance.base.arrays import Ints
from sublance.base.languages import _
from sublance.base.messages import Remark
from sublance.base.progress import Progress, staged
from sublance.engine.application import Application
from sublance.engine.events import Estimates
from sublance.engine.stand.estimator import StandFilter
from sublance.engine.stand.guard import Fallback, Guard
from sublance.plants.thickness.config import SCHEMA, has_gaugemeter, uses_filter
from sublance.plants.thickness.filtering import new_filter
from sublance.plants.thickness.job import make_job
from sublance.plants.thickness.paired import Paired
from sublance.plants.thickness.sensors import KINDS, fit_kind

_ROWS_AT_ONCE = 16_384
_FAULTS = ("frozen-input", "suspect-input:gauge", "suspect-input:gaugemeter")


class Trials(NamedTuple):
    application: Application
    """With the model that is saved, after the last row."""
    estimates: dict[str, Estimates]
    """Each model's, for the test rows. That of the saved one is called `online`."""
    held: Ints
    """The samples whose readings no model believed."""
    faulty: Ints
    """Those of them at which the gauge was frozen, or had parted from the gaugemeter."""
    faults: dict[Remark, int]
    """For each lasting fault of an instrument, how many rows of the whole log show it."""
    filter: StandFilter | None
    regions: FittedSensor | None


def run_trials(paired: Paired, progress: Progress) -> Trials:
    if uses_filter(paired.config):
        trials = _of_filter(paired, new_filter(paired), progress)
    else:
        trials = _of_regions(paired, progress)
    trials.application.plant, trials.application.options = SCHEMA.plant, paired.config.document
    return trials


def _of_filter(paired: Paired, filter: StandFilter, progress: Progress) -> Trials:
    rows, answers, declined = len(paired.stream), list[Estimates](), dict[int, Remark]()
    for start in range(0, rows, _ROWS_AT_ONCE):
        progress(_("Backtesting"), start / rows)
        checked = filter.issue(paired.between(start, start + _ROWS_AT_ONCE))
        answers.append(checked.answers)
        declined |= checked.declined
    faulty = [sample for sample, remark in declined.items() if remark.code != "suspect"]
    whole = answers[0].then(*answers[1:])
    faults = Counter(remark for row in whole.remarks for remark in row if remark.code in _FAULTS)
    return Trials(
        paired.intake.with_estimators({rows: [filter]}),
        {"online": whole[paired.log.cut :]},
        np.array([*declined], np.int64),
        np.array(faulty, np.int64),
        faults,
        filter,
        None,
    )


def _of_regions(paired: Paired, progress: Progress) -> Trials:
    """Where there is a gaugemeter, the filter is their guard and one of their rivals."""
    config, cut, rival, guarded = paired.config, paired.log.cut, None, paired
    if has_gaugemeter(config):
        rival = _of_filter(paired, new_filter(paired), progress)
        guarded = Paired.of(paired.log, config, Guard(new_filter(paired)))
    job = make_job(guarded)
    sensors = {
        name: fit_kind(job, kind, config, staged(progress, _(kind.title)))
        for name, kind in KINDS.items()
    }
    online = sensors["online"]
    estimates = {name: sensor.tested.estimates for name, sensor in sensors.items()}
    if rival is None:
        held = cut + np.flatnonzero(np.all([each.tested.suspect for each in sensors.values()], 0))
        return Trials(online.application, estimates, held, held[:0], {}, None, online)

    online.application.outputs = [fallback := Fallback()]
    cells = guarded.between(cut, len(guarded.stream)).cells
    estimates = {name: fallback.applied(each, [], cells) for name, each in estimates.items()}
    estimates["filter"] = rival.estimates["online"]
    return rival._replace(application=online.application, estimates=estimates, regions=online)
