"""Skills that take their goals from a clip: as dense targets, or as a style."""

from __future__ import annotations

import functools
from pathlib import Path

import numpy as np

from metatron_envs.arrays import Array, Constant, Memory
from metatron_envs.checks import check_number
from metatron_envs.files import asset
from metatron_envs.geometry import (
    direction,
    from_complex,
    heading_rotation,
    quat_heading,
    to_complex,
    translated,
)
from metatron_envs.motions.clip import Clip
from metatron_envs.motions.library import check_robot
from metatron_envs.prompts import Prompt, Targets
from metatron_envs.prompts.forms import MASKS, SLOT_SECONDS
from metatron_envs.robots.posing import pose_robot
from metatron_envs.sensing.body import BodyState
from metatron_envs.skills.base import Skill
from metatron_envs.skills.leash import leash_pull


@functools.cache
def skill_clip(name: str, robot: str = "g1") -> Clip:
    path = asset("motions", f"{robot}-skills", f"{name}.npz")
    if not path.is_file():
        others = sorted(other.stem for other in path.parent.glob("*.npz"))
        raise ValueError(f"The {robot} has no {name}; it has: {', '.join(others)}")
    return Clip.load(path)


def _as_clip(clip: Clip | str | Path) -> Clip:
    return clip if isinstance(clip, Clip) else Clip.load(clip)


@functools.lru_cache(maxsize=64)
def _poses_from_origin(clip: Clip) -> Constant:
    qpos = clip.at_rate(1 / clip.robot.control_dt).qpos
    poses = pose_robot(clip.robot, qpos).poses_w
    poses[:, :, 0, :2] -= qpos[0, :2]
    return Constant(poses @ heading_rotation(quat_heading(qpos[0, 3:7])))


class Play(Skill):
    """Follow a clip's torso, hands and feet, from where the robot stands and the way it faces."""

    def __init__(self, clip: Clip | str | Path) -> None:
        self._clip = _as_clip(clip)

    def _poses(self, body: BodyState) -> Array:
        check_robot(self._clip.name, self._clip.robot_name, body.robot)
        return _poses_from_origin(self._clip)[body.xp]

    def start(self, body: BodyState) -> Memory:
        origin = body.position_w() + 0
        origin[:, 2] = body.ground
        return {"frame": 0 * body.episode.step, "origin_w": origin, "turn": body.heading_rotation.mT}

    def prompt(self, body: BodyState, memory: Memory) -> Prompt:
        xp, dt, frame = body.xp, body.robot.control_dt, memory["frame"][:, None]
        due, path = xp.concat([frame, frame + xp.integers(SLOT_SECONDS[xp] / dt + 0.5)], 1), self._poses(body)
        poses = translated(
            path[due.clip(0, len(path) - 1)] @ memory["turn"][:, None, None], memory["origin_w"]
        )
        pull = leash_pull(to_complex(poses[:, 0, 0, 0]), to_complex(body.position_w()))
        pull = xp.stack([pull.real, pull.imag, 0 * pull.real], -1)
        memory.update(frame=memory["frame"] + 1, origin_w=memory["origin_w"] + pull)
        return Prompt(world=Targets(translated(poses[:, 1:, 1:], pull), MASKS["dense"][xp], SLOT_SECONDS[xp]))

    def done(self, body: BodyState, memory: Memory) -> Array:
        return memory["frame"] >= len(self._poses(body)) - 1

    def torso_height(self, body: BodyState, memory: Memory) -> Array:
        return 0 * body.heading


class _Trick(Play):
    """Plays a shipped clip, that of whichever body it is given."""

    _name: str

    def __init__(self) -> None:
        pass

    def _poses(self, body: BodyState) -> Array:
        return _poses_from_origin(skill_clip(self._name, body.robot.name))[body.xp]


class Roll(_Trick):
    """A front roll, from a stand to a stand."""

    _name = "roll"


class Cartwheel(_Trick):
    """SOMA's cartwheel to the left."""

    _name = "cartwheel"


class Backflip(_Trick):
    """SOMA's backflip, from a stand to a stand."""

    _name = "backflip"


class Slide(_Trick):
    """SOMA's run-up, dive and slide on the chest, over about 8 m. `Rise` stands up again."""

    _name = "slide"


class Styled(Skill):
    """Go straight on at `speed`, in the manner of five frames from the middle of a clip."""

    def __init__(self, clip: Clip | str | Path, speed: float, lead_in: float = 0.5) -> None:
        """For the first `lead_in` seconds the robot is left to take up the posture."""
        check_number("speed", speed)
        check_number("lead_in", lead_in, 0)
        self._clip = _as_clip(clip)
        poses, velocities = self._clip.key_frames()
        frames = (np.linspace(0.3, 0.75, 5) * len(poses)).astype(int)
        self.speed, self._lead_in, self._style = (
            speed,
            lead_in,
            Prompt.style(poses[frames], velocities[frames]),
        )

    def start(self, body: BodyState) -> Memory:
        check_robot(self._clip.name, self._clip.robot_name, body.robot)
        return {"began": body.time, "facing": body.heading}

    def prompt(self, body: BodyState, memory: Memory) -> Prompt:
        speed = self.speed * (2 * (body.time - memory["began"] - self._lead_in)).clip(0.0, 1.0)
        velocity = from_complex(speed * direction(memory["facing"] - body.heading))
        return self._style | Prompt.velocity(velocity) | Prompt.target("torso", heading=memory["facing"])

    def torso_height(self, body: BodyState, memory: Memory) -> Array:
        return 0 * body.heading


class Crawl(Styled):
    """Get down, and go on hands and knees. `Rise` stands up again."""

    def __init__(self, speed: float = 0.3) -> None:
        super().__init__(skill_clip("crawl"), speed, lead_in=2.0)


class Sneak(Styled):
    def __init__(self, speed: float = 0.45) -> None:
        super().__init__(skill_clip("sneak"), speed)

    def torso_height(self, body: BodyState, memory: Memory) -> Array:
        return Skill.torso_height(self, body, memory) - 0.15
