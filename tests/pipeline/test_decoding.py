from fractions import Fraction
from io import BytesIO
from itertools import pairwise
from pathlib import Path

import av
import cv2
import numpy as np
import pytest
from av.video.reformatter import ColorPrimaries, ColorTrc

from pipeline.sources.decoding import (
    DecodeOptions,
    Decoder,
    NotVideoError,
    TruncatedError,
    UnreadableError,
)
from tests.support import add_sound, drifting, encode, setting, texture, turn, write_song


def parts_of(path, after=None, threads=1, **options):
    """Each part's frames, with the bookmark that follows them."""
    with path.open("rb") as file:
        decoder = Decoder(file, DecodeOptions(**options), after=after, threads=threads)
        while not decoder.finished:
            yield list(decoder.part()), decoder.bookmark


def decode(path, **options):
    return [frame for frames, _ in parts_of(path, **options) for frame in frames]


def alike(one, other):
    return one.shape == other.shape and np.abs(one.astype(int) - other).mean() < 9


@pytest.mark.parametrize(
    ("matrix", "upright"),
    [
        ((0, 1, -1, 0), lambda image: np.rot90(image, -1)),  # a phone held upright
        ((-1, 0, 0, -1), lambda image: np.rot90(image, 2)),
        ((0, -1, 1, 0), np.rot90),
        ((-1, 0, 0, 1), np.fliplr),
    ],
)
def test_pictures_come_upright(matrix, upright):
    path = turn(encode(Path("a.mp4"), [texture()]), matrix)
    [frame] = decode(path)
    assert alike(frame.image, upright(texture()))
    assert frame.picture_size_px == frame.image.shape[1::-1]


def test_times_are_real_and_start_at_zero():
    path = encode(Path("a.mkv"), drifting(5), times_ms=[5000, 5100, 5200, 5900, 7000])
    assert [frame.time_s for frame in decode(path)] == [0, 0.1, 0.2, 0.9, 2]


@pytest.mark.parametrize("suffix", ["avi", "h264", "ts", "flv", "mkv", "mov"])
def test_reordered_h264_keeps_its_order_and_pace_in_any_container(suffix):
    images = drifting(20)
    frames = decode(encode(Path(f"a.{suffix}"), images, prepare=setting(max_b_frames=2)))
    assert [frame.time_s for frame in frames] == pytest.approx(np.arange(20) / 10)
    assert all(alike(frame.image, image) for frame, image in zip(frames, images, strict=True))


@pytest.mark.parametrize(("fps", "stride"), [(10, 1), (15, 1), (30, 2), (60, 4)])
def test_the_rate_is_capped_and_frames_keep_their_numbers(fps, stride):
    frames = decode(encode(Path("a.mkv"), drifting(60), fps))
    assert [frame.index for frame in frames] == list(range(0, 60, stride))
    assert frames[2].previous.index == stride
    assert frames[2].previous.previous is None


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("suffix", ["mkv", "avi", "mp4"])
def test_a_cut_off_file_is_never_plain_success(suffix, threads):
    images = [texture(seed=seed) for seed in range(40)]
    path = encode(Path(f"a.{suffix}"), images, options={"movflags": "faststart"})
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    with pytest.raises(TruncatedError, match=r"of 4\.0 s"):
        decode(path, threads=threads)


