import json
import pickle
import pickletools
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat

import motionmill
from features.layouts import COCO, LAYOUTS
from features.pose_features import NAMES
from motionmill import UsageError
from pipeline.settings import load_settings
from pipeline.sources.inputs import list_videos
from pipeline.sources.skeletons import read_parts
from pipeline.workspace import Workspace
from tests.support import cli, person_clip, snapshot

QUIET = {"progress": False, "settings": {"run.workers": 1}}


def moving(joints=20, frames=12, values=3, seed=0):
    """Multiples of 1/64, which every format holds exactly."""
    body = np.random.default_rng(0).integers(64, 192, (joints, values))
    return (body + np.random.default_rng(seed).integers(0, 3, (frames, joints, values))) / 64


def write_utd(name, joints):
    Path(name).parent.mkdir(exist_ok=True)
    savemat(name, {"d_skel": joints.transpose(1, 2, 0)})


def write_ntu(name, frames):
    lines = [len(frames)]
    for bodies in frames:
        lines.append(len(bodies))
        for body, joints in bodies.items():
            lines += [f"{body} 0 1 1 1 1 0 0.02 0.05 2", 25]
            lines += [
                f"{x} {y} {z} 1 1 NaN NaN 0 0 0 0 {min(n, 2)}" for n, (x, y, z) in enumerate(joints)
            ]
    Path(name).write_text("\r\n".join(map(str, lines)))


def write_openpose(stem, frames):
    Path(stem).parent.mkdir(parents=True, exist_ok=True)
    for number, people in enumerate(frames):
        listed = [{"person_id": [-1], "pose_keypoints_2d": p.ravel().tolist()} for p in people]
        Path(f"{stem}_{number:012d}_keypoints.json").write_text(json.dumps({"people": listed}))


def scored(joints):
    return np.concatenate([joints, np.full((*joints.shape[:-1], 1), 0.5)], axis=-1)


def rows_of(path, **options):
    """In this process, and without a store."""
    settings = load_settings(overrides={"skeletons": {"fps": 10} | options})
    [entry] = list_videos(path, settings.inputs, "", options["format"]).entries
    [(rows, _)] = read_parts(entry, settings)
    return rows.to_pydict()


def counts(result):
    return result.done, result.reused, result.skipped, result.failed


def test_depth_camera_files_keep_their_coordinates_in_metres():
    joints = moving()
    write_utd("a.mat", joints)
    Path("a.json").write_text(json.dumps({"skeletons": joints.tolist()}))
    for rows in (rows_of("a.mat", format="utd"), rows_of("a.json", format="nucla")):
        assert np.stack([rows[f"{axis}_m"] for axis in "xyz"], -1).tolist() == joints.tolist()
        assert rows["time_s"] == [frame / 10 for frame in range(12)]
        assert np.all(np.equal(rows["confidence"], 1))


def test_ntu_bodies_become_tracks_and_tracking_states_confidence():
    one, two = moving(25, 2)
    first, second = 72057594037931101, 72057594037931102  # equal as floats
    write_ntu("a.skeleton", [{first: one}, {}, {second: two, first: one}])
    rows = rows_of("a.skeleton", format="ntu")
    assert (rows["frame"], rows["track"]) == ([0, 1, 2, 2], [0, None, 0, 1])
    assert rows["confidence"][0][:3] == [0, 0.5, 1]
    assert rows["z_m"][3] == [None, *two[1:, 2]]


def test_utkinect_has_gaps_repeats_and_labelled_intervals():
    joints = moving(frames=4)
    np.savetxt("joints_s02_e01.txt", np.column_stack([[10, 10, 14, 20], joints.reshape(4, -1)]))
    Path("actionLabel.txt").write_text(
        "s01_e01\npush: 1 2\ns02_e01\nwalk: 10 14 \ncarry:  NaN NaN\ns03_e01\npull: 1 2\n"
    )
    motionmill.import_skeletons(".", fps=10, write_labels="labels.csv", **QUIET)
    assert motionmill.open_store().read("pose")["time_s"].tolist() == [1, 1.4, 2]
    assert Path("labels.csv").read_text().splitlines() == [
        "video,label,subject,start_s,end_s",
        "joints_s02_e01.txt,walk,2,1.0,1.5",
    ]


