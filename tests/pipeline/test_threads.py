import threading
from itertools import count

import pytest

from features.contract import Runtime
from features.flow import FlowOptions
from features.motion import Motion
from pipeline.extraction.stopwatch import Stopwatch
from pipeline.extraction.streaming import stream
from pipeline.threads import in_background, map_ahead
from tests.support import as_frames, drifting


def test_results_come_in_order_and_only_a_few_are_made_ahead():
    items = count()
    squares = map_ahead(lambda number: number**2, items, threads=3, ahead=4)
    assert [next(squares) for _ in range(5)] == [0, 1, 4, 9, 16]
    assert next(items) == 8


def test_an_error_in_the_background_comes_after_the_items_before_it():
    items = in_background(6 // number for number in (3, 2, 0))
    assert [next(items), next(items)] == [2, 3]
    with pytest.raises(ZeroDivisionError):
        next(items)


def test_an_extractor_that_fails_leaves_no_thread_at_the_frames():
    class Failing(Motion):
        def ahead(self, frames):
            yield from frames

        def step(self, frame, upstream):
            raise LookupError

    before = set(threading.enumerate())
    with pytest.raises(LookupError):
        stream(
            as_frames(drifting(200)),
            {"motion": Failing(FlowOptions())},
            {},
            Stopwatch(),
            Runtime(2),
        )
    assert set(threading.enumerate()) <= before
