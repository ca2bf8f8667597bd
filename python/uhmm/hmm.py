"""Stand-ins for `hmmlearn.hmm`'s estimators, with the arithmetic that a device runs.

Their parameters, methods and attributes are hmmlearn's. `fit` refuses by name what the core cannot
do. `implementation` has no effect. NaN is a missing value.
"""

from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from uhmm._conversion import Array, Emission
from uhmm._estimator import Estimator, Rows, Seed, pseudocount, whole

if TYPE_CHECKING:
    from uhmm._native import Shape

__all__ = ["GMMHMM", "CategoricalHMM", "GaussianHMM", "PoissonHMM"]


class MultinomialHMM:
    """Not supported."""

    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        raise ValueError(
            "MultinomialHMM is not supported. For one symbol a row, use CategoricalHMM"
        )


class CategoricalHMM(Estimator):
    """For one column of symbols, from 0 to `n_features` - 1."""

    _EMISSION: ClassVar = {"e": "emissionprob_"}
    _SAMPLE_TYPE = np.int64

    emissionprob_prior: ArrayLike
    emissionprob_: Array

    def __init__(
        self,
        n_components: int = 1,
        startprob_prior: ArrayLike = 1.0,
        transmat_prior: ArrayLike = 1.0,
        *,
        emissionprob_prior: ArrayLike = 1.0,
        n_features: int | None = None,
        algorithm: str = "viterbi",
        random_state: Seed = None,
        n_iter: int = 10,
        tol: float = 1e-2,
        verbose: bool = False,
        params: str = "ste",
        init_params: str = "ste",
        implementation: str = "log",
    ) -> None:
        self._keep(locals())

    def _shape(self, rows: Rows) -> "Shape":
        if rows.shape[1] != 1:
            raise ValueError(f"X must have one column of symbols, and has {rows.shape[1]}")
        # A symbol that is out of range is refused later, with its row.
        seen = 1 + int(min(np.fmax.reduce(rows, axis=None, initial=0), 254))
        symbols = seen if self.n_features is None else whole("n_features", self.n_features, 1, 255)
        return super()._shape(rows) | {"symbols": symbols}

    def _emission_pseudocount(self) -> float:
        return pseudocount("emissionprob_prior", self.emissionprob_prior)

    def _tables(self, emission: Emission) -> dict[str, Array]:
        return {"emissionprob_": np.array(emission["probabilities"])}

    def _free_parameters(self, width: int) -> int:
        return int(np.size(self.emissionprob_)) - self.n_components


class PoissonHMM(Estimator):
    """For columns of counts."""

    _EMISSION: ClassVar = {"l": "lambdas_"}
    _NO_PRIOR: ClassVar = {"lambdas_weight": (0,)}
    _SAMPLE_TYPE = np.int64

    lambdas_prior: ArrayLike
    lambdas_: Array

    def __init__(
        self,
        n_components: int = 1,
        startprob_prior: ArrayLike = 1.0,
        transmat_prior: ArrayLike = 1.0,
        lambdas_prior: ArrayLike = 0.0,
        lambdas_weight: ArrayLike = 0.0,
        algorithm: str = "viterbi",
        random_state: Seed = None,
        n_iter: int = 10,
        tol: float = 1e-2,
        verbose: bool = False,
        params: str = "stl",
        init_params: str = "stl",
        implementation: str = "log",
    ) -> None:
        self._keep(locals())

    def _shape(self, rows: Rows) -> "Shape":
        return super()._shape(rows) | {"has_counts": True}

    def _emission_pseudocount(self) -> float:
        return pseudocount("lambdas_prior", self.lambdas_prior, least=0)

    def _tables(self, emission: Emission) -> dict[str, Array]:
        return {"lambdas_": np.array(emission["rates"])}

    def _free_parameters(self, width: int) -> int:
        return self.n_components * width


class _Gaussians(Estimator):
    covariance_type: str
    min_covar: float | None
    means_: Array

    def _shape(self, rows: Rows) -> "Shape":
        if self.covariance_type not in ("diag", "full"):
            raise ValueError(
                f"covariance_type={self.covariance_type!r} is not supported by fit: "
                "give 'diag' or 'full'"
            )
        return super()._shape(rows) | {"is_full": self.covariance_type == "full"}

    def _components(self, emission: Emission) -> dict[str, Array]:
        """With an axis for the components, even if there is one."""
        means = np.array(emission["means"])
        means = means.reshape(self.n_components, -1, means.shape[-1])
        square = means.shape[-1:] if self.covariance_type == "full" else ()
        spreads = np.array(emission.get("variances") or emission["covariances"])
        return {
            "weights_": np.array(emission.get("weights", np.ones(means.shape[:2]))),
            "means_": means,
            "covars_": spreads.reshape(means.shape + square),
        }

    def _free_spreads(self, width: int) -> int:
        """Those of one Gaussian."""
        square = width * (width + 1) // 2
        return {"spherical": 1, "diag": width}.get(self.covariance_type, square)


