"""`Steering`: follow a velocity and a facing that change every three seconds."""

from __future__ import annotations

import dataclasses
import math

from metatron_envs.arrays import Array, Memory, namespace_of
from metatron_envs.episode import Episode
from metatron_envs.geometry import direction, from_complex, quat_heading, to_complex
from metatron_envs.tasks.base import Score, Start, Step, Task
from metatron_envs.tasks.walking import walking_rewards

COMMANDS = 7
COMMAND_SECONDS = 3.0
JUDGED_SECONDS = 1.5
AVERAGE_SECONDS = 0.5
VELOCITY_LIMIT = 0.3
FACING_LIMIT = math.radians(20)


def draw_commands(episode: Episode, count: int) -> tuple[Array, Array]:
    """(N, count) complex world velocities and facings."""
    draws = episode.uniform("commands", 4 * count).reshape(-1, 4, count)
    facing = math.pi * (2 * draws[:, 0] - 1)
    velocity = (-0.6 + 2.1 * draws[:, 1] + 1j * (draws[:, 2] - 0.5)) * namespace_of(draws).floats(draws[:, 3] >= 0.2)
    return velocity * direction(facing), facing


@dataclasses.dataclass
class Steering(Task):
    """Success needs every one of the seven commands to be met."""

    seconds = COMMANDS * COMMAND_SECONDS

    def _steps(self, seconds: float) -> int:
        return round(seconds / self.robot.control_dt)

    def _current(self, values: Array, step: Array) -> Array:
        index = (step // self._steps(COMMAND_SECONDS)).clip(0, COMMANDS - 1)
        return self.xp.take_along(values, index[:, None], 1)[:, 0]

    def start(self, episode: Episode) -> Start:
        xp, start = self.xp, super().start(episode)
        velocity, facing = draw_commands(episode, COMMANDS)
        start.memory.update(
            velocity_w=velocity,
            facing=facing,
            # The last half second of pelvis velocity and direction, newest first.
            recent=xp.zeros(self.count, self._steps(AVERAGE_SECONDS), 2) * 1j,
            # For each command: velocity error, facing error, steps judged.
            judged=xp.zeros(self.count, COMMANDS, 3),
            planar=xp.zeros(self.count, 6) * 1j,
            stance=xp.zeros(self.count, 2) > 0,
            # Slip distance, stance seconds, squared torque, steps.
            totals=xp.zeros(self.count, 4),
        )
        return start

    def inputs(self, episode: Episode, memory: Memory) -> dict[str, Array]:
        velocity = self._current(memory["velocity_w"], episode.step)
        return {"velocity_w": from_complex(velocity), "facing": self._current(memory["facing"], episode.step)}

    def score(self, step: Step, memory: Memory) -> Score:
        xp, world, dt = self.xp, step.world, self.robot.control_dt
        acted = step.episode.step - 1
        velocity, facing = self._current(memory["velocity_w"], acted), self._current(memory["facing"], acted)

        planar = to_complex(world.poses_w[:, :, 0])
        moved = planar - memory["planar"]
        latest = xp.stack([moved[:, 0] / dt, direction(quat_heading(world.qpos[:, 3:7]))], -1)
        recent = xp.concat([latest[:, None], memory["recent"][:, :-1]], 1)
        mean = recent.mean(1)
        errors = [abs(mean[:, 0] - velocity), abs(xp.angle(mean[:, 1] / direction(facing))), xp.ones_like(facing)]
        period = self._steps(COMMAND_SECONDS)
        is_judged = acted % period >= period - self._steps(JUDGED_SECONDS)
        slot = (xp.integers(range(COMMANDS)) == (acted // period)[:, None]) & is_judged[:, None]

        planted = xp.floats(world.foot_contact & memory["stance"])
        slip, torque = (abs(moved[:, 4:]) * planted).sum(-1), (world.joint_torque**2).mean(-1)
        memory.update(
            recent=recent,
            judged=memory["judged"] + slot[..., None] * xp.stack(errors, -1)[:, None],
            planar=planar,
            stance=world.foot_contact,
            totals=memory["totals"] + xp.stack([slip, planted.sum(-1) * dt, torque, errors[2]], -1),
        )
        judged = memory["judged"]
        met = (judged[..., 0] < VELOCITY_LIMIT * judged[..., 2]) & (judged[..., 1] < FACING_LIMIT * judged[..., 2])
        return Score(walking_rewards(step, velocity, facing), world.fallen, met.all(-1) & ~world.fallen)

    def metrics(self, memory: Memory) -> dict[str, Array]:
        xp, judged, totals = self.xp, memory["judged"].sum(1), memory["totals"]
        steps = xp.where(judged[:, 2] > 0, judged[:, 2], math.nan)
        return {
            "velocity_error": judged[:, 0] / steps,
            "facing_error_deg": judged[:, 1] / steps * (180 / math.pi),
            "foot_slip": totals[:, 0] / totals[:, 1].clip(1e-6, None),
            "torque_rms": xp.sqrt(totals[:, 2] / totals[:, 3].clip(1.0, None)),
        }
