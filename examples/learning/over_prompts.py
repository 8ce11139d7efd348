"""A high-level policy: PPO learns which steps to ask the frozen policy for, ten times a second.

python over_prompts.py [--steps N]
metatron eval G1-Steering-v0 --policy prompter.zip
"""

import argparse

import gymnasium as gym
from stable_baselines3 import PPO
from stable_baselines3.common.logger import configure

import metatron_policy
from metatron_envs import FlatObservation, PromptActions
from metatron_policy.sb3 import Sb3VecEnv

# The task's own prompt stays in the observation, and says where it wants the body to go.
KEYS = ["lin_vel_h", "ang_vel_b", "velocity_target", "world_targets"]


def main(steps=400_000, out="prompter"):
    envs = gym.make_vec("Metatron/G1-Steering-v0", 64, physics="fast")
    envs = PromptActions(envs, metatron_policy.load("g1"), streams=["steps"], rate=10)
    settings = {"n_steps": 32, "batch_size": 256, "gamma": 0.85, "policy_kwargs": {"log_std_init": -1.0}}
    model = PPO("MlpPolicy", Sb3VecEnv(FlatObservation(envs, KEYS)), seed=0, **settings)
    model.set_logger(configure(out, ["stdout", "csv"]))
    model.learn(steps)
    model.save(f"{out}.zip")
    return model


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=400_000)
    main(**vars(parser.parse_args()))
