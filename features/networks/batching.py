"""Lets threads that work on different recordings share one network's batches."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import Any, Generic, TypeVar

from numpy.typing import NDArray

Result = TypeVar("Result")
Input = NDArray[Any]


class Batcher(Generic[Result]):
    """While one thread runs the network, the others load, and queue up the next batch.

    A batch holds inputs of one shape, so that none is padded and none affects another.
    """

    def __init__(
        self,
        run: Callable[[list[Input]], Sequence[Result]],
        size: int,
        out_of_memory: type[Exception] = MemoryError,
    ) -> None:
        self._run, self.size, self._out_of_memory = run, size, out_of_memory
        self._waiting: list[tuple[Input, Future[Result]]] = []
        self._turn = threading.Lock()

    def __call__(self, inputs: Sequence[Input]) -> list[Result]:
        futures: list[Future[Result]] = [Future() for _ in inputs]
        self._waiting.extend(list(zip(inputs, futures, strict=True)))
        for future in futures:
            while not future.done():
                with self._turn:
                    if not future.done():
                        self._run_next()
        return [future.result() for future in futures]

    def _run_next(self) -> None:
        waiting = self._waiting.copy()
        places = [n for n, (each, _) in enumerate(waiting) if each.shape == waiting[0][0].shape]
        inputs, futures = zip(*(waiting[place] for place in places[: self.size]), strict=True)
        try:
            for future, result in zip(futures, self._run(list(inputs)), strict=True):
                future.set_result(result)
        except Exception as error:
            if isinstance(error, self._out_of_memory) and len(inputs) > 1:
                self.size = len(inputs) // 2
                return
            for future in futures:
                future.set_exception(error)
        for place in reversed(places[: len(inputs)]):
            del self._waiting[place]
