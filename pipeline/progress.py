"""How long work tells whoever is watching."""

from collections.abc import Callable

Progress = Callable[[str, float, float], None]  # stage, done, total


def unwatched(stage: str, done: float, total: float) -> None:
    pass
