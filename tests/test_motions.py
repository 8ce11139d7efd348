"""Retargeting, clips and libraries."""

import dataclasses
import json

import gymnasium as gym
import humans
import numpy as np
import pytest
from helpers import TRACKING, assert_clean

from metatron_envs import Box
from metatron_envs.geometry import quat_heading
from metatron_envs.motions import Clip, MotionError, open_motions
from metatron_envs.motions.importing import import_clip
from metatron_envs.motions.landmarks import read_joint_map
from metatron_envs.motions.quality import measure
from metatron_envs.motions.synthesis import sit
from metatron_envs.robots import G1
from metatron_envs.robots.posing import pose_robot, standing_qpos


def imported(folder, **options):
    (folder / "walk.bvh").write_text(humans.bvh_text(**{"seconds": 2.0, **options}))
    return import_clip(folder / "walk.bvh")


@pytest.fixture(scope="module")
def walk(tmp_path_factory):
    return imported(tmp_path_factory.mktemp("walk"), fps=50)


def speed(clip):
    return np.linalg.norm(clip.qpos[-1, :2] - clip.qpos[0, :2]) / clip.seconds


def assert_sound(clip):
    posed = pose_robot(G1, clip.qpos)
    assert posed.lowest_point.min() > -0.01 and np.percentile(posed.lowest_point, 20) < 0.02
    assert np.median(posed.poses_w[:, 1, 2, 2]) > 0.8 and 0.6 < np.median(clip.qpos[:, 2]) < 0.82
    assert (clip.qpos[:, 7:] >= G1.joint_range[:, 0]).all() and (
        clip.qpos[:, 7:] <= G1.joint_range[:, 1]
    ).all()
    assert (np.abs(clip.qvel()[:, 6:]) <= G1.per_joint("speed_limit")).all()


def test_a_walk_keeps_its_shape(walk):
    assert_sound(walk)
    assert speed(walk) == pytest.approx(humans.SPEED * 0.638 / 0.84, rel=0.02)
    assert abs(quat_heading(walk.qpos[:, 3:7])).max() < 0.1
    # A quarter of a stride in, the left foot trails and the left hand leads.
    _, _, left_hand, right_hand, left_foot, right_foot = pose_robot(G1, walk.qpos).poses_w[12, :, 0]
    assert (
        right_foot[0] - left_foot[0] > 0.35
        and left_hand[0] - right_hand[0] > 0.05
        and left_foot[1] > right_foot[1]
    )


@pytest.mark.parametrize("fps", [25, 30, 100, 120])
def test_any_frame_rate_keeps_duration_and_speed(tmp_path, walk, fps):
    clip = imported(tmp_path, fps=fps)
    assert clip.seconds == pytest.approx(2.0, abs=0.0201) and speed(clip) == pytest.approx(
        speed(walk), rel=0.01
    )


@pytest.mark.parametrize(
    "options", [{"lift": 0.05}, {"lift": -0.05}, {"up": "z"}, {"unit": 1}, {"unit": 39.37}]
)
def test_floor_up_axis_and_units_do_not_matter(tmp_path, walk, options):
    found, expected = (
        pose_robot(G1, clip.qpos).body_pos_w for clip in (imported(tmp_path, fps=50, **options), walk)
    )
    np.testing.assert_allclose(found[..., 2], expected[..., 2], atol=0.005)


def test_an_unknown_skeleton_lists_its_joints(tmp_path):
    (tmp_path / "odd.bvh").write_text(humans.bvh_text().replace("UpLeg", "Haunch"))
    with pytest.raises(MotionError, match=r"odd\.bvh: found no left.*LeftHaunch"):
        import_clip(tmp_path / "odd.bvh")


