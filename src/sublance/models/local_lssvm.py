"""An LS-SVM for each region of the input space."""

from dataclasses import field, replace
from typing import Self

import numpy as np

from sublance.base.arrays import Bools, Floats, Ints
from sublance.base.errors import SublanceError
from sublance.base.languages import _
from sublance.base.store import fork, stored
from sublance.models.base import Model
from sublance.models.checks import check_number
from sublance.models.clusters import closeness, spans
from sublance.models.kernel import StandardKernel
from sublance.models.lssvm import WindowedLSSVM
from sublance.models.lssvm_cv import LSSVMModel, no_solution
from sublance.models.regions import Regions
from sublance.numerics.linear import one_blas_thread
from sublance.numerics.rows import evenly_spaced

_FEWEST_SAMPLES = 30
"""A region starts from at least this many samples, borrowing the nearest if it must."""
_CLUSTERED_SAMPLES = 4000
_PERIOD, _WINDOW_PER_PERIOD = 48, 320
"""A fresh solve costs the window cubed, so a sub-model with a longer window solves less often."""
_RADII = (1.25, 1.75, 2.5)
"""The radii to try, in spreads. The first is Chiu's 0.5 on an evenly filled square."""
_TRIAL_SAMPLES = 500


def spread(X: Floats) -> float:
    """The rows' RMS distance from their mean, in the units of a radius."""
    return float(np.linalg.norm((X - X[0]).std(axis=0) / spans(X))) or 1.0


