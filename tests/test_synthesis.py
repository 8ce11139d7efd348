"""Made motions, generated recoveries and physical clean-up."""

import collections
import copy

import gymnasium as gym
import numpy as np
import pytest
from helpers import TRACKING, assert_clean, assert_same, wobble

import metatron_policy
from metatron_envs.motions import Clip, open_motions
from metatron_envs.motions.falls import POSTURES, posture, settled_poses
from metatron_envs.motions.recipe import Recipe
from metatron_envs.motions.synthesis import MAKERS, get_up, kinds, natural_walk, pick_up, reach, sit, walk
from metatron_envs.motions.synthesis.fitting import fit_gait
from metatron_envs.motions.synthesis.reaching import reach_targets
from metatron_envs.motions.synthesis.walks import CAPTURED_GAIT
from metatron_envs.robots import G1, POSED_BODIES
from metatron_envs.robots.posing import pose_robot, standing_qpos
from metatron_policy.cli.main import main
from metatron_policy.recoveries import faults, generate_recoveries
from metatron_policy.rollouts import Rollouts

SEAT = list(G1.contact_points).index("seat")


@pytest.mark.parametrize("kind", kinds("g1"))
def test_made_clips_are_clean_and_a_shipped_tracker_follows_them(kind):
    clips = [MAKERS[kind](G1, seed) for seed in range(1000, 1002 if "walk" in kind else 1003)]
    for clip in clips:
        assert_clean(clip)
    on_the_floor, with_furniture = (
        kind in ("get-up", "brisk-get-up", "crawl", "roll"),
        kind in ("sit", "pick-up"),
    )
    tracker = metatron_policy.load(
        "g1-floor" if on_the_floor else "g1-scene" if with_furniture else "g1-tracker"
    )
    assert metatron_policy.evaluate(TRACKING, tracker, 20, seed=0, motions=clips)["success_rate"] >= (
        0.6 if kind == "roll" else 0.85
    )


def test_a_seed_gives_one_clip_and_the_built_in_motions_are_the_first_walks():
    np.testing.assert_array_equal(reach(G1, 5).qpos, reach(G1, 5).qpos)
    gap = np.abs(walk(G1, 2).qpos - open_motions(None, G1).clips[2].qpos)
    assert np.percentile(gap, 99) < 5e-3


def test_reaches_cover_the_grid_and_hold_their_targets():
    goals = np.array([goal for seed in range(300) for goal in reach_targets(seed).values()])
    distance, bearing = np.hypot(*goals.T[:2]), np.abs(np.arctan2(goals[:, 1], goals[:, 0]))
    for values, (low, high) in (
        (distance, (0.35, 1.8)),
        (goals[:, 2], (0.3, 1.3)),
        (bearing, (0.05, np.pi / 2)),
    ):
        assert values.min() < low and values.max() > high
    for seed in range(6):
        poses = pose_robot(G1, reach(G1, seed).qpos).poses_w
        for side, goal in reach_targets(seed).items():
            error = np.linalg.norm(poses[:, POSED_BODIES.index(f"{side}_hand"), 0] - goal, axis=1)
            assert (error < 0.02).sum() >= 50


def test_a_pick_up_lifts_with_the_hands_a_box_apart():
    clip = pick_up(G1, 0)
    hands = pose_robot(G1, clip.qpos).poses_w[:, 2:4, 0]
    over = clip.boxes[0].covers(hands.mean(1), margin=0.05) & (
        np.linalg.norm(hands[:, 0] - hands[:, 1], axis=1) < 0.38
    )
    assert np.ptp(hands[over, 0, 2]) > 0.15


def test_a_seat_bears_the_robot_only_in_its_own_environment():
    seated = sit(G1, 1)
    frames = seated.qpos[seated.contacts[:, SEAT]][40:]
    still = np.tile(frames[0], (101, 1))
    envs = gym.make_vec(
        TRACKING, 8, motions=[Clip(still, 50, boxes=seated.boxes), Clip(still, 50)], action_mode="residual"
    )
    observation, _ = envs.reset(seed=0)
    has_seat = observation["box_mask"][:, 0] > 0
    for _ in range(14):
        envs.step(np.zeros((8, 29)))
    sunk = still[0, 2] - envs.simulation.world.qpos[:, 2]
    assert 0 < has_seat.sum() < 8 and sunk[has_seat].max() < 0.02 and sunk[~has_seat].min() > 0.04
    twin = copy.deepcopy(envs)
    for actions in wobble(20, 8):
        assert_same(envs.step(actions)[0], twin.step(actions)[0])


def test_get_ups_go_from_each_posture_to_a_stand():
    for seed, name in enumerate(("prone", "side", "supine")):
        qpos = get_up(G1, seed).qpos
        assert POSTURES[posture(qpos[0])] == name and qpos[0, 2] < 0.25
        np.testing.assert_allclose(np.abs(qpos[-1, 2:]), np.abs(standing_qpos(G1)[2:]), atol=0.1)


