"""The second body: its model, what it senses, its motions, and the shipped policy."""

import gymnasium as gym
import mujoco
import numpy as np
import pytest
from helpers import PROMPT, assert_clean, wobble
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

import metatron_policy
from metatron_envs import Box, PromptSampler
from metatron_envs.motions import Clip
from metatron_envs.motions.importing import import_clip
from metatron_envs.motions.quality import measure
from metatron_envs.motions.readers import read_motion
from metatron_envs.motions.synthesis import MAKERS, synthesis_jobs
from metatron_envs.physics.scene import scene_rows, surface_below
from metatron_envs.physics.terrain import TERRAINS, terrain_heights
from metatron_envs.robots import G1, SOMA
from metatron_envs.robots.posing import pose_robot
from metatron_envs.skills import Backflip, Cartwheel, InOrder, Play, Roam, Roll, Slide, Stand
from metatron_envs.tasks.standing import is_standing
from metatron_policy.recoveries import generate_recoveries
from metatron_policy.tour import SOMA_COURSE

OPEN_FLOOR, CLIMBING = "Metatron/SOMA-Prompt-v0", "Metatron/SOMA-Climbing-v0"
LIMP = np.zeros(66, np.float32)


def test_the_model_has_nvidias_masses_and_gains(shared):
    theirs = mujoco.MjModel.from_xml_path(str(shared / "robots" / "soma" / "soma23_humanoid.xml"))
    ours, kp = SOMA.model, SOMA.per_joint("kp")
    assert (ours.nbody, ours.nv) == (theirs.nbody, theirs.nv) == (24, 72)
    for name in SOMA.body_names[1:]:
        mine, other = ours.body(name), theirs.body(name)
        assert mine.mass == pytest.approx(other.mass, rel=1e-3)
        assert np.linalg.norm(mine.pos) == pytest.approx(np.linalg.norm(other.pos), abs=2e-3)
        assert (kp[mine.jntadr[0] - 1 :][:3] == theirs.jnt_stiffness[other.jntadr[0]]).all()


def test_joints_are_in_the_models_order_and_mirror():
    assert tuple(SOMA.model.joint(index).name for index in range(1, 67)) == SOMA.joint_names
    qpos = np.hstack(
        [np.eye(2, 7, 3)[[0, 0]], np.random.default_rng(0).uniform(*SOMA.joint_range.T, (2, 66))]
    )
    clip = Clip(qpos, 30, robot_name="soma")
    plain, mirrored = (pose_robot(SOMA, each.qpos).poses_w[:, :, 0] for each in (clip, clip.mirrored()))
    np.testing.assert_allclose(mirrored[:, [0, 1, 3, 2, 5, 4]] * (1, -1, 1), plain, atol=1e-3)


def test_no_joint_can_reach_gimbal_lock_and_a_t_pose_is_far_from_it():
    assert np.abs(SOMA.joint_range[1::3]).max() < np.radians(87)
    shoulder = SOMA.model.jnt_bodyid == SOMA.model.body("LeftArm").id
    _, middle, _ = Rotation.from_euler("x", 90, True).as_davenport(SOMA.model.jnt_axis[shoulder], "intrinsic")
    assert middle == pytest.approx(np.radians(65), abs=0.01)


@pytest.mark.parametrize(
    "file", ["protomotions/soma23_output.motion", "kimodo/soma/03_full_body_keyframes.npz"]
)
def test_nvidias_files_keep_every_links_place(shared, file):
    path = shared / "formats" / file
    human, clip = read_motion(path, G1, None, None), import_clip(path, "soma")
    stored = human.positions[:, [human.names.index(name) for name in SOMA.body_names]]
    stored = stored[..., [2, 0, 1]] if human.up == "y" else stored
    links = pose_robot(SOMA, clip.qpos).body_pos_w
    assert np.abs(links - links[:, :1] - (stored - stored[:, :1])).max() < 0.015
    assert measure(clip).past_joint_limit == 0


def test_a_climb_is_retargeted_at_other_heights(shared):
    path = shared / "motions" / "cmu" / "14" / "14_21.amc"
    plain, higher = (import_clip(path, "soma", 120, box_height=factor) for factor in (1.0, 1.2))
    assert [box.top for box in higher.boxes] == pytest.approx([1.2 * box.top for box in plain.boxes])
    assert higher.qpos[:, 2].max() > plain.qpos[:, 2].max() + 0.08
    assert_clean(higher)