@pytest.mark.parametrize("count", [18, 25])
def test_openpose_people_are_followed_and_a_changed_frame_is_noticed(count):
    left = scored(moving(count, 4, 2) * 64)
    right = left + np.array([500, 0, 0])
    left[:, 4] = 0
    frames = [[left[0], right[0]], [right[1], left[1]], [], [right[3]]]
    write_openpose("in/day/walk", frames)
    write_openpose("in/day/walk_2", [[left[0]]])
    assert counts(motionmill.import_skeletons("in", fps=10, **QUIET)) == (2, 0, 0, 0)

    rows = motionmill.open_store().read("pose", videos="day/walk")
    assert rows["track"].fillna(-1).tolist() == [0, 1, 0, 1, -1, 1]
    assert np.isnan(rows["x_px"][2][4])
    assert rows["confidence"][2][3:5].tolist() == [0.5, 0]
    assert rows["z_px"].isna().all()
    assert Workspace().table("pose").recipe()["pose"]["layout"] == f"openpose-{count}"
    features = motionmill.open_store().read("pose_features", videos="day/walk")
    assert features.filter(like="velocity")[2:4].any(axis=1).all()  # interleaving is no gap
    motionmill.export("pose", "pose.csv")
    assert json.loads(pd.read_csv("pose.csv")["x_px"][0])[4] is None

    assert counts(motionmill.import_skeletons("in", **QUIET)) == (0, 2, 0, 0)
    write_openpose("in/day/walk", [*frames, []])
    assert counts(motionmill.import_skeletons("in", **QUIET)) == (1, 1, 0, 0)


def test_movenet_is_refused_until_its_order_and_size_are_given():
    y_x_score = scored(moving(17, values=2) / 4)
    np.savez("a.npz", y_x_score[:, None, None])
    for given in ({}, {"size": "640x480"}, {"units": "m"}, {"axes": "y,x,score"}):
        with pytest.raises(UsageError, match="--size"):
            motionmill.import_skeletons("a.npz", layout="coco-17", fps=10, **given)
    assert not Path("motionmill-store").exists()
    rows = rows_of("a.npz", format="npz", layout="coco-17", axes="y,x,score", size_px="640x480")
    assert rows["x_px"] == (640 * y_x_score[..., 1]).tolist()
    assert rows["y_px"] == (480 * y_x_score[..., 0]).tolist()


@pytest.mark.parametrize("people_axis", [0, 1])
def test_arrays_may_hold_several_people_and_their_own_times(people_axis):
    joints = moving(17, 4, 2) * 64
    away = joints * np.array([1, 0, 0, 1])[:, None, None]
    np.savez("a.npz", kpts=np.stack([joints, away], people_axis), time_s=[5, 6, 7, 8.5])
    rows = rows_of("a.npz", format="npz", layout="coco-17", fps=0)
    assert rows["time_s"] == [0, 0, 1, 2, 3.5, 3.5]
    assert rows["track"] == [0, 1, 0, 0, 0, 2]


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
def test_features_are_null_just_where_the_layout_lacks_a_joint(layout):
    np.savez("a.npz", moving(len(layout.joints), 25))
    settings = {"extra_tables": "pose_geometry", "decode.part_s": 1}
    motionmill.import_skeletons("a.npz", layout=layout.name, units="m", fps=10, settings=settings)
    store = motionmill.open_store()
    features = store.read("pose_features")[NAMES]
    facial = [name for name in NAMES if "_eye" in name or "_ear" in name]
    assert list(features.columns[features.isna().any()]) == ([] if layout.find("*_eye") else facial)
    assert np.isfinite(np.stack(store.read("pose_geometry")["distance"])).all()
    assert store.read("pose", start_s=1, end_s=2)["frame"].tolist() == list(range(10, 20))


def test_bad_files_fail_alone_and_pickles_are_not_loaded():
    np.savez("good.npz", fps=10, keypoints=moving(17, values=2) * 64)
    np.savez("pickled.npz", np.array([{}]))
    np.savez("other.npz", moving(25, values=2) * 64)
    Path("cut.npz").write_bytes(Path("good.npz").read_bytes()[:99])
    done = cli("import", ".", "--layout=coco-17", "--json", "--set=run.workers=1")
    result = json.loads(done.stdout)
    assert (done.returncode, result["done"], result["failed"]) == (1, 1, 3)
    assert "25 joints" in result["failures"]["other.npz"]
    assert "Object arrays" in result["failures"]["pickled.npz"]


def test_what_is_left_open_is_asked_for():
    write_utd("in/a1_s1_t1_skeleton.mat", moving())
    np.savez("in/a.npz", moving())
    Path("labels.csv").write_text("mine")
    for given, message in [
        ({}, "Choose with --format"),
        ({"format": "utd"}, "--fps"),
        ({"format": "npz"}, "--layout"),
        ({"format": "ntu"}, "takes NTU RGB.D skeletons"),
        ({"format": "utd", "layout": "coco-17"}, "hold utd-20"),
        ({"format": "utd", "fps": 30, "write_labels": "labels.csv"}, "holds something else"),
        ({"format": "utd", "settings": {"extra_tables": "motion"}}, "needs video"),
    ]:
        with pytest.raises(UsageError, match=message):
            motionmill.import_skeletons("in", **given)
    assert Path("labels.csv").read_text() == "mine"
    assert not Path("motionmill-store").exists()