def test_fitting_finds_the_gait_that_made_a_walk():
    fitted = fit_gait([natural_walk(G1, seed) for seed in range(2)])
    assert fitted["cadence"] + 0.8 * fitted["cadence_gain"] == pytest.approx(1.06 + 0.8 * 0.07, abs=0.05)
    assert fitted["lift"] == pytest.approx(CAPTURED_GAIT.lift, abs=0.005)


def test_the_natural_gait_is_that_of_the_recipes_captured_walks(shared, tmp_path):
    jobs = Recipe.load("g1").jobs(tmp_path, shared / "motions")
    fitted = fit_gait([job.make() for job in jobs if job.category and "locomotion" in job.destination.parts])
    assert fitted == pytest.approx({name: getattr(CAPTURED_GAIT, name) for name in fitted}, abs=0.01)


def test_fallen_poses_lie_settled_in_every_posture():
    qpos = settled_poses(G1, 48, np.random.default_rng(0))
    assert (
        np.bincount(posture(qpos), minlength=3).min() >= 2
        and np.abs(pose_robot(G1, qpos).lowest_point).max() < 0.01
    )


def test_tracking_can_start_fallen_on_both_array_libraries(monkeypatch):
    monkeypatch.setattr("metatron_envs.tasks.tracking._FALLS", 16)
    clips = [get_up(G1, seed, pace=1.0) for seed in range(3)]
    for arrays in ("numpy", "torch"):
        envs = gym.make_vec(TRACKING, 2, motions=clips, fallen=1.0, arrays=arrays)
        assert envs.reset(seed=0)[0]["reference_joint_vel"].max() < 0.1
        assert envs.simulation.world.qpos[:, 2].max() < 0.35 and not envs.step(np.zeros((2, 29)))[2].any()
    with pytest.raises(ValueError, match="get-ups"):
        gym.make(TRACKING, fallen=0.5)


def test_recoveries_start_fallen_and_end_standing():
    tally = collections.Counter()
    clips = list(generate_recoveries(metatron_policy.load("g1-recovery"), G1, 6, seed=0, tally=tally))
    assert collections.Counter(clip.category for clip in clips) == {
        f"{name} recovery": 2 for name in POSTURES
    }
    assert tally["passed every check"] >= 6 and len({clip.name for clip in clips}) == 6
    for clip in clips:
        assert (
            clip.seconds == 5
            and not clip.qpos[0, :2].any()
            and clip.qpos[0, 2] < 0.35 < 0.7 < clip.qpos[-1, 2]
        )


def test_a_generator_that_stays_down_is_reported():
    with pytest.raises(ValueError, match=r"does not get up from prone.*ended far"):
        list(generate_recoveries(lambda seen: 0 * seen["joint_pos"], G1, 1, seed=0))


def test_each_check_on_a_recovery_rejects_its_own_fault():
    qpos = np.tile(standing_qpos(G1), (6, 30, 1))
    poses = pose_robot(G1, qpos.reshape(-1, 36)).poses_w.reshape(6, 30, 6, 3, 3)
    rollouts = Rollouts(
        qpos, np.zeros((6, 30, 35)), poses, np.ones((6, 30), bool), *np.zeros((2, 6, 30), bool)
    )
    goal = poses[:, -1, :, 0].copy()
    (
        rollouts.diverged[0, 3],
        goal[1, :, 0],
        rollouts.qvel[2, -5, 0],
        rollouts.qvel[3, 0, 9],
        qpos[4, 0, 12],
    ) = 1, 1, 0.3, 21, 0.5
    np.testing.assert_array_equal(list(faults(rollouts, goal, G1).values()), np.eye(5, 6))


def test_clean_replaces_what_a_tracker_follows_and_keeps_the_rest(tmp_path, capsys):
    good = sit(G1, 1)
    flying = Clip(good.qpos[:100] + np.eye(36)[2] * np.linspace(0, 1, 100)[:, None], 50, name="flying")
    good.save(tmp_path / "in" / "deep" / "good.npz"), flying.save(tmp_path / "in" / "flying.npz")
    command = ["motions", "clean", str(tmp_path / "in"), "--out", str(tmp_path / "out")]
    assert main(command) == 0 and "copied unchanged: flying.npz" in capsys.readouterr().out
    cleaned = Clip.load(tmp_path / "out" / "deep" / "good.npz")
    assert cleaned.boxes == good.boxes and 1e-3 < np.abs(cleaned.qpos - good.qpos)[:, :3].max() < 0.3
    np.testing.assert_array_equal(Clip.load(tmp_path / "out" / "flying.npz").qpos, flying.qpos)
    assert main(command) == 2
