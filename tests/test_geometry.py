import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from metatron_envs import geometry
from metatron_envs.arrays import NUMPY
from metatron_envs.episode import Episode
from metatron_envs.prompts import canonicalize
from metatron_envs.robots import G1
from metatron_envs.robots.kinematics import Kinematics
from metatron_envs.robots.posing import pose_robot

seeds = st.integers(0, 2**32)
angles = st.floats(-3.1, 3.1)


def random_qpos(seed, count=3):
    rng = np.random.default_rng(seed)
    quat = Rotation.random(count, rng).as_quat(scalar_first=True)
    return np.hstack([rng.normal(size=(count, 3)), quat, rng.uniform(*G1.joint_range.T, (count, 29))])


@given(seeds)
def test_quaternions_agree_with_scipy(seed):
    a, b = Rotation.random(2, np.random.default_rng(seed))
    product = geometry.quat_multiply(a.as_quat(scalar_first=True), b.as_quat(scalar_first=True))
    np.testing.assert_allclose(geometry.quat_axes(product).T, (a * b).as_matrix(), atol=1e-6)


@given(angles, angles, st.floats(0, 2.8))
def test_heading_is_the_twist_at_any_tilt(heading, lean_direction, tilt):
    lean = Rotation.from_rotvec(tilt * np.array([np.cos(lean_direction), np.sin(lean_direction), 0]))
    quat = (Rotation.from_euler("z", heading) * lean).as_quat(scalar_first=True)
    pose = np.vstack([np.zeros(3), geometry.quat_axes(quat)[::2]])
    for found in (geometry.quat_heading(quat), geometry.quat_heading(-quat), geometry.pose_heading(pose)):
        assert found == pytest.approx(heading, abs=1e-4)


@given(seeds)
def test_batched_kinematics_equal_mujocos(seed):
    qpos = random_qpos(seed).astype(np.float32)
    poses = Kinematics(G1, NUMPY)(qpos[:, :3], geometry.quat_axes(qpos[:, 3:7]), qpos[:, 7:])
    np.testing.assert_allclose(poses, pose_robot(G1, qpos).poses_w, atol=1e-5)


@given(seeds, angles)
def test_canonical_poses_ignore_placement(seed, turn):
    qpos = random_qpos(seed)
    moved = qpos.copy()
    moved[:, :3] += (3, -2, 0.7)
    moved[:, 3:7] = geometry.quat_multiply(geometry.heading_quat(np.array(turn)), qpos[:, 3:7])
    first, second = (
        canonicalize(posed.poses_w[:, 1:], posed.lowest_point)
        for posed in (pose_robot(G1, qpos), pose_robot(G1, moved))
    )
    np.testing.assert_allclose(first, second, atol=2e-3)
    assert not first[:, 0, 0, :2].any() and (first[:, :, 0, 2] > 0).all()


def test_random_draws_are_uniform_and_unrelated():
    seed = np.arange(4000)
    episode, following = (Episode.begin(seed, seed * 0 + number, seed * 0) for number in (0, 1))
    draws = np.hstack(
        [
            episode.uniform("a", 3),
            episode.uniform("b", 2),
            episode.uniform("a", 2, seed * 0 + 1),
            following.uniform("a", 2),
        ]
    )
    draws = np.hstack([draws[1:], draws[:-1]])
    assert draws.min() >= 0 and draws.max() < 1
    np.testing.assert_allclose(
        np.percentile(draws, [10, 50, 90], axis=0).T, [[0.1, 0.5, 0.9]] * 18, atol=0.03
    )
    np.testing.assert_allclose(np.corrcoef(draws.T), np.eye(18), atol=0.06)
