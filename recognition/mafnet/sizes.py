"""MAF-Net's two presets. Apart, so that reading them loads no model library."""

from typing import NamedTuple


class Size(NamedTuple):
    side_px: int  # of a crop, as the backbone sees it
    random_margins: bool  # which rule out computing the frozen layers once
    keyframes_at_once: int  # in a step of training; 0 for all
    tuned_blocks: int  # of the backbone, from its top
    attention_width: int  # of all heads together; 0 for the backbone's
    epochs: int
    learning_rate: float
    halve_every: int

    @property
    def stored_px(self) -> int:
        """Finer if each epoch cuts its own crop."""
        return self.side_px * 5 // 4 if self.random_margins else self.side_px


SIZES = {
    "paper": Size(224, True, 0, 16, 0, 45, 1e-4, 15),
    "small": Size(128, False, 2, 1, 64, 40, 4e-3, 0),
}
