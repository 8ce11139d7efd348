"""Sources of the pelvis position and velocity."""

from __future__ import annotations

from collections.abc import Callable

from metatron_envs.arrays import Array, Namespace, namespace_of
from metatron_envs.checks import batched, check_choice
from metatron_envs.episode import Episode
from metatron_envs.robots import Robot
from metatron_envs.sensing.frame import SensorFrame
from metatron_envs.sensing.odometry import Odometry

Localization = Callable[[SensorFrame, Episode], tuple[Array, Array]]
"""Returns the (N, 3) world position and velocity of the pelvis. `episode.step` is 0 after a reset."""


def exact(frame: SensorFrame, episode: Episode) -> tuple[Array, Array]:
    return frame.position_w, frame.velocity_w


class _UserSource:
    def __init__(self, source: Localization) -> None:
        self._source = source

    def __call__(self, frame: SensorFrame, episode: Episode) -> tuple[Array, Array]:
        xp, (position, velocity) = namespace_of(frame.quat_w), self._source(frame, episode)
        every_body = xp.zeros(len(frame.quat_w), 3)
        return (
            every_body + batched(xp, "the position from localization", position, (3,)),
            every_body + batched(xp, "the velocity from localization", velocity, (3,)),
        )


def get_localization(choice: str | Localization, robot: Robot, xp: Namespace) -> Localization:
    if callable(choice):
        return _UserSource(choice)
    check_choice("localization", choice, ("exact", "onboard"))
    return exact if choice == "exact" else Odometry(robot, xp)
