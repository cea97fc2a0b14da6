"""Slides a model of clips along each person's time in view."""

from collections.abc import Callable, Mapping, Sequence
from itertools import islice

import numpy as np

from pipeline.learning.samples import Sample
from pipeline.learning.tracks import Source, Track, read_tracks
from pipeline.learning.windows import Lengths, windows_on
from recognition.timelines import Course

Slid = list[list[tuple[Track, Course]]]  # for each recording


def sliding(
    chances_of: Callable[[Sequence[Sample]], list[Mapping[str, float] | None]],
    recordings: Sequence[Sample],
    people: Source,
    lengths: Lengths,
    hop_s: float,
) -> Slid:
    """A window speaks for its middle."""
    plans = [_plan(recording, people, lengths, hop_s) for recording in recordings]
    answers = iter(chances_of([w for plan in plans for _, windows in plan for w in windows]))

    def course(track: Track, windows: Sequence[Sample]) -> Course | None:
        answered = zip(windows, islice(answers, len(windows)), strict=True)
        if not (known := {window: chances for window, chances in answered if chances}):
            return None
        middles_s = np.array([min((w.start_s + w.end_s) / 2, track.end_s) for w in known])
        chances = np.array([list(each.values()) for each in known.values()])
        return Course(middles_s, chances, list(next(iter(known.values()))))

    return [[(t, own) for t, windows in plan if (own := course(t, windows))] for plan in plans]


def _plan(
    recording: Sample, people: Source, lengths: Lengths, hop_s: float
) -> list[tuple[Track, list[Sample]]]:
    def windows(track: Track) -> list[Sample]:
        if track.length_s <= lengths.whole_s:
            return [recording.whole()._replace(track=track.number)]
        return windows_on(recording, track, lengths.window_s, hop_s)

    tracks = read_tracks(people.table, people.parts_of([recording.whole()])).values()
    # A glimpse says nothing about an activity, unless it is all that there is.
    enough_s = min(max((track.length_s for track in tracks), default=0), lengths.window_s / 4)
    return [(track, windows(track)) for track in tracks if track.length_s >= enough_s]
