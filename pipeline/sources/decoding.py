"""The one decoder: a stream of upright RGB frames with their real times, in parts."""

import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from math import inf
from typing import IO, Any, ClassVar

import av
from av import VideoFrame
from pydantic import Field

from features.contract import Frame, Options
from pipeline.sources.canvas import Canvas
from storage.catalogue import Status

DECODER_VERSION = 1  # raise it when the same file and settings would give other frames

# PyAV 19 bears tags that are not UTF-8 by itself, and has dropped this option.
_BAD_TAGS: dict[str, Any] = (
    {"metadata_errors": "replace"} if av.__version__.startswith("18.") else {}
)
_MAX_PIXELS = 8192 * 8192
_MAX_DAMAGED_SHARE = 0.05
_CLOCK_RESET_S = 1.0
_GAP_S = 1.0
# How far a whole file may end before its header says. Other formats' lengths are guesses.
_SLACK_S = {"avi": 0.2, "mov": 0.2, "matroska": 0.2, "flv": 1.0, "asf": 1.0}


class DecodeOptions(Options):
    max_fps: float = Field(15, gt=0, description="Analyse at most this many frames a second")
    max_side_px: int = Field(640, ge=32, description="Shrink frames to this longer side")
    part_s: float = Field(600, ge=1, description="Store long recordings in parts of this length")


class UnreadableError(Exception):
    status: ClassVar[Status] = "failed"


class TruncatedError(UnreadableError):
    status = "truncated"


class NotVideoError(UnreadableError):
    status = "skipped"


@dataclass
class Bookmark:
    """The decoder's state just after one picture, from which it can go on."""

    index: int = -1
    time_s: float = 0.0
    stamp_s: float | None = None  # as the file has it
    offset_s: float | None = None  # from stamps to times
    damaged_packets: int = 0
    gaps_s: float = 0.0
    checksum: int = 0  # of the image, to be sure that a seek has found this very picture

    def advance(self, stamp_s: float | None, period_s: float) -> None:
        """A picture whose stamp is absent, or no later than the last, follows it by one period."""
        self.index += 1
        self.stamp_s = stamp_s
        assumed_s = self.time_s + period_s if self.index else 0.0
        if stamp_s is not None:
            if self.offset_s is None or stamp_s + self.offset_s < self.time_s - _CLOCK_RESET_S:
                self.offset_s = assumed_s - stamp_s
            if (told_s := round(stamp_s + self.offset_s, 6)) > self.time_s:
                if told_s - self.time_s > max(_GAP_S, 5 * period_s):
                    self.gaps_s += told_s - assumed_s
                self.time_s = told_s
                return
        self.time_s = round(assumed_s, 6)


