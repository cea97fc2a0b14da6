"""Makes torch networks quick, on CUDA when there is a device. Import it where one is loaded."""

import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_weights
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_map_only

from features.checkpoints import NetworkOptions
from features.contract import Runtime
from features.networks.batching import Batcher, Result
from features.networks.device import device
from features.weights import WeightsError

_WINOGRAD_CELLS = 900  # on a smaller map, transforming the kernel costs more than it saves

_networks: dict[tuple[NetworkOptions, int], Batcher[Any]] = {}
_loading = threading.Lock()


def load_strictly(network: nn.Module, state: Mapping[str, Tensor], name: str) -> None:
    try:
        network.load_state_dict(state, strict=True)
    except RuntimeError as error:
        cause = " ".join(str(error).split())[:300]
        raise WeightsError(f"{name} does not fit the network: {cause}") from None


def fold(convolution: Any, norm: Any) -> nn.Identity:
    """Move a batch norm into the convolution before it. Returns what takes its place."""
    statistics = norm.running_mean, norm.running_var, norm.eps, norm.weight, norm.bias
    convolution.weight, convolution.bias = fuse_conv_bn_weights(
        convolution.weight, convolution.bias, *statistics
    )
    return nn.Identity()


def accelerate(network: Any, precision: str, bulk: Iterable[nn.Module]) -> None:
    """`bulk` runs in `precision`. It hands on float32, in which all else runs."""
    by_winograd = precision == "f32" and device() == "cpu" and torch._nnpack_available()
    layout = torch.contiguous_format if by_winograd else torch.channels_last
    network.eval().requires_grad_(False).to(device(), memory_format=layout)
    for module in bulk:
        if by_winograd:
            module.forward = _within(_Winograd, module.forward)
        elif precision == "bf16":
            module.forward = _within(
                partial(torch.autocast, device(), torch.bfloat16), module.forward
            )
            for layer in module.modules():
                if isinstance(layer, nn.Conv2d | nn.Linear):
                    layer.bfloat16()  # or autocast converts the weights at every call


def _within(context: Callable[[], Any], forward: Callable[..., Any]) -> Callable[..., Any]:
    def run(*inputs: Any, **options: Any) -> Any:
        with context():
            outputs = forward(*inputs, **options)
        return tree_map_only(Tensor, Tensor.float, outputs)

    return run


class _Winograd(TorchFunctionMode):
    """Sends large 3×3 convolutions to NNPACK, whose algorithm takes a fifth of the products."""

    def __torch_function__(
        self, function: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        if function is torch.conv2d and len(args) == 7:
            image, kernel, bias, stride, padding, dilation, groups = args
            is_plain = (stride, dilation, groups) == ((1, 1), (1, 1), 1) and isinstance(
                padding, tuple
            )
            if (
                is_plain
                and kernel.shape[2:] == (3, 3)
                and image.shape[2:].numel() >= _WINOGRAD_CELLS
            ):
                return torch._nnpack_spatial_convolution(image, kernel, bias, padding)
        return function(*args, **(kwargs or {}))


def shared_network(
    load: Callable[[Any, str], Any],
    run: Callable[[Any, Sequence[Any]], Sequence[Result]],
    options: NetworkOptions,
    runtime: Runtime,
) -> Batcher[Result]:
    """Loaded once in a process, for all its threads."""
    with _loading:
        if (key := (options, runtime.batch_size)) not in _networks:
            network = load(options, options.chosen_precision)

            @torch.inference_mode()
            def run_batch(inputs: Sequence[Any]) -> Sequence[Result]:
                torch.set_num_threads(runtime.threads)
                return run(network, inputs)

            _networks[key] = Batcher(run_batch, runtime.batch_size, torch.OutOfMemoryError)
        return _networks[key]
