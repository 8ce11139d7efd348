"""Localisation from outside: here a motion-capture rig, played by the simulator's truth.

On a robot, pass the same `localization=` to `Metatron/G1-Real-v0`, with `read` asking your own system.
"""

import gymnasium as gym
import numpy as np

import metatron_policy
from metatron_envs.geometry import heading_rotation, quat_heading
from metatron_envs.skills import GoTo

GOAL = (2.0, 1.0)


class MotionCapture:
    """Moves the rig's readings into the episode's frame, which starts under the pelvis."""

    def __init__(self, read):
        self.read = read

    def __call__(self, frame, episode):
        position, velocity, heading = self.read()
        if episode.step[0] == 0:
            self.origin = position * (1, 1, 0)
            self.turn = heading_rotation(np.array(heading - quat_heading(frame.quat_w[0])))
        return (position - self.origin) @ self.turn, velocity @ self.turn


def read_the_rig():
    """It must answer at once, with the latest that it has. This rig's origin is 5 m away."""
    if env is None:  # gym.make calls once, as a trial.
        return np.array([5, 0, 0.76]), np.zeros(3), 0.0
    data = env.unwrapped.data
    return data.qpos[:3] + np.array([5, 0, 0]), data.qvel[:3], quat_heading(data.qpos[3:7])


if __name__ == "__main__":
    env = None
    env = gym.make(
        "Metatron/G1-Prompt-v0", skill=GoTo(GOAL), seconds=7, localization=MotionCapture(read_the_rig)
    )
    policy = metatron_policy.load("g1")
    observation, info = env.reset(seed=0)
    while "is_success" not in info:
        observation, reward, terminated, truncated, info = env.step(policy(observation))
    miss = np.linalg.norm(env.unwrapped.data.qpos[:2] - GOAL)
    print(f"Stopped {miss:.2f} m from the goal; success: {info['is_success'] and miss < 0.15}")
