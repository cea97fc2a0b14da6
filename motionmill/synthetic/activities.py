"""Six endless movements, each a posture as a function of time, performed right-handed."""

import math
from collections.abc import Callable

from motionmill.synthetic.skeleton import Limb, Posture


def wave(time_s: float, amplitude: float) -> Posture:
    bend_deg = 80 + 32 * amplitude * _swing(time_s, period_s=0.8)
    return Posture(right_arm=Limb(15, 80 * amplitude, twist_deg=85, bend_deg=bend_deg))


def squat(time_s: float, amplitude: float) -> Posture:
    effort = amplitude * _rise(time_s, period_s=2.2)
    arm = Limb(10 + 90 * effort, outward_deg=14, bend_deg=20)
    leg = Limb(70 * effort, outward_deg=7, bend_deg=115 * effort, turnout_deg=28)
    return Posture(arm, arm, leg, leg, lean_deg=28 * effort, nod_deg=-22 * effort)


def walk(time_s: float, amplitude: float) -> Posture:
    """Pace from side to side, turning by way of the camera so the face stays visible."""
    stride_s, lap_s = 1.1, 4.4

    def arm(at_s: float) -> Limb:
        swing = amplitude * _swing(at_s, stride_s)
        return Limb(-26 * swing, outward_deg=9, bend_deg=25 - 12 * swing)

    def leg(at_s: float) -> Limb:
        lift = max(0, _swing(at_s + stride_s / 3, stride_s))
        forward_deg = 6 + 24 * amplitude * _swing(at_s, stride_s)
        return Limb(forward_deg, outward_deg=2, bend_deg=6 + 48 * lift**2)

    other_s = time_s + stride_s / 2
    return Posture(
        arm(time_s),
        arm(other_s),
        leg(time_s),
        leg(other_s),
        lean_deg=3,
        offset_m=0.5 * _swing(time_s, lap_s),
        facing_deg=50 * math.tanh(3 * _swing(time_s + lap_s / 4, lap_s)),
    )


def jumping_jacks(time_s: float, amplitude: float) -> Posture:
    spread = amplitude * _rise(time_s, period_s=1.2)
    arm = Limb(5, outward_deg=12 + 130 * spread, twist_deg=80, bend_deg=8 + 15 * spread)
    leg = Limb(4, outward_deg=2 + 16 * spread, bend_deg=8)
    return Posture(arm, arm, leg, leg, hop_m=0.07 * _rise(time_s, period_s=0.6))


def drink(time_s: float, amplitude: float) -> Posture:
    # The cap holds the hand at the mouth; a larger amplitude holds it there longer.
    lift = min(1, 1.4 * amplitude * _rise(time_s, period_s=2.6))
    arm = Limb(10 + 40 * lift, outward_deg=12, twist_deg=-20 - 16 * lift, bend_deg=70 + 62 * lift)
    return Posture(right_arm=arm, nod_deg=-12 * lift)


def bow(time_s: float, amplitude: float) -> Posture:
    lean_deg = 60 * amplitude * _rise(time_s, period_s=2.5)
    arm = Limb(0.7 * lean_deg, outward_deg=11, bend_deg=10)
    leg = Limb(0.15 * lean_deg, outward_deg=3)
    return Posture(arm, arm, leg, leg, lean_deg=lean_deg, nod_deg=-0.5 * lean_deg)


def _swing(time_s: float, period_s: float) -> float:
    """Between -1 and 1."""
    return math.sin(math.tau * time_s / period_s)


def _rise(time_s: float, period_s: float) -> float:
    """From 0 to 1 and back."""
    return math.sin(math.pi * time_s / period_s) ** 2


MOVEMENTS: dict[str, Callable[[float, float], Posture]] = {
    movement.__name__: movement for movement in (wave, squat, walk, jumping_jacks, drink, bow)
}
ACTIVITIES = tuple(MOVEMENTS)
