import gymnasium as gym
import numpy as np
import pytest
import torch
from helpers import DISTILL, PROMPT, TRACKING

from metatron_envs import Box, Prompt, PromptSampler
from metatron_envs.motions import open_motions
from metatron_envs.motions.synthesis import reach, sit
from metatron_envs.prompts import Targets
from metatron_envs.prompts.encoding import PROMPT_SIZES
from metatron_envs.robots import G1


def observed(prompt, count=1, **options):
    envs = gym.make_vec(PROMPT, count, skill=prompt, sensor_noise=False, **options)
    return envs.reset(seed=0)[0], envs.simulation.world


def slots(observation, stream="world"):
    """Values (N, slots, bodies, 9) and mask (N, slots, bodies, 4)."""
    return observation[f"{stream}_targets"].reshape(-1, 5, 5, 9), observation[f"{stream}_mask"].reshape(
        -1, 5, 5, 4
    )


def test_the_empty_prompt_is_all_zero():
    observation, _ = observed(Prompt())
    assert not any(observation[key].any() for key in PROMPT_SIZES)


def test_targets_are_sorted_by_time_and_share_slots():
    observation, world = observed(
        Prompt.target("torso", xy=(2, 1), seconds=2.0)
        | Prompt.target("left_hand", (0.4, 0.2, 1.0), seconds=1.0)
        | Prompt.target("torso", heading=np.pi / 2, seconds=2.0)
    )
    values, mask = slots(observation)
    assert observation["world_time"].tolist() == [[1, 2, 0, 0, 0]]
    assert (
        mask[0, 0, 1].tolist() == [1, 1, 0, 0] and mask[0, 1, 0].tolist() == [1, 0, 1, 0] and mask.sum() == 4
    )
    np.testing.assert_allclose(values[0, 0, 1, :3], (0.4, 0.2, 1.0) - world.poses_w[0, 2, 0], atol=1e-5)
    np.testing.assert_allclose(values[0, 1, 0], (2, 1, 0, -1, 1, 0, 0, 0, 0), atol=0.06)
    assert np.count_nonzero(values) == 7


def test_the_other_streams():
    clip = open_motions(None, G1).clips[0]
    observation, _ = observed(
        Prompt.pose("torso", height=0.5, rotation=(0.5**0.5, 0, 0.5**0.5, 0))
        | Prompt.velocity((1, -0.5))
        | Prompt.style(*clip.style_frames(3))
        | Prompt.boxes(Box((1, 0, 0), (1, 1, 1)), Box((2, 0, 0), (1, 1, 1), heading=0.3))
    )
    np.testing.assert_allclose(
        slots(observation, "canonical")[0][0, 0, 0], (0, 0, 0.5, 0, 0, -1, 1, 0, 0), atol=1e-6
    )
    assert observation["velocity_target"].tolist() == [[1, -0.5]] and observation["velocity_mask"].all()
    assert observation["style_mask"].tolist() == [[1] * 6 + [0] * 4]
    assert observation["style_frames"].reshape(5, -1).any(1).tolist() == [True] * 3 + [False] * 2
    assert observation["box_mask"].all()


@pytest.mark.parametrize("arrays", ["numpy", "torch"])
def test_each_body_may_have_its_own_values_and_order(arrays):
    convert = np.array if arrays == "numpy" else torch.tensor
    prompt = Prompt.target("torso", height=convert([0.5, 0.6]), seconds=convert([0.5, 1.5]))
    observation, _ = observed(prompt | Prompt.target("right_foot", height=0.2, seconds=1), 2, arrays=arrays)
    assert observation["world_time"][:, :2].tolist() == [[0.5, 1], [1, 1.5]]
    assert slots(observation)[1][:, :2, 0, 1].tolist() == [[1, 0], [0, 1]]


def test_hidden_values_do_not_reach_the_observation():
    shown = Prompt.target("torso", height=0.6).world
    hidden = np.where(shown.poses == 0, np.float32(9), shown.poses)
    noisy, clean = (
        observed(Prompt(world=Targets(hidden, shown.mask, shown.seconds)))[0],
        observed(Prompt(shown))[0],
    )
    np.testing.assert_array_equal(noisy["world_targets"], clean["world_targets"])


