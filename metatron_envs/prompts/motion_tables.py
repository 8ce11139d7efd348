"""Motions in the form from which references and training prompts are drawn."""

from __future__ import annotations

from typing import NamedTuple

from metatron_envs.arrays import Array, Namespace


class MotionTables(NamedTuple):
    """One row for each frame of every clip, at the control rate."""

    qpos: Array
    qvel: Array
    poses_w: Array
    body_pos_w: Array
    canonical: Array
    key_velocity_h: Array
    torso_direction_w: Array
    travel_w: Array
    """The torso's mean planar velocity over the next half second."""
    cruise: Array
    """(frames, 3): the planar velocity and the torso height that one would ask for, to get this motion."""
    hands_busy: Array
    """(frames, 2): around now, the hand is away from where it hangs."""
    next_rest: Array
    """The next frame at which the body pauses."""
    clip: Array
    first_frame: Array
    last_frame: Array

    def on(self, xp: Namespace) -> MotionTables:
        return MotionTables(*map(xp.asarray, self))
