"""Functions on arrays. numba loads only while a solver runs."""
