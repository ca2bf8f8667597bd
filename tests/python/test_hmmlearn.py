"""uhmm against hmmlearn, on ordinary input. hmmlearn is no judge of ties or impossible input."""

import ctypes

import numpy as np
import pytest
from binding import Model, Training, call, floats, handle, storage
from hmmlearn.hmm import CategoricalHMM, GaussianHMM
from numpy.testing import assert_allclose

LENGTHS = [300, 1, 120, 579]
STEPS = sum(LENGTHS)
ITERATIONS = 8


def rows(rng, count, width):
    return floats(rng.dirichlet(np.full(width, 2.0), count)).astype(float)


def with_chain(theirs, rng, states):
    theirs.startprob_ = rows(rng, 1, states)[0]
    theirs.transmat_ = (rows(rng, states, states) + np.eye(states)) / 2
    return theirs


def categorical(rng, states, symbols, **settings):
    theirs = with_chain(CategoricalHMM(states, n_features=symbols, **settings), rng, states)
    theirs.emissionprob_ = rows(rng, states, symbols)
    return theirs, Model(theirs.startprob_, theirs.transmat_, theirs.emissionprob_, STEPS)


def fit_settings(pseudocounts):
    start, transition, _ = pseudocounts
    return {
        "n_iter": ITERATIONS,
        "tol": -np.inf,
        "init_params": "",
        "startprob_prior": start + 1,
        "transmat_prior": transition + 1,
    }


@pytest.mark.parametrize("states", [1, 2, 3, 8, 21])
def test_inference_agrees(states):
    theirs, ours = categorical(np.random.default_rng(states), states, 7)
    data = theirs.sample(STEPS, random_state=0)[0]
    symbols, path, score = data.astype(np.uint8), np.zeros(STEPS, np.uint8), floats([0])
    posteriors = floats(np.zeros((STEPS, states)))

    call("posteriors", ours.pointer, symbols, STEPS, *ours.work, posteriors, score)
    assert_allclose(score, theirs.score(data), rtol=1e-6)
    assert_allclose(posteriors, theirs.predict_proba(data), atol=1e-5)

    best = theirs.decode(data)[0]
    call("viterbi", ours.pointer, symbols, STEPS, *ours.work, path, score)
    assert_allclose(score, best, rtol=1e-6)
    call("log_joint", ours.pointer, symbols, path, STEPS, score)
    assert_allclose(score, best, rtol=1e-6)


@pytest.mark.parametrize("pseudocounts", [(0, 0, 0), (0.5, 2, 0.1)])
@pytest.mark.parametrize("states", [2, 5, 9])
def test_baum_welch_agrees_on_symbols(states, pseudocounts):
    rng = np.random.default_rng(states)
    data = categorical(rng, states, 6)[0].sample(STEPS, random_state=0)[0]
    settings = fit_settings(pseudocounts) | {"emissionprob_prior": pseudocounts[2] + 1}
    theirs, ours = categorical(rng, states, 6, **settings)

    theirs.fit(data, LENGTHS)
    training = Training(pseudocounts, 0, 0, 1e-12, ITERATIONS, 0)
    sequences = (data.astype(np.uint8), np.array(LENGTHS, np.uintp), len(LENGTHS))
    call("fit", ours.pointer, training, *sequences, *ours.work, None, handle())
    expected = (theirs.startprob_, theirs.transmat_, theirs.emissionprob_)
    for actual, table in zip(ours.probabilities(), expected, strict=True):
        assert_allclose(actual, table, atol=1e-5)


@pytest.mark.parametrize("states", [2, 6])
def test_baum_welch_agrees_on_gaussians(states):
    rng = np.random.default_rng(states)
    theirs = GaussianHMM(states, covars_prior=0, **fit_settings((0.1, 0.1, 0)))
    with_chain(theirs, rng, states)
    theirs.means_ = floats(rng.normal(0, 4, (states, 3))).astype(float)
    theirs.covars_ = variances = np.ones((states, 3))
    data = floats(theirs.sample(STEPS, random_state=0)[0] * 1.2 + 0.3)
    ours = Model(theirs.startprob_, theirs.transmat_, np.zeros((states, 0)), STEPS)
    gaussians = handle(17 * states + 12)
    tables = (floats(theirs.means_), floats(variances))
    call("gaussians_init", gaussians, states, 3, *tables, *storage(gaussians))

    theirs.fit(data.astype(float), LENGTHS)
    training = Training((0.1, 0.1, 0), 0, 0, 1e-12, ITERATIONS, 0)
    sequences = (data, None, np.array(LENGTHS, np.uintp), len(LENGTHS))
    call("fit_readings", ours.pointer, gaussians, training, *sequences, *ours.work, None, handle())
    # The struct's second and third words point to the means and the variances.
    table = ctypes.c_float * 3 * states
    means, variances = (np.array(table.from_address(int(word))) for word in gaussians[1:3])
    assert_allclose(ours.probabilities()[1], theirs.transmat_, atol=1e-5)
    assert_allclose(means, theirs.means_, atol=1e-4)
    assert_allclose(variances, np.diagonal(theirs.covars_, axis1=1, axis2=2), rtol=1e-4)
