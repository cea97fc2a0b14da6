"""MAF-Net's Bi-LSTM, with the scaling of its inputs and a classifier on top."""

import torch
from torch import Tensor, nn

from recognition.options import TrainOptions

# In standard deviations.
_OUTLIER = 5
_TRAINING_OFFSET = 0.3  # drawn once a sample: people differ in build and posture
_TRAINING_NOISE = 0.2  # drawn at each step


_SHORTEST_CROP = 0.6  # of a sample's length


class BiLSTM(nn.Module):
    """(batch, steps, features) → class logits. Samples are resampled to one length, not padded."""

    mean: Tensor
    deviation: Tensor

    learning_rate = 4e-3

    def __init__(self, features: int, classes: int, options: TrainOptions) -> None:
        super().__init__()
        layers, units, dropout = options.layers, options.units, options.dropout
        self.steps = options.steps
        self.register_buffer("mean", torch.zeros(2, features))
        self.register_buffer("deviation", torch.ones(2, features))
        between = dropout if layers > 1 else 0
        self.lstm = nn.LSTM(
            2 * features, units, layers, batch_first=True, bidirectional=True, dropout=between
        )
        self.head = nn.Sequential(nn.Dropout(dropout), nn.Linear(2 * units, classes))

    def fit_scaling(self, sequences: Tensor) -> None:
        deviation, self.mean = torch.std_mean(_two_views(sequences), dim=(0, 1))
        self.deviation = deviation.clamp(min=1e-6)

    def embed(self, sequences: Tensor) -> Tensor:
        """The final states of both directions: (batch, 2 · units)."""
        inputs = ((_two_views(sequences) - self.mean) / self.deviation).flatten(2)
        if self.training:
            inputs += _TRAINING_OFFSET * torch.randn_like(inputs[:, :1])
            inputs += _TRAINING_NOISE * torch.randn_like(inputs)
        _, (states, _) = self.lstm(inputs.clamp(-_OUTLIER, _OUTLIER))
        return torch.cat([states[-2], states[-1]], dim=1)

    def forward(self, sequences: Tensor) -> Tensor:
        logits: Tensor = self.head(self.embed(self._cropped(sequences)))
        return logits

    def _cropped(self, sequences: Tensor) -> Tensor:
        """`steps` even steps through each sample or, in training, through a random part of it."""
        count, stored, device = *sequences.shape[:2], sequences.device
        start, length = (torch.rand if self.training else torch.zeros)(2, count, 1, device=device)
        length = 1 - (1 - _SHORTEST_CROP) * length
        middles = (torch.arange(self.steps, device=device) + 0.5) / self.steps
        steps = ((start * (1 - length) + length * middles) * stored).long()
        return sequences[torch.arange(count, device=device)[:, None], steps]


def _two_views(sequences: Tensor) -> Tensor:
    """Each feature, and its departure from the sample's median, which is free of build and view."""
    return torch.stack([sequences, sequences - sequences.median(dim=1, keepdim=True).values], dim=2)
