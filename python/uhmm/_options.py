"""Keyword arguments, which are the command's flags. `uhmm COMMAND --help` describes each."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, Literal, TypeAlias, TypedDict

from numpy.typing import ArrayLike

Names: TypeAlias = str | Sequence[str]
Labels: TypeAlias = str | ArrayLike
"""The name of a column, or else its values."""


class Reading(TypedDict, total=False):
    sequence: Labels
    lengths: ArrayLike
    missing: float | str | Sequence[float | str]
    columns: Names
    decimal: Literal["point", "comma"]
    strict: bool


class Training(Reading, total=False):
    state: Labels
    states: int | range
    observe: Names
    emission: str | Mapping[str, str]
    mixtures: int
    covariance: Literal["diagonal", "full"]
    plain: bool
    normal: bool
    features: Names
    block: int
    validate: int
    false_alarms: float
    symbols: int
    class_: Labels
    class_from_name: bool
    background: str | int
    letter_case: Literal["ignore", "keep"]
    left_right: bool
    iterations: int
    tolerance: float
    pseudocount: float
    freeze: Names
    seed: int
    restarts: int
    standardize: bool


class Watching(Reading, total=False):
    fixed_point: bool


class Decoding(Watching, total=False):
    method: Literal["viterbi", "posterior", "filter", "stream"]
    lag: int
    surprise: bool


class Spotting(Watching, total=False):
    price: float


class Scoring(Reading, total=False):
    margin: bool
    reject: bool


class AnyJob(Decoding, Spotting, Scoring, total=False):
    pass


class Exporting(TypedDict, total=False):
    lag: int
    input: str
    fixed_point: bool
    self_test: bool
    updatable: bool


_SWITCHES = {
    keyword
    for options in (Training, AnyJob, Exporting)
    for keyword, kind in options.__annotations__.items()
    if kind is bool
}


def _values(value: Any) -> list[str]:
    """The values of a flag, which is given once for each."""
    if isinstance(value, range):
        if value.step != 1 or not value:
            raise ValueError(f"{value} must hold a number, and step by 1")
        return [f"{value[0]}..{value[-1]}"]
    if isinstance(value, Mapping):
        return [f"{column}={kind}" for column, kind in value.items()]
    if isinstance(value, str) or not hasattr(value, "__len__"):
        return [str(value)]
    return [",".join(map(str, value))] if len(value) else []


def flags(options: Mapping[str, Any]) -> list[str]:
    """`left_right=True` is `--left-right`, and `class_="letter"` is `--class=letter`."""
    given = []
    for keyword, value in options.items():
        flag = "--" + keyword.rstrip("_").replace("_", "-")
        if keyword in _SWITCHES:
            given += [flag] if value else []
        elif value is not None:
            given += [f"{flag}={own}" for own in _values(value)]
    return given


_KEYWORDS = {"class": "class_", "from": "from_"}


def in_keywords(message: str, keywords: Mapping[str, str] = _KEYWORDS) -> str:
    """A message of the command's, with a keyword for each flag. Some have other `keywords`."""

    def keyword(flag: re.Match[str]) -> str:
        name = flag[1].replace("-", "_")
        return f"`{keywords.get(name, name)}`"

    return re.sub(r"(?<![\w\"-])'?--([a-z]+(?:-[a-z]+)*)(?: <[^>]*>)?'?", keyword, message)


@contextmanager
def errors_in_keywords(keywords: Mapping[str, str] = _KEYWORDS) -> Iterator[None]:
    try:
        yield
    except (TypeError, ValueError) as error:
        if type(error) in (TypeError, ValueError):
            error.args = tuple(in_keywords(str(own), keywords) for own in error.args)
        raise
