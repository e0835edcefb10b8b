"""Builds a sensor from the training rows alone."""

import numpy as np

from sublance.base.arrays import Floats, Ints
from sublance.base.errors import SublanceError, about_option
from sublance.base.languages import N_, _
from sublance.base.progress import Progress
from sublance.base.store import fork
from sublance.engine.events import Estimates
from sublance.engine.sensor.band import ConformalBand
from sublance.engine.sensor.blend import Blend, Member
from sublance.engine.sensor.features import Features
from sublance.engine.sensor.log import Log
from sublance.engine.sensor.machine import Sensor
from sublance.models.ridge import RecursiveRidge
from sublance.numerics.linear import one_blas_thread
from sublance.numerics.side_by_side import side_by_side
from sublance.training.job import Job
from sublance.training.recipes import Recipe, recipe_of

_MOST_CALIBRATION_SAMPLES = 600
_MOST_SAMPLES = 20_000
_FEWEST_SAMPLES = 4
_SAMPLES_FOR_THREADS = 300
_READING = N_("Reading the training rows")


class Samples:
    """Watches a sensor, and keeps what it learned for the models that are fitted in one go."""

    def __init__(self, job: Job) -> None:
        self.job = job
        self.learned: list[Ints] = [np.empty(0, np.int64)]
        """The numbers of the samples, in the order in which they were learned."""
        self._X: list[Floats] = []
        self._y: list[Floats] = []
        self.keep_before: int | None = None
        self.kept: dict[int, Sensor] = {}
        """The sensor as it stood before row `keep_before`, once a run has passed there."""

    def run(
        self, sensor: Sensor, start: int, stop: int, progress: Progress, stage: str
    ) -> Estimates:
        """Run `sensor` over these rows of the job."""
        if self.keep_before is not None and start < self.keep_before < stop:
            early = self.run(sensor, start, self.keep_before, progress, stage)
            return early.then(self.run(sensor, self.keep_before, stop, progress, stage))
        if start == self.keep_before:
            self.kept[start] = fork(sensor, caches=False)

        def watch(log: Log, places: Ints) -> None:
            self.learned.append(log.number[places])
            # The very first rows were estimated from nothing, and would only mislead a fit.
            places = places[log.number[places] >= self.job.survey.informed]
            self._X.append(log.features[places])
            self._y.append(sensor.features.standard_target(log.targets(places)))
            while sum(map(len, self._y[1:])) >= _MOST_SAMPLES:
                del self._X[0], self._y[0]
            progress(stage, (log.end - start) / (stop - start))

        readings, results = self.job.stream.readings, self.job.stream.results
        within = (results.sample >= start) & (results.sample < stop)
        return sensor.run(readings[start:stop], results[within], watch=watch).own

    def copy(self) -> "Samples":
        twin = Samples(self.job)
        twin.learned, twin._X, twin._y = self.learned.copy(), self._X.copy(), self._y.copy()
        return twin

    def arrays(self) -> tuple[Floats, Floats]:
        """The features and the standardised targets of the latest samples."""
        return np.vstack(self._X)[-_MOST_SAMPLES:], np.concatenate(self._y)[-_MOST_SAMPLES:]


