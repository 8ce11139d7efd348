"""An algorithm of one's own, in NumPy: the cross-entropy method finds feedback that keeps the G1 standing.

Each body of the batch tries other weights. `policy` is what `--policy own_algorithm:policy` scores.
"""

import gymnasium as gym
import numpy as np

from metatron_envs.actions import action_span
from metatron_envs.robots import G1

POPULATION, ELITE, SECONDS = 64, 8, 4.0
GROUPS = ("hip_pitch", "hip_roll", "knee", "ankle_pitch", "ankle_roll", "waist_pitch")
TO_JOINTS = np.array([[group in name for name in G1.joint_names] for group in GROUPS])
TO_ACTION = TO_JOINTS / action_span(G1, "full")
best = np.zeros((7, len(GROUPS)))


def policy(observation, weights=best):
    felt = [observation[key][..., :2] for key in ("gravity_b", "lin_vel_h", "ang_vel_b")]
    features = np.concatenate([3 * felt[0], felt[1], felt[2] / 5, np.full_like(felt[0][..., :1], 0.3)], -1)
    return np.vecmat(features, weights) @ TO_ACTION


def main(generations=12):
    envs = gym.make_vec("Metatron/G1-Prompt-v0", POPULATION, seconds=SECONDS, physics="fast", skill="free")
    rng, spread, history = np.random.default_rng(0), np.full(best.shape, 0.3), []
    for generation in range(generations):
        candidates = rng.normal(best, spread, (POPULATION, *best.shape))
        observation, _ = envs.reset(seed=generation * POPULATION)
        returns, alive = np.zeros(POPULATION), np.ones(POPULATION, bool)
        while alive.any():
            observation, reward, terminated, truncated, _ = envs.step(policy(observation, candidates))
            returns, alive = returns + reward * alive, alive & ~(terminated | truncated)
        elite = candidates[np.argsort(returns)[-ELITE:]]
        best[:], spread = elite.mean(0), 0.8 * elite.std(0) + 0.03
        history.append(returns.mean())
        print(f"generation {generation}: mean return {history[-1]:.0f}")
    return history


if __name__ == "__main__":
    main()
