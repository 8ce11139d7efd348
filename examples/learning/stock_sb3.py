"""Stable-Baselines3's PPO or SAC on the joints of the G1, from nothing.

python stock_sb3.py [--algorithm sac] [--steps N]

SAC's steering.zip is a `--policy`. PPO's also needs its normaliser, so score it through a function.
"""

import argparse

import gymnasium as gym
from stable_baselines3 import PPO, SAC
from stable_baselines3.common.logger import configure
from stable_baselines3.common.vec_env import VecNormalize

from metatron_envs import FlatObservation
from metatron_policy.sb3 import Sb3VecEnv

KEYS = ["joint_pos", "gravity_b", "ang_vel_b", "lin_vel_h", "velocity_target"]


def main(algorithm="ppo", steps=3_000_000, out="steering"):
    count = 128 if algorithm == "ppo" else 16
    envs = gym.make_vec("Metatron/G1-Steering-v0", count, action_mode="local", physics="fast")
    env = Sb3VecEnv(FlatObservation(envs, KEYS))
    if algorithm == "ppo":
        env, network = VecNormalize(env), {"net_arch": [128, 128], "log_std_init": -1.0}
        settings = {"n_steps": 48, "batch_size": 1024, "n_epochs": 3, "learning_rate": 4e-4}
        model = PPO("MlpPolicy", env, policy_kwargs=network, seed=0, **settings)
    else:
        model = SAC("MlpPolicy", env, gamma=0.97, learning_starts=1000, ent_coef="auto_0.01", seed=0)
    model.set_logger(configure(out, ["stdout", "csv"]))
    model.learn(steps, log_interval=3 if algorithm == "ppo" else 200)
    model.save(f"{out}.zip")
    if algorithm == "ppo":
        env.save(f"{out}-normaliser.pkl")
    return model


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--algorithm", choices=("ppo", "sac"), default="ppo")
    parser.add_argument("--steps", type=int, default=3_000_000)
    main(**vars(parser.parse_args()))
