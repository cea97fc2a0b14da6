import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from features.networks.batching import Batcher
from tests.support import wait_for


def inputs(*values, width=1):
    return [np.full(width, value) for value in values]


def test_threads_that_wait_share_a_batch_of_one_shape_and_get_their_own_results():
    batches, go = [], threading.Event()

    def double(batch):
        batches.append(sorted(int(each[0]) for each in batch))
        go.wait()
        return [2 * each[0] for each in batch]

    batcher = Batcher(double, size=8)
    with ThreadPoolExecutor(4) as pool:
        first = pool.submit(batcher, inputs(1))
        wait_for(lambda: batches)
        rest = [
            pool.submit(batcher, each) for each in (inputs(2, 3), inputs(4), inputs(5, width=2))
        ]
        wait_for(lambda: len(batcher._waiting) == 5)
        go.set()
    assert [each.result() for each in (first, *rest)] == [[2], [4, 6], [8], [10]]
    assert sorted(batches) == [[1], [2, 3, 4], [5]]


def test_running_out_of_memory_shrinks_the_batch_until_one_input_is_too_much():
    def run(batch):
        if sum(map(len, batch)) > 3:
            raise MemoryError
        return [each[0] for each in batch]

    batcher = Batcher(run, size=8)
    assert (batcher(inputs(*range(11))), batcher.size) == (list(range(11)), 2)
    with pytest.raises(MemoryError):
        batcher(inputs(1, 2, width=4))
    assert batcher(inputs(7)) == [7]
