"""One teacher made of two trackers: a precise one, and one that survives strong pushes."""

from __future__ import annotations

import dataclasses

import numpy as np

from metatron_envs.geometry import norm
from metatron_policy.evaluation import Actor

_LEGS, _WAIST = np.s_[:, :12], np.s_[:, 12:15]
_ASTRAY = (0.65, 1.0)
"""The rescuer's say grows from none to all between these."""


@dataclasses.dataclass(frozen=True)
class Rescued:
    """Strong pushes make a tracker sloppy, so that one labels only the states far from the reference."""

    teacher: Actor
    rescuer: Actor

    def __call__(self, observation: dict[str, np.ndarray]) -> np.ndarray:
        wanted = observation["reference_motion"]
        astray = (
            norm(observation["lin_vel_h"] - wanted[:, :3])
            + 0.5 * norm((observation["joint_pos"] - observation["reference_joint_pos"])[_LEGS])
            # A push on the torso bends the waist before it moves the pelvis.
            + 0.15 * norm((observation["joint_vel"] - observation["reference_joint_vel"])[_WAIST])
            + 0.1 * norm(observation["ang_vel_b"] - wanted[:, 3:6])
            # Fast steps and turns are followed less closely at the best of times.
            - 0.8 * (norm(wanted[:, :2]) - 1.1).clip(0)
            - 0.15 * abs(wanted[:, 5])
        )
        say = ((astray - _ASTRAY[0]) / (_ASTRAY[1] - _ASTRAY[0])).clip(0, 1)[:, None]
        return (1 - say) * self.teacher(observation) + say * self.rescuer(observation)
