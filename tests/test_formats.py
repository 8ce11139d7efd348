"""One tilted, turned motion, written in every format that holds a robot's own joints."""

import io
import json
import os
import pickle

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation
from test_readers import AS_PEOPLE_SAVE_IT

from metatron_envs.motions import MotionError
from metatron_envs.motions.importing import import_clip, plan_import
from metatron_envs.robots import G1
from metatron_envs.robots.posing import pose_robot

TIME = np.arange(21)[:, None] / 50
TURN = Rotation.from_euler("xyz", [0.2, -0.3, 2.0] + TIME * [0.1, 0.2, 1])
JOINTS = G1.default_joint_pos + 0.2 * np.sin(np.arange(29) + TIME)
QPOS = np.hstack([TIME * [1, 0.5, 0], TURN.as_quat(scalar_first=True), JOINTS])
QPOS[:, 2] -= pose_robot(G1, QPOS).lowest_point
POSED = pose_robot(G1, QPOS)
BODY_TURNS = Rotation.from_matrix(POSED.body_rot_w.reshape(-1, 3, 3))
XYZW = np.hstack([QPOS[:, :3], TURN.as_quat(), JOINTS])
FROM_ISAAC = [
    0,
    3,
    6,
    9,
    13,
    17,
    1,
    4,
    7,
    10,
    14,
    18,
    2,
    5,
    8,
    11,
    15,
    19,
    21,
    23,
    25,
    27,
    12,
    16,
    20,
    22,
    24,
    26,
    28,
]
SHUFFLE = np.random.default_rng(0).permutation(36)
HEADER = np.array(["root_x", "root_y", "root_z", "root_qx", "root_qy", "root_qz", "root_qw", *G1.joint_names])


def table(rows, header=()):
    return "".join(
        ",".join(map(str, row)) + "\n" for row in ([header] if len(header) else []) + list(rows)
    ).encode()


def npz(**arrays):
    np.savez(buffer := io.BytesIO(), **arrays)
    return buffer.getvalue()


def mjlab(joints=JOINTS, **more):
    quat = BODY_TURNS.as_quat(scalar_first=True).reshape(21, -1, 4)
    return npz(
        **{"fps": [50.0], "joint_pos": joints, "body_pos_w": POSED.body_pos_w, "body_quat_w": quat, **more}
    )


def gmr(protocol=4, **changes):
    fields = {"fps": np.float64(50), "root_pos": QPOS[:, :3], "root_rot": TURN.as_quat(), "dof_pos": JOINTS}
    return pickle.dumps({**fields, "link_body_list": None, **changes}, protocol)


def protomotions():
    bodies = {"rigid_body_pos": POSED.body_pos_w, "rigid_body_rot": BODY_TURNS.as_quat().reshape(21, -1, 4)}
    tensors = {name: torch.tensor(rows).float() for name, rows in bodies.items()}
    torch.save({"fps": 50, "dof_pos": torch.tensor(QPOS)[:, 7:], **tensors}, buffer := io.BytesIO())
    return buffer.getvalue()


def bones_seed():
    root = [f"root_{kind}{axis}" for kind in ("translate", "rotate") for axis in "XYZ"]
    rows = np.hstack([TIME * 50, QPOS[:, :3] * 100, TURN.as_euler("xyz", degrees=True), np.degrees(JOINTS)])
    return table(rows, ["Frame", *root, *(f"{name}_dof" for name in G1.joint_names)])


FILES = {
    "unitree": ("a.csv", table(XYZW), "unitree-csv"),
    "unitree, by pandas": ("a.csv", table(XYZW, range(36)), "unitree-csv"),
    "kimodo": ("a.csv", table(QPOS), "kimodo-csv"),
    "shuffled named columns": ("a.csv", table(XYZW[:, SHUFFLE], HEADER[SHUFFLE]), None),
    "bones-seed": ("a.csv", bones_seed(), None),
    "mjlab": ("a.npz", mjlab(), None),
    "isaac lab order": ("a.npz", mjlab(JOINTS[:, np.argsort(FROM_ISAAC)]), None),
    "holosoma": (
        "a.npz",
        mjlab(
            np.hstack([QPOS[:, :7], JOINTS[:, ::-1]]),
            joint_names=G1.joint_names[::-1],
            body_pos_w=np.pad(POSED.body_pos_w, [(0, 0), (1, 0), (0, 0)]),
        ),
        None,
    ),
    **{f"gmr, protocol {protocol}": ("a.pkl", gmr(protocol), None) for protocol in (2, 4, 5)},
    "protomotions": ("a.motion", protomotions(), None),
}


