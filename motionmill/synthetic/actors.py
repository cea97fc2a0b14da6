"""Who a synthetic person is: build, looks, manner and favourite spot."""

import colorsys
from dataclasses import dataclass
from random import Random
from typing import Self

Rgb = tuple[int, int, int]

_SKINS = ((244, 205, 178), (228, 180, 144), (205, 152, 114), (172, 120, 86), (140, 94, 66))
_HAIRS = ((28, 24, 22), (66, 44, 30), (104, 70, 40), (128, 62, 34), (160, 126, 72))


@dataclass(frozen=True)
class Actor:
    """A synthetic person. `girth`, `pace` and `amplitude` are factors around 1."""

    seed: int
    height_m: float
    girth: float
    skin: Rgb
    hair: Rgb
    shirt: Rgb
    trousers: Rgb
    long_hair: bool
    long_sleeves: bool
    pace: float
    amplitude: float
    left_handed: bool
    offset_m: float
    distance_m: float
    facing_deg: float

    @classmethod
    def random(cls, seed: int) -> Self:
        """The same seed always gives the same actor, in the same room."""
        rng = Random(f"actor {seed}")
        return cls(
            seed=seed,
            height_m=rng.uniform(1.55, 1.9),
            girth=rng.uniform(0.9, 1.2),
            skin=rng.choice(_SKINS),
            hair=rng.choice(_HAIRS),
            shirt=random_colour(rng, saturation=(0.5, 0.85), value=(0.45, 0.85)),
            trousers=random_colour(rng, saturation=(0.2, 0.6), value=(0.2, 0.4)),
            long_hair=rng.random() < 0.4,
            long_sleeves=rng.random() < 0.4,
            pace=rng.uniform(0.8, 1.25),
            amplitude=rng.uniform(0.8, 1.1),
            left_handed=rng.random() < 0.3,
            offset_m=rng.uniform(-0.4, 0.4),
            distance_m=rng.uniform(3.6, 4.2),
            facing_deg=rng.uniform(-20, 20),
        )


def random_colour(rng: Random, saturation: tuple[float, float], value: tuple[float, float]) -> Rgb:
    """Any hue, with saturation and value drawn from the given ranges."""
    red, green, blue = colorsys.hsv_to_rgb(
        rng.random(), rng.uniform(*saturation), rng.uniform(*value)
    )
    return round(255 * red), round(255 * green), round(255 * blue)
