"""One teacher made of two trackers: a precise one, and one that survives strong pushes."""

from __future__ import annotations

import dataclasses

import numpy as np

from metatron_policy.evaluation import Actor

_LEG_JOINTS = 12
_ASTRAY = (0.5, 0.9)
"""The rescuer's say grows from none to all between these."""


@dataclasses.dataclass(frozen=True)
class Rescued:
    """Strong pushes make a tracker sloppy, so that one labels only the states far from the reference."""

    teacher: Actor
    rescuer: Actor

    def __call__(self, observation: dict[str, np.ndarray]) -> np.ndarray:
        speed = np.linalg.norm(observation["lin_vel_h"] - observation["reference_motion"][:, :3], axis=1)
        legs = (observation["joint_pos"] - observation["reference_joint_pos"])[:, :_LEG_JOINTS]
        say = np.interp(speed + 0.5 * np.linalg.norm(legs, axis=1), _ASTRAY, (0, 1))[:, None]
        return (1 - say) * self.teacher(observation) + say * self.rescuer(observation)