@pytest.mark.parametrize("kind", ["walk", "stoop", "climb", "drop", "steps", "brisk-get-up"])
def test_synthetic_motions_are_clean(kind):
    assert_clean(MAKERS[kind](SOMA, 1))


@pytest.mark.parametrize(
    ("kind", "axis", "turns"), [("backflip", 1, -1), ("cartwheel", 0, -1), ("roll", 1, 1)]
)
def test_tumbles_turn_once_above_the_floor(kind, axis, turns):
    clip = MAKERS[kind](SOMA, 0)
    assert clip.qvel()[:, 3 + axis].sum() / clip.fps == pytest.approx(turns * 2 * np.pi, abs=0.1)
    assert measure(clip).world_penetration < 0.005


def test_one_bodys_motions_are_refused_for_the_other(tmp_path):
    with pytest.raises(ValueError, match="Unknown kind 'backflip'"):
        synthesis_jobs("backflip", "g1", [0], tmp_path)
    with pytest.raises(ValueError, match="The g1 has no backflip"):
        gym.make(PROMPT, skill="backflip")
    with pytest.raises(ValueError, match="motion of the g1, not of the soma"):
        gym.make(OPEN_FLOOR, skill=Play(MAKERS["roll"](G1, 0)))


@given(st.integers(0, 10_000))
def test_the_height_map_is_the_surface_under_each_cell(seed):
    rng = np.random.default_rng(seed)
    scene = [
        Box((*rng.uniform(-1, 1, 2), 0.2), rng.uniform(0.2, 1.5, 3), rng.uniform(-4, 4)) for _ in range(3)
    ]
    position, heading = np.float32([[*rng.uniform(-0.5, 0.5, 2), 1.0]]), np.float32([rng.uniform(-4, 4)])
    axis = np.linspace(-0.75, 0.75, 16)
    cells = ((axis[:, None] + 0.35 + 1j * axis) * np.exp(1j * heading)).ravel()
    points = position + np.stack([cells.real, cells.imag, 0 * cells.real], 1)
    found = terrain_heights(scene_rows(scene, 4)[None], position, heading)[0, :-1]
    assert (np.abs(found - surface_below(scene, points)) > 1e-5).sum() <= 1


def test_link_readings_are_mujocos_own():
    env = gym.make(OPEN_FLOOR, scene=[Box((1.0, 0, 0.2), (0.5, 3, 0.4))])
    env.reset(seed=0)
    for action in wobble(6, joints=66):
        observation = env.step(action)[0]
    model, data = env.unwrapped.model, env.unwrapped.data
    to_heading, twist = env.unwrapped.simulation.body.heading_rotation[0], np.zeros(6)
    for index, found in enumerate(observation["link_velocities_h"].reshape(23, 2, 3)):
        mujoco.mj_objectVelocity(model, data, mujoco.mjtObj.mjOBJ_XBODY, index + 1, twist, 0)
        np.testing.assert_allclose(found, twist.reshape(2, 3) @ to_heading, atol=1e-3)
    links = observation["link_poses_h"].reshape(22, 9)
    np.testing.assert_allclose(links[:, :3], (data.xpos[2:] - data.xpos[1]) @ to_heading, atol=1e-4)
    posed = np.subtract(SOMA.posed_body_indices[1:], 1)
    np.testing.assert_allclose(links[posed].ravel(), observation["body_poses_h"], atol=1e-4)
    assert np.unique((observation["height_map"] + observation["root_height"]).round(3)) == pytest.approx(
        [0, 0.4]
    )


@pytest.mark.parametrize("terrain", TERRAINS)
def test_each_body_of_a_batch_has_terrain_of_its_own(terrain):
    envs = gym.make_vec(OPEN_FLOOR, 3, terrain=terrain)
    assert np.ptp(envs.reset(seed=0)[0]["height_map"]) < 1e-3, "the start is clear"
    boxes = envs.simulation.backend.boxes
    assert len(np.unique(boxes[:, 0, 5])) == 3 and (boxes[..., 3:6] > 0).all()


