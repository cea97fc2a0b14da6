"""BlazePose's two networks on OpenVINO, and the rewrites that make the larger one cheap."""

import platform
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from features.contract import Floats, Image
from features.networks.vino import compile_for_cpu, core, has_bf16, kept_compiled, ops, ov
from features.pose.layout import CROP_PX, DETECTOR, LANDMARKS
from features.weights import content_digest

# Places among the landmark network's convolutions, in order. Its checksum pins them.
_FIRST_WIDE = 18  # from here on a cell sees too much of the crop to do without the margins
_HEAT_MAP_TAPS = (51, 53)  # branch off before that

# The costly 1×1 convolutions that bear 8 bits, with the range of what enters each. Those that
# follow a ReLU6 have its range; the others' limits are the largest values seen, plus a fifth.
_LIMITS = {18: 90, 21: 90, 24: 110, 27: 85, 30: 160, 33: 275, 36: 65, 39: 150, 42: 320, 45: 300}
_INPUT_RANGES = {
    **dict.fromkeys((*range(17, 45, 3), 57), (0.0, 6.0)),
    **{place: (-limit, limit * 127 / 128) for place, limit in _LIMITS.items()},
}


def fastest_precision() -> str:
    if has_bf16():
        return "bf16"
    return "f32+int8" if platform.machine() == "x86_64" else "f32"


class Network:
    """Takes one 8-bit RGB image. Its outputs are overwritten by the next call."""

    def __init__(self, build: "partial[Any]", precision: str, threads: int) -> None:
        code = content_digest(Path(__file__))
        recipe = build.func.__name__, build.args, code, DETECTOR, LANDMARKS
        compiled = kept_compiled(recipe, build, precision.partition("+")[0], threads)
        self._request = compiled.create_infer_request()
        self._input = self._request.get_input_tensor().data[0]
        self._outputs = [tensor.data[0] for tensor in self._request.output_tensors]

    def __call__(self, image: Image) -> list[Floats]:
        self._input[...] = image
        self._request.infer(share_outputs=True)
        return self._outputs


@cache
def detector(precision: str, threads: int) -> Network:
    """Gives 12 box and keypoint offsets and a score for each anchor."""
    return Network(partial(_detecting), precision, threads)


@cache
def landmarker(width_px: int, precision: str, threads: int) -> Network:
    """Gives landmarks, presence and heat maps of a crop, from its middle `width_px` columns."""
    return Network(partial(_landmarking, width_px, "int8" in precision), precision, threads)


@cache
def masker(precision: str, threads: int) -> Network:
    """Gives the logit of each pixel of a crop being the person's."""
    return Network(partial(_masking), precision, threads)


def _detecting() -> Any:
    return _taking_bytes(core().read_model(DETECTOR.path()), low=-1)


def _landmarking(width_px: int, in_8_bits: bool) -> Any:
    model = _with_outputs(0, 1, 3)
    convolutions = [op for op in model.get_ordered_ops() if "Convolution" in op.get_type_name()]
    if width_px < CROP_PX:
        _narrow(model, convolutions, width_px)
    if in_8_bits:
        _quantise(convolutions)
    model.validate_nodes_and_infer_types()
    return _taking_bytes(model, low=0)


def _masking() -> Any:
    return _taking_bytes(_with_outputs(2), low=0)


def _with_outputs(*numbers: int) -> Any:
    """The landmark network, without the branches that only its other outputs need."""
    whole = core().read_model(LANDMARKS.path())
    return ov.Model([whole.get_results()[number] for number in numbers], whole.get_parameters())


def _taking_bytes(model: Any, low: float) -> Any:
    """`model` takes values from `low` to 1."""
    steps = ov.preprocess.PrePostProcessor(model)
    steps.input().tensor().set_element_type(ov.Type.u8)
    scaling = steps.input().preprocess().convert_element_type(ov.Type.f32)
    if low:
        scaling.mean(255 * low / (low - 1))
    scaling.scale(255 / (1 - low))
    return steps.build()


def _narrow(model: Any, convolutions: list[Any], width_px: int) -> None:
    """Run the early layers on a strip, since an upright person fills a third of a crop's width.

    The strip's feature maps are then padded to full width. The later layers locate things by the
    marks that a crop's edges leave in those maps, so we add what a blank crop shows to be missing.
    """
    cut = convolutions[_FIRST_WIDE].input_value(0)
    joins = [(cut, list(cut.get_target_inputs()))]
    joins += [(convolutions[i].input_value(0), [convolutions[i].input(0)]) for i in _HEAT_MAP_TAPS]
    image = model.get_parameters()[0]
    wide_maps = _on_blank([source for source, _ in joins], image)

    image.set_partial_shape(ov.PartialShape([1, CROP_PX, width_px, 3]))
    padded = []
    for (source, readers), wide in zip(joins, wide_maps, strict=True):
        margin = np.array([0, 0, 0, (CROP_PX - width_px) * wide.shape[3] // (2 * CROP_PX)])
        padded.append(ops.pad(source, margin, margin, "constant").output(0))
        _feed(readers, padded[-1])
    model.validate_nodes_and_infer_types()

    narrow_maps = _on_blank(padded, image)
    for (_, readers), source, wide, narrow in zip(
        joins, padded, wide_maps, narrow_maps, strict=True
    ):
        _feed(readers, ops.add(source, ops.constant(wide - narrow)).output(0))


def _quantise(convolutions: list[Any]) -> None:
    """Use 8-bit integers, which processors without bf16 multiply twice as fast as float32."""
    chosen = [convolutions[place] for place in _INPUT_RANGES]
    constants = ov.Model([op.input_value(1) for op in chosen], [])
    kernels = compile_for_cpu(constants, "f32")({}).to_tuple()
    for op, kernel, limits in zip(chosen, kernels, _INPUT_RANGES.values(), strict=True):
        low, high = (ops.constant(np.float32(limit)) for limit in limits)
        # Seven bits, because AVX2 adds pairs of products in 16.
        step = np.abs(kernel).max(axis=1, keepdims=True).clip(1e-9) / 63
        levels = ops.constant(np.round(kernel / step).astype(np.int8))
        activations = ops.fake_quantize(op.input_value(0), low, high, low, high, 256)
        _feed([op.input(0)], activations.output(0))
        _feed([op.input(1)], ops.multiply(ops.convert(levels, "f32"), step).output(0))


def _feed(readers: list[Any], source: Any) -> None:
    for reader in readers:
        reader.replace_source_output(source)


def _on_blank(outputs: list[Any], image: Any) -> list[Floats]:
    grey = np.full(image.get_shape(), 0.5, np.float32)
    return list(compile_for_cpu(ov.Model(outputs, [image]).clone(), "f32")(grey).to_tuple())
