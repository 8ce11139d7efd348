"""Walk under a bar without touching it, and stand tall again beyond it."""

import numpy as np

from metatron_envs import Bench, Box, Tunable
from metatron_envs.skills import Crouch

TORSO_HEIGHT, HEAD_ABOVE_TORSO = 0.8, 0.49
BAR_SIZE = (0.06, 2.0, 0.06)
BEYOND = 0.9  # Metres past the bar at which to stop.


class Duck(Crouch):
    def __init__(self, speed, margin):
        super().__init__()
        self.pace, self.margin = speed, margin

    def command(self, body, memory):
        to_go = -body.position_w("torso")[:, :2]
        to_go[:, 0] += body.inputs["distance"] + BEYOND
        return np.clip(2 * to_go, -self.pace, self.pace), 0 * body.heading

    def heights(self, body, memory):
        past = body.position_w("torso")[:, 0] - body.inputs["distance"]
        low = body.inputs["underside"] - HEAD_ABOVE_TORSO - self.margin
        return np.where((past > -1.1) & (past < 0.3), low, TORSO_HEIGHT)


def skill(speed=Tunable(0.6, 0.4, 0.9), margin=Tunable(0.06, 0.0, 0.12)):
    return Duck(speed, margin)


def bar(distance, underside):
    center = (distance, 0, underside + BAR_SIZE[2] / 2)
    return [Box(center, BAR_SIZE, 0)]


def error(world, scenario, seconds):
    """Metres from standing tall beyond the bar, in the last second; height counts threefold."""
    if seconds < 7:
        return None
    x, y, z = world.position_w("torso").T
    return np.linalg.norm([x - scenario["distance"] - BEYOND, y, 3 * (z - TORSO_HEIGHT)], axis=0)


BENCH = Bench(
    skill,
    scenarios={"distance": np.linspace(1.2, 2.0, 6), "underside": np.linspace(1.11, 1.21, 6)},
    error=error,
    tolerance=0.12,
    seconds=8,
    scene=bar,
    may_touch_scene=False,
)
