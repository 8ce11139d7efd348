"""Scores SOMA's policies, by the protocols and on the reserved seeds.

python benchmarks/soma.py [tasks] [tricks] [--held-out data/soma/held-out]
"""

import argparse

import gymnasium as gym
import numpy as np

import metatron_policy
from metatron_envs import EVALUATION_SEEDS
from metatron_envs.robots import SOMA
from metatron_envs.skills import Backflip, Cartwheel, For, InOrder, Rise, Roll, Slide, Stand
from metatron_envs.tasks.standing import held, is_standing
from metatron_policy.cli.tables import rate
from metatron_policy.evaluation import wilson_interval

TRIALS = [
    ("Steering", 100, {}),
    ("GetUp", 100, {}),
    *(("Climbing", 100, {"height": height}) for height in (0.5, 0.75, 1.0)),
    ("Climbing", 100, {"course": True}),
]
# The skill, and the axis and the direction of its turn.
TRICKS = {"roll": (Roll(), 1, 1), "cartwheel": (Cartwheel(), 0, -1), "backflip": (Backflip(), 1, -1)}


def report(name, result):
    means = {key: value and round(value, 3) for key, value in result["metrics"].items() if "ci95" not in key}
    splits = result["groups"].values()
    groups = {label: round(group["success_rate"], 2) for split in splits for label, group in split.items()}
    print(name, rate(result), means, groups, flush=True)


def perform(policy, seconds, *skills, trials=50):
    """The worlds of an episode that begins and ends with a stand, and whether that lasted 1 s."""
    skill = InOrder(For(0.5, Stand()), *skills, Stand())
    envs = gym.make_vec("Metatron/SOMA-Prompt-v0", trials, skill=skill, end_on_fall=False)
    observation, worlds, steps = envs.reset(seed=EVALUATION_SEEDS.start)[0], [], 0
    for _ in range(round(seconds / SOMA.control_dt)):
        observation = envs.step(policy(observation))[0]
        worlds.append(envs.simulation.world)
        steps = held(steps, is_standing(worlds[-1], SOMA))
    return worlds, steps >= 1 / SOMA.control_dt


def count(name, done):
    interval = wilson_interval(done.sum(), len(done))
    print(
        name, rate({"success_rate": done.mean(), "episodes": len(done), "success_ci95": interval}), flush=True
    )


def tricks(policy):
    """A whole turn, without a touch of the floor for the backflip; or 0.3 m of sliding. Then a stand."""
    for name, (skill, axis, sign) in TRICKS.items():
        worlds, stands = perform(policy, 7.5, skill)
        turn = sign * sum(world.qvel[:, 3 + axis] for world in worlds) * SOMA.control_dt
        touched = np.any([world.fallen for world in worlds], 0)
        count(name, stands & (turn > 1.6 * np.pi) & ~(touched & (name == "backflip")))
    worlds, stands = perform(policy, 12.0, Slide(), Rise())
    lying = [world.fallen & (world.poses_w[:, 1, 0, 2] < 0.35) for world in worlds[:135]]  # Until it rises.
    slid = sum(world.qvel[:, 0] * low for world, low in zip(worlds, lying, strict=False)) * SOMA.control_dt
    print(f"slid {np.median(slid):.2f} m")
    count("slide", stands & (slid > 0.3))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*")
    parser.add_argument("--held-out", help="A folder of clips for the tracker")
    arguments = parser.parse_args()
    if arguments.held_out:
        tracker = metatron_policy.load("soma-tracker")
        report(
            "held out",
            metatron_policy.evaluate("Metatron/SOMA-Tracking-v0", tracker, 300, motions=arguments.held_out),
        )
    for task, episodes, options in TRIALS * ("tasks" in arguments.parts):
        result = metatron_policy.evaluate(
            f"Metatron/SOMA-{task}-v0", metatron_policy.load("soma"), episodes, **options
        )
        report(f"{task} {options}", result)
    if "tricks" in arguments.parts:
        tricks(metatron_policy.load("soma"))
