"""What the models that pool many rows of a sample are given."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from numpy.typing import NDArray

from features.contract import Floats


class Rows(NamedTuple):
    """Some of a sample's rows in one table. A column of lists is a matrix."""

    sample: int
    times_s: Floats  # the middle of each
    columns: Mapping[str, NDArray[Any]]
