"""The stand-ins, and the conversion, against hmmlearn itself."""

import inspect
import multiprocessing
import pickle

import hmmlearn.hmm
import numpy as np
import pandas as pd
import pytest
from exact import ExactGMMHMM
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV

import uhmm

STATES = 3
LENGTHS = [300, 1, 199]
TABLES = ("startprob_", "transmat_", "emissionprob_", "lambdas_", "means_", "covars_", "weights_")
TRAINABLE = [("CategoricalHMM", None), ("PoissonHMM", None)] + [
    (kind, covariance) for kind in ("GaussianHMM", "GMMHMM") for covariance in ("diag", "full")
]
ALL = TRAINABLE + [
    (kind, covariance) for kind in ("GaussianHMM", "GMMHMM") for covariance in ("spherical", "tied")
]


def tables(kind, covariance, seed):
    rng = np.random.default_rng(seed)
    own = {"startprob_": rng.dirichlet([9] * STATES)}
    own["transmat_"] = 0.8 * np.eye(STATES) + 0.2 * rng.dirichlet([5] * STATES, STATES)
    levels = np.arange(1.0, 1 + STATES)[:, None] * [3, 2] + rng.random((STATES, 2))
    if kind == "CategoricalHMM":
        peaks = np.eye(STATES).repeat(2, axis=1)
        return own | {"emissionprob_": 0.35 * peaks + 0.3 * rng.dirichlet([5] * 6, STATES)}
    if kind == "PoissonHMM":
        return own | {"lambdas_": levels**2}
    each = (STATES, 2) if kind == "GMMHMM" else (STATES,)
    sizes, square = rng.uniform(0.5, 1, each), np.array([[1, 0.4], [0.4, 0.8]])
    own["covars_"] = {
        "spherical": sizes,
        "diag": sizes[..., None] * [1, 0.8],
        "full": sizes[..., None, None] * square,
        "tied": np.broadcast_to(square, (*each[:-1], 2, 2)).copy(),
    }[covariance]
    if kind == "GaussianHMM":
        return own | {"means_": levels}
    means = levels[:, None] + np.array([[-1, 1], [1, -1]])
    return own | {"means_": means, "weights_": rng.dirichlet([9, 9], STATES)}


def make(library, kind, covariance, seed=None, **settings):
    """With a seed, it has its tables."""
    settings |= {"covariance_type": covariance} if covariance else {}
    settings |= {"GMMHMM": {"n_mix": 2}, "GaussianHMM": {"covars_prior": 0}}.get(kind, {})
    is_exact = library is hmmlearn.hmm and kind == "GMMHMM"
    estimator = (ExactGMMHMM if is_exact else getattr(library, kind))(STATES, **settings)
    for name, table in tables(kind, covariance, seed).items() if seed is not None else ():
        setattr(estimator, name, table)
    return estimator


def draw(kind, covariance):
    return make(hmmlearn.hmm, kind, covariance, 0).sample(sum(LENGTHS), random_state=1)[0]


@pytest.mark.parametrize(("kind", "covariance"), ALL)
def test_inference_agrees(kind, covariance):
    ours, theirs = (make(library, kind, covariance, 0) for library in (uhmm.hmm, hmmlearn.hmm))
    x = draw(kind, covariance)
    for call in ("score", "aic", "bic"):
        assert_allclose(getattr(ours, call)(x, LENGTHS), getattr(theirs, call)(x, LENGTHS), 1e-5)
    for algorithm in ("viterbi", "map"):
        (own, path), (other, expected) = (e.decode(x, LENGTHS, algorithm) for e in (ours, theirs))
        assert_allclose(own, other, rtol=1e-5)
        assert_array_equal(path, expected, strict=True)
    assert_array_equal(ours.predict(x), theirs.predict(x))
    assert_allclose(ours.score_samples(x)[0], theirs.score(x), rtol=1e-5)
    posteriors = ours.predict_proba(x, LENGTHS)
    assert_allclose(posteriors, theirs.predict_proba(x, LENGTHS), atol=2e-5, strict=True)
    assert_allclose(ours.get_stationary_distribution(), theirs.get_stationary_distribution(), 1e-3)
    for name in filter(lambda name: hasattr(theirs, name), TABLES):
        assert_array_equal(getattr(ours, name), getattr(theirs, name), strict=True)
    assert uhmm.from_hmmlearn(theirs).to_json() == ours.to_model().to_json()


