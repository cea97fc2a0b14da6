"""Lets a model of clips learn from, and label, untrimmed recordings."""

from collections.abc import Callable, Mapping, Sequence
from itertools import groupby, islice
from math import inf
from statistics import median
from typing import NamedTuple

import numpy as np

from features.contract import Floats
from pipeline.samples import Sample
from pipeline.tracks import Source, Track, map_tracks, read_tracks
from recognition.imbalance import rare_first
from recognition.options import TrainOptions
from recognition.splits import codes
from recognition.timelines import BACKGROUND, Span, smoothed

_SHORTEST_S, _LONGEST_S = 0.5, 10
_MOST_WINDOWS = 1500  # to learn from
_DOUBT = 0.3  # a model with no background must beat this chance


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


def with_windows(
    samples: Sequence[Sample],
    held_out: Sequence[Sample],
    people: Source,
    window_s: float,
    options: TrainOptions,
) -> list[Sample]:
    """The samples, which name their tracks, and windows with the label at their middle."""
    windows = []
    for recording, group in groupby(samples, lambda each: each.recording):
        own, others = list(group), [each for each in held_out if each.recording == recording]
        if not all(sample.is_interval for sample in own):
            continue
        tracks = {sample.track for sample in own}
        starts_s, ends_s = np.array([sample[1:3] for sample in own]).T
        for track in read_tracks(people.table, people.parts_of([own[0].whole()])).values():
            for start_s in _starts_s(track, window_s, window_s / 4).tolist():
                middle_s = start_s + window_s / 2
                now = [own[n] for n in np.flatnonzero((starts_s <= middle_s) & (middle_s < ends_s))]
                # What a bystander does during somebody else's label is not known.
                meant = [sample for sample in now if sample.track == track.number]
                is_theirs = not others or track.number in tracks
                if meant or (options.background and is_theirs and not now):
                    window = (meant or [own[0]._replace(label=BACKGROUND)])[0]._replace(
                        start_s=start_s, end_s=start_s + window_s, track=track.number
                    )
                    windows += [] if any(map(window.overlaps, others)) else [window]
    if not windows:
        return list(samples)
    chosen = rare_first(codes([each.label for each in windows]), _MOST_WINDOWS, options.seed)
    return sorted([*samples, *(windows[number] for number in chosen)], key=lambda each: each[:3])


def sliding(
    chances_of: Callable[[Sequence[Sample]], list[Mapping[str, float] | None]],
    recordings: Sequence[Sample],
    people: Source,
    lengths: Lengths,
    hop_s: float,
) -> list[list[Span]]:
    """Each recording's timeline. A window speaks for the time nearest to its middle."""
    plans = [
        _plan(recording, people, lengths, hop_s or lengths.window_s / 4) for recording in recordings
    ]
    answers = iter(chances_of([w for plan in plans for _, windows in plan for w in windows]))

    def spans(track: Track, windows: Sequence[Sample]) -> list[Span]:
        answered = zip(windows, islice(answers, len(windows)), strict=True)
        if not (known := {window: chances for window, chances in answered if chances}):
            return []
        classes = list(next(iter(known.values())))
        chances = np.array([list(each.values()) for each in known.values()])
        if len(windows) > 1 and BACKGROUND not in classes:
            classes.append(BACKGROUND)
            chances = np.pad(chances, ((0, 0), (0, 1)), constant_values=_DOUBT)
        middles_s = np.array([(window.start_s + window.end_s) / 2 for window in known])
        edges_s = [track.times_s[0], *(middles_s[1:] + middles_s[:-1]) / 2, track.end_s]
        return smoothed(track.number, np.array(edges_s), chances, classes)

    return [[span for each in plan for span in spans(*each)] for plan in plans]


def _plan(
    recording: Sample, people: Source, lengths: Lengths, hop_s: float
) -> list[tuple[Track, list[Sample]]]:
    def windows(track: Track) -> list[Sample]:
        own = recording._replace(start_s=0, end_s=inf, track=track.number)
        if track.length_s <= lengths.whole_s:
            return [own]
        starts_s = _starts_s(track, lengths.window_s, hop_s)
        return [own._replace(start_s=each, end_s=each + lengths.window_s) for each in starts_s]

    tracks = read_tracks(people.table, people.parts_of([recording.whole()])).values()
    # A glimpse says nothing about an activity, unless it is all that there is.
    enough_s = min(max((track.length_s for track in tracks), default=0), lengths.window_s / 4)
    return [(track, windows(track)) for track in tracks if track.length_s >= enough_s]


def _starts_s(track: Track, window_s: float, hop_s: float) -> Floats:
    room_s = max(track.end_s - track.times_s[0] - window_s, 0)
    return np.asarray(track.times_s[0] + np.linspace(0, room_s, int(np.ceil(room_s / hop_s)) + 1))
