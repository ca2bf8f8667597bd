"""Hidden Markov models for microcontrollers: train in Python, and export to firmware.

`train` does what the `uhmm` command does, on a DataFrame or on arrays. `uhmm.hmm` stands in for
`hmmlearn.hmm`.
"""

from typing import TYPE_CHECKING, Any

from uhmm._native import VERSION

__version__ = VERSION
__all__ = [
    "GMMHMM",
    "CategoricalHMM",
    "GaussianHMM",
    "Model",
    "PoissonHMM",
    "copy_library",
    "from_hmmlearn",
    "load",
    "train",
]

if TYPE_CHECKING:
    from uhmm._conversion import from_hmmlearn
    from uhmm._library import copy_library
    from uhmm._model import Model, load, train
    from uhmm.hmm import GMMHMM, CategoricalHMM, GaussianHMM, PoissonHMM
else:

    def __getattr__(name: str) -> Any:
        """Imports on first use, so that the command starts without numpy."""
        from importlib import import_module

        for module in ("_library", "_model", "_conversion", "hmm") if name in __all__ else ():
            if found := getattr(import_module(f"uhmm.{module}"), name, None):
                return found
        if name == "hmm":
            return import_module("uhmm.hmm")
        raise AttributeError(f"module 'uhmm' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return [*__all__, "hmm", "__version__"]