def test_climbing_shows_only_a_velocity_a_heading_and_a_height():
    observation = gym.make(CLIMBING).reset(seed=0)[0]
    shown = {key: np.flatnonzero(rows).tolist() for key, rows in observation.items() if key.endswith("_mask")}
    assert shown == {
        "world_mask": [2],
        "canonical_mask": [1],
        "velocity_mask": [0],
        "style_mask": [],
        "box_mask": [],
    }
    training = {"motions": MAKERS["climb"](SOMA, 0), "sampler": PromptSampler(roaming=1.0)}
    trained = gym.make("Metatron/SOMA-Distill-v0", **training).reset(seed=0)[0]
    for key in (*shown, "world_time", "canonical_time"):
        np.testing.assert_allclose(trained[key], observation[key], atol=1e-6)


def test_clutter_stands_beside_bodies_that_lie_and_leaves_them_room():
    clips = [MAKERS["brisk-get-up"](SOMA, 0), "builtin"]
    envs = gym.make_vec("Metatron/SOMA-Tracking-v0", 64, motions=clips, clutter=1.0, shortest=0.5)
    envs.reset(seed=0)
    simulation = envs.simulation
    rows, lying = simulation.backend.boxes[:, 0], envs.task.tables.clip[simulation.memory["frame"]] == 0
    assert lying.any() and ((rows[:, 5] > 0) == lying).all()
    for row, links in zip(rows[lying], simulation.world.body_pos_w[lying], strict=True):
        ledge = Box(row[:3], row[3:6], row[6])
        assert not ledge.covers(links, 0.2).any() and ledge.covers(links, 1.05).any()


def test_on_a_ledge_only_the_feet_may_touch():
    env = gym.make(CLIMBING, course=True, height=0.75)
    env.reset(seed=0)
    worlds = [env.step(LIMP) and env.unwrapped.simulation.world for _ in range(70)]
    assert worlds[3].foot_contact.all() and not worlds[3].fallen and worlds[3].qpos[0, 2] > 1.6
    assert any(world.fallen for world in worlds)


@pytest.mark.parametrize(
    ("task", "name", "options", "least"),
    [
        ("Tracking", "soma-tracker", {}, 0.8),
        ("Steering", "soma", {}, 0.75),
        ("GetUp", "soma", {}, 0.75),
        ("Climbing", "soma", {"height": 0.5}, 0.8),
        ("Climbing", "soma", {"height": 1.0}, 0.5),
        ("Climbing", "soma", {"course": True}, 0.6),
        ("Climbing", "soma", SOMA_COURSE, 0.5),
    ],
)
def test_shipped_policies_do_their_tasks(task, name, options, least):
    result = metatron_policy.evaluate(
        f"Metatron/SOMA-{task}-v0", metatron_policy.load(name), 16, 0, **options
    )
    assert result["success_rate"] >= least


@pytest.mark.parametrize("trick", [Roll(), Cartwheel(), Backflip()], ids=["roll", "cartwheel", "backflip"])
def test_the_shipped_policy_turns_over_and_stands_again(trick):
    envs = gym.make_vec(OPEN_FLOOR, 4, skill=InOrder(trick, Stand()), end_on_fall=False)
    policy, observation, uprightness = metatron_policy.load("soma"), envs.reset(seed=0)[0], []
    for _ in range(180):
        observation = envs.step(policy(observation))[0]
        uprightness.append(-observation["gravity_b"][:, 2])
    assert (np.min(uprightness, 0) < -0.8).all() and is_standing(envs.simulation.world, SOMA).sum() >= 3


def test_the_shipped_policy_slides_on_its_chest():
    envs = gym.make_vec(OPEN_FLOOR, 4, skill=Slide(), end_on_fall=False)
    policy, observation, slid = metatron_policy.load("soma"), envs.reset(seed=0)[0], 0
    for _ in range(120):
        observation, world = envs.step(policy(observation))[0], envs.simulation.world
        slid += world.qvel[:, 0] * SOMA.control_dt * (world.fallen & (world.poses_w[:, 1, 0, 2] < 0.35))
    assert np.median(slid) > 0.3


def test_recoveries_are_generated_from_every_posture():
    clips = generate_recoveries(metatron_policy.load("soma-terrain"), SOMA, 3, 0)
    assert len({clip.category for clip in clips}) == 3


def test_roaming_lower_asks_for_a_torso_as_much_lower():
    level, low = (gym.make(OPEN_FLOOR, skill=Roam(height=height)).reset(seed=0)[0] for height in (None, 0.75))
    assert level["canonical_targets"][2] - low["canonical_targets"][2] == pytest.approx(
        0.959 - 0.75, abs=1e-3
    )