def six_times():
    prompt = Prompt()
    for seconds in range(6):
        prompt |= Prompt.target("torso", height=0.7, seconds=seconds)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: Prompt.target("head", (0, 0, 1)), "'head'; valid: 'torso', 'left_hand', .*'right_foot'"),
        (lambda: Prompt.target("torso"), "needs at least one of"),
        (lambda: Prompt.target("torso", (1, 2)), r"position must have shape \(3,\).*got \(2,\)"),
        (lambda: Prompt.target("torso", (1, 2, np.nan)), "position contains NaN"),
        (lambda: Prompt.target("torso", (1, 2, 3), height=1), "twice"),
        (lambda: Prompt.target("torso", height=1, seconds=-1), "cannot be negative"),
        (lambda: Prompt.target("torso", rotation=(0, 0, 0, 0)), "unit quaternion"),
        (lambda: Prompt.target("torso", height=[1, 1], seconds=[1, 1, 1]), "different numbers of bodies"),
        (
            lambda: Prompt.target("torso", height=1) | Prompt.target("torso", (0, 0, 1)),
            "vertical part of torso",
        ),
        (lambda: Prompt.velocity((1, 0)) | Prompt.velocity((0, 1)), "one velocity goal"),
        (lambda: Prompt.velocity("fast"), "velocity must be numbers"),
        (lambda: Prompt.style(np.zeros((6, 5, 3, 3))), "1 to 5"),
        (lambda: Prompt.boxes(Box((0, 0, 0), (1, 0, 1))), "size must be positive"),
        (lambda: observed(Prompt.velocity(np.zeros((3, 2))), 2), "for 2 bodies"),
        (six_times, "at most 5 different times"),
    ],
)
def test_a_malformed_prompt_raises(build, message):
    with pytest.raises(ValueError, match=message):
        build()


def test_tracking_prompts_are_dense():
    observation, _ = gym.make(TRACKING).reset(seed=0)
    assert observation["world_mask"].all()
    np.testing.assert_allclose(observation["world_time"], (0.1, 0.2, 0.3, 0.4, 0.5), atol=1e-6)


def test_the_sampler_draws_the_papers_mixture():
    envs = gym.make_vec(DISTILL, 2000, shortest=12)
    observation = envs.reset(seed=0)[0]
    present = [observation[f"{stream}_mask"].any(1) for stream in ("world", "canonical", "velocity", "style")]
    combinations = np.bincount(np.dot([1, 2, 4, 8], present), minlength=16) / 2000
    np.testing.assert_allclose(combinations, 1 / 16, atol=0.02)

    values, mask = (part[present[0]] for part in slots(observation))
    dense, lone = mask.all((1, 2, 3)), mask.any(3).sum((1, 2)) == 1
    assert dense.mean() == pytest.approx(0.2, abs=0.04) and lone.mean() == pytest.approx(0.2, abs=0.04)
    gaps = observation["world_time"][present[0], 0]
    assert gaps[dense].min() >= 0.099 and gaps[dense].max() <= 0.59 and gaps[lone].min() > 0.5
    # Only the torso splits planar from vertical, or heading from tilt.
    assert (mask[:, :, 1:, 0::2] == mask[:, :, 1:, 1::2]).all()
    assert len(np.unique(mask[:, 0, 0], axis=0)) == 12
    assert not values[mask[..., [0, 0, 1, 2, 2, 3, 3, 3, 3]] == 0].any()

    later = envs.step(np.zeros((2000, 29)))[0]["world_time"][present[0], 0]
    np.testing.assert_allclose(later, gaps - 0.02, atol=1e-5)


def test_stepping_episodes_are_prompted_like_the_steering_skill():
    sampled = gym.make(DISTILL, sampler=PromptSampler(stepping=1.0)).reset(seed=0)[0]
    written = gym.make(PROMPT).reset(seed=0)[0]
    for key in PROMPT_SIZES:
        if key.endswith(("_mask", "_time")):
            np.testing.assert_allclose(sampled[key], written[key], atol=1e-6)


def formed(form, motions, count=64):
    envs = gym.make_vec(
        DISTILL, count, motions=motions, sampler=PromptSampler(**{form: 1.0}), sensor_noise=False
    )
    observation = envs.reset(seed=0)[0]
    return observation, observation["world_mask"].reshape(count, 5, 5, 4), envs


def test_a_busy_hand_is_always_shown_and_an_idle_one_seldom():
    _, mask, envs = formed("handling", reach(G1, 1), 200)
    busy, shown = envs.task.tables.hands_busy[envs.simulation.memory["frame"]], mask[:, 0, 1:3, 0] > 0
    assert busy.any() and shown[busy].all() and shown[~busy].mean() < 0.25 and not mask[:, :, 0].any()


def test_settling_shows_three_targets_where_the_body_will_rest():
    _, mask, envs = formed("settling", sit(G1, 0))
    assert (mask[:, 0].any(-1) == [1, 0, 0, 1, 1]).all() and not mask[:, 1:].any()
    heights = envs.simulation.observer.prompt.world.poses[:, 0, 0, 0, 2]
    assert set(heights.round(1).astype(float).round(1)) == {0.6, 0.8}


def test_the_shares_of_forms_cannot_pass_one():
    with pytest.raises(ValueError, match="styled must be"):
        PromptSampler(stepping=0.7, styled=0.4)