@pytest.mark.parametrize("suffix", ["mkv", "mp4", "flv", "wmv"])
def test_a_late_start_neither_hides_a_cut_nor_looks_like_one(suffix):
    images, times_ms = [texture(seed=seed) for seed in range(40)], range(60_000, 64_000, 100)
    options = {"movflags": "faststart"}
    path = encode(Path(f"a.{suffix}"), images, times_ms=times_ms, options=options)
    assert len(decode(path)) == 40
    whole = path.read_bytes()
    path.write_bytes(whole[: len(whole) // 2].ljust(len(whole) * (suffix == "wmv"), b"\0"))
    with pytest.raises(TruncatedError):
        decode(path)


def test_a_fragmented_mp4_with_a_late_start_is_whole():
    options, times_ms = {"movflags": "frag_keyframe+delay_moov"}, range(2000, 6000, 100)
    assert (
        len(decode(encode(Path("a.mp4"), drifting(40), times_ms=times_ms, options=options))) == 40
    )


def test_damage_that_the_demuxer_skips_is_remarked_on():
    path = encode(Path("a.mkv"), drifting(100), codec="ffv1", options={"cluster_time_limit": "500"})
    data = bytearray(path.read_bytes())
    data[len(data) // 3 : len(data) // 3 * 2] = bytes(len(data) // 3)
    decoder = Decoder(BytesIO(data), DecodeOptions())
    assert len(list(decoder.part())) < 70
    assert "s without frames" in decoder.remark


@pytest.mark.parametrize("suffix", ["mkv", "mp4"])
def test_sound_that_outlasts_the_picture_is_no_shortfall(suffix):
    with av.open(f"a.{suffix}", "w") as container:
        video = container.add_stream("libx264", rate=10, width=96, height=64)
        packets = add_sound(container, seconds=4)
        for image in drifting(10):
            packets += video.encode(av.VideoFrame.from_ndarray(image))
        container.mux(packets + video.encode())
    assert len(decode(Path(f"a.{suffix}"))) == 10


def test_cover_art_is_not_a_video():
    write_song("song.mp4")
    with pytest.raises(NotVideoError):
        decode(Path("song.mp4"))


def test_a_playlist_opens_no_other_file():
    encode(Path("other.mp4"), drifting(3))
    Path("list.mp4").write_text("ffconcat version 1.0\nfile other.mp4\n")
    with pytest.raises(UnreadableError):
        decode(Path("list.mp4"))


def test_pixels_are_made_square_and_the_picture_is_shrunk():
    path = encode(Path("a.mp4"), [texture()], prepare=setting(sample_aspect_ratio=Fraction(2)))
    [frame] = decode(path, max_side_px=96)
    assert frame.picture_size_px == (192, 64)
    assert frame.image.shape == (32, 96, 3)


def test_an_odd_size_is_kept():
    path = encode(
        Path("a.mkv"), [texture(97, 63)], codec="ffv1", prepare=setting(pix_fmt="yuv444p")
    )
    assert alike(decode(path)[0].image, texture(97, 63))


@pytest.mark.parametrize("pixel_format", ["yuv420p", "yuv420p10le"])
@pytest.mark.parametrize(
    ("colorspace", "color_range"), [("ITU601", 1), ("ITU709", 1), ("ITU709", 2)]
)
def test_colours_are_right_whatever_the_matrix_range_and_depth(
    pixel_format, colorspace, color_range
):
    colour = np.full((64, 96, 3), (200, 40, 90), np.uint8)
    picture = av.VideoFrame.from_ndarray(colour).reformat(
        format=pixel_format, dst_colorspace=colorspace, dst_color_range=color_range
    )
    tags = setting(pix_fmt=pixel_format, colorspace=picture.colorspace, color_range=color_range)
    [frame] = decode(encode(Path("a.mp4"), [picture], prepare=tags))
    assert frame.image[9, 9].tolist() == pytest.approx([200, 40, 90], abs=4)


def test_grey_video_becomes_rgb():
    grey = np.full((64, 96, 3), 77, np.uint8)
    path = encode(Path("a.mkv"), [grey], codec="ffv1", prepare=setting(pix_fmt="gray"))
    assert alike(decode(path)[0].image, grey)


def test_hdr_is_mapped_rather_than_shown_washed_out():
    def spread(name, **tags):
        pale = np.full((64, 96, 3), (150, 110, 90), np.uint8)
        path = encode(Path(name), [pale], prepare=setting(pix_fmt="yuv420p10le", **tags))
        return np.ptp(decode(path)[0].image[9, 9])

    hdr = spread("a.mp4", color_trc=ColorTrc.SMPTE2084, color_primaries=ColorPrimaries.BT2020)
    assert hdr > 1.5 * spread("b.mp4")


def test_interlaced_pictures_are_not_combed():
    combed = np.zeros((64, 96, 3), np.uint8)
    combed[::2] = 200

    def interlace(stream):
        stream.options = {"flags": "+ildct+ilme", "x264-params": "tff=1"}

    image = decode(encode(Path("a.mp4"), [combed] * 2, prepare=interlace))[0].image
    assert image.shape == combed.shape
    assert image.std() < 10


def test_joined_streams_share_one_clock_and_one_canvas():
    disc = cv2.circle(np.zeros((128, 128, 3), np.uint8), (64, 64), 40, (255, 255, 255), -1)
    halves = encode(Path("a.ts"), drifting(20)), encode(Path("b.ts"), [disc] * 20)
    Path("both.ts").write_bytes(b"".join(half.read_bytes() for half in halves))
    frames = decode(Path("both.ts"))
    assert [frame.time_s for frame in frames] == pytest.approx(np.arange(40) / 10)
    assert len({frame.image.shape for frame in frames}) == 1
    rows, columns = np.nonzero(frames[-1].image[..., 0] > 128)
    assert np.ptp(rows) == pytest.approx(np.ptp(columns), abs=2)


@pytest.mark.parametrize("suffix", ["mp4", "avi", "ts", "h264"])
def test_resuming_after_any_part_gives_the_same_frames(suffix):
    def facts(frames):
        return [(f.index, f.time_s, f.image.tobytes(), f.previous.image.tobytes()) for f in frames]

    path = encode(Path(f"a.{suffix}"), drifting(900), fps=25, prepare=setting(gop_size=30))
    parts = list(parts_of(path, part_s=12))
    assert len(parts) == 3
    for (_, bookmark), (following, _) in pairwise(parts):
        resumed, _ = next(parts_of(path, after=bookmark, part_s=12))
        assert facts(resumed) == facts(following)


def test_resuming_does_not_decode_what_came_before():
    path = encode(Path("a.mp4"), drifting(1000), prepare=setting(gop_size=30))
    bookmark = next(parts_of(path, part_s=90))[1]
    packets = []
    with path.open("rb") as file:
        Decoder(file, DecodeOptions(part_s=90), after=bookmark, heartbeat=packets.append)
    assert len(packets) < 200