@pytest.fixture(scope="module")
def load(tmp_path_factory):
    folder = tmp_path_factory.mktemp("formats")

    def write_and_import(name, data, format=None, fps=50):
        (folder / name).write_bytes(data)
        return import_clip(folder / name, format=format, fps=fps)

    return write_and_import


def assert_is_the_motion(clip):
    np.testing.assert_allclose(pose_robot(G1, clip.qpos).poses_w, POSED.poses_w, atol=1e-4)


@pytest.mark.parametrize("kind", FILES)
def test_every_format_gives_the_same_poses(load, kind):
    assert_is_the_motion(load(*FILES[kind]))


@pytest.mark.parametrize("form", [*AS_PEOPLE_SAVE_IT, "tab-separated", "semicolons", "trailing commas"])
def test_tables_read_the_same_as_people_save_them(load, form):
    changes = {
        "semicolons": (",", ";"),
        "tab-separated": (",", "\t"),
        "trailing commas": ("\n", ",\n,,\n"),
        "tabs": (",", ",\t"),
    }
    text = table(XYZW, HEADER).decode()
    text = text.replace(*changes[form]) if form in changes else AS_PEOPLE_SAVE_IT[form](text)
    assert_is_the_motion(load("a.csv", text.encode()))


@pytest.mark.parametrize("shift", [-0.05, 0.05])
def test_a_shifted_clip_is_grounded(load, shift):
    assert_is_the_motion(load("a.pkl", gmr(root_pos=QPOS[:, :3] + (0, 0, shift))))


def test_a_stored_rate_wins_and_keeps_the_duration(load):
    assert load("a.pkl", gmr(fps=29.88), fps=120).seconds == pytest.approx(20 / 29.88, abs=0.02)


