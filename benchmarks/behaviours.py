"""Measures what no task scores: rolling, crawling, quiet standing, compliance, variety and odd prompts.

python benchmarks/behaviours.py [--policy g1] [--episodes 100] [--seed S] [NAME ...]
"""

import argparse
import itertools
import types

import gymnasium as gym
import numpy as np

import metatron_policy
from metatron_envs import EVALUATION_SEEDS, Box, Prompt
from metatron_envs.geometry import norm, quat_axes
from metatron_envs.robots import G1
from metatron_envs.skills import (
    Crawl,
    Crouch,
    For,
    Hands,
    InOrder,
    Rise,
    Roll,
    Sit,
    Sneak,
    Stand,
    Steer,
    Together,
)
from metatron_envs.tasks.standing import is_standing
from metatron_policy.cli.tables import rate
from metatron_policy.evaluation import wilson_interval
from metatron_real.keeper import standing_by

ANKLES = [index for index, name in enumerate(G1.joint_names) if "ankle" in name]


class Trials:
    def __init__(self, policy, episodes, seed):
        self.policy, self.episodes, self.seed = policy, episodes, seed

    def run(self, skill, seconds, **options):
        """Arrays of the truth, by step and then by trial."""
        envs = gym.make_vec(
            "Metatron/G1-Prompt-v0",
            self.episodes,
            skill=skill,
            seconds=seconds + 1,
            end_on_fall=False,
            **options,
        )
        observation, rows = envs.reset(seed=self.seed)[0], []
        for _ in range(round(seconds / G1.control_dt)):
            observation = envs.step(self.policy(observation))[0]
            world = envs.unwrapped.simulation.world
            rows.append(
                (
                    world.qpos,
                    world.qvel,
                    world.poses_w[:, :, 0],
                    world.joint_torque,
                    world.fallen,
                    is_standing(world, G1),
                )
            )
        names = ("qpos", "qvel", "places", "torque", "fallen", "standing")
        return types.SimpleNamespace(**dict(zip(names, map(np.array, zip(*rows, strict=True)), strict=True)))


def share(passed):
    interval = wilson_interval(int(passed.sum()), len(passed))
    return rate({"success_rate": passed.mean(), "episodes": len(passed), "success_ci95": interval})


def roll(trials):
    run = trials.run(InOrder(For(1, Stand()), Roll(), Stand()), 9)
    axes = quat_axes(run.qpos[..., 3:7])
    turned = np.unwrap(np.arctan2(-axes[..., 0, 2], axes[..., 2, 2]), axis=0)[-1]
    inverted = axes[..., 2, 2].min(0) < -0.8
    yield (
        "Turns head over heels, and stands for 2 s",
        share(inverted & (turned > 5.5) & run.standing[-100:].all(0)),
    )


def crawl(trials):
    run = trials.run(InOrder(For(16, Crawl()), For(1, Crawl(0)), Rise(), Stand()), 24)
    low = run.places[150:800, :, 1, 2].max(0) < 0.55
    way = run.qpos[800, :, 0] - run.qpos[150, :, 0]
    yield "Crawls 3 m in 13 s, the torso under 0.55 m", f"{share(low & (way >= 3))}; mean {way.mean():.2f} m"
    yield "Then gets up", share(run.standing[-100:].all(0))


def sneak(trials):
    run = trials.run(Sneak(), 10)
    speed, torso = (run.qpos[-1, :, 0] - run.qpos[-251, :, 0]).mean() / 5, run.places[-250:, :, 1, 2].mean()
    yield (
        "Sneaks at 0.45 m/s",
        f"{share(~run.fallen.any(0))} upright; {speed:.2f} m/s, torso at {torso:.2f} m",
    )


def standing(trials):
    run = trials.run(Stand(), 12)
    travel = norm(run.places[-1, :, 4:] - run.places[100, :, 4:]).mean()
    ankle = np.sqrt((run.torque[100:, :, ANKLES] ** 2).mean((0, 1))).max()
    speed = np.sqrt((run.qvel[100:, :, 6:] ** 2).mean())
    yield (
        "Stands for 10 s",
        f"feet move {1000 * travel:.1f} mm; joints {speed:.3f} rad/s RMS; worst ankle {ankle:.1f} N m RMS",
    )


