"""`Tracking`: follow a reference motion."""

from __future__ import annotations

import dataclasses
import math

import numpy as np

from metatron_envs.arrays import Array, Constant, Memory, Namespace, namespace_of
from metatron_envs.checks import check_flag, check_integer, check_number
from metatron_envs.episode import Episode
from metatron_envs.fusing import fused
from metatron_envs.geometry import from_complex, norm, quat_heading, to_complex, translated
from metatron_envs.motions.falls import (
    LYING_HEIGHT,
    FallenStarts,
    lags_on_floor,
    match_to_get_ups,
    settled_poses,
)
from metatron_envs.motions.opening import MotionSource, open_motions
from metatron_envs.physics.terrain import ledge_beside
from metatron_envs.physics.world import World
from metatron_envs.robots import KEY_BODIES, Robot
from metatron_envs.sensing.body import BodyState
from metatron_envs.skills import Skill
from metatron_envs.skills.leash import leash_pull
from metatron_envs.skills.reference import DenseTargets
from metatron_envs.tasks.base import Score, Start, Step, Task
from metatron_envs.tasks.disturbances import PUSH_SECTORS, hand_forces, random_push
from metatron_envs.tasks.tracking_errors import BODY_LIMIT, TrackingErrors, with_precision

LOOK_AHEAD = (1, 8, 20)
"""Steps ahead at which `reference_poses_h` shows the reference."""
PUSH_GRACE = 2.0
_DRAG_THAT_HALVES = 0.35
_UPRIGHT_PELVIS = 0.65
_PATIENCE, _KEPT_WAITING = 3.0, 0.4
"""Seconds for which a get-up may wait in all, and the share of the reward that is paid meanwhile."""
_FALLS_SEED, _FALLS = 2**40, 1536
_START_KICK = Constant([0.3, 0.3, 0.1, 0.4, 0.4, 0.5])


@fused
def leashed(offset_w: Array, reference_w: Array, body_w: Array) -> Array:
    """The reference's offset, moved as far as it takes to keep the reference near the body."""
    moved = offset_w + 0
    moved[:, :2] += from_complex(leash_pull(to_complex(reference_w[:, :3] + offset_w), to_complex(body_w)))
    return moved


@fused
def _link_errors(earlier: Array, links_w: Array, reference_w: Array, offset_w: Array) -> Array:
    """`earlier`, plus the summed distances of the links: relative to the root, and in the world."""
    xp, gap = namespace_of(earlier), links_w - reference_w
    return earlier + xp.stack([norm(gap - origin).sum(1) for origin in (gap[:, :1], offset_w[:, None])], 1)


@fused
def _reference_keys(
    poses_w: Array, heading_rotation: Array, offset_w: Array, poses: Array, qvel: Array
) -> tuple[Array, Array]:
    """From the reference's `poses` now and ahead, and its next `qvel`."""
    # A distant reference is shown at the leash's length: the way to it matters, not how far it is.
    offset_w = leashed(offset_w, poses[:, 0, 0, 0], poses_w[:, 0, 0])
    gap, count = poses[:, 1:] - translated(poses_w, -offset_w)[:, None], len(poses)
    motion = [(qvel[:, None, :3] @ heading_rotation)[:, 0], qvel[:, 3:6], poses[:, 1, :, 0, 2]]
    return (gap.reshape(count, -1, 3) @ heading_rotation).reshape(count, -1), namespace_of(qvel).concat(
        motion, 1
    )


