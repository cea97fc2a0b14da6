"""Random changes to batches of sequences. Skeletons are (batch, steps, joints, 2 or 3)."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import interpolate


def at_places(sequences: Tensor, places: Tensor) -> Tensor:
    """`places` (batch or 1, steps) go from 0 to 1 through a sequence. Beyond, its ends are held."""
    count, stored = sequences.shape[:2]
    chosen = (places * stored).long().clamp(0, stored - 1)
    return sequences[torch.arange(count, device=sequences.device)[:, None], chosen]


def evenly(sequences: Tensor, steps: int, start: Any = 0, length: Any = 1) -> Tensor:
    middles = (torch.arange(steps, device=sequences.device) + 0.5) / steps
    return at_places(sequences, start + length * middles[None])


def cropped(sequences: Tensor, steps: int, shortest: float) -> Tensor:
    """`steps` through a random part of each, which is at least the share `shortest` of it."""
    start, length = torch.rand(2, len(sequences), 1, device=sequences.device)
    length = 1 - (1 - shortest) * length
    return evenly(sequences, steps, start * (1 - length), length)


def warped(sequences: Tensor, steps: int, unevenness: float, cut: float, held: float) -> Tensor:
    """At a pace that drifts, with up to the share `cut` lost or `held` added at each end."""
    count, device = len(sequences), sequences.device
    knots = unevenness * torch.randn(count, 1, 5, device=device)
    paces = interpolate(knots, steps, mode="linear", align_corners=True)[:, 0].exp()
    places = (paces.cumsum(dim=1) - paces / 2) / paces.sum(dim=1, keepdim=True)
    first, last = (cut + held) * torch.rand(2, count, 1, device=device) - held
    return at_places(sequences, first + (1 - first - last) * places)


def rotated(joints: Tensor, limits_deg: Sequence[float], yaw_deg: float = 0) -> Tensor:
    """By one R_z R_y R_x for each sample, within ± the limits. Flat poses turn about z alone.

    `yaw_deg` adds any whole number of such turns about y.
    """
    count, axes, device = len(joints), joints.shape[-1], joints.device
    degrees = around_zero(joints, count, 3) * torch.tensor(limits_deg, device=device)
    if yaw_deg:
        degrees[:, 1] += yaw_deg * torch.randint(round(360 / yaw_deg), (count,), device=device)
    turned = list(joints.unbind(dim=-1))
    for about in range(3) if axes == 3 else [2]:
        angle = degrees[:, about, None, None].deg2rad()
        first, second = turned[(about + 1) % 3], turned[(about + 2) % 3]
        turned[(about + 1) % 3] = angle.cos() * first - angle.sin() * second
        turned[(about + 2) % 3] = angle.sin() * first + angle.cos() * second
    return torch.stack(turned, dim=-1)


def mirrored(joints: Tensor, counterparts: Sequence[int], which: Tensor) -> Tensor:
    """The samples where `which` holds trade left for right. The last axis must begin with x."""
    other = joints[:, :, list(counterparts)]
    other[..., 0] *= -1
    return torch.where(which.reshape(-1, 1, 1, 1), other, joints)


def around_zero(beside: Tensor, *shape: int) -> Tensor:
    """Uniform in ±1, on the device of `beside`."""
    return 2 * torch.rand(shape, device=beside.device) - 1
