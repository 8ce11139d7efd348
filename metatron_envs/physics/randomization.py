"""Randomised physics: the paper's Appendix E, and action delay."""

from __future__ import annotations

import dataclasses
import math

from metatron_envs.arrays import Array, Constant, namespace_of
from metatron_envs.checks import check_number
from metatron_envs.episode import Episode
from metatron_envs.physics.model import FLOOR_FRICTION
from metatron_envs.robots import Robot

LONGEST_DELAY = 0.1
_KICK_WINDOW = 2.0
_KICK = Constant([0.5, 0.5, 0.2, 0.52, 0.52, 0.78])
_TORSO_COM = Constant([0.025, 0.05, 0.05])


@dataclasses.dataclass(slots=True)
class Variation:
    """One episode's physics, a row for each body."""

    friction: Array
    restitution: Array
    delay: Array
    hand_mass: Array
    """(N, 2) kilograms added."""
    torso_com: Array
    """(N, 3) metres added."""
    action_offset: Array
    """(N, joints) radians added to every target."""


@dataclasses.dataclass(frozen=True)
class Randomization:
    """Ranges from which each episode draws its physics."""

    share: float = 1.0
    """The share of episodes that are varied; the rest keep the nominal physics and get no kicks."""
    friction: tuple[float, float] = (0.3, 1.6)
    restitution: tuple[float, float] = (0.0, 0.5)
    delay: tuple[float, float] = (0.0, 0.02)
    """Seconds, rounded to whole physics steps."""
    hand_mass: tuple[float, float] = (0.001, 1.0)
    """Kilograms added to each hand, log-uniform."""
    torso_com: float = 1.0
    """Times +-(2.5, 5, 5) cm."""
    action_offset: float = 0.025
    kicks: float = 1.0
    """Times the paper's velocity kicks (+-0.5 m/s in the plane), which come every 1-3 s."""

    def __post_init__(self) -> None:
        check_number("share", self.share, 0, 1)
        for name in ("torso_com", "action_offset", "kicks"):
            check_number(name, getattr(self, name), 0)
        bounds = {
            "friction": (0.01, 5),
            "restitution": (0, 0.9),
            "delay": (0, LONGEST_DELAY),
            "hand_mass": (1e-9, 10),
        }
        for name, (lowest, highest) in bounds.items():
            low, high = getattr(self, name)
            check_number(f"{name}[0]", low, lowest, highest)
            check_number(f"{name}[1]", high, low, highest)

    def _varied(self, episode: Episode) -> Array:
        return namespace_of(episode.key).floats(episode.uniform("varied", 1) < self.share)

    def draw(self, episode: Episode, robot: Robot) -> Variation:
        xp, varied = namespace_of(episode.key), self._varied(episode)
        lightest, heaviest = map(math.log, self.hand_mass)

        def between(name: str, low: float, high: float, size: int = 1) -> Array:
            return low + (high - low) * episode.uniform(name, size)

        return Variation(
            friction=FLOOR_FRICTION + varied * (between("friction", *self.friction) - FLOOR_FRICTION),
            restitution=varied * between("restitution", *self.restitution),
            delay=varied * between("delay", *self.delay),
            hand_mass=varied * xp.exp(between("hand mass", lightest, heaviest, 2)),
            torso_com=varied * self.torso_com * _TORSO_COM[xp] * episode.signed("torso com", 3),
            action_offset=varied * self.action_offset * episode.signed("action offset", robot.joint_count),
        )

    def kick(self, episode: Episode, robot: Robot) -> Array:
        """(N, 6) to add to the pelvis velocity now; zero for most bodies."""
        xp, window = namespace_of(episode.key), round(_KICK_WINDOW / robot.control_dt)
        draws = episode.signed("kick", 7, episode.step // window)
        # One kick in the second half of each window leaves gaps of 1-3 s.
        due = episode.step % window == xp.integers(window * (0.75 + 0.25 * draws[:, 6]))
        return draws[:, :6] * _KICK[xp] * (self.kicks * self._varied(episode) * due[:, None])
