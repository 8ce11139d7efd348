"""Reference-tracking pipelines: a kinematic planner writes a whole motion, and a dense tracker follows it.

They stand in for the paper's ARDY and SONIC, which are other systems. They do PushTest and ReachGrid.
"""

from __future__ import annotations

import functools
from typing import Any

import numpy as np
from gymnasium.vector import VectorWrapper

from metatron_envs.geometry import direction, heading_quat, heading_rotation, quat_multiply, to_complex
from metatron_envs.motions import Clip, MotionLibrary
from metatron_envs.motions.synthesis.reaching import reach_to
from metatron_envs.motions.synthesis.walks import march_at
from metatron_envs.robots import Robot
from metatron_envs.skills.steer import stance_of
from metatron_envs.tasks.push_test import PushTest
from metatron_envs.tasks.reach_grid import ReachGrid
from metatron_envs.tasks.tracking import Tracking, leashed
from metatron_policy.runtime import load

PIPELINES = {
    "planner": ("g1-tracker", False),
    "planner-ik": ("g1-tracker", True),
    "planner-specialist": ("g1-locomotion", True),
}
"""The tracker of each, and whether inverse kinematics fits the reach to its target."""
_STORED_HEIGHTS = np.linspace(0.2, 1.35, 12)
"""Without inverse kinematics, the planner plays its stored reach to the nearest of these heights."""

_march, _reach = functools.lru_cache(16)(march_at), functools.lru_cache(256)(reach_to)


class _Planned(VectorWrapper):
    """Adds the keys of `Tracking`, for motions that are planned at a reset from what the body senses."""

    def __init__(self, envs: Any, with_ik: bool) -> None:
        super().__init__(envs)
        self._simulation, self._with_ik = envs.unwrapped.simulation, with_ik
        if not isinstance(self._simulation.task, PushTest | ReachGrid):
            raise ValueError("The planners do only PushTest and ReachGrid")

    def _plan(self, robot: Robot, place: complex, heading: float, inputs: dict[str, np.ndarray]) -> Clip:
        if "target_w" in inputs:
            # Rounded to the centimetre, so that the grid's repeats share a plan.
            goal, height = (
                np.round(to_complex(inputs["target_w"]) / direction(heading), 2),
                inputs["target_w"][2],
            )
            nearest = _STORED_HEIGHTS[np.abs(_STORED_HEIGHTS - height).argmin()]
            height = round(float(height), 2) if self._with_ik else nearest
            clip, place = _reach(robot, complex(goal), height, "left" if inputs["side"] > 0 else "right"), 0j
        else:
            heading = float(inputs["facing"])
            clip = _march(robot, round(float(abs(to_complex(inputs["velocity_w"]))), 2), PushTest.seconds + 1)
        qpos = clip.qpos.copy()
        qpos[:, :3] = qpos[:, :3] @ heading_rotation(np.array(-heading)) + (place.real, place.imag, 0)
        qpos[:, 3:7] = quat_multiply(heading_quat(np.array(heading)), qpos[:, 3:7])
        return Clip(qpos, clip.fps)

    def reset(self, **arguments: Any) -> tuple[Any, dict[str, Any]]:
        observation, info = self.env.reset(**arguments)
        simulation, body = self._simulation, self._simulation.body
        plans = [
            self._plan(body.robot, place, body.heading[index], body.one(index).inputs)
            for index, place in enumerate(stance_of(body))
        ]
        self._tracking = Tracking(MotionLibrary(plans, body.robot))
        self._tracking.setup(body.robot, simulation.count, simulation.xp)
        lengths = self._tracking.library.lengths
        self._memory = self._tracking.start_at(np.cumsum(lengths) - lengths).memory
        return {**observation, **self._tracking.observe(body, self._memory)}, info

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        observation, reward, terminated, truncated, info = self.env.step(actions)
        memory, body = self._memory, self._simulation.body
        frame = memory["frame"] = np.minimum(memory["frame"] + 1, memory["last_frame"])
        # After a push, the walk goes on from where the body is.
        if isinstance(self._simulation.task, PushTest):
            memory["offset_w"] = leashed(
                memory["offset_w"], self._tracking.tables.qpos[frame], body.position_w()
            )
        return {**observation, **self._tracking.observe(body, memory)}, reward, terminated, truncated, info


class Pipeline:
    """For `evaluate`, which calls `attach`. Only each body's first episode is planned."""

    def __init__(self, name: str) -> None:
        tracker, self._with_ik = PIPELINES[name]
        self._tracker = load(tracker)
        self.name, self.sha256 = name, self._tracker.sha256

    def attach(self, envs: Any) -> Any:
        return _Planned(envs, self._with_ik)

    def __call__(self, observation: Any) -> Any:
        return self._tracker(observation)
