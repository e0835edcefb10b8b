"""What a kernel model asks of its kernel, and the four standard ones."""

from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np

from sublance.base.arrays import Floats
from sublance.base.store import stored
from sublance.numerics.distances import squared_distances_to, with_norms
from sublance.numerics.gram import Gaussian

KERNELS = ("rbf", "linear", "poly", "sigmoid")

Expansion = Callable[[Floats], Floats]
"""For each row a, the sum of dual[j] k(a, B[j]) over some samples B."""


class Kernel(ABC):
    """A `@stored` similarity between rows.

    A model compares many rows with the same samples, so the work on the samples is done apart, in
    `prepare`. Distances lose digits far from zero, so they are measured from an `origin` among the
    samples. The values do not depend on it otherwise.
    """

    def __call__(self, A: Floats, B: Floats) -> Floats:
        """k(a, b) for each pair of rows, as a new array (len(A), len(B))."""
        origin = B[0] if len(B) else np.zeros(B.shape[1])
        return self.values(A, self.prepare(B, origin), origin)

    @abstractmethod
    def prepare(self, B: Floats, origin: Floats) -> Floats:
        """What the kernel needs of each sample, as a row that depends on no other sample."""

    @abstractmethod
    def values(self, A: Floats, prepared: Floats, origin: Floats) -> Floats:
        """k(a, b) for each row of A and each prepared sample, as a new array."""

    def expansion(self, dual: Floats, prepared: Floats, origin: Floats) -> Expansion:
        """The kernel sum over the prepared samples, under the weights `dual`."""
        return lambda A: self.values(A, prepared, origin).dot(dual)


@stored("standard-kernel", fixed=True)
class StandardKernel(Kernel):
    """LIBSVM's: exp(-gamma |a - b|²), a·b, (gamma a·b + coef0)^degree, tanh(gamma a·b + coef0)."""

    name: str = "rbf"
    gamma: float = 1.0
    degree: int = 3
    coef0: float = 0.0

    def prepare(self, B: Floats, origin: Floats) -> Floats:
        return with_norms(B - origin) if self.name == "rbf" else B

    def values(self, A: Floats, prepared: Floats, origin: Floats) -> Floats:
        if self.name == "rbf":
            return Gaussian(self.gamma).of_squares(squared_distances_to(prepared, A - origin))
        if self.name == "linear":
            return A @ prepared.T
        inner = (self.gamma * A) @ prepared.T
        inner += self.coef0
        if self.name == "sigmoid":
            return np.tanh(inner, out=inner)
        values = inner.copy()
        for _ in range(self.degree - 1):  # This is far quicker than a power with a negative base.
            values *= inner
        return values
