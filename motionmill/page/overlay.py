"""A copy of a recording with its skeletons and tracks drawn on."""

from bisect import bisect
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from fractions import Fraction
from pathlib import Path
from typing import Any

import av

from features.contract import Frame, Row
from motionmill.page.pictures import Picture
from pipeline.extraction.hardware import cores
from pipeline.extraction.streaming import by_frame
from pipeline.learning.tracks import Source
from pipeline.output.export import replacing
from pipeline.progress import Progress
from pipeline.sources.decoding import DecodeOptions, Decoder
from pipeline.sources.inputs import open_video
from pipeline.threads import in_background
from recognition.timelines import BACKGROUND

_TICKS_PER_S = 1000


def write_overlay(
    entry: Any,
    pose: Source,
    decode: DecodeOptions,
    timeline: Sequence[Row],
    out: Path,
    progress: Progress,
    *,
    show_faces: bool,
) -> None:
    """At the analysed size, rate and times, and without sound."""
    parts = pose.parts[entry.recording]
    spans: dict[int, list[Row]] = {}
    for row in timeline:
        spans.setdefault(row["track"], []).append(row)

    def drawn(decoder: Decoder) -> Iterator[av.VideoFrame]:
        for part in parts:
            poses_at = by_frame(pose.table.read(part))
            for frame in decoder.part():
                yield _drawn(frame, poses_at(frame.index), spans, show_faces)
                progress("Drawing", frame.time_s, pose.end_s(parts[-1]))

    with (
        open_video(entry) as video,
        closing(Decoder(video, decode, threads=min(4, cores()))) as decoder,
        closing(in_background(drawn(decoder))) as pictures,
        replacing(out) as file,
        av.open(file, "w", format="mp4") as container,
    ):
        stream: Any = container.add_stream("libx264", options={"preset": "veryfast"})
        stream.codec_context.time_base = Fraction(1, _TICKS_PER_S)
        for number, picture in enumerate(pictures):
            if not number:
                stream.width, stream.height = picture.width, picture.height
            container.mux(stream.encode(picture))
        container.mux(stream.encode())
    progress("Drawing", 1, 1)


def _drawn(
    frame: Frame, poses: Sequence[Row], spans: Mapping[int, Sequence[Row]], show_faces: bool
) -> av.VideoFrame:
    picture = Picture(frame.image, frame.picture_size_px, poses, show_faces=show_faces)
    picture.add_skeletons()
    for track in {pose["track"] for pose in poses} - {None}:
        own = spans.get(track, [])
        begun = own[: bisect(own, frame.time_s + 1e-3, key=lambda span: span["start_s"])][-1:]
        labels = (span["label"] for span in begun if span["label"] != BACKGROUND)
        picture.add_words(track, ": ".join([f"Person {track}", *labels]))
    height, width = (side - side % 2 for side in frame.image.shape[:2])  # as H.264 needs
    result = av.VideoFrame.from_ndarray(picture.image[:height, :width], "rgb24")
    result.pts, result.time_base = round(frame.time_s * _TICKS_PER_S), Fraction(1, _TICKS_PER_S)
    return result
