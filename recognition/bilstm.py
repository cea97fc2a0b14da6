"""MAF-Net's Bi-LSTM, with the scaling of its inputs and a classifier on top."""

import torch
from torch import Tensor, nn

_OUTLIER_DEVIATIONS = 5


class BiLSTM(nn.Module):
    """(batch, steps, features) → class logits. Samples are resampled to one length, not padded."""

    mean: Tensor
    deviation: Tensor

    def __init__(self, features: int, classes: int, layers: int, units: int, dropout: float):
        super().__init__()
        self.register_buffer("mean", torch.zeros(features))
        self.register_buffer("deviation", torch.ones(features))
        between_layers = dropout if layers > 1 else 0
        self.lstm = nn.LSTM(
            features, units, layers, batch_first=True, bidirectional=True, dropout=between_layers
        )
        self.head = nn.Sequential(nn.Dropout(dropout), nn.Linear(2 * units, classes))

    def embed(self, sequences: Tensor) -> Tensor:
        """The final states of both directions: (batch, 2 · units)."""
        scaled = (sequences - self.mean) / self.deviation
        _, (states, _) = self.lstm(scaled.clamp(-_OUTLIER_DEVIATIONS, _OUTLIER_DEVIATIONS))
        return torch.cat([states[-2], states[-1]], dim=1)

    def forward(self, sequences: Tensor) -> Tensor:
        logits: Tensor = self.head(self.embed(sequences))
        return logits
