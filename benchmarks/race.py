"""Seconds of one core until a G1 tracker passes 80% on the built-in motions: ours, and stock SB3 PPO.

python benchmarks/race.py ours|sb3 [--minutes N]

Both learn on the same environment, with the same keys and the residual action. Scoring is not timed.
"""

import argparse
import time

import gymnasium as gym
import numpy as np
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import VecNormalize

from metatron_envs import FlatObservation
from metatron_policy import evaluate
from metatron_policy.configs import TrackerTraining
from metatron_policy.networks.tracker import TRACKER_KEYS
from metatron_policy.sb3 import Sb3VecEnv
from metatron_policy.training.compute import Compute
from metatron_policy.training.off_policy import OffPolicyLearner

TRACKING, TARGET = "Metatron/G1-Tracking-v0", 0.8


def ours():
    """Gives a function that learns a little, the policy, and the options that it needs."""
    compute = Compute("cpu", 1)
    learner = OffPolicyLearner(TrackerTraining(threads=1, randomize=0.0), compute, 0)
    return lambda: learner.advance(0.0), compute.actor(learner.policy), {}


def sb3():
    """With the usual settings for a humanoid. SB3's defaults, such as batches of 64, are far slower."""
    training = {"leash": True, "start_noise": True, "mirror": True, "shortest": 0.5, "body_limit": 0.25}
    envs = gym.make_vec(
        TRACKING, 256, physics="fast", threads=1, action_mode="residual", skill="free", **training
    )
    env = VecNormalize(Sb3VecEnv(FlatObservation(envs, TRACKER_KEYS)), gamma=0.97)
    settings = {"n_steps": 24, "batch_size": 1536, "n_epochs": 3, "learning_rate": 3e-4, "gamma": 0.97}
    network = {"net_arch": [256, 128], "log_std_init": -2.3}
    model = PPO("MlpPolicy", env, policy_kwargs=network, seed=0, **settings)

    def learn():
        before = model.num_timesteps
        return model.learn(1, reset_num_timesteps=False).num_timesteps - before

    def act(observation):
        rows = np.concatenate([observation[key] for key in TRACKER_KEYS], -1)
        return model.predict(env.normalize_obs(rows), deterministic=True)[0]

    return learn, act, {"action_mode": "residual"}


def race(learn, policy, options, minutes):
    seconds, samples, due = 0.0, 0, 10.0
    while seconds < 60 * minutes:
        began = time.process_time()
        samples += learn()
        seconds += time.process_time() - began
        if seconds >= due:
            success = evaluate(TRACKING, policy, 64, 0, threads=1, **options)["success_rate"]
            print(f"{seconds:.0f} s, {samples / 1e6:.2f}M samples: {success:.0%}", flush=True)
            if success >= TARGET:
                return
            due = seconds + max(5.0, 0.08 * seconds)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("learner", choices=("ours", "sb3"))
    parser.add_argument("--minutes", type=float, default=30.0)
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    race(*{"ours": ours, "sb3": sb3}[arguments.learner](), arguments.minutes)