@pytest.mark.parametrize(
    ("name", "data", "options", "message"),
    [
        ("a.csv", table(XYZW), {}, "--format unitree-csv.*kimodo-csv"),
        ("a.csv", table(XYZW), {"format": "unitree-csv", "fps": None}, "pass --fps"),
        ("a.csv", table(XYZW[:, :30]), {"format": "unitree-csv"}, "23 joints.*lacks waist_roll_joint"),
        ("a.csv", table(XYZW[:, :-1], HEADER[:-1]), {}, "lacks these joints: right_wrist_yaw_joint"),
        ("a.csv", table(XYZW)[:-200], {"format": "unitree-csv"}, "line 21: expected 36 numbers"),
        ("a.csv", table([*XYZW[:2], XYZW[2] * np.nan]), {"format": "unitree-csv"}, "line 3: NaN"),
        ("a.csv", b"My take\n" + table(XYZW), {}, "remove any title"),
        ("a.csv", table(np.hstack([QPOS[:, :7], np.degrees(JOINTS)])), {"format": "kimodo-csv"}, "radians"),
        ("a.csv", b"", {}, "is empty"),
        ("a.npz", mjlab(JOINTS[:, ::-1]), {}, "contradict"),
        ("a.npz", mjlab(JOINTS[:5]), {}, r"body_pos_w must be numbers of shape \(5, any, 3\)"),
        ("a.npz", npz(something=[1]), {}, "no known npz layout; it holds something"),
        ("a.pkl", gmr(fps=0), {}, "no frame rate"),
        ("a.pkl", gmr(dof_pos=JOINTS.astype(object)), {}, "not of numbers or text"),
        ("a.pkl", gmr()[:-40], {}, "was refused"),
        ("a.txt", b'{"Frames": [[1, 2]]}', {}, r"Frames must be numbers of shape \(any, 44\)"),
        ("a.fbx", b"x", {}, "Unknown suffix"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unclear_or_broken_file_says_why(load, name, data, options, message):
    with pytest.raises(ValueError, match=message) as raised:
        load(name, data, **options)
    assert name in str(raised.value)


def test_a_pickle_that_names_anything_but_arrays_is_refused_unrun(load, tmp_path):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    torch.save({"fps": Trap()}, buffer := io.BytesIO())
    for name, data in (("a.pkl", gmr(fps=Trap())), ("a.motion", buffer.getvalue())):
        with pytest.raises(MotionError, match="mkdir, and only arrays are allowed"):
            load(name, data)
    assert not (tmp_path / "ran").exists()


@given(st.sampled_from(sorted(FILES)), st.floats(0, 1), st.integers(1, 40))
def test_a_file_with_a_piece_missing_loads_or_names_itself(load, kind, place, length):
    name, data, format = FILES[kind]
    start = int(place * len(data))
    try:
        assert np.isfinite(load(name, data[:start] + data[start + length :], format).qpos).all()
    except MotionError as error:
        assert name in str(error)


@pytest.mark.parametrize("keys", ["poses", "split"])
def test_amass_stands_up_and_raises_the_right_arm(load, keys):
    poses = np.zeros((30, 156))
    poses[:, :3] = Rotation.from_euler("x", 90, degrees=True).as_rotvec()
    poses[:, 16 * 3 + 2], poses[:, 17 * 3 + 2] = -1.3, -1.0
    arrays = (
        {"poses": poses} if keys == "poses" else {"root_orient": poses[:, :3], "pose_body": poses[:, 3:66]}
    )
    clip = load("a.npz", npz(trans=np.tile((0, 0, 1.0), (30, 1)), mocap_framerate=60, **arrays))
    pelvis, _, left_hand, right_hand, *_ = pose_robot(G1, clip.qpos).poses_w[-1]
    assert pelvis[0, 2] > 0.72 and pelvis[1, 1] < -0.9 and left_hand[0, 2] < 0.85 and right_hand[0, 2] > 1.25


@pytest.mark.parametrize(
    ("first", "options", "second"),
    [
        ("g1_moves/B_HandsUp.csv", {"format": "unitree-csv", "fps": 60}, "g1_moves/B_HandsUp.npz"),
        (
            "protomotions/output_walk.csv",
            {"format": "kimodo-csv", "fps": 30},
            "protomotions/g1_output_walk.motion",
        ),
    ],
)
def test_one_published_motion_in_two_formats(shared, first, options, second):
    one, other = import_clip(shared / "formats" / first, **options), import_clip(shared / "formats" / second)
    gap = np.abs(one.qpos[: len(other.qpos)] - other.qpos)
    # ProtoMotions adjusts the height frame by frame.
    assert np.delete(gap, 2, 1).max() < 0.005 and gap[:, 2].max() < 0.02


@pytest.mark.parametrize(
    "name", ["formats/kimodo/g1/05_root_path.npz", "motions/twist2/0807_yanjie_walk_001.pkl"]
)
def test_published_robot_motions_stand_on_the_floor(shared, name):
    posed = pose_robot(G1, import_clip(shared / name).qpos)
    assert abs(np.median(posed.lowest_point)) < 0.02 and posed.poses_w[:, 1, 2, 2].min() > 0.8


def test_a_folder_search_passes_over_notes_and_labels(tmp_path):
    (tmp_path / "TERMS.txt").write_text("Free to use.")
    (tmp_path / "walk.txt").write_text(json.dumps({"Frames": []}))
    (tmp_path / "labels.csv").write_text("file,category\nwalk.txt,walk\n")
    (tmp_path / "clips").mkdir()
    (tmp_path / "clips" / "earlier.npz").touch()
    jobs = plan_import([tmp_path], tmp_path / "clips", labels=tmp_path / "labels.csv")
    assert [(job.destination.name, job.category) for job in jobs] == [("walk.npz", "walk")]


@pytest.mark.parametrize(
    "text", ["file;category\nwalk.txt;a, b\n;\n", 'category\tFile\n \n"a, b"\twalk.txt\n']
)
def test_labels_read_as_spreadsheets_save_them(tmp_path, text):
    (tmp_path / "walk.txt").write_text(json.dumps({"Frames": []}))
    (tmp_path / "labels.csv").write_text(text)
    (job,) = plan_import([tmp_path], tmp_path / "clips", labels=tmp_path / "labels.csv")
    assert job.category == "a, b"
