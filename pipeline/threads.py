"""Work that goes on in the background while its earlier results are used."""

from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import repeat
from typing import TypeVar

T = TypeVar("T")
Result = TypeVar("Result")

_ITEMS_AHEAD = 32


def map_ahead(
    function: Callable[[T], Result], items: Iterable[T], threads: int, ahead: int
) -> Generator[Result, None, None]:
    """In order, holding at most `ahead` results. Closing it waits for the work under way."""
    pool, coming = ThreadPoolExecutor(threads), deque[Future[Result]]()
    try:
        for item in items:
            coming.append(pool.submit(function, item))
            if len(coming) >= ahead:
                yield coming.popleft().result()
        while coming:
            yield coming.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def in_background(items: Iterable[T]) -> Generator[T, None, None]:
    """The same items, made by another thread. None may be None."""
    made = map_ahead(lambda each: next(each, None), repeat(iter(items)), 1, _ITEMS_AHEAD)
    try:
        while (item := next(made)) is not None:
            yield item
    finally:
        made.close()
