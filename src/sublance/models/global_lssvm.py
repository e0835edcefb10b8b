"""One LS-SVM over the latest samples, which chooses its own C and gamma."""

from typing import Self

from sublance.base.arrays import Floats, Ints
from sublance.base.store import stored
from sublance.models.base import Model
from sublance.models.kernel import StandardKernel
from sublance.models.lssvm import WindowedLSSVM
from sublance.models.lssvm_cv import LSSVMModel


@stored("global-lssvm")
class GlobalLSSVMModel(Model):
    """What the local LS-SVM would be with one region: the rival that shows what regions add."""

    online = True

    machine: WindowedLSSVM

    @classmethod
    def of(cls, window: int = 1000) -> Self:
        return cls(WindowedLSSVM(StandardKernel(), window=window))

    def tune(self, X: Floats, y: Floats) -> Self:
        chosen = LSSVMModel(tuning_samples=1000).tune(X, y)
        self.machine.kernel, self.machine.C = chosen.kernel_at(chosen.gamma_), chosen.C_ or 1.0
        return self

    def fit(self, X: Floats, y: Floats) -> Self:
        self.machine.fit(X, y)
        return self

    def predict(self, X: Floats) -> Floats:
        return self.machine.predict(X)

    def replay(self, X_new: Floats, y_new: Floats, X: Floats, known: Ints) -> Floats:
        return self.machine.replay(X_new, y_new, X, known)