@pytest.mark.parametrize(("kind", "covariance"), TRAINABLE)
@pytest.mark.parametrize("has_options", [False, True])
def test_baum_welch_agrees_from_the_same_start(kind, covariance, has_options):
    settings = {"init_params": "", "n_iter": 5, "tol": -np.inf}
    if has_options:
        settings |= {"transmat_prior": 3.0, "params": getattr(uhmm, kind)().params.lstrip("s")}
    ours, theirs = (
        make(library, kind, covariance, 2, **settings).fit(draw(kind, covariance), LENGTHS)
        for library in (uhmm.hmm, hmmlearn.hmm)
    )
    assert not np.allclose(ours.transmat_, tables(kind, covariance, 2)["transmat_"], atol=1e-3)
    for name in filter(lambda name: hasattr(theirs, name), TABLES):
        assert_allclose(getattr(ours, name), getattr(theirs, name), 1e-3, 1e-4, strict=True)
    assert_allclose(ours.monitor_.history, theirs.monitor_.history, rtol=1e-5)
    assert ours.n_features == theirs.n_features


@pytest.mark.parametrize(("kind", "covariance"), TRAINABLE)
def test_a_fit_from_nothing_finds_the_model_that_drew_the_rows(kind, covariance):
    truth = make(uhmm.hmm, kind, covariance, 0)
    x, states = truth.sample(1500, random_state=4)
    assert x.dtype == draw(kind, covariance).dtype
    assert (make(hmmlearn.hmm, kind, covariance, 0).predict(x) == states).mean() > 0.85
    ours = make(uhmm.hmm, kind, covariance, random_state=0, n_iter=30).fit(x)
    assert ours.score(x) > truth.score(x)
    assert_array_equal(clone(ours).fit(x).transmat_, ours.transmat_)
    assert pickle.loads(pickle.dumps(ours)).score(x) == ours.score(x)
    assert_allclose(ours.transmat_.sum(axis=1), 1, rtol=1e-12)


@pytest.mark.parametrize("kind", uhmm.hmm.__all__)
def test_the_constructors_take_hmmlearns_arguments(kind):
    ours, theirs = getattr(uhmm, kind), getattr(hmmlearn.hmm, kind)
    assert list(inspect.signature(ours).parameters) == list(inspect.signature(theirs).parameters)
    ours(**theirs(2).get_params()).fit(draw(kind, "diag" if kind[0] == "G" else None))


def test_a_given_chain_keeps_its_zeros_and_its_order():
    x = np.tile(np.repeat([5.0, -1, 2], 20), 4)[:, None]
    x += np.random.default_rng(0).normal(0, 0.3, x.shape)
    ours = uhmm.GaussianHMM(3, init_params="mc", random_state=0)
    ours.startprob_, ours.transmat_ = [1, 0, 0], [[0.5, 0.5, 0], [0, 0.5, 0.5], [0, 0, 1]]
    ours.fit(x, [60] * 4)
    assert_allclose(ours.means_[:, 0], [5, -1, 2], atol=0.2)
    assert_allclose(ours.transmat_, [[0.95, 0.05, 0], [0, 0.95, 0.05], [0, 0, 1]], rtol=1e-3)
    assert set(ours.sample(50, currstate=2)[1]) == {2}
    assert ours.monitor_.converged and ours.monitor_.iter < 10


def test_a_table_that_is_changed_in_place_takes_effect():
    ours, x = make(uhmm.hmm, "GaussianHMM", "diag", 0), draw("GaussianHMM", "diag")
    before = ours.score(x)
    ours.means_ += 100
    assert_allclose(ours.score(x + 100), before, rtol=1e-4)
    ours.covars_ = 2 * ours.covars_
    assert ours.score(x + 100) < before - 10

    # A frame's `repr` would not show this change.
    ours.means_ = pd.DataFrame(ours.means_)
    before = ours.score(x + 100)
    ours.means_.iloc[0, 0] += 3e-5
    assert ours.score(x + 100) != before


@pytest.mark.parametrize("unit", [1e-9, 1e6])
def test_a_fit_does_not_depend_on_the_unit(unit):
    x = draw("GaussianHMM", "diag")
    plain, scaled = (uhmm.GaussianHMM(3, random_state=0).fit(own) for own in (x, x * unit))
    assert_allclose(scaled.covars_, plain.covars_ * unit**2, rtol=1e-2)
    assert_array_equal(scaled.predict(x * unit), plain.predict(x))


