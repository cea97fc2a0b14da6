"""What a back end finds. Each is a module with a function `segment`."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from features.masks import Mask

PERSON = "person"
MAX_ASPECT = 1333 / 800  # both libraries' limit on the longer side


class Instance(NamedTuple):
    """A keyframe's come in order of falling score."""

    category: str
    score: float
    mask: Mask  # at the size of the keyframe's image


def own_classes(count: int, person: int) -> list[str]:
    """Names for those of a checkpoint that is not COCO's."""
    return [PERSON if number == person else f"class {number}" for number in range(count)]


def instances(names: Sequence[str], labels: Any, scores: Any, masks: Any) -> list[Instance]:
    """From a Mask R-CNN's tensors."""
    categories = [names[label] for label in labels.tolist()]
    return list(map(Instance, categories, scores.tolist(), masks.cpu().numpy()))
