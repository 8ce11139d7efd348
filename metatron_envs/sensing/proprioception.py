"""Turns sensor frames into a `BodyState`, and that into observation keys."""

from __future__ import annotations

from metatron_envs.arrays import Array, Namespace
from metatron_envs.episode import Episode
from metatron_envs.fusing import Fixed, fused
from metatron_envs.geometry import heading_rotation, quat_axes, quat_heading, translated
from metatron_envs.robots import Robot
from metatron_envs.robots.kinematics import Kinematics
from metatron_envs.sensing.body import BodyState
from metatron_envs.sensing.frame import SensorFrame
from metatron_envs.sensing.localization import Localization

HISTORY_KEYS = ("joint_pos", "joint_vel", "gravity_b", "ang_vel_b", "lin_vel_h", "last_action")
"""What one entry of `history` holds, in order."""


class Proprioception(Fixed):
    def __init__(self, robot: Robot, xp: Namespace) -> None:
        self._robot = robot
        self._kinematics = Kinematics(robot, xp)
        self._nominal = xp.floats(robot.default_joint_pos)

    def sense(
        self, frame: SensorFrame, localize: Localization, episode: Episode, inputs: dict[str, Array]
    ) -> BodyState:
        position_w, velocity_w = localize(frame, episode)
        poses_w, gravity_b, heading, rotation = self._posed(frame.joint_pos, frame.quat_w, position_w)
        return BodyState(
            robot=self._robot,
            episode=episode,
            joint_pos=frame.joint_pos,
            joint_vel=frame.joint_vel,
            poses_w=poses_w,
            velocity_w=velocity_w,
            ang_vel_b=frame.ang_vel_b,
            gravity_b=gravity_b,
            heading=heading,
            heading_rotation=rotation,
            ground=0 * heading if frame.surroundings is None else frame.surroundings.heights[:, -1],
            inputs=inputs,
        )

    @fused
    def _posed(self, joint_pos: Array, quat_w: Array, position_w: Array) -> tuple[Array, ...]:
        axes, heading = quat_axes(quat_w), quat_heading(quat_w)
        return (
            self._kinematics(position_w, axes, joint_pos),
            -axes[:, :, 2],
            heading,
            heading_rotation(heading),
        )

    @fused
    def observe(self, body: BodyState, last_action: Array) -> dict[str, Array]:
        """Every array is new, so a caller may keep or change it."""
        count = len(last_action)
        from_pelvis = translated(body.poses_w[:, 1:], -body.poses_w[:, 0, 0])
        return {
            "joint_pos": body.joint_pos - self._nominal,
            "joint_vel": body.joint_vel + 0,
            "gravity_b": body.gravity_b + 0,
            "ang_vel_b": body.ang_vel_b + 0,
            "lin_vel_h": body.to_heading(body.velocity_w),
            "last_action": last_action + 0,
            "body_poses_h": (from_pelvis.reshape(count, -1, 3) @ body.heading_rotation).reshape(count, -1),
        }
