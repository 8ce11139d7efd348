"""Our G1 against Unitree's own description, and against the published motor figures."""

import gymnasium as gym
import mujoco
import numpy as np
import pytest
from helpers import PROMPT, PUSH, STILL

from metatron_envs.files import asset
from metatron_envs.robots import G1
from metatron_envs.robots.posing import standing_qpos


@pytest.fixture(scope="module")
def unitree_xml(shared):
    return shared / "robots/g1/g1_29dof_rev_1_0.xml"


@pytest.fixture(scope="module")
def ours():
    return gym.make(PROMPT).unwrapped.model


def test_masses_limits_and_kinematics_are_unitrees(ours, unitree_xml):
    theirs = mujoco.MjModel.from_xml_path(str(unitree_xml))
    assert G1.joint_names == tuple(theirs.joint(index).name for index in range(1, theirs.njnt))
    for field in ("body_mass", "body_inertia", "body_ipos", "jnt_range"):
        np.testing.assert_allclose(getattr(ours, field), getattr(theirs, field), rtol=1e-5, atol=1e-8)
    np.testing.assert_array_equal(ours.actuator_forcerange, theirs.jnt_actfrcrange[1:])
    rng, (our_data, their_data) = np.random.default_rng(0), map(mujoco.MjData, (ours, theirs))
    for _ in range(20):
        our_data.qpos[7:] = their_data.qpos[7:] = rng.uniform(*G1.joint_range.T)
        mujoco.mj_kinematics(ours, our_data), mujoco.mj_kinematics(theirs, their_data)
        for field in ("xpos", "xmat", "xipos", "ximat"):
            np.testing.assert_allclose(getattr(our_data, field), getattr(their_data, field), atol=2e-5)


@pytest.mark.parametrize(
    ("joint", "kp", "kd", "scale"),
    [
        ("left_hip_pitch_joint", 40.179, 2.558, 0.5475),
        ("right_knee_joint", 99.098, 6.309, 0.3507),
        ("waist_roll_joint", 28.501, 1.814, 0.4386),
        ("left_elbow_joint", 14.251, 0.907, 0.4386),
        ("right_wrist_yaw_joint", 16.778, 1.068, 0.0745),
    ],
)
def test_compiled_gains(ours, joint, kp, kd, scale):
    np.testing.assert_allclose(ours.actuator(joint).biasprm[1:3], (-kp, -kd), atol=1e-3)
    assert ours.joint(joint).armature[0] == G1.motors[joint].armature
    assert G1.motors[joint].action_scale == pytest.approx(scale, abs=1e-4)


def test_the_stepped_model_is_primitive_and_stands_clear_of_itself(ours):
    assert ours.body_subtreemass[0] == pytest.approx(33.34, abs=0.01)
    assert ours.nmesh == 0 and ours.geom_contype.all() and ours.opt.timestep == 0.005
    data = mujoco.MjData(ours)
    data.qpos[:] = standing_qpos(G1)
    data.qpos[2] -= 0.002
    mujoco.mj_forward(ours, data)
    assert {ours.geom(geom).name for geom in data.contact.geom.ravel()} == {
        "floor",
        "left_foot",
        "right_foot",
    }


def test_legs_collide_with_each_other(ours):
    data = mujoco.MjData(ours)
    data.qpos[2] = 2
    data.joint("left_hip_roll_joint").qpos, data.joint("right_hip_roll_joint").qpos = -0.2, 0.2
    mujoco.mj_forward(ours, data)
    assert data.ncon > 0


def test_an_outside_model_swaps_in(unitree_xml, policy):
    env = gym.make(PUSH, robot_xml=unitree_xml, force=0)
    observation, _ = env.reset(seed=0)
    for _ in range(150):
        observation, _, terminated, _, _ = env.step(policy(observation))
        assert not terminated
    assert env.unwrapped.model.nmesh > 0 and np.linalg.norm(env.unwrapped.data.qpos[:2]) > 2


def test_a_model_with_missing_joints_is_refused(tmp_path):
    lines = asset("robots", "g1.xml").read_text().splitlines()
    (tmp_path / "locked.xml").write_text("\n".join(line for line in lines if "waist_roll_joint" not in line))
    with pytest.raises(ValueError, match=r"lacks.*waist_roll_joint"):
        gym.make(PROMPT, robot_xml=tmp_path / "locked.xml")


def test_the_sensor_frame_carries_acceleration_and_torque():
    env = gym.make(PROMPT).unwrapped
    env.reset(seed=0)
    for _ in range(20):
        env.step(STILL)
    world = env.simulation.world
    assert world.acceleration_b[0, 2] == pytest.approx(9.81, abs=1.0)
    assert world.joint_torque[0, 3] < -2 and world.foot_contact.all() and not world.fallen.any()
