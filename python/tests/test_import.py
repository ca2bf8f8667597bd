"""Each kind of model, imported and then used through the command."""

import json
from collections import Counter

import numpy as np
import pytest
from exact import ExactGMMHMM
from hmmlearn.hmm import GMMHMM, CategoricalHMM, GaussianHMM, PoissonHMM
from numpy.testing import assert_allclose, assert_array_equal

from uhmm import from_hmmlearn

STATES = 3
LENGTHS = [500, 1, 320]
RUNS = np.repeat(np.arange(len(LENGTHS)), LENGTHS)
TYPES = ("diag", "spherical", "full", "tied")


class MixedHMM(GaussianHMM):
    """Gaussians, then a column of symbols, then one of counts. Each part is hmmlearn's own."""

    def _check_and_set_n_features(self, data):
        self.n_features = data.shape[1] - 2

    def _init(self, data, lengths=None):
        pass

    def others(self, data):
        return (self.symbols, data[:, -2:-1].astype(int)), (self.counts, data[:, -1:].astype(int))

    def _compute_log_likelihood(self, data):
        logs = (part._compute_log_likelihood(own) for part, own in self.others(data))
        return super()._compute_log_likelihood(data[:, :-2]) + sum(logs)

    def _initialize_sufficient_statistics(self):
        return super()._initialize_sufficient_statistics() | {"symbols": 0, "counts": 0}

    def _accumulate_sufficient_statistics(self, stats, data, lattice, gamma, *rest):
        super()._accumulate_sufficient_statistics(stats, data[:, :-2], lattice, gamma, *rest)
        stats["symbols"] += gamma.T @ np.eye(3)[data[:, -2].astype(int)]
        stats["counts"] += gamma.T @ data[:, -1:]

    def _do_mstep(self, stats):
        super()._do_mstep(stats)
        self.symbols.emissionprob_ = stats["symbols"] / stats["post"][:, None]
        self.counts.lambdas_ = stats["counts"] / stats["post"][:, None]


def draw(kind, seed):
    rng = np.random.default_rng(seed)
    hidden = np.repeat(rng.integers(STATES, size=len(RUNS)), 10)[: len(RUNS), None]
    if kind is CategoricalHMM:
        return 3 * hidden + rng.integers(6, size=hidden.shape)
    if kind is PoissonHMM:
        return rng.poisson((1 + hidden) * np.array([1.5, 40]))
    noise = rng.normal(size=(len(hidden), 3)) @ np.array([[1, 0.5, 0], [0, 1, -0.7], [0, 0, 1]])
    readings = (2 * hidden + noise + rng.choice([-1.5, 1.5], hidden.shape)) * np.array([1, 2, 3])
    if kind is MixedHMM:
        symbols = np.where(
            rng.random(hidden.shape) < 0.5, hidden, rng.integers(3, size=hidden.shape)
        )
        return np.hstack([readings, symbols, rng.poisson(2 + 3 * hidden)])
    return readings


def steps(path, symbols):
    """The transitions and the emissions of a path, without their order."""
    before = np.where(np.diff(RUNS, prepend=-1), -1, np.roll(path, 1))
    return Counter(zip(before, path, strict=True)), Counter(zip(path, symbols[:, 0], strict=True))


def names(data):
    return [f"x{index}" for index in range(data.shape[1])]


def write_log(folder, data):
    """Returns the arguments that read it."""
    header = ",".join(["run", *names(data)])
    np.savetxt(
        folder / "log.csv", np.column_stack([RUNS, data]), "%.9g", ",", header=header, comments=""
    )
    return folder / "log.csv", "--sequence", "run"


def fitted(kind, covariance, iterations):
    data = draw(kind, 0)
    if kind is MixedHMM:
        theirs = MixedHMM(STATES, covars_prior=0)
        vars(theirs).update(vars(fitted(GaussianHMM, "diag", iterations)))
        theirs.symbols, theirs.counts = CategoricalHMM(STATES), PoissonHMM(STATES)
        theirs.symbols.emissionprob_ = (1 + np.eye(3)) / 4
        theirs.counts.lambdas_ = np.array([[4.0], [5], [6]])
        return theirs
    settings = {"covariance_type": covariance} if covariance else {}
    settings |= {
        GaussianHMM: {"covars_prior": 0},
        ExactGMMHMM: {"n_mix": 2},
        GMMHMM: {"n_mix": 2},
    }.get(kind, {})
    return kind(STATES, n_iter=iterations, random_state=0, **settings).fit(data, LENGTHS)


