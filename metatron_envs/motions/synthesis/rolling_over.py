"""How each body rolls over its left side onto its front.

A roll holds its seconds, and at even steps the angle from face down and what is added to the joints. They
were found by a search in simulation, so that motors can drive them.
"""

_Roll = tuple[float, tuple[float, ...], dict[str, tuple[float, ...]]]
_G1: dict[str, _Roll] = {
    "prone": (0.4, (0, 0), {}),
    "side": (
        0.7,
        (1.57, 1.0, 0),
        {"right_hip_pitch": (-0.8, -0.7, 0), "right_knee": (0.9, 0.8, 0), "left_knee": (0.2, 0.2, 0)},
    ),
    "supine": (
        1.25,
        (3.14, 2.92, 1.93, 1.0, 0),
        {
            "left_hip_pitch": (0, -0.3, -0.2, -0.5, 0),
            "left_hip_roll": (0, 0.4, -0.1, -0.3, 0),
            "left_hip_yaw": (0, 0.1, 0.4, 0.8, 0.1),
            "left_knee": (0, 0.4, 0, 0, 0),
            "right_hip_pitch": (0, -0.2, 0.6, 0.5, 0),
            "right_hip_roll": (0, -0.7, -0.4, 0.1, 0),
            "right_hip_yaw": (0, 0.1, -0.5, -1.1, -0.2),
            "right_knee": (0, 0.4, 1.1, 1.3, 0.2),
            "waist_yaw": (0, -0.2, -0.3, 0.8, 0.1),
            "left_shoulder_pitch": (0, -0.3, -0.5, -0.2, 0),
            "left_shoulder_roll": (0, 0.1, 0, -0.3, -0.1),
            "left_elbow": (0, 0.7, 0.6, -0.2, 0),
            "right_shoulder_pitch": (0, 0.2, 0.7, 0.3, 0),
            "right_shoulder_roll": (0, 0.25, 0.25, -0.2, 0),
        },
    ),
}
_SOMA: dict[str, _Roll] = {
    "prone": _G1["prone"],
    "side": (
        0.8,
        (1.57, 1.66, 0.25, 0),
        {
            "left_hip_pitch": (0, 0.3, 0.0, 0),
            "left_hip_roll": (0, 0.4, 0.4, 0),
            "left_hip_yaw": (0, -0.1, -0.6, 0),
            "left_knee": (0, 0.3, -0.1, 0),
            "left_shoulder_pitch": (0, 0.8, 0.1, 0),
            "left_shoulder_roll": (0, 0.0, 0.5, 0),
            "left_elbow": (0, 0.2, 0.1, 0),
            "right_hip_pitch": (0, -0.1, -0.3, 0),
            "right_hip_roll": (0, 0.9, 0.0, 0),
            "right_hip_yaw": (0, 0.0, 0.2, 0),
            "right_knee": (0, 0.1, 0.2, 0),
            "right_shoulder_pitch": (0, -0.1, 0.1, 0),
            "right_shoulder_roll": (0, -0.1, 0.0, 0),
            "right_elbow": (0, -0.2, 0.0, 0),
            "waist_yaw": (0, 0.7, -0.3, 0),
        },
    ),
    "supine": (
        1.4,
        (3.14, 3.14, 2.38, 0.96, 0),
        {
            "left_hip_pitch": (0, -0.8, -0.9, 0.3, 0),
            "left_hip_roll": (0, 0.6, 0.8, -0.2, 0),
            "left_hip_yaw": (0, 0.3, 0.4, 0.5, 0),
            "left_knee": (0, -0.2, 0.3, -0.9, 0),
            "left_shoulder_pitch": (0, -0.1, -0.1, 0.7, 0),
            "left_shoulder_roll": (0, -0.1, -0.1, 0.2, 0),
            "left_elbow": (0, 1.1, 0.1, 0.0, 0),
            "right_hip_pitch": (0, -0.7, 0.5, 0.4, 0),
            "right_hip_roll": (0, -0.5, 0.4, 0.6, 0),
            "right_hip_yaw": (0, 0.4, 0.1, -1.3, 0),
            "right_knee": (0, 0.5, 1.4, 0.2, 0),
            "right_shoulder_pitch": (0, 0.4, 0.7, -0.3, 0),
            "right_shoulder_roll": (0, -0.5, -0.4, -0.3, 0),
            "right_elbow": (0, 0.3, -0.4, 0.0, 0),
            "waist_yaw": (0, 0.6, -0.1, 1.0, 0),
        },
    ),
}
ROLLS = {"g1": _G1, "soma": _SOMA}
