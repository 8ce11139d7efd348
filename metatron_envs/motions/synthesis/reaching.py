"""Reaches with one hand or two, from the floor to overhead, and lifting a box from a support."""

from __future__ import annotations

import numpy as np

from metatron_envs.arrays import NUMPY
from metatron_envs.motions.clip import Clip
from metatron_envs.motions.ik import PathProblem
from metatron_envs.motions.synthesis.choreography import (
    Keys,
    Walker,
    balance_over,
    finish,
    hang_arms,
    lean,
    point,
)
from metatron_envs.physics.scene import Box, Scene
from metatron_envs.robots import POSED_BODIES, Robot
from metatron_envs.robots.description import SIDES
from metatron_envs.robots.posing import standing_poses
from metatron_envs.skills.handling import HAND_HEIGHTS, working_distance
from metatron_envs.skills.pick_up import HAND_RADIUS, PALM, STAND_OFF
from metatron_envs.skills.reach import ASIDE

# By the hands' height: the pelvis's drop and the trunk's pitch for a squat and for a hip fold.
_SQUAT = ((0.40, 0.36, 0.20, 0.02, 0, 0), (1.15, 0.95, 0.55, 0.1, 0.05, 0))
_FOLD = ((0.30, 0.22, 0.08, 0.01, 0, 0), (1.55, 1.45, 0.95, 0.3, 0.1, 0))


def _stoop(height: float, fold: float) -> np.ndarray:
    """The pelvis's drop and the trunk's pitch."""
    table = (1 - fold) * np.array(_SQUAT) + fold * np.array(_FOLD)
    return np.array([np.interp(height, HAND_HEIGHTS[NUMPY], row) for row in table])


def _work(walker: Walker, keys: Keys, stoops: list, hands: dict[str, list], scene: Scene = ()) -> PathProblem:
    """From a stand, through a stoop and world positions of the hands at each inner key, to a stand."""
    robot, inner = walker.robot, [1] * len(stoops)
    problem, pelvis, heading = walker.problem(scene)
    busy, (drop, pitch) = keys(0, *inner, 0), keys((0, 0), *stoops, (0, 0)).T
    lean(problem, pelvis - point(0, drop), heading, pitch, 15 - 13 * np.minimum(1, 4 * busy))
    balance_over(problem, walker.stance(), walker.heading, 20 * busy)
    problem.posture_weight[:, problem.joints("waist")] -= 1.3 * busy[:, None]
    hang_arms(problem, drop, pitch)
    for side, path in hands.items():
        x, y, z = standing_poses(robot)[POSED_BODIES.index(f"{side}_hand"), 0]
        rest = point(walker.place + complex(x, y) * np.exp(1j * walker.heading), z)
        problem.place(robot.links[f"{side}_hand"], keys(rest, *path, rest), 14 * np.minimum(1, 4 * busy))
        arm = problem.joints(f"{side}_shoulder", f"{side}_elbow")
        problem.posture_weight[:, arm] -= 1.8 * np.minimum(1, 3 * busy)[:, None]
    return problem


def _timed(walker: Walker, durations: list[float]) -> Keys:
    start = walker.seconds
    walker.stand(sum(durations) + 0.6)
    return Keys(start, durations, round(walker.seconds / walker.robot.control_dt), walker.robot.control_dt)


def reach_targets(seed: int) -> dict[str, np.ndarray]:
    """Where `reach` brings each hand that it uses, from a start at the origin facing +x."""
    rng = np.random.default_rng([seed, 1])
    side = str(rng.choice(list(SIDES)))
    distance = rng.uniform(0.3, 0.5) if rng.random() < 0.45 else rng.uniform(0.5, 1.9)
    place, height = distance * np.exp(1j * SIDES[side] * rng.uniform(-0.15, 1.7)), rng.uniform(0.25, 1.35)
    if rng.random() < 0.75:
        return {side: point(place, height)}
    across = 1j * place / distance * rng.uniform(0.1, 0.22)
    return {name: point(place + sign * across, height) for name, sign in SIDES.items()}


