"""What a kernel model asks of its kernel."""

from abc import ABC, abstractmethod

from sublance.arrays import Floats


class Kernel(ABC):
    """A `@stored` similarity between rows."""

    @abstractmethod
    def __call__(self, A: Floats, B: Floats) -> Floats:
        """k(a, b) for each pair of rows, as a new array (len(A), len(B))."""
