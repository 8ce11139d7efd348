"""Walk forward, stop, and hold the right hand up. Change the skill, its scenarios and its goal.

Score it with `metatron skill score FILE`, and watch it with `metatron view FILE`.
"""

import numpy as np

from metatron_envs import Bench, Tunable
from metatron_envs.skills import GoTo, Hands, InOrder, Stand, Together

TORSO_HEIGHT = 0.8


class WalkForward(GoTo):
    def goal(self, body, memory):
        # Every array has a row for each scenario. A place on the floor is x + iy.
        return body.inputs["distance"] + 0j, 0 * body.heading


class HoldUp(Hands):
    def __init__(self, raise_by):
        super().__init__()
        self.raise_by = raise_by

    def places(self, body, seconds):
        places = super().places(body, seconds) + np.zeros((len(seconds), 1, 1, 1))
        places[:, 0, 1] = (0.25, -0.2, self.raise_by - TORSO_HEIGHT)
        places[:, 0, 1, 2] += body.inputs["height"]
        return places


def skill(speed=Tunable(0.8, 0.4, 1.2), raise_by=Tunable(0.0, -0.05, 0.05)):
    return InOrder(WalkForward(speed=speed), Together(Stand(), HoldUp(raise_by)))


def error(world, scenario, seconds):
    """Metres from the goal, judged over the last second."""
    if seconds < 7:
        return None
    goal = np.stack(np.broadcast_arrays(scenario["distance"] + 0.25, -0.2, scenario["height"]), 1)
    return np.linalg.norm(world.position_w("right_hand") - goal, axis=1)


BENCH = Bench(
    skill,
    scenarios={"distance": np.linspace(0.5, 2.5, 8), "height": np.linspace(0.85, 1.3, 8)},
    error=error,
    tolerance=0.1,
    seconds=8,
)
