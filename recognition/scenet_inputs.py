"""The columns of SCENET-3D's input. Apart, so that reading them loads no model library."""

from itertools import accumulate

# Its three descriptors, each made of inputs of these widths. A missing input is NaN.
DESCRIPTORS = {
    "skeleton": {"keypoints": 39, "cloud": 9},
    "objects": {"objects": 71},
    "global": {"surfaces": 60, "textures": 48},
}
_WIDTHS = {name: width for inputs in DESCRIPTORS.values() for name, width in inputs.items()}
WIDTH = sum(_WIDTHS.values())
COLUMNS = {
    name: slice(end - _WIDTHS[name], end)
    for name, end in zip(_WIDTHS, accumulate(_WIDTHS.values()), strict=True)
}
