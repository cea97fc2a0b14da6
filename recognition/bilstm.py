"""MAF-Net's Bi-LSTM. Samples are resampled to one length, not padded."""

import torch
from torch import Tensor, nn

from recognition.augmentation import cropped, evenly
from recognition.network import Inputs, Network, Task
from recognition.options import TrainOptions

# In standard deviations.
_OUTLIER = 5
_TRAINING_OFFSET = 0.3  # drawn once a sample: people differ in build and posture
_TRAINING_NOISE = 0.2  # drawn at each step

_SHORTEST_CROP = 0.6  # of a sample's length


class RecurrentStream(nn.Module):
    """(batch, steps, features) → the final states of both directions, (batch, width)."""

    def __init__(self, features: int, options: TrainOptions) -> None:
        super().__init__()
        layers, units = options.layers, options.units
        self.width = 2 * units
        between = options.dropout if layers > 1 else 0
        self.lstm = nn.LSTM(
            features, units, layers, batch_first=True, bidirectional=True, dropout=between
        )

    def forward(self, sequences: Tensor) -> Tensor:
        # In mixed precision cuDNN would take float16, and most CPUs have no kernel at all.
        with torch.autocast(sequences.device.type, enabled=False):
            _, (states, _) = self.lstm(sequences.float())
        return torch.cat([states[-2], states[-1]], dim=1)


class BiLSTM(Network):
    """On selected pose features, which it scales itself."""

    mean: Tensor
    deviation: Tensor

    learning_rate = 4e-3

    def __init__(self, task: Task, options: TrainOptions) -> None:
        super().__init__(task, options)
        self.register_buffer("mean", torch.zeros(2, task.features))
        self.register_buffer("deviation", torch.ones(2, task.features))
        self.stream = RecurrentStream(2 * task.features, options)
        self.head = nn.Sequential(
            nn.Dropout(options.dropout), nn.Linear(self.stream.width, task.classes)
        )

    def fit_scaling(self, inputs: Inputs) -> None:
        deviation, self.mean = torch.std_mean(_two_views(inputs["sequences"]), dim=(0, 1))
        self.deviation = deviation.clamp(min=1e-6)

    def forward(self, sequences: Tensor) -> Tensor:
        steps = self.options.steps
        augments = self.training and "augmentation" not in self.options.without
        part = cropped(sequences, steps, _SHORTEST_CROP) if augments else evenly(sequences, steps)
        inputs = ((_two_views(part) - self.mean) / self.deviation).flatten(2)
        if augments:
            inputs += _TRAINING_OFFSET * torch.randn_like(inputs[:, :1])
            inputs += _TRAINING_NOISE * torch.randn_like(inputs)
        logits: Tensor = self.head(self.stream(inputs.clamp(-_OUTLIER, _OUTLIER)))
        return logits


def _two_views(sequences: Tensor) -> Tensor:
    """Each feature, and its departure from the sample's median, which is free of build and view."""
    return torch.stack([sequences, sequences - sequences.median(dim=1, keepdim=True).values], dim=2)
