"""Draw a circle in the air with the right hand while standing."""

import numpy as np

from metatron_envs import Bench, Tunable
from metatron_envs.skills import Hands, Stand, Together

CENTER = np.array([0.27, -0.2, 0.22])  # From the torso.


def circle(radius, period, seconds):
    """The moving point's offset from the center, in the upright plane before the robot."""
    angle = 2 * np.pi * seconds / period
    return np.stack([0 * angle, radius * np.cos(angle), radius * np.sin(angle)], -1)


class Draw(Hands):
    def __init__(self, lead, gain):
        super().__init__()
        self.lead, self.gain = lead, gain

    def places(self, body, seconds):
        places = super().places(body, seconds) + np.zeros((*seconds.shape, 1, 1))
        radius, period = body.inputs["radius"][:, None], body.inputs["period"][:, None]
        places[:, :, 1] = CENTER + circle(self.gain * radius, period, seconds + self.lead)
        return places


def skill(lead=Tunable(0.0, -0.05, 0.15), gain=Tunable(1.0, 0.8, 1.3)):
    return Together(Stand(), Draw(lead, gain))


def error(world, scenario, seconds):
    """Metres from the moving point, once the hand has had time to get there."""
    if seconds < 2:
        return None
    hand = world.position_w("right_hand") - world.position_w("torso")
    goal = CENTER + circle(scenario["radius"], scenario["period"], seconds)
    return np.linalg.norm(hand - goal, axis=1)


BENCH = Bench(
    skill,
    scenarios={"radius": np.linspace(0.1, 0.15, 6), "period": np.linspace(2, 4, 6)},
    error=error,
    tolerance=0.05,  # Half the smallest radius, so a still hand fails.
    seconds=6,
)
