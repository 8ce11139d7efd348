"""Wave the right hand above the shoulder while walking."""

import numpy as np

from metatron_envs import Bench, Tunable
from metatron_envs.skills import Hands, Steer, Together

CENTER = np.array([0.18, -0.26, 0.4])  # From the torso; the shoulder is 0.25 m up.
SWING = 0.17  # Metres to each side.


def wave(rate, seconds):
    return SWING * np.sin(2 * np.pi * rate * seconds)[..., None] * (0, 1, 0)


class Walk(Steer):
    def command(self, body, memory):
        return body.inputs["speed"][:, None] * (1, 0), 0 * body.heading


class Wave(Hands):
    def __init__(self, push, gain):
        super().__init__()
        self.push, self.gain = push, gain

    def places(self, body, seconds):
        places = super().places(body, seconds) + np.zeros((*seconds.shape, 1, 1))
        swing = wave(body.inputs["rate"][:, None], seconds)
        places[:, :, 1] = CENTER + self.gain * swing
        places[:, :, 1, 0] += self.push * body.inputs["speed"][:, None]  # The hand trails.
        return places


def skill(push=Tunable(0.05, 0.0, 0.1), gain=Tunable(1.0, 0.8, 1.4)):
    return Together(Walk(), Wave(push, gain))


def error(world, scenario, seconds):
    """The worse of the hand's miss, as a share of SWING, and the velocity's, of the speed."""
    if seconds < 2:
        return None
    hand = world.position_w("right_hand") - world.position_w("torso")
    waving = np.linalg.norm(hand - CENTER - wave(scenario["rate"], seconds), axis=1) / SWING
    walking = np.linalg.norm(world.qvel[:, :2] / scenario["speed"][:, None] - (1, 0), axis=1)
    return np.maximum(waving, walking)


BENCH = Bench(
    skill,
    scenarios={"speed": np.linspace(0.5, 0.9, 6), "rate": np.linspace(0.5, 0.8, 6)},
    error=error,
    tolerance=0.5,  # A still hand scores 0.6 or more, and standing still 1.
    seconds=6,
)