def reach(robot: Robot, seed: int) -> Clip:
    """Walk up if need be, reach, hold, and stand again."""
    rng, walker, targets = np.random.default_rng(seed), Walker(robot), reach_targets(seed)
    x, y, height = np.mean(list(targets.values()), 0)
    target, sign = complex(x, y), np.mean([SIDES[side] for side in targets])
    best = complex(working_distance(height, NUMPY), ASIDE * sign)
    walker.stand(0.4)
    from_shoulder = target - 0.15j * sign
    if abs(from_shoulder) > best.real + 0.06 or (not sign and abs(np.angle(target)) > 0.4):
        facing = float(np.angle(target)) - sign * rng.uniform(0, 0.5)
        walker.go_to(target - best * np.exp(1j * facing), facing, rng.uniform(0.5, 1.0))
    stoop = _stoop(height, fold=rng.random())
    effort = rng.uniform(1.0, 1.4) + 2 * stoop[0]
    keys = _timed(walker, [effort, rng.uniform(1.0, 2.0), effort])
    problem = _work(walker, keys, [stoop] * 2, {side: [goal] * 2 for side, goal in targets.items()})
    return finish(problem, "reach", seed)


def reach_to(robot: Robot, place: complex, height: float, side: str) -> Clip:
    """Walk up to a given point, and hold a wrist on it for ten seconds."""
    walker, sign, stoop = Walker(robot), SIDES[side], _stoop(height, fold=0.5)
    facing = float(np.angle(place)) - 0.3 * sign
    walker.stand(0.2)
    walker.go_to(
        place - complex(working_distance(np.array(height), NUMPY), ASIDE * sign) * np.exp(1j * facing),
        facing,
        0.9,
    )
    keys = _timed(walker, [1.2 + 2 * stoop[0], 10.0, 1.0])
    return finish(_work(walker, keys, [stoop] * 2, {side: [point(place, height)] * 2}), "reach", 0)


def pick_up(robot: Robot, seed: int) -> Clip:
    """Clasp a box on a support, lift it, hold it and put it back. The scene holds only the support."""
    rng, walker = np.random.default_rng(seed), Walker(robot)
    top, width, facing = rng.uniform(0.3, 0.8), rng.uniform(0.2, 0.3), rng.uniform(-1.0, 1.0)
    ahead = np.exp(1j * facing)
    place = rng.uniform(0.5, 1.0) * ahead
    support = Box(tuple(point(place, top / 2)), (0.24, 0.3, top), facing)
    walker.stand(0.4)
    walker.go_to(place - STAND_OFF * ahead, facing, rng.uniform(0.4, 0.7))

    def wrists(room: float, rise: float, nearer: float = 0.0) -> dict[str, np.ndarray]:
        centre, across = place - (PALM + nearer) * ahead, 1j * ahead * (width / 2 + HAND_RADIUS + room)
        return {
            side: point(centre + sign * across, top + width / 2 + 0.02 + rise) for side, sign in SIDES.items()
        }

    grip = -rng.uniform(0, 0.09)
    apart, clasped, lifted = wrists(0.08, 0.0), wrists(grip, 0), wrists(grip, rng.uniform(0.2, 0.28), 0.05)
    stops = [apart, clasped, lifted, lifted, clasped, apart]
    stoops = [_stoop(stop["left"][2], fold=0.6) for stop in stops]
    keys = _timed(walker, list(np.multiply([1.7, 0.9, 1.3, 2.0, 1.2, 0.5, 1.6], rng.uniform(0.9, 1.2))))
    problem = _work(
        walker, keys, stoops, {side: [stop[side] for stop in stops] for side in SIDES}, (support,)
    )
    for side in SIDES:  # Palms face the box.
        problem.aim(robot.links[f"{side}_hand"], 1, point(1j * ahead, 0), keys(0, *[1.5] * len(stops), 0))
    problem.posture_weight[:, problem.joints("wrist")] = 0.5
    return finish(problem, "pick-up", seed)