@pytest.mark.parametrize("kind", ["GaussianHMM", "GMMHMM"])
def test_a_column_of_rounding_errors_rules_out_no_reading(kind):
    x = np.column_stack([draw(kind, "diag")[:, 0], np.zeros(sum(LENGTHS))])
    x[7, 1] = 1e-17
    assert np.isfinite(make(uhmm.hmm, kind, "diag", random_state=0).fit(x).score([[3, 100]]))


def test_a_missing_value_drops_out_and_the_impossible_scores_minus_infinity():
    ours, x = make(uhmm.hmm, "GaussianHMM", "diag", 0), draw("GaussianHMM", "diag")
    first = make(hmmlearn.hmm, "GaussianHMM", "diag", 0)
    first.means_, first.covars_ = ours.means_[:, :1], ours.covars_[:, 0, :1]
    assert_allclose(ours.score(x * [1, np.nan]), first.score(x[:, :1]), rtol=1e-5)

    ours = uhmm.CategoricalHMM(2)
    ours.startprob_, ours.transmat_, ours.emissionprob_ = [1, 0], np.eye(2), np.eye(2)
    assert ours.score([[0], [1]]) == -np.inf
    with pytest.raises(ValueError, match="row 1.*probability 0"):
        ours.predict([[0], [1]])


def score_of_a_fit(states):
    x = draw("GaussianHMM", "diag")
    return uhmm.GaussianHMM(states, random_state=0).fit(x).score(x)


def test_it_works_in_a_grid_search_and_after_a_fork():
    search = GridSearchCV(uhmm.GaussianHMM(random_state=0), {"n_components": [1, 3]}, cv=2)
    assert search.fit(draw("GaussianHMM", "diag")).best_params_ == {"n_components": 3}
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply(score_of_a_fit, [3]) == score_of_a_fit(3)


def test_an_estimator_exports_with_its_frames_names(tmp_path):
    frame = pd.DataFrame(draw("GaussianHMM", "diag"), columns=["amps", "heat"])
    ours = uhmm.GaussianHMM(3, random_state=0).fit(frame)
    ours.export(tmp_path / "motor.h")
    assert "MOTOR_FEATURE_HEAT" in (tmp_path / "motor.h").read_text()
    assert_array_equal(
        ours.to_model().decode(frame[["heat", "amps"]])["state"], ours.predict(frame)
    )


@pytest.mark.parametrize(
    ("estimator", "x", "cause"),
    [
        (uhmm.GaussianHMM(2, "tied"), None, "covariance_type='tied' is not supported"),
        (uhmm.GaussianHMM(2, means_weight=1), None, "means_weight=1 is not supported"),
        (uhmm.GaussianHMM(2, params="stm"), None, "params='stm' is not supported"),
        (uhmm.GMMHMM(2, covars_prior=1), None, "covars_prior=1 is not supported"),
        (uhmm.PoissonHMM(2, transmat_prior=0.5), None, "transmat_prior=0.5 is not supported"),
        (uhmm.PoissonHMM(2, startprob_prior=[1, 2]), None, "startprob_prior=.* is not supported"),
        (uhmm.GaussianHMM(257), None, "n_components must be .* 256"),
        (uhmm.GaussianHMM(2), [1.0, 2.0], "reshape"),
        (uhmm.GaussianHMM(2), [["a"]], "real numbers"),
        (uhmm.GaussianHMM(2), [[1.0], [np.inf]], "row 1.*inf is not a number"),
        (uhmm.GaussianHMM(2), [[1.0, np.nan]], "no row has a value"),
        (uhmm.PoissonHMM(2), [[1], [-1]], "row 1.*-1 is not a whole number"),
        (uhmm.CategoricalHMM(2), [[1], [0.5]], "row 1.*0.5 is not a whole number"),
        (uhmm.CategoricalHMM(2), [[1], [300]], "300 is not a whole number from 0 to 254"),
        (uhmm.CategoricalHMM(2, n_features=2), [[1], [2]], "from 0 to 1"),
    ],
)
def test_a_fit_is_refused_with_its_cause(estimator, x, cause):
    with pytest.raises(ValueError, match=cause):
        estimator.fit([[1], [2], [4]] if x is None else x)
    assert not hasattr(estimator, "transmat_")


