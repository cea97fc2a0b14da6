"""Whose activity a label means, when it names no track."""

from collections.abc import Sequence

import numpy as np

from features.pose.joints import coordinates
from pipeline.learning.samples import Sample
from pipeline.learning.tracks import Source, Track, by_recording, in_view

_NEARLY = 0.8
_STEP_S = 0.3  # long enough for movement to outweigh jitter


def with_actors(samples: Sequence[Sample], pose: Source) -> list[Sample]:
    """Of those who are in view nearly the longest, the one whose joints move most."""
    columns = [*coordinates(pose.table.schema().empty_table())[:2], "confidence"]

    def of_recording(together: Sequence[Sample]) -> list[Sample]:
        if all(sample.track is not None for sample in together):
            return list(together)
        seen = in_view(pose, together, ())
        if any(len(people) > 1 for people in seen):
            seen = in_view(pose, together, columns)
        return [
            sample._replace(track=_actor(people).number) if people else sample
            for sample, people in zip(together, seen, strict=True)
        ]

    return by_recording(of_recording, samples)


def _actor(people: Sequence[Track]) -> Track:
    longest = max(len(each.times_s) for each in people)
    present = [each for each in people if len(each.times_s) >= _NEARLY * longest]
    return max(present, key=_movement) if len(present) > 1 else present[0]


def _movement(track: Track) -> float:
    values = track.values[np.diff(track.times_s // _STEP_S, prepend=-1) > 0]
    steps = np.linalg.norm(np.diff(values[..., :2], axis=0), axis=2)
    return float(np.nansum(steps * np.minimum(values[1:, :, 2], values[:-1, :, 2])))