@pytest.mark.parametrize(
    "name",
    [
        "motions/cmu/02/02_01.amc",
        "motions/cmu/09/09_10.amc",
        "motions/accad/Male1_B3_Walk.bvh",
        "motions/100style/Neutral_Idling.bvh",
        "motions/deepmimic/humanoid3d_walk.txt",
        "formats/kimodo/soma/05_root_path.npz",
        "formats/protomotions/soma23_output.motion",
        "formats/cmu_bvh/10_03.bvh",
        "formats/hdm05/HDM_bd_grabHighR_001_120.amc",
    ],
)
def test_real_capture(shared, name):
    assert_sound(import_clip(shared / name, fps=120))


def test_a_body_on_the_floor_is_never_stood_up(shared):
    folder = shared / "motions/accad"
    assert import_clip(folder / "Male1_A8_CrouchToLie.bvh").qpos[:, 2].max() < 0.5
    assert import_clip(folder / "Male1_A12_CrawlBackward.bvh").qpos[:, 2].max() < 0.5
    # This one lies along Z with its feet near zero.
    with pytest.raises(MotionError, match="pass --up"):
        import_clip(folder / "Male1_A9_LieDown.bvh")
    assert import_clip(folder / "Male1_A9_LieDown.bvh", up="y").qpos[:, 2].max() < 0.35


def test_mirroring_reflects_every_key_body(walk):
    poses, mirrored = (pose_robot(G1, clip.qpos).poses_w for clip in (walk, walk.mirrored()))
    np.testing.assert_allclose(mirrored[:, [0, 1, 3, 2, 5, 4]] * (1, -1, 1), poses, atol=1e-3)
    np.testing.assert_array_equal(walk.mirrored().mirrored().qpos, walk.qpos)


def test_velocities_are_derived_in_mujocos_frames():
    time, qpos = np.arange(50) / 50, np.tile(standing_qpos(G1), (50, 1))
    # Lying face down and spinning about the vertical, which is the body's -x; every other sign is flipped.
    cos, sin = np.cos(time), np.sin(time)
    qpos[:, 3:7] = np.stack([cos, -sin, cos, sin], 1) * 0.5**0.5 * (-1) ** np.arange(50)[:, None]
    qpos[:, 1] = 0.5 * time
    np.testing.assert_allclose(Clip(qpos, 50).qvel()[:, :6], [(0, 0.5, 0, -2, 0, 0)] * 50, atol=1e-3)


def test_clips_round_trip_and_load_at_the_control_rate(tmp_path, walk):
    slow = Clip(walk.at_rate(30).qpos, 30, name="a <b>walk</b>", category="walk")
    slow.save(tmp_path / "deep" / "walk.npz")
    loaded = Clip.load(tmp_path / "deep" / "walk.npz")
    assert (loaded.name, loaded.category, loaded.fps) == (slow.name, "walk", 30)
    np.testing.assert_array_equal(loaded.qpos, slow.qpos)
    library = gym.make(TRACKING, motions=tmp_path, shortest=1).unwrapped.task.library
    assert abs(library.frame_count - len(walk.qpos)) <= 1


def test_bad_clip_files_are_refused_unrun(tmp_path, walk):
    class Trap:
        def __reduce__(self):
            return (tmp_path / "ran").touch, ()

    path = tmp_path / "clip.npz"
    with pytest.raises(MotionError, match="holds no clips"):
        open_motions(tmp_path, G1)
    walk.save(path)
    whole, metadata = path.read_bytes(), json.loads(str(np.load(path)["metadata"]))
    for qpos, change, message in [
        (np.array([Trap()]), {}, "allow_pickle"),
        (walk.qpos, {"version": 99}, "upgrade"),
        (walk.qpos, {"joints": metadata["joints"][::-1]}, "joints are not"),
        (walk.qpos[:, :30], {}, r"shape \(2 or more, 36\)"),
        (walk.qpos * np.nan, {}, "NaN or infinity in frame 0"),
    ]:
        np.savez(path, qpos=qpos, metadata=json.dumps({**metadata, **change}))
        with pytest.raises(MotionError, match=f"clip.npz.*{message}"):
            Clip.load(path)
    path.write_bytes(whole[:-50])
    with pytest.raises(MotionError, match=r"clip\.npz"):
        Clip.load(path)
    assert not (tmp_path / "ran").exists()


