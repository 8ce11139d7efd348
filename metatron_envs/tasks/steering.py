"""`Steering`: follow a velocity and a facing that change every three seconds."""

from __future__ import annotations

import dataclasses
import math

from metatron_envs.arrays import Array, Constant, Memory, namespace_of
from metatron_envs.episode import Episode
from metatron_envs.fusing import fused
from metatron_envs.geometry import direction, from_complex, quat_heading, to_complex
from metatron_envs.robots import Robot
from metatron_envs.tasks.base import Score, Start, Step, Task
from metatron_envs.tasks.walking import walking_rewards

COMMANDS = 7
COMMAND_SECONDS = 3.0
JUDGED_SECONDS = 1.5
AVERAGE_SECONDS = 0.5
VELOCITY_LIMIT = 0.3
FACING_LIMIT = math.radians(20)
_LIMITS, _ORDER = Constant([VELOCITY_LIMIT, FACING_LIMIT]), Constant(range(COMMANDS))


def draw_commands(episode: Episode, count: int) -> tuple[Array, Array]:
    """(N, count) complex world velocities and facings."""
    draws = episode.uniform("commands", 4 * count).reshape(-1, 4, count)
    facing = math.pi * (2 * draws[:, 0] - 1)
    velocity = (-0.6 + 2.1 * draws[:, 1] + 1j * (draws[:, 2] - 0.5)) * namespace_of(draws).floats(
        draws[:, 3] >= 0.2
    )
    return velocity * direction(facing), facing


def _since_commands(step: Array, robot: Robot) -> Array:
    """(N, `COMMANDS`) steps since each command began."""
    xp = namespace_of(step)
    return xp.floats(step)[:, None] - _ORDER[xp] * round(COMMAND_SECONDS / robot.control_dt)


@fused
def _command_at(step: Array, velocities: Array, facings: Array, robot: Robot) -> tuple[Array, Array]:
    begun = _since_commands(step, robot) >= 0
    current = begun.sum(1)[:, None] - 1 == _ORDER[namespace_of(step)]
    return (velocities * current).sum(1), (facings * current).sum(1)


@dataclasses.dataclass
class Steering(Task):
    """Follow a velocity and a facing that change every 3 s.

    Success needs every one of the seven commands to be met.
    """

    seconds = COMMANDS * COMMAND_SECONDS

    def start(self, episode: Episode) -> Start:
        xp, start = self.xp, super().start(episode)
        velocity, facing = draw_commands(episode, COMMANDS)
        start.memory.update(
            velocity_w=velocity,
            facing=facing,
            # The last half second of pelvis travel and of its direction from the facing, newest first.
            recent=xp.zeros(self.count, round(AVERAGE_SECONDS / self.robot.control_dt), 2) * 1j,
            # For each command: the summed velocity and facing errors, and the steps judged.
            errors=xp.zeros(self.count, COMMANDS, 2),
            judged=xp.zeros(self.count, COMMANDS, 1),
            planar=xp.zeros(self.count, 6) * 1j,
            stance=xp.zeros(self.count, 2) > 0,
            slip=xp.zeros(self.count, 2),
            planted=xp.zeros(self.count, 2),
            torque=xp.zeros(self.count, self.robot.joint_count),
            steps=episode.step,
        )
        return start

    def inputs(self, episode: Episode, memory: Memory) -> dict[str, Array]:
        velocity, facing = _command_at(episode.step, memory["velocity_w"], memory["facing"], self.robot)
        return {"velocity_w": from_complex(velocity), "facing": facing}

    def score(self, step: Step, memory: Memory) -> Score:
        return _score(step, memory, self.robot)

    def metrics(self, memory: Memory) -> dict[str, Array]:
        xp, judged = self.xp, memory["judged"].sum(1)
        errors = memory["errors"].sum(1) / xp.where(judged > 0, judged, math.nan)
        stance_seconds = memory["planted"].sum(1).clip(1.0, None) * self.robot.control_dt
        return {
            "velocity_error": errors[:, 0],
            "facing_error_deg": errors[:, 1] * (180 / math.pi),
            "foot_slip": memory["slip"].sum(1) / stance_seconds,
            "torque_rms": xp.sqrt(memory["torque"].mean(1) / xp.floats(memory["steps"])),
        }


@fused
def _score(step: Step, memory: Memory, robot: Robot) -> Score:
    xp, world = namespace_of(step.world.qpos), step.world
    acted = step.episode.step - 1
    velocity, facing = _command_at(acted, memory["velocity_w"], memory["facing"], robot)
    left = -_since_commands(acted, robot) + round(COMMAND_SECONDS / robot.control_dt)
    judging = xp.floats((left > 0) & (left <= round(JUDGED_SECONDS / robot.control_dt)))[..., None]

    planar = to_complex(world.poses_w[:, :, 0])
    moved, misfacing = planar - memory["planar"], direction(quat_heading(world.qpos[:, 3:7]) - facing)
    latest = xp.concat([moved[:, :1], misfacing[:, None]], 1)
    recent = xp.concat([latest[:, None], memory["recent"][:, :-1]], 1)
    window = recent.sum(1)
    errors = xp.concat(
        [abs(window[:, :1] / AVERAGE_SECONDS - velocity[:, None]), abs(xp.angle(window[:, 1:]))], 1
    )

    planted = xp.floats(world.foot_contact & memory["stance"])
    memory.update(
        recent=recent,
        errors=memory["errors"] + judging * errors[:, None],
        judged=memory["judged"] + judging,
        planar=planar,
        stance=world.foot_contact,
        slip=memory["slip"] + abs(moved[:, 4:]) * planted,
        planted=memory["planted"] + planted,
        torque=memory["torque"] + world.joint_torque * world.joint_torque,
        steps=step.episode.step,
    )
    met = (memory["errors"] < _LIMITS[xp] * memory["judged"]).reshape(len(world.qpos), -1).all(-1)
    return Score(walking_rewards(step, velocity, misfacing), world.fallen, met & ~world.fallen)
