"""Generates recoveries from random fallen poses (the paper's Appendix F), under a stricter filter."""

from __future__ import annotations

import collections
from collections.abc import Iterator

import numpy as np

from metatron_envs.motions import Clip, open_motions
from metatron_envs.motions.falls import POSTURES, match_to_get_ups, posture, settled_poses
from metatron_envs.motions.synthesis import get_up
from metatron_envs.robots import Robot
from metatron_envs.tasks.standing import STILL_SPEED, is_erect
from metatron_policy.evaluation import Actor
from metatron_policy.rollouts import BATCH, Rollouts, roll_out

SECONDS = 5.0
"""For the G1. A larger body is given longer."""
ENDPOINT_ERROR = 0.25
STILL_SECONDS = 0.3
_RANGE_SLACK = 0.1
"""Radians: MuJoCo's joint stops are soft."""
_GOAL_CLIPS = 6
_PATIENCE = 4
"""Batches in a row that may bring nothing new."""


def faults(rollouts: Rollouts, goal_w: np.ndarray, robot: Robot) -> dict[str, np.ndarray]:
    """For each reason to reject a rollout, those it applies to. `goal_w` is (N, 6, 3) end positions."""
    end = np.s_[:, -round(STILL_SECONDS / robot.control_dt) :]
    torso, joints, (low, high) = rollouts.poses_w[end][:, :, 1], rollouts.qpos[..., 7:], robot.joint_range.T
    standing = (
        is_erect(torso, robot)
        & (np.linalg.norm(rollouts.qvel[end][..., :3], axis=-1) < STILL_SPEED)
        & rollouts.only_feet[end]
    )
    return {
        "diverged": rollouts.diverged.any(1),
        "ended far from the goal": np.linalg.norm(rollouts.poses_w[:, -1, :, 0] - goal_w, axis=-1).mean(1)
        >= ENDPOINT_ERROR,
        "did not end standing still": ~standing.all(1),
        "passed a motor's speed": (np.abs(rollouts.qvel[..., 6:]) > robot.per_joint("speed_limit")).any(
            (1, 2)
        ),
        "passed a joint's range": ((joints < low - _RANGE_SLACK) | (joints > high + _RANGE_SLACK)).any(
            (1, 2)
        ),
    }


def generate_recoveries(
    generator: Actor, robot: Robot, count: int, seed: int, tally: collections.Counter[str] | None = None
) -> Iterator[Clip]:
    """`count` accepted clips, a third from each posture. `tally` counts the rollouts by their outcome.

    `generator` is a tracker. From each fallen pose, its goals are those of the nearest brisk get-up.
    """
    rng, tally = np.random.default_rng(seed), collections.Counter() if tally is None else tally
    goals = open_motions([get_up(robot, index, pace=1.0) for index in range(_GOAL_CLIPS)], robot, mirror=True)
    wanted = np.bincount(np.arange(count) % len(POSTURES), minlength=len(POSTURES))
    steps, barren = round(SECONDS * robot.size**0.5 / robot.control_dt), 0
    while wanted.any():
        if barren == _PATIENCE:
            lacking = ", ".join(name for name, left in zip(POSTURES, wanted, strict=True) if left)
            raise ValueError(f"The generator does not get up from {lacking}; its rollouts: {dict(tally)}")
        barren += 1
        poses = settled_poses(robot, min(BATCH, 16 + 4 * int(wanted.sum())), rng)
        poses = poses[wanted[posture(poses)] > 0]
        if not len(poses):
            continue
        starts = match_to_get_ups(poses, goals, rng)
        rollouts = roll_out(generator, goals, starts.frame, steps, starts.qpos)
        end = np.minimum(starts.frame + steps, goals.tables.last_frame[starts.frame])
        found = faults(rollouts, goals.tables.poses_w[end, :, 0], robot)
        for row, kind in enumerate(posture(poses)):
            outcome = next((name for name, applies in found.items() if applies[row]), "passed every check")
            tally[outcome] += 1
            if outcome not in found and wanted[kind]:
                qpos, name = rollouts.qpos[row].copy(), f"recovery_{seed}_{count - wanted.sum():04d}"
                qpos[:, :2] -= qpos[0, :2].copy()
                wanted[kind], barren = wanted[kind] - 1, 0
                yield Clip(qpos, 1 / robot.control_dt, name, f"{POSTURES[kind]} recovery", robot.name)
