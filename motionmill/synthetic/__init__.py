"""Synthetic labelled recordings of a drawn person, with known joints, mask and depth."""

from motionmill.synthetic.activities import ACTIVITIES
from motionmill.synthetic.actors import Actor
from motionmill.synthetic.dataset import render_dataset, write_video
from motionmill.synthetic.routines import render_routines
from motionmill.synthetic.scene import Scene, Truth

__all__ = [
    "ACTIVITIES",
    "Actor",
    "Scene",
    "Truth",
    "render_dataset",
    "render_routines",
    "write_video",
]
