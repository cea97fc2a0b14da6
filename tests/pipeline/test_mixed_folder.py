"""One scene in every container, rotation, rate and colour, among files that are no good."""

from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np

import motionmill
from features.skeleton import at_times
from motionmill.synthetic import Actor, Scene
from tests.support import encode, setting, turn, write_song

SCENE = Scene(Actor.random(2), "drink")


def filmed(fps=10, times_s=None):
    return [SCENE.image(each) for each in times_s or np.arange(fps) / fps]


def write_good(folder):
    images = filmed()
    for name, codec in {
        "plain.mp4": "libx264",
        "reordered.avi": "libx264",
        "LOUD.MOV": "libx264",
        "2024-01-01T10:00 50% 歩く.mkv": "libx264",
        "_broadcast.ts": "libx264",
        "web.webm": "libvpx-vp9",
    }.items():
        encode(folder / name, images, codec=codec)
    for quarters, matrix in {1: (0, 1, -1, 0), 2: (-1, 0, 0, -1), 3: (0, -1, 1, 0)}.items():
        turned = [np.rot90(each, quarters).copy() for each in images]
        turn(encode(folder / f"turned{quarters}.mp4", turned), matrix)
    for fps in (25, 60):
        encode(folder / f"{fps}fps.mp4", filmed(fps), fps)
    uneven_ms = [0, 70, 200, 330, 400, 610, 700, 900]
    uneven = filmed(times_s=[each / 1000 for each in uneven_ms])
    encode(folder / "late and uneven.mkv", uneven, times_ms=[5000 + each for each in uneven_ms])
    narrow = [cv2.resize(each, (240, 240), interpolation=cv2.INTER_AREA) for each in images]
    encode(folder / "wide pixels.mp4", narrow, prepare=setting(sample_aspect_ratio=Fraction(4, 3)))
    interlace = setting(options={"flags": "+ildct+ilme", "x264-params": "tff=1"})
    encode(folder / "interlaced.mp4", images, prepare=interlace)
    encode(folder / "10 bits.mkv", images, prepare=setting(pix_fmt="yuv420p10le"))
    encode(folder / "grey.mkv", images, codec="ffv1", prepare=setting(pix_fmt="gray"))
    odd = [each[:-1, :-1].copy() for each in images]
    encode(folder / "odd.mkv", odd, codec="ffv1", prepare=setting(pix_fmt="yuv444p"))
    full = {"format": "yuv420p", "dst_colorspace": "ITU709", "dst_color_range": 2}
    pictures = [av.VideoFrame.from_ndarray(each).reformat(**full) for each in images]
    tags = setting(colorspace=pictures[0].colorspace, color_range=2)
    encode(folder / "709 full.mp4", pictures, prepare=tags)
    encode(
        folder / "hlg.mp4",
        images,
        prepare=setting(pix_fmt="yuv420p10le", color_trc=18, color_primaries=9),
    )
    larger = [cv2.resize(each, (480, 360)) for each in images[5:]]
    halves = encode(Path("a.ts"), images[:5]), encode(Path("b.ts"), larger)
    (folder / "grows.ts").write_bytes(b"".join(half.read_bytes() for half in halves))
    tagged = encode(
        folder / "bad tag.mkv", images, prepare=lambda s: s.metadata.update(title="QQQQ")
    )
    tagged.write_bytes(tagged.read_bytes().replace(b"QQQQ", b"\xff\xfe\xe9\xe9"))
    return {path.name for path in folder.iterdir()}


def write_bad(folder):
    for name, options in {
        "cut.mkv": {},
        "cut.avi": {},
        "cut.mp4": {"movflags": "faststart"},
    }.items():
        whole = encode(folder / name, 4 * filmed(), options=options).read_bytes()
        (folder / name).write_bytes(whole[: len(whole) * 2 // 3])
    (folder / "stub.mp4").write_bytes(whole[: whole.index(b"mdat") + 30])
    (folder / "no index.mp4").write_bytes((folder / "plain.mp4").read_bytes()[:3000])
    (folder / "text.mp4").write_text("not a video" * 99)
    (folder / "huge.y4m").write_bytes(b"YUV4MPEG2 W9000 H9000 F10:1 C420\nFRAME\n" + bytes(999))
    for name in ("._plain.mp4", "Thumbs.db"):
        (folder / name).write_bytes(b"clutter")
    (folder / "empty.mp4").touch()
    write_song(folder / "song.mp4")
    return {
        **dict.fromkeys(("cut.mkv", "cut.avi", "cut.mp4"), "cut off at"),
        **dict.fromkeys(("no index.mp4", "text.mp4"), "not a readable video"),
        "stub.mp4": "cut off at",
        "huge.y4m": "over the limit of 8192×8192",
        "._plain.mp4": "hidden file",
        "Thumbs.db": "not named like a video",
        "empty.mp4": "empty file",
        "song.mp4": "no video stream",
    }


def test_good_files_give_the_same_poses_and_bad_ones_are_named_with_their_causes():
    good = write_good(folder := Path("videos"))
    bad = write_bad(folder)
    result = motionmill.extract(folder, only="pose")
    causes = result.failures | result.skips
    assert (result.done, causes.keys()) == (len(good), bad.keys())
    assert {name: cause for name, cause in causes.items() if bad[name] not in cause} == {}

    poses = dict(list(motionmill.open_store().read("pose").groupby("video")))
    assert poses.keys() == good

    def joints(rows, times_s):
        points = np.hstack([np.stack(rows["x_px"]), np.stack(rows["y_px"])])
        return at_times(times_s, rows["time_s"].to_numpy(), points).reshape(len(times_s), 2, -1)

    for video, rows in poses.items():
        assert set(rows["track"]) == {0}, video
        times_s = rows["time_s"].to_numpy()
        found, usual = joints(rows, times_s), joints(poses["plain.mp4"], times_s)
        apart = np.linalg.norm(found - usual, axis=1) / np.ptp(usual[:, 1])
        assert np.median(apart) < 0.015, video
        assert np.percentile(apart, 95) < 0.06, video
