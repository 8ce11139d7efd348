"""Slow, low get-ups: roll to the front, rise to hands and knees, rock back into a squat, and stand."""

from __future__ import annotations

import numpy as np
from scipy.spatial.transform import Rotation

from metatron_envs.motions.clip import Clip
from metatron_envs.motions.ik import PathProblem
from metatron_envs.motions.synthesis.choreography import SIDES, Keys, finish, point, turned
from metatron_envs.robots import Robot
from metatron_envs.robots.posing import standing_qpos

LYING = {"prone": 0.0, "side": np.pi / 2, "supine": np.pi}
"""The roll about the body's long axis, from face down."""
_BRISKEST = (0.4, 0.7, 0.55, 0.6, 0.45, 0.65)
"""Seconds to brace, to kneel, to sit back, to squat, to lift the hands, and to stand."""
_ROLL_RATE, _ROLL_RADIUS = 3.2, 0.1
_STANCE = 0.12


def get_up(robot: Robot, seed: int, pace: float | None = None) -> Clip:
    """Prone, side and supine by turns of the seed. A `pace` of 1 stands within 5 s; more is slower."""
    rng, lying = np.random.default_rng(seed), list(LYING)[seed % len(LYING)]
    drawn_pace, way, dt = max(1.0, rng.uniform(0.7, 1.8)), rng.choice([-1, 1]), robot.control_dt
    roll = LYING[lying] + (rng.uniform(-0.2, 0.2) if lying == "side" else 0)
    durations = np.multiply([max(roll / _ROLL_RATE, 0.2), *_BRISKEST], pace or drawn_pace)
    frames = round(max(0.3 + durations.sum() + 1.2, 5.1) / dt)
    keys, problem, links = Keys(0.3, durations, frames, dt), PathProblem(robot, frames), robot.links

    # The toes stay at x = 0 from the moment the body is prone. Keys, in order:
    #            lying  prone  braced  kneel  heels  squat  hands up  standing
    rolled = keys(roll, 0, 0, 0, 0, 0, 0, 0) * way
    pelvis_x = keys(0.75, 0.75, 0.74, 0.45, 0.20, -0.08, -0.13, -0.125)
    pelvis_z = keys(0.07, 0.07, 0.07, 0.37, 0.35, 0.40, 0.47, standing_qpos(robot)[2])
    pitch = keys(1.57, 1.57, 1.57, 1.45, 1.20, 1.20, 0.75, 0)
    waist = keys(0, 0, -0.1, 0.05, 0.3, 0.4, 0.2, 0)
    hand_x, hand_z = keys(0.7, 0.7, 0.83, 0.83, 0.38, 0.38, 0.25, 0.05), keys(*[0.035] * 6, 0.35, 0.7)
    hand_weight = keys(0, 0, 5, 5, 5, 5, 1, 0)
    foot_pitch = keys(1.6, 1.6, 1.5, 1.2, 1.05, 0, 0, 0)
    grounded = keys(0, 0.15, 1, 1, 1, 1, 1, 1)

    rotation = Rotation.from_euler("x", rolled[:, None]).as_matrix() @ turned(0.0, pitch)
    problem.place(links["pelvis"], point(pelvis_x - 1j * _ROLL_RADIUS * rolled, pelvis_z), 6.0)
    problem.orient(links["pelvis"], rotation, 3.0)
    on_side = np.sin(np.abs(rolled))[:, None]
    problem.posture_weight[:] = 0.8 - 0.7 * grounded[:, None]
    problem.posture_weight[:, problem.joints("waist", "hip_yaw")] = 1.5
    problem.posture_weight[:, problem.joints("shoulder", "elbow")] = keys(1, 1, 0.2, 0.2, 0.2, 0.2, 0.5, 2)[
        :, None
    ]
    problem.posture_weight[:, problem.joints("wrist")] = 1.3
    problem.posture[:, problem.joints("wrist_pitch")] = keys(0, -0.5, -1.2, -1.0, -0.8, -0.6, 0, 0)[:, None]
    problem.posture[:, problem.joints("waist_pitch")] = waist[:, None]
    problem.posture[:, problem.joints("hip_pitch", "knee", "ankle_pitch")] *= grounded[:, None]
    problem.posture[:, problem.joints("shoulder_pitch")] = keys(0.1, 0.1, 0.9, -1.1, -1.0, -1.2, -0.8, 0.2)[
        :, None
    ]
    problem.posture[:, problem.joints("elbow")] = keys(1.3, 0.9, -0.1, 0.6, 1.0, 1.2, 0.8, 0.6)[:, None]
    for side, sign in SIDES.items():
        # The upper leg swings over to lead the roll.
        swing = on_side * (1.0 if sign == way else 0.2)
        problem.posture[:, problem.joints(f"{side}_hip_pitch")] -= 0.8 * swing
        problem.posture[:, problem.joints(f"{side}_knee")] += 0.9 * swing + 0.1 * (1 - grounded[:, None])
        problem.posture[:, problem.joints(f"{side}_shoulder_roll")] = (
            sign * keys(0.15, 0.2, 0.5, *[0.3] * 4, 0.2)[:, None]
        )
        toe, heel = (np.array(robot.contact_points[f"{side}_{name}"].centre) for name in ("toe", "heel"))
        toe_w, standing = point(sign * _STANCE * 1j, 0.0), keys.clock >= keys.times[5]
        problem.support(f"{side}_toe", toe_w, 10 * grounded, keys.clock >= keys.times[2])
        problem.support(
            f"{side}_heel", toe_w + turned(0.0, foot_pitch) @ (heel - toe), 4 * grounded, standing
        )
        problem.aim(links[f"{side}_foot"], 1, (0, 1, 0), 2 * grounded)
        hand = point(hand_x + 0.28j * sign, hand_z)
        problem.support(f"{side}_hand", hand, hand_weight, keys.between(2, 3))
        problem.aim(links[f"{side}_hand"], 0, (1, 0, 0), keys(0, 0, 1, 1, 1, 1, 0.3, 0))
        problem.support(
            f"{side}_knee",
            point(0.31 + sign * _STANCE * 1j, 0.05),
            keys(0, 0, 4, 4, 4, 0, 0, 0),
            keys.between(3, 4),
        )
    problem.balance((-0.085, 0), keys(0, 0, 0, 0, 0, 0, 10, 0))

    quat = Rotation.from_matrix(rotation[0]).as_quat(scalar_first=True)
    start = np.concatenate([(pelvis_x[0], -_ROLL_RADIUS * rolled[0], 0.3), quat, problem.posture[0]])
    return finish(problem, "get-up", seed, start)
