"""Turns untrimmed recordings into what a model of clips learns from."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from statistics import median
from typing import NamedTuple

import numpy as np

from features.contract import Floats
from pipeline.learning.samples import Sample
from pipeline.learning.tracks import Source, Track, map_tracks, read_tracks
from recognition.imbalance import rare_first
from recognition.options import TrainOptions
from recognition.splits import codes
from recognition.timelines import BACKGROUND

OVERLAP = 4  # windows that hold each moment

_SHORTEST_S, _LONGEST_S = 0.5, 10
_MOST_WINDOWS = 1500  # to learn from


class Lengths(NamedTuple):
    window_s: float
    whole_s: float  # a track up to this long is one clip


def lengths_of(samples: Sequence[Sample], people: Source, options: TrainOptions) -> Lengths:
    lengths_s = map_tracks(lambda track: track.length_s, people, samples)
    known_s = [each for each in lengths_s if each is not None] or [0]
    window_s = options.window_s or max(median(known_s), _SHORTEST_S)
    if any(sample.is_interval for sample in samples):
        window_s = options.window_s or min(window_s, _LONGEST_S)
        return Lengths(window_s, window_s)
    return Lengths(window_s, float(np.clip(max(known_s), 1.5 * window_s, 3 * window_s)))


def windows_on(recording: Sample, track: Track, window_s: float, hop_s: float) -> list[Sample]:
    """From the track's start to its end, at most `hop_s` apart."""
    room_s = max(track.end_s - track.times_s[0] - window_s, 0)
    starts_s = track.times_s[0] + np.linspace(0, room_s, int(np.ceil(room_s / hop_s)) + 1)
    return [
        recording._replace(start_s=start_s, end_s=start_s + window_s, track=track.number)
        for start_s in starts_s.tolist()
    ]


class LabelledTrack(NamedTuple):
    track: Track
    intervals: Sequence[Sample]  # of everybody in its recording
    held_out: Sequence[Sample]  # likewise
    elsewhere: str  # the label of the time between intervals

    def windows(self, window_s: float, hop_s: float) -> list[Sample]:
        """Those that see nothing of what is held out."""
        own = next((s for s in self.intervals if s.track == self.track.number), self.intervals[0])
        every = windows_on(own, self.track, window_s, hop_s)
        return [each for each in every if not any(map(each.overlaps, self.held_out))]

    def labels_at(self, times_s: Floats) -> list[str]:
        """Empty where it is not known, as for a bystander during somebody else's label."""
        labels = np.full(len(times_s), self.elsewhere, object)
        near = (s for s in self.intervals if s.end_s > times_s[0] and s.start_s <= times_s[-1])
        for sample in sorted(near, key=lambda each: each.track == self.track.number):
            rows = slice(*times_s.searchsorted([sample.start_s, sample.end_s]))
            labels[rows] = sample.label if sample.track == self.track.number else ""
        return list(labels)


def labelled_tracks(
    samples: Sequence[Sample], held_out: Sequence[Sample], people: Source, options: TrainOptions
) -> Iterator[LabelledTrack]:
    """Of the recordings that have only intervals. The samples name their tracks."""
    for recording, group in groupby(samples, lambda each: each.recording):
        own = list(group)
        if all(sample.is_interval for sample in own):
            others = [each for each in held_out if each.recording == recording]
            for track in read_tracks(people.table, people.parts_of([own[0].whole()])).values():
                # Beside a held-out subject, a track without labels may be theirs.
                if not others or any(sample.track == track.number for sample in own):
                    yield LabelledTrack(track, own, others, BACKGROUND * options.background)


def with_windows(
    samples: Sequence[Sample], tracks: Sequence[LabelledTrack], window_s: float, seed: int
) -> list[Sample]:
    """The samples, and windows of the tracks with the label at their middle."""
    windows: list[Sample] = []
    for track in tracks:
        if own := track.windows(window_s, window_s / OVERLAP):
            labels = track.labels_at(np.array([each.start_s for each in own]) + window_s / 2)
            windows += [w._replace(label=name) for w, name in zip(own, labels, strict=True) if name]
    if not windows:
        return list(samples)
    chosen = rare_first(codes([each.label for each in windows]), _MOST_WINDOWS, seed)
    return sorted([*samples, *(windows[number] for number in chosen)], key=lambda each: each[:3])