def composing(trials):
    hands = np.array([(0.3, 0.22, 0.25), (0.3, -0.22, 0.25)])
    run = trials.run(Together(Steer((0.7, 0)), Hands(*hands)), 8)
    error = norm(run.places[150:, :, 2:4] - run.places[150:, :, 1:2] - hands).mean()
    yield "Walks with the hands out", f"{share(~run.fallen.any(0))} upright; hands {100 * error:.1f} cm off"
    run = trials.run(Crouch(height=0.5), 5)
    yield (
        "Crouches to 0.5 m",
        f"{share(~run.fallen.any(0))} upright; torso at {run.places[-1, :, 1, 2].mean():.2f} m",
    )


def handover(trials):
    """What the robot's guard does when an episode ends, wherever that leaves the robot."""
    seats = {top: Box((-0.42, 0, top / 2), (0.5, 0.6, top)) for top in (0.3, 0.45)}
    cases = {
        "walking at 1.5 m/s": (Steer((1.5, 0)), ()),
        "a deep crouch": (Crouch(height=0.4), ()),
        "a crawl": (Crawl(), ()),
        **{f"a {top} m seat": (Sit(seat), (seat,)) for top, seat in seats.items()},
    }
    for name, (skill, scene) in cases.items():
        run = trials.run(InOrder(For(5.2, skill), standing_by()), 12, scene=scene, localization="onboard")
        upright = ~run.fallen[260:].any(0) | (name == "a crawl")
        yield f"Comes to a stand from {name}", share(run.standing[-50:].all(0) & upright)


def compliance(trials):
    for name, pull in {"forward": (20, 0, 0), "to the right": (0, -20, 0), "back": (-20, 0, 0)}.items():
        run = trials.run(Rise(), 7, pull=pull)
        way = run.qpos[-1, :, :3] @ pull / 20
        yield (
            f"Led 1 m in 6 s by 20 N {name}",
            f"{share((way > 1) & ~run.fallen.any(0))}; mean {way.mean():.2f} m",
        )


def variety(trials):
    for goal, sampling in itertools.product(((0.35, 0.2, 0.45), (0.45, 0.2, 1.0)), (False, True)):
        run = trials.run(Prompt.target("left_hand", goal, seconds=1.0), 5, sampling=sampling)
        error = norm(run.places[-50:, :, 2] - goal).mean(0)
        spread = norm(run.places[-1] - run.places[-1].mean(0)).mean(0)
        yield (
            f"A lone hand target {goal[2]} m high, sampling={sampling}",
            f"{share((error < 0.1) & ~run.fallen.any(0))} within 10 cm, mean {100 * error.mean():.1f} cm; "
            f"spread of torso {100 * spread[1]:.0f} cm, free hand {100 * spread[3]:.0f} cm",
        )
    for sampling in (False, True):
        run = trials.run("free", 10, sampling=sampling)
        way, torso = norm(run.qpos[-1, :, :2]), run.places[-1, :, 1, 2].mean()
        yield (
            f"No goal, sampling={sampling}",
            f"{share(~run.fallen.any(0))} upright; "
            f"{way.min():.1f}-{way.max():.1f} m away; torso {torso:.2f} m",
        )


def odd_prompts(trials):
    prompts = {
        "Torso 100 m away": Prompt.target("torso", xy=(100, 0)),
        "Hand 50 m behind": Prompt.target("left_hand", (-50, 0, 1)),
        "Hand 5 m up": Prompt.target("right_hand", (0.3, -0.2, 5)),
        "Torso under the floor": Prompt.target("torso", (0, 0, -2)),
        "Hands 6 m apart": Prompt.target("left_hand", (0, 3, 1)) | Prompt.target("right_hand", (0, -3, 1)),
        "Torso one way, velocity the other": Prompt.target("torso", xy=(2, 0), seconds=2)
        | Prompt.velocity((-1, 0)),
        "A foot 3 m up": Prompt.target("left_foot", (0, 0.1, 3)),
        "20 m/s": Prompt.velocity((20, 0)),
    }
    for name, prompt in prompts.items():
        run = trials.run(prompt, 6)
        yield name, f"{share(~run.fallen.any(0))} upright; goes {run.qpos[-1, :, 0].mean():.1f} m"


BEHAVIOURS = {
    f.__name__: f
    for f in (roll, crawl, sneak, standing, composing, handover, compliance, variety, odd_prompts)
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(BEHAVIOURS))
    parser.add_argument("--policy", default="g1")
    parser.add_argument("--episodes", type=int, default=100)
    parser.add_argument("--seed", type=int, default=EVALUATION_SEEDS.start)
    arguments = parser.parse_args()
    trials = Trials(metatron_policy.load(arguments.policy), arguments.episodes, arguments.seed)
    for name in arguments.names:
        for title, finding in BEHAVIOURS[name](trials):
            print(f"| {title} | {finding} |", flush=True)