def test_a_model_trains_on_an_import_and_refuses_other_inputs():
    for action, subject, take in np.ndindex(2, 6, 2):
        joints = moving(seed=100 * action + 10 * subject + take)
        joints[:, 6, 1] += action * np.linspace(1, 2, len(joints))
        write_utd(f"in/a{action + 1}_s{subject + 1}_t{take + 1}_skeleton.mat", joints)
    motionmill.import_skeletons("in", fps=30, write_labels="labels.csv", **QUIET)
    assert list(motionmill.status().tables) == ["pose", "pose_features", "pose_geometry"]
    trained = motionmill.train("labels.csv", model="bilstm", settings={"train.epochs": 15})
    assert trained.accuracy == 1
    write_utd("new/wave.mat", joints + 1 / 64)
    assert motionmill.predict("new", **QUIET)["label"].tolist() == ["2"]

    write_ntu("a.skeleton", [{1: moving(25)[0]}])
    person_clip(Path("a.mp4"), seconds=0.2)
    for refused, message in [
        (lambda: motionmill.predict("a.skeleton"), r"\(utd-20\), but a.skeleton holds NTU"),
        (lambda: motionmill.predict("a.mp4"), "holds videos"),
        (lambda: motionmill.extract("a.mp4"), "holds videos"),
        (lambda: motionmill.extract("in", only="motion"), "needs video"),
        (lambda: motionmill.export("keyframes", "a.csv"), "needs video"),
        (lambda: motionmill.train("labels.csv", model="mafnet"), "needs video"),
    ]:
        with pytest.raises(UsageError, match=message):
            refused()


def test_an_import_leaves_the_videos_of_a_store_alone_and_those_export_as_coco():
    write_utd("in/a.mat", moving())
    person_clip(Path("in/a.mp4"), seconds=0.3)
    motionmill.extract("in", only="pose", **QUIET)
    before, files = motionmill.open_store().read("pose"), snapshot("motionmill-store/tables")

    result = motionmill.import_skeletons("in", fps=30, **QUIET)
    assert (counts(result), result.experiment) == ((1, 0, 1, 0), True)
    assert counts(motionmill.extract("in", only="pose", **QUIET)) == (0, 1, 1, 0)
    assert files.items() <= snapshot("motionmill-store/tables").items()
    pd.testing.assert_frame_equal(motionmill.open_store().read("pose"), before)
    imported = motionmill.open_store(settings={"skeletons.format": "utd", "skeletons.fps": 30})
    assert set(imported.read("pose")["video"]) == {"a.mat"}
    with pytest.raises(UsageError, match="takes videos"):
        motionmill.extract("in/a.mat")

    motionmill.export("pose", "poses.pkl")
    [clip] = pickle.loads(Path("poses.pkl").read_bytes())["annotations"]
    assert (clip["keypoint"].shape, clip["keypoint_score"].shape) == ((1, 3, 17, 2), (1, 3, 17))
    assert clip["keypoint"][0, 0, COCO.joints.index("left_wrist"), 0] == before["x_px"][0][15]
    pose = Workspace().table("pose")
    [[part]] = pose.complete().values()
    assert list(clip["img_shape"]) == pose.footer(part)["picture_size_px"][::-1]


def test_labelled_ntu_files_export_for_pyskl():
    one, two = moving(25, 2)
    names = ["S001C002P003R001A010.skeleton", "S001C001P004R001A002.skeleton"]
    write_ntu(names[0], [{7: two}, {7: two, 8: one}, {8: one}, {8: one}])
    write_ntu(names[1], [{7: one}])
    motionmill.import_skeletons(".", fps=30, write_labels="labels.csv", **QUIET)
    labels = pd.read_csv("labels.csv", dtype=str)
    assert labels.iloc[1].tolist() == [names[0], "10", "3", "2"]
    labels.assign(split=["train", "test"]).to_csv("labels.csv", index=False)

    assert motionmill.export("pose", "ntu.pkl", labels="labels.csv") == 2
    data = Path("ntu.pkl").read_bytes()
    assert not any("core" in str(name) for _, name, _ in pickletools.genops(data))
    content = pickle.loads(data)
    assert (content["split"]["test"], content["classes"]) == (names[:1], ["2", "10"])
    clip = content["annotations"][1]
    assert clip.keys() == {"frame_dir", "label", "total_frames", "keypoint"}
    assert (clip["label"], clip["total_frames"], clip["keypoint"].shape) == (1, 4, (2, 4, 25, 3))
    assert clip["keypoint"][:, :, 1, 0].tolist() == [
        [0, *[one[1, 0]] * 3],
        [two[1, 0], two[1, 0], 0, 0],
    ]
    assert clip["keypoint"].flags.writeable


def test_a_file_over_the_limit_is_refused_unread():
    with Path("huge.npz").open("wb") as file:
        file.truncate(3 * 10**9)
    result = motionmill.import_skeletons("huge.npz", layout="coco-17", fps=30)
    assert result.failures == {"huge.npz": "it is over the limit of 2 GB"}
