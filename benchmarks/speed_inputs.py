"""Small and large inputs, made from two real clips."""

from collections.abc import Iterator
from itertools import cycle, islice
from pathlib import Path

import av
import cv2
from common import frames_of

from features.contract import Image
from motionmill.synthetic import write_video


def one_second(folder: Path, clips: Path) -> None:
    write_video(folder / "a.mp4", (f.image for f in frames_of(clips / "fall_b.mp4", 15)), 15)


def full_hd_60(folder: Path, clips: Path) -> None:
    write_video(folder / "a.mp4", _to_and_fro(clips, 60 * 60), 60)


def ultra_hd_30(folder: Path, clips: Path) -> None:
    images = islice(_to_and_fro(clips, 600), 0, None, 2)
    write_video(folder / "a.mp4", (cv2.resize(each, (2160, 3840)) for each in images), 30)


def an_hour(folder: Path, clips: Path) -> None:
    folder.mkdir()
    with av.open(folder / "a.mkv", "w") as out:
        stream, start, time_base = None, 0, 1
        while start * time_base < 3600:
            with av.open(clips / "visitors_one_by_one.mp4") as source:
                [video] = source.streams.video
                stream, time_base = stream or out.add_stream_from_template(video), video.time_base
                for packet in filter(lambda each: each.size, source.demux(video)):
                    packet.pts, packet.dts = packet.pts + start, packet.dts + start
                    packet.stream = stream
                    out.mux(packet)
                start += video.duration


def tiny_clips(folder: Path, clips: Path) -> None:
    images = [cv2.resize(f.image, (224, 126)) for f in frames_of(clips / "visitors_one_by_one.mp4")]
    for number in range(10_000):
        left, first = divmod(number, len(images) - 1)
        pair = (each[:, 4 * left : 4 * left + 160].copy() for each in images[first : first + 2])
        write_video(folder / f"{number:05}.mp4", pair, 10)


def _to_and_fro(clips: Path, count: int) -> Iterator[Image]:
    with av.open(clips / "three_people_portrait_a.mp4") as source:
        images = [each.to_ndarray(format="rgb24") for each in source.decode(video=0)]
    return islice(cycle(images + images[::-1]), count)


INPUTS = {
    each.__name__: each for each in (one_second, full_hd_60, ultra_hd_30, an_hour, tiny_clips)
}