@stored("local-lssvm", version=2)
class LocalLSSVMModel(Model):
    """Regions by subtractive clustering, with weighted estimates (Liang and Tong, 2012).

    Under `replay` the regions follow the stream, and each sub-model learns recursively.
    """

    online = True

    radius: float | None = None
    """A region's size, as a share of the inputs' ranges. None tries three on the latest samples."""
    C: float | None = None
    gamma: float | str | None = None
    """With C, shared by all sub-models. None takes the best for one LS-SVM over all regions."""
    output: str = "weighted"
    """Or "nearest", for the nearest region's estimate alone."""
    max_regions: int = 12
    window: int = 400
    """How many of its latest samples a region keeps."""
    retire_after: int = 5000
    """A region retires when this many samples in a row were nearer to others."""
    radius_: float | None = None
    C_: float = 1.0
    gamma_: float = 1.0
    least_closeness_: float = 0.1
    """A region learns from a sample, and votes on it, while its `closeness` is above this."""
    regions_: Regions = field(default_factory=Regions)
    models_: list[WindowedLSSVM] = field(default_factory=list)

    @one_blas_thread()
    def tune(self, X: Floats, y: Floats) -> Self:
        if self.output not in ("weighted", "nearest"):
            raise SublanceError(
                _("output must be weighted or nearest, not {output!r}.", output=self.output)
            )
        for name in ("max_regions", "window", "retire_after"):
            check_number(self, name, 1, whole=True)
        single = LSSVMModel(self.C, self.gamma, tuning_samples=1000).tune(X, y)
        self.C_, self.gamma_ = single.C_ or 1.0, single.gamma_
        if self.radius is not None:
            check_number(self, "radius", 1e-6, 1e6)
            self.radius_ = float(self.radius)
            return self
        start = max(len(y) - _TRIAL_SAMPLES, len(y) // 2, 1)

        def error(radius: float) -> float:
            trial = replace(self, radius_=radius).fit(X[:start], y[:start])
            estimates = trial.replay(X[start:], y[start:], X[start:], np.arange(len(y) - start))
            return float(np.sum((estimates - y[start:]) ** 2))

        self.radius_ = min((spread(X) * share for share in _RADII), key=error)
        return self

    @one_blas_thread()
    def fit(self, X: Floats, y: Floats) -> Self:
        if self.radius_ is None:
            return self.tune(X, y).fit(X, y)
        regions = Regions(
            self.radius_,
            max_clusters=self.max_regions,
            memory=self.window,
            retire_after=self.retire_after,
        )
        self.regions_ = regions.fit(X[evenly_spaced(len(y), _CLUSTERED_SAMPLES)]).start_record(X)
        squares = regions.squared_distances(X)
        members = closeness(squares) > self.least_closeness_
        borrowed = np.argsort(squares, axis=0, kind="stable")[:_FEWEST_SAMPLES]
        np.put_along_axis(members, borrowed, True, axis=0)
        period = _PERIOD * max(self.window // _WINDOW_PER_PERIOD, 1)
        blank = WindowedLSSVM(StandardKernel("rbf", self.gamma_), self.C_, self.window, period)
        try:
            self.models_ = [fork(blank).fit(X[rows], y[rows]) for rows in members.T]
        except np.linalg.LinAlgError as error:
            raise no_solution("rbf", self.C_) from error
        return self

    def predict(self, X: Floats) -> Floats:
        estimates, shares = np.zeros(len(X)), self._shares(X)
        for region in np.flatnonzero(shares.any(axis=0)):
            rows = shares[:, region].nonzero()[0]
            estimates[rows] += shares[rows, region] * self.models_[region].predict(X[rows])
        return estimates

    def replay(self, X_new: Floats, y_new: Floats, X: Floats, known: Ints) -> Floats:
        # The regions follow the samples one by one. The sub-models catch up in one block each,
        # whenever the set of regions is about to change, and at the end.
        if not len(y_new):
            return self.predict(X)
        estimates = np.zeros(len(X))
        start, done = 0, int(known.searchsorted(1))
        if done:
            estimates[:done] = self.predict(X[:done])
        while start < len(y_new):
            learners, shares = self._follow(X_new[start:], X[done:], known[done:] - start)
            new, rows = slice(start, start + len(learners)), slice(done, done + len(shares))
            estimates[rows] = self._teach(
                learners, shares, X_new[new], y_new[new], X[rows], known[rows] - start
            )
            start, done = new.stop, rows.stop
        return estimates

    def _follow(self, X_new: Floats, X: Floats, known: Ints) -> tuple[Bools, Floats]:
        """Move the regions along the samples, for as long as the set of regions stays the same.

        Any change that the first sample needs is made first. For the samples that were followed,
        it gives which regions learn each (samples, regions). For the rows that know only those
        samples, it gives each region's share as it then stood (rows, regions).
        """
        regions, distances, shares, done = self.regions_, [], [], 0
        for number, x in enumerate(X_new):
            squares = regions.squared_distances(x[None])[0]
            if regions.must_change(squares):
                if number > 0:
                    break
                # A new region starts from its neighbour's samples, so it is never ignorant.
                self.models_ = [fork(self.models_[i]) for i in regions.change(x, squares)]
                squares = regions.squared_distances(x[None])[0]
            distances.append(squares)
            regions.absorb(x, squares)
            last = int(known.searchsorted(number + 1, "right"))
            if done < last:
                shares.append(self._shares(X[done:last]))
                done = last
        learners = closeness(np.array(distances)) > self.least_closeness_
        return learners, np.concatenate([np.empty((0, len(self.models_))), *shares])

    def _teach(
        self, learners: Bools, shares: Floats, X_new: Floats, y_new: Floats, X: Floats, known: Ints
    ) -> Floats:
        """`replay` over one set of regions, given what `_follow` found."""
        estimates = np.zeros(len(X))
        for region in np.flatnonzero(learners.any(axis=0) | shares.any(axis=0)):
            new, rows = learners[:, region].nonzero()[0], shares[:, region].nonzero()[0]
            known_here = new.searchsorted(known[rows])
            own = self.models_[region].replay(X_new[new], y_new[new], X[rows], known_here)
            estimates[rows] += shares[rows, region] * own
        return estimates

    def _shares(self, X: Floats) -> Floats:
        """Each region's share (n, regions) in the estimates."""
        squares = self.regions_.squared_distances(X)
        if self.output == "nearest":
            return np.eye(len(self.models_))[squares.argmin(axis=1)]
        weights = np.maximum(closeness(squares) - self.least_closeness_, 0.0)
        return weights / weights.sum(axis=1, keepdims=True)
