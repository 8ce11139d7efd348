"""A new skill in a few lines: steer towards a point, and stand there."""

import gymnasium as gym
import numpy as np

import metatron_policy
from metatron_envs import Steer

GOAL = np.array([2.0, 2.0], np.float32)


class WalkToGoal(Steer):
    def command(self, body, memory):
        gap = GOAL - body.position_w()[:, :2]
        distance = np.linalg.norm(gap, axis=1, keepdims=True)
        velocity = gap / np.maximum(distance, 1.0) * (distance > 0.1)
        facing = np.where(distance[:, 0] > 0.3, np.arctan2(gap[:, 1], gap[:, 0]), memory["heading"][:, 0])
        return velocity, facing


if __name__ == "__main__":
    env = gym.make(
        "Metatron/G1-Prompt-v0", skill=WalkToGoal(), seconds=8
    )  # Add render_mode="human" to watch.
    policy = metatron_policy.load("g1")
    observation, info = env.reset(seed=0)
    while "is_success" not in info:
        observation, reward, terminated, truncated, info = env.step(policy(observation))
    miss = np.linalg.norm(env.unwrapped.data.qpos[:2] - GOAL)
    print(f"Stopped {miss:.2f} m from the goal; success: {info['is_success'] and miss < 0.25}")
