import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from sublance.estimators import RidgeTrace


def reference(shared, name):
    table = np.loadtxt(shared / "data" / name, delimiter=",", skiprows=1)
    return table[:, 1:], table[:, 0]


@pytest.mark.parametrize(
    ("penalty", "expected"),
    [
        (0, [62.40537, 1.55110, 0.51017, 0.10191, -0.14406]),
        (0.05, [85.83062, 1.19172, 0.28850, -0.21796, -0.35423]),
        (1, [90.42083, 0.62855, 0.23540, -0.34119, -0.23358]),
    ],
)
def test_halds_cement_gives_the_published_coefficients(shared, penalty, expected):
    model = RidgeTrace(penalty).fit(*reference(shared, "hald.csv"))
    assert_allclose([model.intercept_, *model.coef_], expected, atol=6e-6)
    assert_allclose(model.vifs_, [38.50, 254.42, 46.87, 282.51], atol=6e-3)


def test_longley_gives_nists_certified_coefficients(shared):
    model = RidgeTrace(0).fit(*reference(shared, "longley.csv"))
    certified = [15.0618722713733, -0.0358191792925910, -2.02022980381683, -1.03322686717359]
    assert_allclose(model.coef_, [*certified, -0.0511041056535807, 1829.15146461355], rtol=1e-11)
    assert model.intercept_ == pytest.approx(-3482258.63459582, rel=1e-11)


def test_the_trace_follows_its_definition_and_settles_where_vifs_are_low(shared):
    X, y = reference(shared, "hald.csv")
    model, correlations = RidgeTrace().fit(X, y), np.corrcoef(X.T, y)
    R, r = correlations[:4, :4], correlations[4, :4]
    for k, weights, vifs in zip(model.penalties_, model.trace_, model.vif_trace_, strict=True):
        inverse = np.linalg.inv(R + k * np.eye(4))
        assert_allclose(weights, inverse @ r, atol=1e-10)
        assert_allclose(vifs, np.diag(inverse @ R @ inverse))
    assert 0.01 < model.penalty_ < 0.1
    assert model.vif_trace_[model.penalties_ == model.penalty_].max() <= 10


def test_it_selects_the_planted_drivers_by_name_whatever_their_units():
    random = np.random.default_rng(0)
    X = random.normal(size=(600, 49)) + random.normal(size=(600, 1))
    y = 2 * X[:, 30] - X[:, 4] + 0.5 * X[:, 17] + random.normal(0, 0.5, 600)
    frame = pd.DataFrame(X * np.logspace(-9, 6, 49)).add_prefix("tag")
    model = RidgeTrace().fit(frame, y)
    assert_array_equal(model.ranking_[:3], [30, 4, 17])
    assert list(model.get_feature_names_out()) == ["tag4", "tag17", "tag30"]
    assert_array_equal(RidgeTrace(max_features=1).fit_transform(frame, y), frame[["tag30"]])
    assert_allclose(model.predict(frame), RidgeTrace().fit(X, y).predict(X), atol=1e-9)


def test_the_cv_rule_takes_the_penalty_of_least_generalised_error(shared):
    X, y = reference(shared, "hald.csv")
    model, Z = RidgeTrace(rule="cv").fit(X, y), (X - X.mean(axis=0)) / X.std(axis=0) / 13**0.5

    def error(k):
        hat = Z @ np.linalg.solve(Z.T @ Z + k * np.eye(4), Z.T) + 1 / 13
        return np.sum((y - hat @ y) ** 2) / (13 - hat.trace()) ** 2

    assert model.penalty_ == min(model.penalties_, key=error) < model.settled_penalty_


def test_a_constant_gets_no_weight_and_twins_share_theirs(curve):
    X, y = curve(100)
    model = RidgeTrace().fit(np.column_stack([X, X[:, 0], np.full(100, 14.62)]), y)
    assert model.coef_[5] == 0
    assert model.coef_[0] == pytest.approx(model.coef_[4])
    assert_array_equal(np.isinf(model.vifs_), [True, False, False, False, True, True])
