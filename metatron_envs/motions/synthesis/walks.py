"""Walks under random commands: stands, starts, stops, straight lines, arcs and turns in place."""

from __future__ import annotations

import numpy as np

from metatron_envs.motions.clip import Clip
from metatron_envs.motions.synthesis.choreography import Walker, finish, lean
from metatron_envs.robots import Robot
from metatron_envs.skills.gait import Gait

SECONDS = 30.0
CAPTURED_GAIT = Gait(
    cadence=1.06, cadence_gain=0.07, lift=0.054, acceleration=1.2, turn_rate=1.5, crouch_gain=0.04
)
"""Cadence and lift as `fit_gait` finds them in the recipe's captured walks."""


def _walk(robot: Robot, seed: int, gait: Gait, top_speed: float, kind: str) -> Clip:
    rng, walker, heading = np.random.default_rng(seed), Walker(robot, gait), 0.0
    walker.stand(rng.uniform(0.2, 0.8))
    while (left := round((SECONDS - walker.seconds) / robot.control_dt) + 1) > 0:
        clock = np.arange(min(round(rng.uniform(1.5, 4.0) / robot.control_dt), left)) * robot.control_dt
        along, across = rng.uniform(-0.75, 1.65), rng.uniform(-0.6, 0.6)
        local = (
            rng.choice([0, rng.uniform(0.6, 1.4), along + 1j * across], p=[0.2, 0.25, 0.55])
            * top_speed
            / 1.65
        )
        turn = rng.choice(["none", "arc", "sharp"], p=[0.3, 0.15, 0.55])
        arc, sharp = rng.uniform(-1.2, 1.2) * clock, rng.uniform(-np.pi, np.pi)
        headings = heading + arc * (turn == "arc") + sharp * (turn == "sharp")
        for heading in headings:
            walker.step(local * np.exp(1j * heading), heading)
    return _upright(walker, kind, seed)


def _upright(walker: Walker, kind: str, seed: int) -> Clip:
    problem, pelvis, facing = walker.problem()
    lean(problem, pelvis, facing, np.zeros(len(pelvis)), 15.0)
    return finish(problem, kind, seed)


def walk(robot: Robot, seed: int) -> Clip:
    """With the steering skill's own brisk gait. These are the built-in motions."""
    return _walk(robot, seed, Gait(), 1.65, "walk")


def natural_walk(robot: Robot, seed: int) -> Clip:
    """With the longer, slower steps of people."""
    return _walk(robot, seed, CAPTURED_GAIT, 1.2, "natural-walk")


def march(robot: Robot, seed: int) -> Clip:
    """Straight ahead at a steady, everyday speed."""
    return march_at(robot, np.random.default_rng(seed).uniform(0.8, 1.2), SECONDS, seed)


def march_at(robot: Robot, speed: float, seconds: float, seed: int = 0) -> Clip:
    walker = Walker(robot)
    walker.stand(0.2)
    walker.walk(speed, 0.0, seconds)
    return _upright(walker, "march", seed)


def stroll(robot: Robot, seed: int) -> Clip:
    """Stands, and slow steps in any direction, without a turn."""
    rng, walker = np.random.default_rng(seed), Walker(robot)
    while walker.seconds < SECONDS:
        walker.stand(rng.uniform(1.0, 3.0))
        walker.walk(rng.uniform(0.2, 0.55) * np.exp(1j * rng.uniform(-np.pi, np.pi)), 0.0, rng.uniform(2, 4))
    return _upright(walker, "stroll", seed)
