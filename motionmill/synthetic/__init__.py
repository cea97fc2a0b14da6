"""Synthetic labelled clips of one drawn person, with known joints, mask and depth."""

from motionmill.synthetic.activities import ACTIVITIES
from motionmill.synthetic.actors import Actor
from motionmill.synthetic.dataset import render_dataset, write_video
from motionmill.synthetic.scene import Scene, Truth

__all__ = ["ACTIVITIES", "Actor", "Scene", "Truth", "render_dataset", "write_video"]
