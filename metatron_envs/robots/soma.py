"""SOMA: a simulated character with three hinges at each of its 22 joints."""

from __future__ import annotations

from metatron_envs.robots.description import SIDES, ContactPoint, Motor, Robot

_ARMATURE, _SPEED_LIMIT = 0.02, 40.0
_PITCH_ROLL_YAW, _PITCH_YAW_ROLL = ("pitch", "roll", "yaw"), ("pitch", "yaw", "roll")


def _motor(torque_limit: float, kp: float, kd: float, scale: float, firming: float = 0.0) -> Motor:
    """Limits and gains are NVIDIA's. Scales are ours: small where a hinge does little for balance."""
    return Motor(torque_limit, _SPEED_LIMIT, _ARMATURE, kp, kd, scale, firming)


def _three(joint: str, motor: Motor, order: tuple[str, ...] = _PITCH_ROLL_YAW) -> dict[str, Motor]:
    return {f"{joint}_{axis}": motor for axis in order}


_LEG = {
    **_three("hip", _motor(300, 500, 50, 0.22)),
    "knee": _motor(300, 500, 50, 0.25),
    **_three("shin", _motor(300, 500, 50, 0.1), ("roll", "yaw")),
    **_three("ankle", _motor(300, 100, 20, 0.4, firming=2), ("pitch", "roll")),
    "ankle_yaw": _motor(300, 100, 20, 0.1, firming=2),
    "toe_pitch": _motor(300, 60, 12, 0.15),
    **_three("toe", _motor(300, 60, 12, 0.1), ("roll", "yaw")),
}
_SPINE = {
    name: motor
    for joints, motor in (
        (("lumbar",), _motor(300, 800, 80, 0.1)),
        (("waist",), _motor(300, 800, 80, 0.15)),
        (("chest",), _motor(300, 800, 80, 0.1)),
        (("lower_neck", "upper_neck", "head"), _motor(300, 200, 20, 0.1)),
    )
    for joint in joints
    for name in _three(joint, motor)
}
_ARM = {
    **_three("clavicle", _motor(150, 400, 40, 0.1)),
    **_three("shoulder", _motor(150, 400, 40, 0.2)),
    "elbow": _motor(150, 300, 30, 0.2),
    **_three("forearm", _motor(150, 300, 30, 0.1), ("yaw", "roll")),
    **_three("wrist", _motor(150, 200, 20, 0.1), _PITCH_YAW_ROLL),
}
_LIMBS = (("left_", _LEG), ("right_", _LEG), ("", _SPINE), ("left_", _ARM), ("right_", _ARM))
_PAIRED_CONTACTS = {
    "heel": ("Foot", (-0.03, 0.0, -0.045), 0.0),
    "toe": ("Foot", (0.12, 0.0, -0.045), 0.0),
    "knee": ("Shin", (0.0, 0.0, -0.05), 0.05),
    "hand": ("Hand", (0.02, 0.0, 0.0), 0.05),
}
_PAIRED_LINKS = {"hip": "Leg", "shoulder": "Arm", "elbow": "ForeArm"}
_STANCE = {"hip_pitch": -0.22, "knee": 0.42, "ankle_pitch": -0.2, "shoulder_pitch": 0.05, "elbow": 1.1}

SOMA = Robot(
    name="soma",
    control_dt=1 / 30,
    imu_position=(0.0, 0.0, 0.0),
    links={
        "pelvis": "Hips",
        "torso": "Chest",
        "left_hand": "LeftHand",
        "right_hand": "RightHand",
        "left_foot": "LeftFoot",
        "right_foot": "RightFoot",
    },
    limb_links={
        f"{side}_{part}": side.title() + link for part, link in _PAIRED_LINKS.items() for side in SIDES
    },
    motors={f"{prefix}{joint}_joint": motor for prefix, limb in _LIMBS for joint, motor in limb.items()},
    default_angles={
        **{f"{side}_{joint}_joint": angle for side in SIDES for joint, angle in _STANCE.items()},
        **{f"{side}_shoulder_roll_joint": 0.2 * sign for side, sign in SIDES.items()},
    },
    contact_points={
        **{
            f"{side}_{part}": ContactPoint(side.title() + link, centre, radius)
            for part, (link, centre, radius) in _PAIRED_CONTACTS.items()
            for side in SIDES
        },
        "seat": ContactPoint("Hips", (0.026, 0.0, -0.084), 0.06),
    },
    seat_links=("Hips", "LeftLeg", "RightLeg"),
    size=1.4,
    is_character=True,
    limb_room=(0.015, 0.1),
    minor_joints={
        **dict.fromkeys(("lumbar", "chest"), 1.0),
        **dict.fromkeys(("neck", "head", "clavicle", "forearm", "ankle_yaw", "toe_roll", "toe_yaw"), 2.0),
        "shin": 3.0,
        "toe_pitch": 0.4,
        "wrist": 0.6,
    },
)