def test_quality_measures_what_is_wrong():
    qpos = np.tile(standing_qpos(G1), (11, 1))
    assert dataclasses.astuple(measure(Clip(qpos, 50))) == pytest.approx((44, 1, 0, 0, 0, 0, 0), abs=1e-6)
    assert measure(Clip(qpos, 50, boxes=[Box((0, 0, 0), (1, 1, 0.04))])).world_penetration == pytest.approx(
        0.02, abs=1e-3
    )
    qpos[:, 0] += 0.3 * np.arange(11) / 50
    qpos[:, 2] -= 0.005
    qpos[-1, 7 + G1.joint_names.index("left_wrist_roll_joint")] = 2.5
    qpos[:, 7 + G1.joint_names.index("right_shoulder_roll_joint")] = 0.3
    found = measure(Clip(qpos, 50))
    assert (found.slip, found.world_penetration, found.contacts_held) == pytest.approx(
        (0.3, 0.005, 1 / 11), abs=1e-4
    )
    assert (found.past_joint_limit, found.past_speed_limit) == (1 / 11, 0.1) and found.self_penetration > 0.01


def test_boxes_and_contacts_travel_with_a_clip(tmp_path):
    seated = sit(G1, 0)
    seated.save(tmp_path / "sit.npz")
    loaded = Clip.load(tmp_path / "sit.npz")
    assert loaded.boxes == seated.boxes and np.array_equal(loaded.contacts, seated.contacts)
    for clip in (loaded.mirrored(), loaded.at_rate(25)):
        assert_clean(clip)


def test_a_joint_map_names_an_unknown_skeleton(tmp_path, walk):
    (tmp_path / "odd.bvh").write_text(humans.bvh_text(50, 2.0).replace("UpLeg", "Haunch"))
    parts = {"hip": "Haunch", "knee": "Leg", "ankle": "Foot", "toe": "Toe"}
    lines = [
        f'{side}_{part} = "{side.title()}{name}"'
        for side in ("left", "right")
        for part, name in parts.items()
    ]
    (tmp_path / "map.toml").write_text("\n".join(lines))
    joints = read_joint_map(tmp_path / "map.toml")
    np.testing.assert_array_equal(import_clip(tmp_path / "odd.bvh", joints=joints).qpos, walk.qpos)
    with pytest.raises(MotionError, match="gives 'Shank' for left_knee"):
        import_clip(tmp_path / "odd.bvh", joints={**joints, "left_knee": "Shank"})


@pytest.mark.parametrize(
    ("name", "parts", "tops"),
    [
        ("cmu/16/16_17.amc", ("heel", "toe"), []),
        ("accad/Male1_A11_CrawlForward.bvh", ("knee", "hand"), []),
        ("deepmimic/humanoid3d_getup_facedown.txt", ("toe", "hand"), []),
        ("cmu/49/49_18.amc", ("left_heel",), []),
        ("cmu/14/14_27.amc", ("seat",), [0.52]),
        ("cmu/14/14_21.amc", ("toe",), [0.15, 0.31, 0.48]),
        ("holosoma/climb/mocap_climb_seq_0/*.npy", ("toe", "hand"), [0.7, 0.33, 0.11]),
    ],
)
def test_contacts_are_kept_and_furniture_is_found(shared, name, parts, tops):
    clip = import_clip(next(shared.glob(f"motions/{name}")), fps=120)
    assert_clean(clip)
    assert [box.top for box in clip.boxes] == pytest.approx(tops, abs=0.02)
    for part in parts:
        assert clip.contacts[:, [part in point for point in G1.contact_points]].any(1).mean() > 0.1


def test_a_ramp_is_refused(shared):
    with pytest.raises(MotionError, match=r"box1\.obj is tilted"):
        import_clip(next(shared.glob("motions/holosoma/climb/*_4/*.npy")), fps=120)
