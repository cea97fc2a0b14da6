from pathlib import Path

import pytest

from features.registry import EXTRACTORS
from pipeline.errors import UsageError
from pipeline.settings import load_settings
from pipeline.versions import require_versions, versions

ON_KEYFRAMES = {"segmentation", "depth", "geometry", "scene"}


def test_later_layers_win_key_by_key():
    Path("a.toml").write_text("\ufeff[keyframes]\r\ncount = 5\r\ninterval_s = 3\r\n")
    remembered = {"keyframes": {"count": 4, "rule": "middle"}}
    keyframes = load_settings(remembered, "a.toml", {"keyframes.interval_s": "7"}).keyframes
    assert (keyframes.rule, keyframes.count, keyframes.interval_s) == ("middle", 5, 7)


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"keyframes.cuont": 4}, "Did you mean 'keyframes.count'"),
        ({"keyfrmes": {"count": 4}}, "Did you mean 'keyframes.count'"),
        ({"epochs": 4}, "Did you mean 'train.epochs'"),
        ({"keyframes.count": "0"}, "keyframes.count cannot be '0'"),
        ({"keyframes.rule": "paek"}, "'peak', 'ranked' or 'middle'"),
        ({"decode.max_fps": "nan"}, "finite"),
        ({"inputs.pattern": "{patient}/*"}, "{subject} and {camera}"),
    ],
)
def test_a_slip_is_an_error_that_helps(overrides, message):
    with pytest.raises(UsageError, match=message):
        load_settings(overrides=overrides)


def test_a_broken_config_file_is_named():
    Path("a.toml").write_text("count: 5")
    with pytest.raises(UsageError, match=r"a\.toml is not TOML.*line 1"):
        load_settings(config="a.toml")


@pytest.mark.parametrize(
    ("change", "affected"),
    [
        ({"keyframes.count": 4}, {"keyframes", "appearance", *ON_KEYFRAMES}),
        ({"motion.window_px": 9}, {"motion", "keyframes", "appearance", *ON_KEYFRAMES}),
        ({"pose.exact": True}, set(EXTRACTORS) - {"motion", "keyframes"}),
        ({"profile": "full"}, ON_KEYFRAMES),
        ({"trajectories.duration_s": 2}, {"trajectories", "tdd"}),
        ({"pose_features.min_confidence": 0.5}, {"pose_features"}),
        ({"decode.max_fps": 5}, set(EXTRACTORS)),
        ({"decode.max_fps": "15.0", "run.workers": 1, "train.seed": 1}, set()),
    ],
)
def test_a_setting_changes_exactly_the_versions_that_depend_on_it(change, affected):
    before, after = versions(load_settings()), versions(load_settings(overrides=change))
    assert {table for table in before if before[table] != after[table]} == affected


def test_a_plan_made_by_other_code_is_refused():
    with pytest.raises(UsageError, match="same release"):
        require_versions(load_settings(), {"pose": "0123456789ab"})