@pytest.mark.parametrize(
    ("tables", "lengths", "cause"),
    [
        ({"transmat_": None}, None, "has no transmat_"),
        ({"transmat_": np.eye(2)}, None, r"transmat_ must have shape \(3, 3\)"),
        ({"transmat_": 2 * np.eye(3)}, None, "does not sum to 1"),
        ({"means_": np.full((3, 2), np.nan)}, None, "means has NaN"),
        ({"covars_": -np.ones((3, 2))}, None, "variance"),
        ({"means_": np.ones((3, 1)), "covars_": np.ones((3, 1))}, None, "X has 2 columns"),
        ({}, [5, 0], "positive whole numbers"),
        ({}, [2, 2], "lengths sum to 4"),
    ],
)
def test_inference_is_refused_with_its_cause(tables, lengths, cause):
    ours = make(uhmm.hmm, "GaussianHMM", "diag", 0)
    for name, table in tables.items():
        setattr(ours, name, table)
    with pytest.raises(ValueError, match=cause):
        ours.score(np.ones((5, 2)), lengths)


@pytest.mark.parametrize(("kind", "covariance"), ALL)
def test_conversion_takes_lists_and_what_hmmlearn_has_fitted(kind, covariance):
    theirs, x = make(hmmlearn.hmm, kind, covariance), draw(kind, covariance)
    for name, table in tables(kind, covariance, 0).items():
        setattr(theirs, name, table.tolist())
    expected = make(uhmm.hmm, kind, covariance, 0).to_model()
    assert uhmm.from_hmmlearn(theirs).to_json() == expected.to_json()

    settings = make(hmmlearn.hmm, kind, covariance, random_state=0, n_iter=2).get_params()
    theirs = getattr(hmmlearn.hmm, kind)(**settings).fit(x)
    scores = uhmm.from_hmmlearn(theirs).score(x, lengths=LENGTHS)["log_likelihood"]
    assert_allclose(scores.sum(), theirs.score(x, LENGTHS), rtol=1e-5)


@pytest.mark.parametrize("covariance", ["diag", "full"])
def test_conversion_mends_collapsed_components(covariance):
    theirs, x = make(hmmlearn.hmm, "GMMHMM", covariance, 0), draw("GMMHMM", covariance)
    expected = theirs.predict(x)
    theirs.n_mix, theirs.weights_ = 4, np.hstack([0.99 * theirs.weights_, [[0.01, 0]] * STATES])
    theirs.means_, theirs.covars_ = (
        np.hstack([own, own]) for own in (theirs.means_, theirs.covars_)
    )
    # The third of each state's is on a point or on a line, and the fourth has had no readings.
    theirs.means_[:, 2] = [[90, 20], [0, -50], [-70, 9]]
    theirs.covars_[:, 2] = np.array([0, 1e-300, covariance == "full"]).reshape(
        -1, *[1] * (theirs.covars_.ndim - 2)
    )
    theirs.means_[:, 3], theirs.covars_[:, 3] = np.nan, np.nan
    with pytest.warns(UserWarning, match="Mended 6"):
        model = uhmm.from_hmmlearn(theirs, ["a", "b"])
    assert_array_equal(model.decode(x)["state"], expected)
    assert_array_equal(model.decode(theirs.means_[:, 2])["state"], range(STATES))
    assert np.isnan(theirs.means_[:, 3]).all()


def test_conversion_refuses_what_it_cannot_take():
    with pytest.raises(ValueError, match="MultinomialHMM is not supported"):
        uhmm.from_hmmlearn(hmmlearn.hmm.MultinomialHMM(2))
    with pytest.raises(ValueError, match="has no means_: call fit"):
        uhmm.from_hmmlearn(hmmlearn.hmm.GaussianHMM(2))
    with pytest.raises(ValueError, match="has 2 columns, and 1 are named"):
        uhmm.from_hmmlearn(make(hmmlearn.hmm, "PoissonHMM", None, 0), ["x"])
    with pytest.raises(ValueError, match="use CategoricalHMM"):
        uhmm.hmm.MultinomialHMM(2)

    theirs = make(hmmlearn.hmm, "GMMHMM", "diag", 0)
    theirs.covars_[0, 0, 0] = -1
    with pytest.raises(ValueError, match="negative variance"):
        uhmm.from_hmmlearn(theirs)
    theirs = make(hmmlearn.hmm, "GMMHMM", "diag", 0)
    theirs.means_[..., 1] += 1e8
    with pytest.raises(ValueError, match="column 1 .* subtract its offset"):
        uhmm.from_hmmlearn(theirs)
