"""Flesh, clothes and a face for a skeleton."""

from dataclasses import dataclass

from motionmill.synthetic.actors import Actor, Rgb
from motionmill.synthetic.skeleton import SIDES

_SHOE = (38, 34, 34)
_EYE_WHITE = (236, 232, 226)
_IRIS = (30, 22, 20)


@dataclass(frozen=True)
class Part:
    """The convex hull of balls centred on named skeleton points."""

    colour: Rgb
    radii_m: dict[str, float]


def body_parts(actor: Actor) -> list[Part]:
    def part(colour: Rgb, girth: float = 1, side: str = "", /, **radii: float) -> Part:
        """Radii are shares of body height."""
        prefix = f"{side}_" if side else ""
        scale_m = girth * actor.height_m
        return Part(colour, {prefix + name: radius * scale_m for name, radius in radii.items()})

    def both_sides(**radii: float) -> dict[str, float]:
        return {f"{side}_{name}": radius for side in SIDES for name, radius in radii.items()}

    skin, girth = actor.skin, actor.girth
    arm = actor.shirt if actor.long_sleeves else skin
    lips = (round(0.75 * skin[0]), round(0.45 * skin[1]), round(0.5 * skin[2]))
    parts = [
        part(actor.trousers, girth, **both_sides(hip=0.044, waist=0.04)),
        part(actor.shirt, girth, **both_sides(chest=0.052, waist=0.048, shoulder=0.022)),
        part(skin, neck=0.027, collar=0.027),
        part(actor.hair, crown=0.056, **({"nape": 0.056} if actor.long_hair else {})),
        part(skin, skull=0.048, chin=0.031),
        part(skin, bridge=0.004, nose=0.01),
        part(lips, left_lip=0.004, right_lip=0.004),
    ]
    for side in SIDES:
        parts += [
            part(skin, 1, side, ear=0.011),
            part(_EYE_WHITE, 1, side, inner_eye=0.004, outer_eye=0.004),
            part(_IRIS, 1, side, eye=0.005),
            part(actor.hair, 1, side, inner_brow=0.002, outer_brow=0.002),
            part(actor.shirt, girth, side, shoulder=0.031, sleeve=0.029),
            part(arm, girth, side, sleeve=0.025, elbow=0.022),
            part(arm, girth, side, elbow=0.022, wrist=0.015),
            part(skin, 1, side, wrist=0.014, palm=0.021, fingers=0.012),
            part(actor.trousers, girth, side, hip=0.046, knee=0.033),
            part(actor.trousers, girth, side, knee=0.033, ankle=0.021),
            part(_SHOE, 1, side, heel=0.023, toe=0.017),
        ]
    return parts