class GaussianHMM(_Gaussians):
    """For columns of measurements, with one Gaussian for each state."""

    _EMISSION: ClassVar = {"m": "means_", "c": "covars_"}
    _NO_PRIOR: ClassVar = {"means_weight": (0,), "covars_prior": (0, 1e-2), "covars_weight": (0, 1)}

    def __init__(
        self,
        n_components: int = 1,
        covariance_type: str = "diag",
        min_covar: float | None = None,
        startprob_prior: ArrayLike = 1.0,
        transmat_prior: ArrayLike = 1.0,
        means_prior: ArrayLike = 0,
        means_weight: ArrayLike = 0,
        covars_prior: ArrayLike = 0,
        covars_weight: ArrayLike = 1,
        algorithm: str = "viterbi",
        random_state: Seed = None,
        n_iter: int = 10,
        tol: float = 1e-2,
        verbose: bool = False,
        params: str = "stmc",
        init_params: str = "stmc",
        implementation: str = "log",
    ) -> None:
        self._keep(locals())

    @property
    def covars_(self) -> Array:
        """A square for each state. It is set in that shape, or in that of `covariance_type`."""
        if "covars_" not in vars(self):
            raise AttributeError("this GaussianHMM has no covars_: call fit, or set it")
        given: Array = vars(self)["covars_"]
        if given.ndim == 3:
            return given
        if self.covariance_type == "tied":
            return np.tile(given, (self.n_components, 1, 1))
        width = np.shape(self.means_)[-1] if given.ndim == 1 else given.shape[-1]
        return given.reshape(len(given), -1, 1) * np.eye(width)

    @covars_.setter
    def covars_(self, covars: ArrayLike) -> None:
        given, kind = np.array(covars, float), self.covariance_type
        axes = {"spherical": (1, 2), "diag": (2,), "tied": (2,)}.get(kind, ())
        if given.ndim == 3 and kind in ("spherical", "diag"):
            fits = np.array_equal(given, given * np.eye(*given.shape[1:]))
        else:
            fits = given.ndim in (3, *axes)
        if not fits:
            raise ValueError(f"covars_ of shape {given.shape} are not of covariance_type={kind!r}")
        vars(self)["covars_"] = given

    def _tables(self, emission: Emission) -> dict[str, Array]:
        return {name: table[:, 0] for name, table in self._components(emission).items()}

    def _free_parameters(self, width: int) -> int:
        spreads = 1 if self.covariance_type == "tied" else self.n_components
        return self.n_components * width + spreads * self._free_spreads(width)


class GMMHMM(_Gaussians):
    """For columns of measurements, with `n_mix` Gaussians for each state."""

    _EMISSION: ClassVar = {"m": "means_", "c": "covars_", "w": "weights_"}
    _NO_PRIOR: ClassVar = {"means_weight": (0,), "covars_prior": (None,), "covars_weight": (None,)}

    n_mix: int
    weights_prior: ArrayLike
    weights_: Array
    covars_: Array

    def __init__(
        self,
        n_components: int = 1,
        n_mix: int = 1,
        min_covar: float | None = None,
        startprob_prior: ArrayLike = 1.0,
        transmat_prior: ArrayLike = 1.0,
        weights_prior: ArrayLike = 1.0,
        means_prior: ArrayLike = 0.0,
        means_weight: ArrayLike = 0.0,
        covars_prior: ArrayLike | None = None,
        covars_weight: ArrayLike | None = None,
        algorithm: str = "viterbi",
        covariance_type: str = "diag",
        random_state: Seed = None,
        n_iter: int = 10,
        tol: float = 1e-2,
        verbose: bool = False,
        params: str = "stmcw",
        init_params: str = "stmcw",
        implementation: str = "log",
    ) -> None:
        self._keep(locals())

    def _shape(self, rows: Rows) -> "Shape":
        return super()._shape(rows) | {"mixtures": whole("n_mix", self.n_mix, 1, 16)}

    def _emission_pseudocount(self) -> float:
        return pseudocount("weights_prior", self.weights_prior)

    def _tables(self, emission: Emission) -> dict[str, Array]:
        return self._components(emission)

    def _free_parameters(self, width: int) -> int:
        gaussians = self.n_components * self.n_mix
        spreads = self.n_components if self.covariance_type == "tied" else gaussians
        # hmmlearn counts the weights of only one state.
        return gaussians * width + spreads * self._free_spreads(width) + self.n_mix - 1
