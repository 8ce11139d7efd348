import numpy as np

from metatron_envs.motions.quality import measure
from metatron_envs.registration import TASKS

IDS = [env_id for env_id in TASKS if env_id.startswith("Metatron/")]
PROMPT, STEERING, PUSH, TRACKING, DISTILL = (
    f"Metatron/G1-{name}-v0" for name in ("Prompt", "Steering", "PushTest", "Tracking", "Distill")
)
REACH, GET_UP, SITTING, PICKUP = (
    f"Metatron/G1-{name}-v0" for name in ("ReachGrid", "GetUp", "Sitting", "Pickup")
)
LONE_TARGET = "Metatron/G1-LoneTarget-v0"
STILL = np.zeros(29, np.float32)


def wobble(steps, *batch, seed=0, size=0.15, joints=29):
    return np.random.default_rng(seed).uniform(-size, size, (steps, *batch, joints)).astype(np.float32)


def assert_same(first, second, atol=0.0):
    assert first.keys() == second.keys()
    for key in first:
        if isinstance(first[key], dict):
            assert_same(first[key], second[key], atol)
        elif np.asarray(first[key]).dtype == object:
            for one, other in zip(first[key], second[key], strict=True):
                assert_same(one or {}, other or {}, atol)
        else:
            np.testing.assert_allclose(first[key], second[key], rtol=atol, atol=atol, err_msg=key)


def row(rows, index):
    return {key: value[index] for key, value in rows.items()}


def run_episode(env, policy, seed=0):
    """The last info."""
    observation, _ = env.reset(seed=seed)
    while True:
        observation, _, terminated, truncated, info = env.step(policy(observation))
        if terminated or truncated:
            return info


def assert_clean(clip):
    found = measure(clip)
    assert found.contact_frames > 0 and found.contacts_held >= 0.95
    assert max(found.world_penetration, found.self_penetration) < 0.01
    assert found.past_joint_limit == found.past_speed_limit == 0
