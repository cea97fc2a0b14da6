"""What a back end finds. Each is a module with `segment` and `provenance`."""

from typing import NamedTuple

from features.masks import Mask

PERSON = "person"
MAX_ASPECT = 1333 / 800  # both libraries' limit on the longer side


class Instance(NamedTuple):
    """A keyframe's come in order of falling score."""

    category: str
    score: float
    mask: Mask  # at the size of the keyframe's image
