"""What a long fit tells its caller."""

from collections.abc import Callable


class DivergedError(ArithmeticError):
    """The loss is no longer a number."""


class Watcher:
    """This one keeps nothing."""

    def resume(self) -> bytes | None:
        """The state that an interrupted fit left, if any."""
        return None

    def epoch(self, number: int, loss: float, validation_loss: float | None) -> None:
        """Comes before that epoch's `step`."""

    def step(self, done: int, total: int, state: Callable[[], bytes] | None = None) -> None:
        """`state` gives what the fit needs to go on from here."""