def build(job: Job, progress: Progress, recipe: Recipe = recipe_of) -> tuple[Sensor, Samples]:
    """The sensor as it stands after the last training row, and the samples that it has learned.

    A cheap scout runs first, to make the features and to screen the results. The members are
    tuned on what it learned, and take over from it some way before the end, so that their weights
    and the band rest on errors that were really issued.

    Args:
        job: The rows, and all that was decided about them.
        progress: Is told the stage and how far it has come.
        recipe: Gives the features and the members. A plant may have its own.
    """
    features, members = recipe(job)
    sensor, samples = _scout(job, features), Samples(job)
    # Rows in no order are tested on a model that stands still, so its members are weighed so too.
    adapts = job.options.adapt and job.spec.ordered
    learns_online = adapts and any(member.model.online for member in members)
    handover = _run_until_handover(sensor, samples, learns_online, progress)
    all_samples = samples.copy()
    all_samples.run(fork(sensor), handover, job.cut, progress, _(_READING))
    if sum(map(len, all_samples.learned)) < _FEWEST_SAMPLES:
        raise SublanceError(
            _(
                "Nearly all results of {target} look like codes or slips, so there is nothing to "
                "learn from. If one number stands for no value, name it in --missing.",
                target=job.spec.target,
            ),
            option="target",
        )
    _tune(members, all_samples, samples, progress)
    _hand_over(sensor, Blend.of(members, adapts))
    # A model that is fitted in one go has seen the rows, so they could not be run again fairly.
    if adapts and all(member.model.online for member in members):
        samples.keep_before = max(handover, job.correctable_from)
    samples.run(sensor, handover, job.cut, progress, _("Calibrating"))
    sensor.blend.refit(*samples.arrays())
    sensor.blend.adapts, sensor.blend.weights.frozen = job.options.adapt, not job.options.adapt
    return sensor, samples


def _run_until_handover(
    scout: Sensor, samples: Samples, learns_online: bool, progress: Progress
) -> int:
    """Run the scout up to the row at which the members take over, and give that row."""
    job, known = samples.job, samples.job.survey.known
    # Members that learn as they go can start from few samples, which leaves more to weigh them on.
    share = 0.25 if learns_online else 0.7
    row = int(known.sample[max(len(known) - _MOST_CALIBRATION_SAMPLES, int(len(known) * share))])
    samples.run(scout, 0, row, progress, _(_READING))
    while sum(map(len, samples.learned)) < 6 and row < job.cut:  # The lab is far behind.
        samples.run(scout, row, row + 1, progress, _(_READING))
        row += 1
    return row


def _tune(members: list[Member], all_samples: Samples, early: Samples, progress: Progress) -> None:
    """Choose each member's settings on all the samples, but fit it on the early ones alone."""
    X, y = all_samples.arrays()
    early_X, early_y = early.arrays()
    if len(early_y) < _FEWEST_SAMPLES:
        early_X, early_y = X, y
    tuned, stage = list[Member](), _("Tuning")

    def tune(member: Member) -> None:
        progress(stage, len(tuned) / len(members))
        member.model.tune(X[:, member.columns], y).fit(early_X[:, member.columns], early_y)
        tuned.append(member)

    with about_option("settings"):  # A model checks its settings only as it is fitted.
        side_by_side(tune, members[::-1], worth_it=len(y) >= _SAMPLES_FOR_THREADS)


def _hand_over(sensor: Sensor, blend: Blend) -> None:
    """Put the blend in the scout's place. It votes on the rows that may still get a result."""
    waiting = ~sensor.log.learned
    votes = np.zeros((len(waiting), len(blend.voters)))
    with one_blas_thread():
        votes[waiting] = blend.predict(sensor.log.features[waiting])
    sensor.blend, sensor.log = blend, sensor.log.with_votes(votes)
    sensor.band.count_ = min(sensor.band.count_, 10)  # Soon forget the size of the scout's errors.


def _scout(job: Job, features: Features) -> Sensor:
    """A sensor with one quick ridge regression, which needs no tuning."""
    kinds = ["input", "delayed"]
    if job.spec.ordered:
        kinds += ["at-sample", "result", "result-mean"]
    columns = features.columns(*kinds)
    ridge = RecursiveRidge(0.99, penalty=3.0).fit(np.empty((0, len(columns))), np.empty(0))
    tags = job.stream.readings.values.shape[1]
    watch, gate = fork(job.survey.watch), fork(job.survey.gate)
    if not (job.options.adapt and job.spec.ordered):
        watch.adapts = gate.levels.adapts = False
    return Sensor(
        job.timing,
        features,
        Blend.of([Member("scout", ridge, columns)]),
        watch,
        gate,
        ConformalBand(np.full(2, features.target_spread)),
        job.survey.checks,
        Log.empty(tags, len(job.spec.input_tags), len(features.kinds), 1, len(job.spec.results)),
        job.stream.results[:0],
    )
