"""What the robot knows of itself: all that a skill may read."""

from __future__ import annotations

import dataclasses

from metatron_envs.arrays import Array, Namespace, namespace_of
from metatron_envs.checks import check_choice
from metatron_envs.episode import Episode
from metatron_envs.robots import POSED_BODIES, Robot


@dataclasses.dataclass(slots=True)
class BodyState:
    """Arrays have a batch axis in a `Skill`, and none in a plain function."""

    robot: Robot
    episode: Episode
    joint_pos: Array
    joint_vel: Array
    poses_w: Array
    """(6, 3, 3) poses of the pelvis, torso, hands and feet, by kinematics on the measured joints."""
    velocity_w: Array
    ang_vel_b: Array
    gravity_b: Array
    heading: Array
    heading_rotation: Array
    """`vectors_w @ heading_rotation` is in the heading frame."""
    ground: Array
    """The terrain's height under the pelvis. A robot cannot sense it, and takes it for 0."""
    inputs: dict[str, Array]
    """What the task asks for, such as a steering command."""

    @property
    def xp(self) -> Namespace:
        return namespace_of(self.joint_pos)

    @property
    def time(self) -> Array:
        """Seconds since the episode began."""
        return self.xp.floats(self.episode.step) * self.robot.control_dt

    def position_w(self, body: str = "pelvis") -> Array:
        check_choice("body", body, POSED_BODIES)
        return self.poses_w[..., POSED_BODIES.index(body), 0, :]

    def input(self, name: str, instead: str) -> Array:
        """One of the task's inputs. If it has no such input, the error advises `instead`."""
        if name not in self.inputs:
            raise ValueError(f"This task gives no {name}; write {instead}")
        return self.inputs[name]

    def to_heading(self, vector_w: Array) -> Array:
        """A world vector of length 2 or 3, in the heading frame."""
        size = vector_w.shape[-1]
        return (vector_w[..., None, :] @ self.heading_rotation[..., :size, :size])[..., 0, :]

    def one(self, index: int) -> BodyState:
        """One body's state, without the batch axis."""
        episode = self.episode
        arrays = {field.name: getattr(self, field.name)[index] for field in dataclasses.fields(self)[2:-1]}
        return BodyState(
            robot=self.robot,
            episode=Episode(
                episode.seed[index], episode.number[index], episode.step[index], episode.key[index]
            ),
            inputs={key: value[index] for key, value in self.inputs.items()},
            **arrays,
        )
