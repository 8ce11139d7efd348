"""A small walking figure of our own, written as BVH and as ASF/AMC."""

import numpy as np

SPEED = 1.0
# Name, parent, offset in metres with X left, Y up and Z forward.
JOINTS = [("Hips", None, (0, 0, 0)), ("Spine", "Hips", (0, 0.25, 0))]
for _side, _x in (("Left", 1), ("Right", -1)):
    JOINTS += [
        (f"{_side}UpLeg", "Hips", (0.09 * _x, -0.05, 0)),
        (f"{_side}Leg", f"{_side}UpLeg", (0, -0.42, 0)),
        (f"{_side}Foot", f"{_side}Leg", (0, -0.42, 0)),
        (f"{_side}Toe", f"{_side}Foot", (0, -0.06, 0.14)),
        (f"{_side}Arm", "Spine", (0.19 * _x, 0.22, 0)),
        (f"{_side}ForeArm", f"{_side}Arm", (0.03 * _x, -0.28, 0)),
        (f"{_side}Hand", f"{_side}ForeArm", (0, -0.22, 0.1)),
    ]


def walk(fps, seconds, lift):
    """The root's path, and each joint's angle about X in degrees."""
    time = np.arange(round(fps * seconds) + 1) / fps
    swing = 20 * np.sin(2 * np.pi * time)
    angles = {
        "LeftUpLeg": swing,
        "RightUpLeg": -swing,
        "LeftFoot": -swing,
        "RightFoot": swing,
        "LeftArm": -swing,
    }
    height = 0.13 + 0.84 * np.cos(np.radians(swing)) + lift
    return np.stack([0 * time, height, SPEED * time], 1), {
        name: angles.get(name, 0 * time) for name, _, _ in JOINTS
    }


def bvh_text(fps=30, seconds=1.0, up="y", lift=0.0, unit=100, six_channels=False):
    root, angles = walk(fps, seconds, lift)
    columns = []

    def axes(vectors):
        vectors = np.multiply(vectors, unit)
        return vectors if up == "y" else vectors[..., [0, 2, 1]] * (1, -1, 1)

    def block(name, parent, offset):
        moves = parent is None or six_channels
        if moves:
            columns.extend(axes(root if parent is None else np.tile(offset, (len(root), 1))).T)
        columns.extend([0 * root[:, 0], angles[name], 0 * root[:, 0]])
        channels = "Xposition Yposition Zposition " * moves + "Zrotation Xrotation Yrotation"
        lines = [f"{'JOINT' if parent else 'ROOT'} {name}", "{", "OFFSET {} {} {}".format(*axes(offset))]
        lines.append(f"CHANNELS {len(channels.split())} {channels}")
        children = [line for joint in JOINTS if joint[1] == name for line in block(*joint)]
        return [*lines, *(children or ["End Site", "{", "OFFSET 0 0 0", "}"]), "}"]

    lines = ["HIERARCHY", *block(*JOINTS[0]), "MOTION", f"Frames: {len(root)}", f"Frame Time: {1 / fps:.7f}"]
    return (
        "\n".join(lines + [" ".join(f"{value:.5f}" for value in row) for row in np.transpose(columns)]) + "\n"
    )


def acclaim_texts(fps=30, seconds=1.0):
    """A bone ends at the joint whose name it has, and so turns by its parent joint's angle."""
    root, angles = walk(fps, seconds, 0.0)
    asf = [":units", "angle deg", ":root", "order TX TY TZ RX RY RZ", "axis XYZ", ":bonedata"]
    for name, _, offset in JOINTS[1:]:
        length = np.linalg.norm(offset)
        asf += [
            "begin",
            f"name {name}",
            "direction {} {} {}".format(*np.divide(offset, length)),
            f"length {length}",
        ]
        # The bone's own y axis lies along the world's -x.
        asf += ["axis 0 0 90 XYZ", "dof ry", "end"]
    asf += [":hierarchy", "begin"]
    for joint, _, _ in JOINTS:
        if children := [name for name, parent, _ in JOINTS if parent == joint]:
            asf.append(" ".join([joint.replace("Hips", "root"), *children]))
    amc = [":FULLY-SPECIFIED", ":DEGREES"]
    for frame, position in enumerate(root):
        amc += [str(frame + 1), "root {} {} {} 0 0 0".format(*position)]
        amc += [f"{name} {-angles[parent][frame]}" for name, parent, _ in JOINTS[1:]]
    return "\n".join([*asf, "end"]) + "\n", "\n".join(amc) + "\n"