@dataclasses.dataclass
class Tracking(Task):
    """Follow a reference motion.

    The defaults are the scoring protocol; the options from `mirror` on are for training.
    """

    motions: MotionSource = None
    """A folder of clips, a clip file, a list of those or of `Clip`s. None: the built-in motions."""
    mirror: bool = False
    shortest: float = 2.0
    """Seconds of clip that must be left at a start."""
    body_limit: float = BODY_LIMIT
    leash: bool = False
    """Drag the reference along, so that it is never more than 20 cm away."""
    start_noise: bool = False
    push: float = 0.0
    """The strongest of the random 100 ms pushes that come about every 3 s, in newtons."""
    fallen: float = 0.0
    """The share of episodes that start in a random fallen pose, and follow the nearest get-up.
    With any, get-ups wait for a body that lags on the floor."""
    tug: float = 0.0
    """The strongest of the lasting random forces on the hands, in newtons."""
    lead: float = 0.0
    """Newtons with which one hand is pulled the way the reference goes, for each m/s."""
    clutter: float = 0.0
    """The share of episodes that start lying down which have a ledge beside them."""
    shard: tuple[int, int] = (0, 1)
    """(i, n): use only every nth clip, from the ith on, if there are that many."""

    def __post_init__(self) -> None:
        check_number("shortest", self.shortest, 0.02)
        check_number("body_limit", self.body_limit, 0.01)
        for force in ("push", "tug", "lead"):
            check_number(force, getattr(self, force), 0)
        for share in ("fallen", "clutter"):
            check_number(share, getattr(self, share), 0, 1)
        check_integer("shard[0]", self.shard[0], 0, self.shard[1] - 1)
        for flag in ("mirror", "leash", "start_noise"):
            check_flag(flag, getattr(self, flag))

    def setup(self, robot: Robot, count: int, xp: Namespace) -> None:
        super().setup(robot, count, xp)
        self.library = open_motions(self.motions, robot, self.mirror, self.shard)
        self.tables = self.library.tables.on(xp)
        self._errors = TrackingErrors(robot, self.body_limit, xp)
        self._nominal, self._lead = xp.floats(robot.default_joint_pos), xp.floats(robot.per_joint("lead"))
        self.push_shares = xp.zeros(PUSH_SECTORS) + 1
        """Of `push`, for each sector from straight ahead to straight back."""
        self._now_and_ahead = xp.integers((0, *LOOK_AHEAD))
        self._boxes = xp.floats(self.library.boxes)
        self.box_pool = self._boxes.shape[1] + bool(self.clutter)
        self.weight_starts(np.ones(self.library.frame_count))
        if self.fallen:
            rng = np.random.default_rng(_FALLS_SEED)
            poses = settled_poses(robot, _FALLS, rng, lying=False)
            self._falls = FallenStarts(*map(xp.asarray, match_to_get_ups(poses, self.library, rng)))

    def weight_starts(self, weights: np.ndarray) -> None:
        """Make each frame of the library a start in proportion to its weight."""
        allowed = self.library.frames_left() >= round(self.shortest / self.robot.control_dt)
        if not allowed.any():
            raise ValueError(
                f"motions has no clip of at least {self.shortest:g} s; lower shortest= to use them"
            )
        cumulative = np.cumsum(weights[allowed], dtype=float)
        self._start_frames = self.xp.integers(np.flatnonzero(allowed))
        self._start_cdf = self.xp.floats(cumulative / cumulative[-1])

    def skill(self) -> Skill:
        return DenseTargets(self.tables, self.count, self.robot.control_dt, self.xp)

    def start(self, episode: Episode) -> Start:
        xp = self.xp
        start = self.start_at(self._start_frames[xp.searchsorted(self._start_cdf, episode.spread())])
        if self.start_noise:
            start.qpos[:, :2] += 0.03 * episode.signed("start place", 2)
            start.qpos[:, 7:] += 0.05 * episode.signed("start joints", self.robot.joint_count)
            start.qvel[:, :6] += _START_KICK[xp] * episode.signed("start kick", 6)
        if self.fallen:
            start = self._with_falls(start, episode)
        if not self.clutter:
            return start
        frame = start.memory["frame"]
        chance = self.clutter * xp.floats(self._starts_lying(frame))
        ledge = ledge_beside(self.tables.body_pos_w[frame], chance, episode)
        return start._replace(boxes=ledge if start.boxes is None else xp.concat([start.boxes, ledge], 1))

    def _starts_lying(self, frame: Array) -> Array:
        return self.tables.poses_w[self.tables.first_frame[frame], 1, 0, 2] < LYING_HEIGHT * self.robot.size

    def _with_falls(self, start: Start, episode: Episode) -> Start:
        xp, draws = self.xp, episode.uniform("fall", 2)
        falls, fall = draws[:, 0] < self.fallen, xp.integers(draws[:, 1] * len(self._falls.frame))
        mixed = self.start_at(xp.where(falls, self._falls.frame[fall], start.memory["frame"]))
        # Like a push, a fall earns some time to regain the reference.
        mixed.memory["since_push"] = xp.where(falls, 0.0, mixed.memory["since_push"])
        mixed.memory["patience"] = _PATIENCE * xp.floats(self._starts_lying(mixed.memory["frame"]))
        qpos = xp.select(falls, self._falls.qpos[fall], start.qpos)
        return mixed._replace(qpos=qpos, qvel=start.qvel * ~falls[:, None])

    def start_at(self, frame: Array) -> Start:
        """Each body exactly on its frame of the library, among that clip's boxes."""
        xp, tables = self.xp, self.tables
        memory = {
            "frame": frame,
            "last_frame": tables.last_frame[frame],
            "offset_w": xp.zeros(self.count, 3),
            "since_push": xp.zeros(self.count) + math.inf,
            "push_sector": frame * 0,
            # Summed over links and steps: relative to the root, and in the world.
            "errors": xp.zeros(self.count, 2),
            "steps": frame * 0,
        }
        if self._boxes.shape[1]:
            memory["boxes"] = self._boxes[tables.clip[frame]]
        return Start(tables.qpos[frame], tables.qvel[frame], memory, memory.get("boxes"))

    def inputs(self, episode: Episode, memory: Memory) -> dict[str, Array]:
        return {key: memory[key] for key in ("frame", "last_frame", "offset_w", "boxes") if key in memory}

    def action_centre(self, memory: Memory) -> Array:
        following = self.xp.minimum(memory["frame"] + 1, memory["last_frame"])
        return self.tables.qpos[following, 7:] + self._lead * self.tables.qvel[following, 6:]

    def force(self, episode: Episode, memory: Memory) -> Array | None:
        xp, dt = self.xp, self.robot.control_dt
        if self.push or self.fallen:
            memory["since_push"] = memory["since_push"] + dt
        on_torso = None
        if self.push:
            heading = quat_heading(self.tables.qpos[memory["frame"], 3:7])
            on_torso, sector, begins = random_push(episode, self.push * self.push_shares, heading, dt)
            memory["since_push"] = xp.where(begins, 0.0, memory["since_push"])
            memory["push_sector"] = xp.where(begins, sector, memory["push_sector"])
        if not (self.tug or self.lead):
            return on_torso
        forces = xp.zeros(self.count, len(KEY_BODIES), 3)
        forces[:, 0] = 0 if on_torso is None else on_torso
        forces[:, 1:3] = hand_forces(episode, self.tug, self.lead * self.tables.travel_w[memory["frame"]], dt)
        return forces

    def score(self, step: Step, memory: Memory) -> Score:
        xp, tables, world = self.xp, self.tables, step.world
        offset_w = earlier_offset_w = memory["offset_w"]
        waits = self._wait_for_get_up(world, memory) if self.fallen else None
        frame = memory["frame"] + (1 if waits is None else ~waits)
        frame = memory["frame"] = xp.minimum(frame, memory["last_frame"])
        qpos, poses_w = xp.rows(tables.qpos, frame), xp.rows(tables.poses_w, frame)
        if self.leash:
            offset_w = leashed(offset_w, qpos, world.qpos)
            if "boxes" in memory:  # A reference among boxes must stay with them.
                offset_w = offset_w * (memory["boxes"][:, :1, 3] == 0)
            memory["offset_w"] = offset_w
        rewards, toppled, strayed = self._errors(
            world, step.action_change, qpos, xp.rows(tables.qvel, frame), poses_w, offset_w
        )
        if self.robot.is_character:
            limbs_w = poses_w[:, 2:, 0] + offset_w[:, None]
            rewards = with_precision(
                rewards, world.poses_w[:, 2:, 0] - limbs_w, tables.key_velocity_h[frame, 1:]
            )
        excused = memory["since_push"] < PUSH_GRACE
        failed = xp.where(excused, toppled, strayed)
        if self.push:  # Otherwise a hand or a knee on the floor would count as a way to stay up.
            failed = failed | (world.fallen & (qpos[:, 2] > _UPRIGHT_PELVIS))
        if self.leash:  # Otherwise it pays to walk slowly and let the reference be dragged.
            drag = norm(offset_w - earlier_offset_w) / self.robot.control_dt
            kept = xp.where(excused, 1.0, 1 / (1 + drag / _DRAG_THAT_HALVES))
            kept = kept if waits is None else xp.where(waits, _KEPT_WAITING * kept, kept)
            rewards = {name: term * kept for name, term in rewards.items()}

        errors = _link_errors(memory["errors"], world.body_pos_w, xp.rows(tables.body_pos_w, frame), offset_w)
        memory.update(errors=errors, steps=step.episode.step)
        return Score(rewards, terminated=failed, success=~failed, truncated=frame == memory["last_frame"])

    def _wait_for_get_up(self, world: World, memory: Memory) -> Array:
        """Masks the references that stand still, so that a body stuck on the floor is taught a way out."""
        xp, frame = self.xp, memory["frame"]
        waits = (memory["patience"] > 0) & lags_on_floor(world, self.tables, frame, self.robot.size)
        memory["patience"] = memory["patience"] - self.robot.control_dt * xp.floats(waits)
        memory["since_push"] = xp.where(
            waits, memory["since_push"].clip(None, PUSH_GRACE / 2), memory["since_push"]
        )
        return waits

    def metrics(self, memory: Memory) -> dict[str, Array]:
        errors = memory["errors"]
        per_body = 1000 / (self.xp.floats(memory["steps"]).clip(1.0, None) * len(self.robot.body_names))
        return {
            "mpjpe_mm": errors[:, 0] * per_body,
            "world_mpjpe_mm": errors[:, 1] * per_body,
            "clip": self.tables.clip[memory["frame"]],
        }

    def group_name(self, metric: str, value: int) -> str:
        return self.library.clips[value].category

    def observe(self, body: BodyState, memory: Memory) -> dict[str, Array]:
        xp, tables = self.xp, self.tables
        frames = xp.minimum(memory["frame"][:, None] + self._now_and_ahead, memory["last_frame"][:, None])
        poses, qvel = xp.rows(tables.poses_w, frames), xp.rows(tables.qvel, frames[:, 1])
        poses_h, motion = _reference_keys(
            body.poses_w, body.heading_rotation, memory["offset_w"], poses, qvel
        )
        return {
            "reference_joint_pos": xp.rows(tables.qpos, frames[:, 1])[:, 7:] - self._nominal,
            "reference_joint_vel": qvel[:, 6:],
            "reference_poses_h": poses_h,
            "reference_motion": motion,
        }
