"""What the rest of the library needs to know about a body."""

from __future__ import annotations

import dataclasses
import functools
import math
from collections.abc import Iterable, Mapping

import mujoco
import numpy as np

from metatron_envs.files import asset

KEY_BODIES = ("torso", "left_hand", "right_hand", "left_foot", "right_foot")
"""The bodies that a prompt can address, in the order of every prompt array."""

SIDES = {"left": 1, "right": -1}
"""The sign of y on each side, in the order of every pair."""

POSED_BODIES = ("pelvis", *KEY_BODIES)
"""The order of `poses_w` arrays."""


@dataclasses.dataclass(frozen=True)
class Motor:
    torque_limit: float
    speed_limit: float
    armature: float
    kp: float
    kd: float
    scale: float | None = None
    firming: float = 0.0
    """A tracker adds this many times the joint's error to its target, where kp is too soft to stand on."""

    @property
    def action_scale(self) -> float:
        """Radians; by default, the target offset that gives a quarter of the full torque."""
        return self.scale or 0.25 * self.torque_limit / self.kp

    @property
    def lead(self) -> float:
        """Seconds of joint velocity to add to a target, which offset most of the damping."""
        return math.pi / 4 * self.kd / self.kp


@dataclasses.dataclass(frozen=True)
class ContactPoint:
    """A sphere on a link, which rests on a surface when that part bears weight."""

    link: str
    centre: tuple[float, float, float]
    radius: float = 0.0


@dataclasses.dataclass(frozen=True, eq=False)
class Robot:
    name: str
    control_dt: float
    imu_position: tuple[float, float, float]
    """In the pelvis frame."""
    links: Mapping[str, str]
    """The MJCF body behind each of `POSED_BODIES`."""
    limb_links: Mapping[str, str]
    """The bodies whose origins are at `left_hip`, `left_shoulder`, `left_elbow` and their twins."""
    motors: Mapping[str, Motor]
    """By joint name, in the order of actions."""
    default_angles: Mapping[str, float]
    """The nominal pose; joints left out are at zero."""
    contact_points: Mapping[str, ContactPoint]
    """Heels, toes, knees and hands, each left and then right, and last the seat."""
    seat_links: tuple[str, ...]
    """The pelvis and the thighs."""
    limb_room: tuple[float, float]
    """How much wider than a human's it keeps its feet, in metres, and its hanging arms, in radians."""
    size: float = 1.0
    """Its lengths, as a multiple of the G1's."""
    is_character: bool = False
    """It exists only in simulation: it senses every link and the terrain, without noise."""
    minor_joints: Mapping[str, float] = dataclasses.field(default_factory=dict)
    """Words in the names of joints that do little for balance. A tracker leaves those to the reference,
    and inverse kinematics gives their posture at least this weight."""
    reduced_variants: Mapping[int, tuple[str, ...]] = dataclasses.field(default_factory=dict)
    """By joint count, the joints that the maker's smaller variants lack."""
    menagerie_name: str | None = None
    extra_meshes: Mapping[str, tuple[str, tuple[float, float, float]]] = dataclasses.field(
        default_factory=dict
    )
    """The maker's meshes that are not links: the link that carries each, and where."""

    def spec(self) -> mujoco.MjSpec:
        return mujoco.MjSpec.from_file(str(asset("robots", f"{self.name}.xml")))

    @functools.cached_property
    def model(self) -> mujoco.MjModel:
        """The body alone, without motors or floor, for kinematics."""
        return self.spec().compile()

    @functools.cached_property
    def joint_names(self) -> tuple[str, ...]:
        return tuple(self.motors)

    @property
    def joint_count(self) -> int:
        return len(self.motors)

    @functools.cached_property
    def body_names(self) -> tuple[str, ...]:
        """Every link, the pelvis first."""
        return tuple(self.model.body(i).name for i in range(1, self.model.nbody))

    @functools.cached_property
    def posed_body_indices(self) -> list[int]:
        """Where each of `POSED_BODIES` is in `body_names`."""
        return [self.body_names.index(self.links[name]) for name in POSED_BODIES]

    @property
    def major_joints(self) -> list[int]:
        names = enumerate(self.joint_names)
        return [index for index, name in names if not any(word in name for word in self.minor_joints)]

    def per_joint(self, field: str) -> np.ndarray:
        """One `Motor` field for every joint."""
        return np.array([getattr(motor, field) for motor in self.motors.values()])

    @property
    def joint_range(self) -> np.ndarray:
        return self.model.jnt_range[1:].copy()

    @property
    def default_joint_pos(self) -> np.ndarray:
        return np.array([self.default_angles.get(name, 0.0) for name in self.joint_names])

    @functools.cached_property
    def mirror_map(self) -> tuple[np.ndarray, np.ndarray]:
        """`joint_pos[order] * sign` is the pose reflected left to right."""
        about_y = np.abs(self.model.jnt_axis[1:, 1]) > 0.5
        return np.array(mirror_order(self.joint_names)), np.where(about_y, 1.0, -1.0)


def mirror_order(names: Iterable[str]) -> list[int]:
    """For each name, the index of its twin on the other side."""
    names, other = list(names), {"left": "right", "right": "left"}
    return [names.index("_".join(other.get(word, word) for word in name.split("_"))) for name in names]