class Decoder:
    """Call `part` until `finished`. `heartbeat` hears of every packet, with the share done."""

    def __init__(
        self,
        file: IO[bytes],
        options: DecodeOptions,
        *,
        after: Bookmark | None = None,
        threads: int = 1,
        heartbeat: Callable[[float], None] = lambda share: None,
    ) -> None:
        self._file, self._options, self._threads = file, options, threads
        self._heartbeat = heartbeat
        self._open()
        self._frames = self._analysed(self._resume(after) if after else None)
        self._next = next(self._frames, None)
        self.bookmark = after or Bookmark()  # of the last frame that `part` gave
        self.end_s = 0.0  # of the last part

    @property
    def finished(self) -> bool:
        return self._next is None

    @property
    def remark(self) -> str | None:
        """What was missing. A gap may be damage that the demuxer skipped, or a camera's pause."""
        damaged, gaps_s = self._at.damaged_packets, self._at.gaps_s
        remarks = [f"damaged frames left out: {damaged}"] * (damaged > 0)
        remarks += [f"{gaps_s:.1f} s without frames"] * (gaps_s > 0)
        return "; ".join(remarks) or None

    def part(self) -> Iterator[Frame]:
        assert self._next is not None
        number = self._next[0].time_s // self._options.part_s
        while self._next and self._next[0].time_s // self._options.part_s == number:
            frame, self.bookmark = self._next
            yield frame
            self._next = next(self._frames, None)
        self.bookmark.checksum = zlib.crc32(frame.image.data)
        self.end_s = self._next[0].time_s if self._next else self._at.time_s + self._period_s

    def close(self) -> None:
        self._container.close()

    def _open(self) -> None:
        self._file.seek(0)
        try:
            # No protocols: a playlist named like a video must not make us open what it lists.
            container: Any = av.open(
                self._file, "r", options={"protocol_whitelist": "none"}, **_BAD_TAGS
            )
        except av.FFmpegError as error:
            raise UnreadableError(f"not a readable video ({error.strerror})") from error
        self._container = container
        cover = av.stream.Disposition.attached_pic
        videos = [each for each in self._container.streams.video if not each.disposition & cover]
        if not videos:
            raise NotVideoError("no video stream")
        stream: Any = videos[0]
        self._stream = stream
        if stream.codec_context is None:
            raise UnreadableError("no decoder for its video codec")
        if stream.width * stream.height > _MAX_PIXELS:
            raise UnreadableError(f"{stream.width}×{stream.height} is over the limit of 8192×8192")
        stream.thread_type, stream.thread_count = "AUTO", self._threads
        self._format = self._container.format.name.split(",")[0]
        self._period_s = float(1 / (stream.guessed_rate or stream.average_rate or 25))
        self._at = Bookmark()
        self._reached_s = 0.0
        self._pictures = self._decode()
        self._picture = self._advance()
        if self._picture is None:
            raise UnreadableError("no frame could be decoded")
        self._canvas = Canvas(self._picture, stream.sample_aspect_ratio, self._options.max_side_px)

    def _decode(self) -> Iterator[VideoFrame]:
        promised_s = self._promised_end_s()
        length_s = (self._container.duration or 0) / av.time_base
        # These headers give one duration for all streams, and the sound may outlast the picture.
        streams = [] if self._format in ("matroska", "flv", "asf") else [self._stream]
        try:
            for packet in self._container.demux(*streams):
                if (stamp := packet.dts if packet.pts is None else packet.pts) is not None:
                    end_s = float((stamp + (packet.duration or 0)) * packet.time_base)
                    self._reached_s = max(self._reached_s, end_s)
                if packet.stream is self._stream:
                    self._heartbeat(min(1, self._at.time_s / length_s) if length_s else 0)
                    try:
                        yield from packet.decode()
                    except av.InvalidDataError:
                        # A broadcast may begin between key frames; that is no damage.
                        self._at.damaged_packets += self._at.index >= 0
        except av.FFmpegError as error:
            raise UnreadableError(
                f"unreadable after {self._at.time_s:.1f} s ({error.strerror})"
            ) from error
        slack_s = max(_SLACK_S.get(self._format, inf), 2.5 * self._period_s)
        if self._reached_s < promised_s - slack_s:
            raise TruncatedError(f"cut off at {self._reached_s:.1f} s of {promised_s:.1f} s")
        if self._at.damaged_packets > max(1, _MAX_DAMAGED_SHARE * self._at.index):
            raise UnreadableError(f"{self._at.damaged_packets} frames are damaged")

    def _promised_end_s(self) -> float:
        """Where the header says that the stamps end."""
        stream = self._stream
        if self._format == "avi":
            return float(stream.frames * stream.time_base)
        if self._format == "mov":
            duration_s = float((stream.duration or 0) * stream.time_base)
        else:
            duration_s = (self._container.duration or 0) / av.time_base
        # Some writers count from 0 and some from the first stamp. In doubt, promise less.
        start_s = float((stream.start_time or 0) * stream.time_base)
        return start_s + duration_s if 0 < duration_s <= start_s else duration_s

    def _stamp_s(self, picture: VideoFrame) -> float | None:
        # AVI stores no presentation times, and FFmpeg's guesses at them come shuffled.
        stamp = picture.dts if self._format == "avi" else picture.pts
        return None if stamp is None else float(stamp * self._stream.time_base)

    def _advance(self) -> VideoFrame | None:
        if (picture := next(self._pictures, None)) is not None:
            self._at.advance(self._stamp_s(picture), self._period_s)
        return picture

    def _frame(self, picture: VideoFrame, previous: Frame | None = None) -> Frame:
        image = self._canvas.draw(picture)
        previous = previous and replace(previous, previous=None)
        return Frame(self._at.index, self._at.time_s, image, self._canvas.picture_size_px, previous)

    def _analysed(self, frame: Frame | None) -> Iterator[tuple[Frame, Bookmark]]:
        """The first picture in each slot of 1/max_fps seconds."""

        def slot(time_s: float) -> int:
            return int(time_s * self._options.max_fps + 1 / 16)  # stamps are often rounded down

        while self._picture is not None:
            if frame is None or slot(self._at.time_s) > slot(frame.time_s):
                frame = self._frame(self._picture, frame)
                yield frame, replace(self._at)
            self._picture = self._advance()

    def _resume(self, bookmark: Bookmark) -> Frame:
        if not self._seek(bookmark):
            self.close()
            self._open()
            while self._picture is not None and self._at.index < bookmark.index:
                self._picture = self._advance()
        assert self._picture is not None, "the same bytes gave fewer frames than before"
        return self._frame(self._picture)

    def _seek(self, bookmark: Bookmark) -> bool:
        if bookmark.stamp_s is None:
            return False
        try:
            # Well before it, since some formats land after the time that they are asked for.
            target = int((bookmark.stamp_s - 10) / self._stream.time_base)
            self._container.seek(max(0, target), stream=self._stream)
            self._pictures = self._decode()
            picture = next(
                each for each in self._pictures if (self._stamp_s(each) or 0) >= bookmark.stamp_s
            )
        except (av.FFmpegError, StopIteration, UnreadableError):
            return False
        self._picture, self._at = picture, replace(bookmark)
        same_image = zlib.crc32(self._canvas.draw(picture).data) == bookmark.checksum
        return same_image and self._stamp_s(picture) == bookmark.stamp_s
