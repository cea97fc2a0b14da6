import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from recognition.discovery.clusters import best_centres
from recognition.discovery.events import Event, Visits, events, stays
from recognition.discovery.hierarchy import likeness, merged
from recognition.discovery.paths import STEP_S, Path

ZONES = np.array([[0.0, 0], [10, 0], [20, 0]])


def test_four_blobs_are_four_regions():
    noise = np.random.default_rng(0).normal(0, 0.5, (4, 50, 2))
    points = (noise + np.array([[0, 0], [9, 0], [0, 9], [9, 9]])[:, None]).reshape(-1, 2)
    assert len(best_centres(points, 12, 0.01, 0)) == 4


def test_points_become_stays_and_changes():
    found = events(np.arange(5.0), ZONES[[1, 1, 1, 2, 2]], [ZONES], 0)
    assert {each.kind for each in found} == {"stay 1", "change 1 2", "stay 2"}


def test_jitter_at_a_border_splits_no_stay():
    regions = np.array([0] * 10 + [1, 1, 0, 1] + [0] * 10 + [1] * 10)
    assert stays(np.arange(34) * STEP_S, regions, 1) == [(0, slice(0, 24)), (1, slice(24, 34))]


@given(st.lists(st.tuples(st.integers(0, 2), st.integers(1, 20)), min_size=1), st.integers(1, 30))
def test_visits_tile_a_path_however_it_is_cut(runs, piece):
    places = np.repeat(ZONES[[zone for zone, _ in runs]], [count for _, count in runs], axis=0)
    path = Path(np.arange(len(places)) / 10, places[:, None].repeat(13, axis=1))

    def visits(size):
        cutter = Visits(ZONES, 0.5)
        pieces = (path.part(slice(n, n + size)) for n in range(0, len(places), size))
        found = [visit for each in pieces for visit in cutter.push(each)] + cutter.finish()
        return [(each.zone, each.path.times_s[0], each.end_s) for each in found]

    whole = visits(len(places))
    assert visits(piece) == whole
    assert [start for _, start, _ in whole] == [0, *(end for *_, end in whole[:-1])]


def instance(duration_s, *kinds):
    return Event("stay 0", duration_s, [Event(k, 2, [Event("stay 9", 2)]) for k in kinds])


def test_a_model_holds_durations_and_mixtures():
    model = merged([instance(10, "stay 1", "stay 2"), instance(20, "stay 1")])
    assert model["duration_s"] == [15, 25]
    assert {kind: mean for kind, (mean, _) in model["mixtures"].items()} == {
        "stay 1": 0.75,
        "stay 2": 0.25,
    }


def test_a_model_of_one_instance_scores_three_on_it_and_less_on_others():
    model = merged([instance(10, "stay 1", "stay 2")])
    assert likeness(model, model) == pytest.approx(3)
    assert likeness(model, model, is_nearest=False) == pytest.approx(2)
    assert likeness(model, merged([instance(11, "stay 1")])) == pytest.approx(1 + np.exp(-1))
