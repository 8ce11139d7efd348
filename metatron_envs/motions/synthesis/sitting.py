"""Walking up to a seat, turning, sitting down and standing up."""

from __future__ import annotations

import numpy as np

from metatron_envs.motions.clip import Clip
from metatron_envs.motions.synthesis.choreography import (
    Keys,
    Walker,
    balance_over,
    finish,
    lean,
    point,
    turned,
)
from metatron_envs.physics.scene import Box
from metatron_envs.robots import Robot
from metatron_envs.skills.sitting import BACK_DEPTH, BACK_HEIGHT, FEET_FROM_EDGE


def sit(robot: Robot, seed: int) -> Clip:
    rng, walker = np.random.default_rng(seed), Walker(robot)
    top, width, depth = rng.uniform(0.3, 0.45), rng.uniform(0.45, 1.2), rng.uniform(0.4, 0.6)
    walker.stand(0.5)
    if rng.random() < 0.6:
        # The start lies somewhere in front of the seat. The turn is made a step short of it.
        facing = rng.uniform(-np.pi, np.pi)
        spot = -rng.uniform(0.8, 2.5) * np.exp(1j * (facing + rng.uniform(-1.0, 1.0)))
        walker.go_to(spot + 0.25 * np.exp(1j * facing), facing, rng.uniform(0.5, 1.0))
        walker.go_to(spot, facing, 0.3)
        walker.stand(0.6)
    ahead, stance = np.exp(1j * walker.heading), walker.stance()
    edge = stance - (FEET_FROM_EDGE + rng.uniform(-0.03, 0.03)) * ahead
    scene = [Box(tuple(point(edge - depth / 2 * ahead, top / 2)), (depth, width, top), walker.heading)]
    if rng.random() < 0.5:
        behind, height = edge - (depth + BACK_DEPTH / 2) * ahead, top + BACK_HEIGHT
        scene.append(Box(tuple(point(behind, height / 2)), (BACK_DEPTH, width, height), walker.heading))

    pace, start = rng.uniform(0.9, 1.3), walker.seconds
    durations = [1.0 * pace, 0.5 * pace, 0.9, rng.uniform(1.5, 3.0), 0.9, 0.5 * pace, 1.0 * pace]
    walker.stand(sum(durations) + 1.0)
    problem, path, heading = walker.problem(tuple(scene))
    keys, seat = Keys(start, durations, problem.frames, robot.control_dt), robot.contact_points["seat"]

    def there_and_back(standing: object, hovering: object, touching: object, seated: object) -> np.ndarray:
        return keys(standing, hovering, touching, seated, seated, touching, hovering, standing)

    # Keyed at the buttocks, which stay put while the trunk rocks on them.
    upright = path[-1] + seat.centre
    seated = point(edge - np.interp(top, (0.3, 0.45), (0.09, 0.05)) * ahead, top + seat.radius)
    hovering = seated + point(0.05 * ahead, 0.05)
    buttocks = path + seat.centre + there_and_back(upright, hovering, seated, seated) - upright
    # Leaning back is what takes the weight off the heels.
    pitch = there_and_back(0, 0.85, 0.85, rng.uniform(-0.25, -0.15))
    lean(problem, buttocks - turned(heading, 0.8 * pitch) @ seat.centre, heading, pitch, 10.0)
    problem.support("seat", buttocks, 1.0, keys.between(2, 5), top)
    balance_over(problem, stance, walker.heading, there_and_back(0, 8, 0, 0))
    problem.posture[:, problem.joints("shoulder_pitch")] -= there_and_back(0, 1.2, 1.2, 0.15)[:, None]
    return finish(problem, "sit", seed)
