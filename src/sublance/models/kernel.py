"""What a kernel model asks of its kernel, and the four standard ones."""

from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np

from sublance.base.arrays import Floats
from sublance.base.store import stored
from sublance.numerics.gram import Gaussian

KERNELS = ("rbf", "linear", "poly", "sigmoid")


class Kernel(ABC):
    """A `@stored` similarity between rows."""

    @abstractmethod
    def __call__(self, A: Floats, B: Floats) -> Floats:
        """k(a, b) for each pair of rows, as a new array (len(A), len(B))."""

    def against(self, B: Floats) -> Callable[[Floats, int], Floats]:
        """The kernel of many A in turn with B[first:]. A kernel may do its work on B just once."""
        return lambda A, first: self(A, B[first:])


@stored("standard-kernel")
class StandardKernel(Kernel):
    """LIBSVM's: exp(-gamma |a - b|²), a·b, (gamma a·b + coef0)^degree, tanh(gamma a·b + coef0)."""

    name: str = "rbf"
    gamma: float = 1.0
    degree: int = 3
    coef0: float = 0.0

    def __call__(self, A: Floats, B: Floats) -> Floats:
        if self.name == "rbf":
            return Gaussian(self.gamma)(A, B)
        if self.name == "linear":
            return A @ B.T
        inner = (self.gamma * A) @ B.T
        inner += self.coef0
        if self.name == "sigmoid":
            return np.tanh(inner, out=inner)
        values = inner.copy()
        for _ in range(self.degree - 1):  # far quicker than a power with a negative base
            values *= inner
        return values