def export(theirs, columns, path):
    """Returns what it writes."""
    parts = [(theirs, columns)]
    if isinstance(theirs, MixedHMM):
        parts = [(theirs.symbols, columns[-2:-1]), (theirs.counts, columns[-1:])]
        for part, _ in parts:
            part.startprob_, part.transmat_ = theirs.startprob_, theirs.transmat_
        parts.insert(0, (theirs, columns[:-2]))
    files = []
    for part, own in parts:
        files.append(json.loads(from_hmmlearn(part, own).to_json()))
    path.write_text(json.dumps(files[0] | {"emission": [file["emission"] for file in files]}))
    return json.loads(path.read_text())


@pytest.mark.parametrize(
    ("kind", "covariance"),
    [(CategoricalHMM, None), (PoissonHMM, None), (MixedHMM, None)]
    + [(kind, covariance) for kind in (GaussianHMM, GMMHMM) for covariance in TYPES],
)
def test_new_data_decodes_and_scores_as_in_hmmlearn(tmp_path, command, kind, covariance):
    theirs, data, model = fitted(kind, covariance, 10), draw(kind, 1), tmp_path / "model.json"
    export(theirs, names(data), model)
    log = write_log(tmp_path, data)

    path = command("decode", model, *log)["state"].to_numpy()
    assert len(set(path)) > 1
    expected = theirs.predict(data, LENGTHS)
    if kind is CategoricalHMM:
        # A run of one symbol can take the same steps in another order, which is an exact tie.
        assert steps(path, data) == steps(expected, data)
    else:
        assert_array_equal(path, expected)

    rows = command("decode", model, *log, "--method", "posterior")
    posteriors = rows[[f"p_{state}" for state in range(STATES)]]
    assert_allclose(posteriors, theirs.predict_proba(data, LENGTHS), atol=1e-5)

    scores = command("score", model, *log)["log_likelihood"]
    expected = [theirs.score(data[run == RUNS]) for run in range(len(LENGTHS))]
    assert_allclose(scores, expected, rtol=1e-5)


@pytest.mark.parametrize(
    ("kind", "covariance"),
    [
        (PoissonHMM, None),
        (MixedHMM, None),
        (GaussianHMM, "full"),
        (ExactGMMHMM, "diag"),
        (ExactGMMHMM, "full"),
    ],
)
def test_ten_iterations_agree_from_the_same_start(tmp_path, command, kind, covariance):
    theirs, data, model = fitted(kind, covariance, 2), draw(kind, 1), tmp_path / "model.json"
    theirs.startprob_ = np.full(STATES, 1 / STATES)
    # hmmlearn would learn a state from counts of 1e-24, which we take as no data.
    theirs.transmat_ = 0.9 * theirs.transmat_ + 0.1 / STATES
    before = export(theirs, names(data), model)
    exactly = ("--iterations=10", "--tolerance=0", "--pseudocount=0", "--missing=none")
    command("train", *write_log(tmp_path, data), "--from", model, *exactly, "-o", model)
    ours = json.loads(model.read_text())

    theirs.init_params, theirs.n_iter, theirs.tol = "", 10, -np.inf
    theirs.monitor_.n_iter, theirs.monitor_.tol = 10, -np.inf
    expected = export(theirs.fit(data, LENGTHS), names(data), model)
    assert not np.allclose(before["transition"], expected["transition"], atol=1e-3)
    assert_allclose(ours["transition"], expected["transition"], atol=1e-4)
    parts = ours["emission"] if kind is MixedHMM else [ours["emission"]]
    for part, their_part in zip(parts, expected["emission"], strict=True):
        for table in their_part.keys() - {"kind", "columns", "symbols"}:
            assert_allclose(part[table], their_part[table], rtol=1e-3, atol=1e-3)
