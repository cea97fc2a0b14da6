"""Random changes to batches of sequences. Skeletons are (batch, steps, joints, 2 or 3)."""

from collections.abc import Sequence

import torch
from torch import Tensor


def steps_through(sequences: Tensor, steps: int, start: Tensor, length: Tensor) -> Tensor:
    """Evenly through a part of each sequence, given as (batch, 1) shares of the whole."""
    count, stored = sequences.shape[:2]
    middles = (torch.arange(steps, device=sequences.device) + 0.5) / steps
    chosen = ((start + length * middles) * stored).long().clamp(max=stored - 1)
    return sequences[torch.arange(count, device=sequences.device)[:, None], chosen]


def cropped(sequences: Tensor, steps: int, shortest: float) -> Tensor:
    """`steps` through a random part of each, which is at least the share `shortest` of it."""
    start, length = torch.rand(2, len(sequences), 1, device=sequences.device)
    length = 1 - (1 - shortest) * length
    return steps_through(sequences, steps, start * (1 - length), length)


def evenly(sequences: Tensor, steps: int, start: float = 0, length: float = 1) -> Tensor:
    part = torch.tensor([start, length], device=sequences.device)
    return steps_through(sequences, steps, part[0], part[1])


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
