"""The solver against NIST's 27 certified nonlinear regressions, from both official starts."""

import re
from itertools import product

import numpy as np
import pytest
from numpy import arctan, cos, exp, pi, sin
from numpy.polynomial.polynomial import polyval
from numpy.testing import assert_allclose

from sublance.numerics.levenberg import Point, levenberg_marquardt


def saturation(b, x):
    return b[0] * (1 - exp(-b[1] * x))


def chwirut(b, x):
    return exp(-b[0] * x) / (b[1] + b[2] * x)


def gauss(b, x):
    return b[0] * exp(-b[1] * x) + sum(
        a * exp(-(((x - c) / w) ** 2)) for a, c, w in (b[2:5], b[5:])
    )


def lanczos(b, x):
    return sum(a * exp(-rate * x) for a, rate in b.reshape(3, 2))


def rational(b, x):
    top = len(b) // 2 + 1
    return polyval(x, b[:top]) / (1 + x * polyval(x, b[top:]))


def enso(b, x):
    cycles = ((12, *b[1:3]), b[3:6], b[6:])
    return b[0] + sum(c * cos(2 * pi * x / t) + s * sin(2 * pi * x / t) for t, c, s in cycles)


MODELS = {
    "Bennett5": lambda b, x: b[0] * (b[1] + x) ** (-1 / b[2]),
    "BoxBOD": saturation,
    "Chwirut1": chwirut,
    "Chwirut2": chwirut,
    "DanWood": lambda b, x: b[0] * x ** b[1],
    "ENSO": enso,
    "Eckerle4": lambda b, x: b[0] / b[1] * exp(-0.5 * ((x - b[2]) / b[1]) ** 2),
    "Gauss1": gauss,
    "Gauss2": gauss,
    "Gauss3": gauss,
    "Hahn1": rational,
    "Kirby2": rational,
    "Lanczos1": lanczos,
    "Lanczos2": lanczos,
    "Lanczos3": lanczos,
    "MGH09": lambda b, x: b[0] * (x**2 + x * b[1]) / (x**2 + x * b[2] + b[3]),
    "MGH10": lambda b, x: b[0] * exp(b[1] / (x + b[2])),
    "MGH17": lambda b, x: b[0] + b[1] * exp(-x * b[3]) + b[2] * exp(-x * b[4]),
    "Misra1a": saturation,
    "Misra1b": lambda b, x: b[0] * (1 - (1 + b[1] * x / 2) ** -2),
    "Misra1c": lambda b, x: b[0] * (1 - (1 + 2 * b[1] * x) ** -0.5),
    "Misra1d": lambda b, x: b[0] * b[1] * x / (1 + b[1] * x),
    "Nelson": lambda b, x, z: b[0] - b[1] * x * exp(-b[2] * z),
    "Rat42": lambda b, x: b[0] / (1 + exp(b[1] - b[2] * x)),
    "Rat43": lambda b, x: b[0] / (1 + exp(b[1] - b[2] * x)) ** (1 / b[3]),
    "Roszman1": lambda b, x: b[0] - b[1] * x - arctan(b[2] / (x - b[3])) / pi,
    "Thurber": rational,
}
# Long, curved valleys: the default of 1,000 epochs is too few.
LONGEST = ("MGH10", 1)
LONG = {("Bennett5", 1), ("Bennett5", 2), LONGEST}


def solve(shared, name, start, epochs=1000):
    """The descent, and the certified parameters."""
    path = shared / "data" / "nist" / f"{name}.dat"
    table = np.loadtxt(re.findall(r"^\s+b\d+ =(.*)", path.read_text(), re.MULTILINE))
    y, *inputs = np.loadtxt(path, skiprows=60, unpack=True)
    y, model = np.log(y) if name == "Nelson" else y, MODELS[name]

    def problem(b):
        errors = model(b, *inputs) - y

        def normal_equations(_):
            # A complex step gives derivatives that are exact to rounding.
            J = np.array([model(b + 1e-40j * unit, *inputs).imag for unit in np.eye(len(b))]) * 1e40
            return J @ J.T, J @ errors

        return Point(errors, normal_equations)

    with np.errstate(all="ignore"):  # wild trial steps overflow, and are refused
        descent = levenberg_marquardt(problem, table[:, start - 1], epochs=epochs, least_gradient=0)
    return descent, table[:, 2]


def runs():
    for name, start in product(MODELS, (1, 2)):
        yield pytest.param(name, start, marks=pytest.mark.slow if (name, start) == LONGEST else ())


@pytest.mark.parametrize(("name", "start"), list(runs()))
def test_solver_reaches_six_certified_digits(shared, name, start):
    descent, certified = solve(shared, name, start)
    if (name, start) in LONG:
        assert descent.reason == "epochs"
        descent, certified = solve(shared, name, start, epochs=100_000)
    assert_allclose(descent.weights, certified, rtol=1e-6)
