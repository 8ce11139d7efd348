"""The Unitree G1 with 29 joints (rev 1.0, `mode_machine` 5)."""

import math

from metatron_envs.robots.description import SIDES, ContactPoint, Motor, Robot

# Each motor is tuned as a 10 Hz, doubly damped spring on its own rotor: the gains that
# BeyondMimic and SONIC run on hardware.
_NATURAL_FREQUENCY = math.tau * 10
_DAMPING_RATIO = 2


def _motor(torque_limit: float, speed_limit: float, armature: float) -> Motor:
    kp = armature * _NATURAL_FREQUENCY**2
    kd = 2 * _DAMPING_RATIO * armature * _NATURAL_FREQUENCY
    return Motor(torque_limit, speed_limit, armature, kp, kd)


_7520_14 = _motor(88, 32, 0.010177520)
_7520_22 = _motor(139, 20, 0.025101925)
_5020 = _motor(25, 37, 0.003609725)
_5020_PAIR = _motor(50, 37, 0.007219450)
_4010 = _motor(5, 22, 0.00425)

_LEG = {
    "hip_pitch": _7520_14,
    "hip_roll": _7520_22,
    "hip_yaw": _7520_14,
    "knee": _7520_22,
    "ankle_pitch": _5020_PAIR,
    "ankle_roll": _5020_PAIR,
}
_WAIST = {"yaw": _7520_14, "roll": _5020_PAIR, "pitch": _5020_PAIR}
_ARM = {
    "shoulder_pitch": _5020,
    "shoulder_roll": _5020,
    "shoulder_yaw": _5020,
    "elbow": _5020,
    "wrist_roll": _5020,
    "wrist_pitch": _4010,
    "wrist_yaw": _4010,
}
_LIMBS = (("left", _LEG), ("right", _LEG), ("waist", _WAIST), ("left", _ARM), ("right", _ARM))
_PAIRED_CONTACTS = {
    "heel": ("ankle_roll", (-0.055, 0.0, -0.035), 0.0),
    "toe": ("ankle_roll", (0.125, 0.0, -0.035), 0.0),
    "knee": ("hip_yaw", (-0.07, 0.0, -0.17), 0.05),
    "hand": ("wrist_yaw", (0.02, 0.0, 0.0), 0.033),
}
_LOCKED_WAIST = ("waist_roll_joint", "waist_pitch_joint")
_STANCE = {"hip_pitch": -0.312, "knee": 0.669, "ankle_pitch": -0.363, "shoulder_pitch": 0.2, "elbow": 0.6}

G1 = Robot(
    name="g1",
    control_dt=0.02,
    imu_position=(0.04525, 0.0, -0.08339),
    links={
        "pelvis": "pelvis",
        "torso": "torso_link",
        "left_hand": "left_wrist_yaw_link",
        "right_hand": "right_wrist_yaw_link",
        "left_foot": "left_ankle_roll_link",
        "right_foot": "right_ankle_roll_link",
    },
    limb_links={
        f"{side}_{part}": f"{side}_{link}_link"
        for part, link in (("hip", "hip_pitch"), ("shoulder", "shoulder_roll"), ("elbow", "elbow"))
        for side in SIDES
    },
    limb_room=(0.04, 0.16),
    motors={f"{prefix}_{joint}_joint": motor for prefix, limb in _LIMBS for joint, motor in limb.items()},
    default_angles={
        **{f"{side}_{joint}_joint": angle for side in ("left", "right") for joint, angle in _STANCE.items()},
        "left_shoulder_roll_joint": 0.2,
        "right_shoulder_roll_joint": -0.2,
    },
    contact_points={
        **{
            f"{side}_{part}": ContactPoint(f"{side}_{link}_link", centre, radius)
            for part, (link, centre, radius) in _PAIRED_CONTACTS.items()
            for side in ("left", "right")
        },
        "seat": ContactPoint("pelvis", (0.0, 0.0, -0.08), 0.07),
    },
    seat_links=(
        "pelvis",
        *(f"{side}_hip_{axis}_link" for side in SIDES for axis in ("pitch", "roll", "yaw")),
    ),
    reduced_variants={
        27: _LOCKED_WAIST,
        23: (
            *_LOCKED_WAIST,
            *(f"{side}_wrist_{axis}_joint" for side in ("left", "right") for axis in ("pitch", "yaw")),
        ),
    },
    menagerie_name="unitree_g1",
    extra_meshes={
        "pelvis_contour_link": ("pelvis", (0.0, 0.0, 0.0)),
        "head_link": ("torso_link", (0.0039635, 0.0, -0.044)),
        "logo_link": ("torso_link", (0.0039635, 0.0, -0.044)),
        "left_rubber_hand": ("left_wrist_yaw_link", (0.0415, 0.003, 0.0)),
        "right_rubber_hand": ("right_wrist_yaw_link", (0.0415, -0.003, 0.0)),
    },
)
