"""Speed and memory, beside bare MuJoCo and EnvPool's G1 task. Run it on an otherwise idle machine."""

import argparse
import json
import os
import pickle
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import gymnasium as gym
import numpy as np

import metatron_envs
import metatron_policy
from metatron_envs.files import asset
from metatron_envs.motions.packs import PACK_INDEX, write_pack
from metatron_envs.physics.presets import PRESETS
from metatron_envs.registration import TASKS
from metatron_envs.robots import G1
from metatron_policy.cli.tables import print_table

STEERING = "Metatron/G1-Steering-v0"
SAMPLE = (STEERING, "Metatron/G1-Distill-v0", "Metatron/SOMA-Climbing-v0")
ROUNDS = 3
# Linux only. `ru_maxrss` would count the memory of this process too.
PRINT_PEAK = "print(int(open('/proc/self/status').read().split('VmHWM:')[1].split()[0]) / 1024)"


def median_rate(measure):
    return statistics.median(measure() for _ in range(ROUNDS))


def timed(function, *arguments):
    began = time.perf_counter()
    result = function(*arguments)
    return time.perf_counter() - began, result


def policy_for(env_id):
    tracks = env_id.endswith(("Tracking-v0", "Distill-v0"))
    return metatron_policy.load(gym.spec(env_id).kwargs["robot"] + "-tracker" * tracks)


def envpool_meter(count, threads):
    """What measures its steps a second. It needs 110 MB for each environment, and is no faster past 32."""
    import envpool

    pool = envpool.make("G1JoystickFlatTerrain-v1", env_type="gymnasium", num_envs=count, num_threads=threads)
    pool.reset()
    actions = np.random.default_rng(0).uniform(-0.3, 0.3, (800 * threads // count, count, 29))
    return lambda: actions[..., 0].size / timed(lambda: [pool.step(action) for action in actions])[0]


def vector_rates(env_id, count, physics, peer):
    """Steps a second of `make_vec`; that over bare `Batch.step`'s from the same states; and over the peer's.

    A shipped policy chooses the actions beforehand, so the bodies walk and episodes end as in use.
    Each ratio is taken within a round, since the machine's speed drifts.
    """
    envs, policy = gym.make_vec(env_id, count, physics=physics, threads=2), policy_for(env_id)
    backend, recorded, steps = envs.simulation.backend, [], min(200, max(4, 8_000 // count))
    observation, _ = envs.reset(seed=0)
    for _ in range(min(150, max(25, 32_000 // count))):  # Up to 256 envs, until clips begin to end.
        observation = envs.step(policy(observation))[0]
    under_way = pickle.dumps(envs)
    for _ in range(steps):
        action, state = policy(observation), backend.batch.state.copy()
        observation = envs.step(action)[0]
        recorded.append((action, state, backend.batch.ctrl.copy()))
    rates = []
    for _ in range(ROUNDS):
        envs, bare = pickle.loads(under_way), pickle.loads(under_way).simulation.backend.batch
        ours, theirs = sum(timed(envs.step, action)[0] for action, _, _ in recorded), 0.0
        for _, state, ctrl in recorded:
            bare.state[:], bare.ctrl = state, ctrl
            theirs += timed(bare.step, None, PRESETS[physics].substeps, backend.fresh_stage)[0]
        rates.append((steps * count / ours, theirs / ours, steps * count / ours / peer()))
    return np.median(rates, 0)


def stepping_rate(env, count, steps):
    """Under small random actions, so that bodies fall and reset, as early in learning."""
    actions = np.random.default_rng(0).uniform(-0.3, 0.3, (steps, count, env.action_space.shape[-1]))
    env.reset()
    rate = median_rate(lambda: steps * count / timed(lambda: [env.step(action) for action in actions])[0])
    env.close()
    return rate


def single_steering():
    return metatron_envs.FlatObservation(gym.make(STEERING, action_mode="local"))


def single_rates(env_id, peer, steps=1000):
    """Steps a second, and that over the peer's. Resets are timed; the policy is not."""
    env, policy, actions = gym.make(env_id), policy_for(env_id), []

    def run(act):
        observation, _ = env.reset(seed=0)
        for step in range(steps):
            observation, _, terminated, truncated, _ = env.step(act(step, observation))
            if terminated or truncated:
                observation, _ = env.reset()

    run(lambda step, observation: actions.append(policy(observation)) or actions[-1])
    rates = (steps / timed(run, lambda step, observation: actions[step])[0] for _ in range(ROUNDS))
    return np.median([(rate, rate / peer()) for rate in rates], 0)


def policy_microseconds(name, count):
    observation, _ = gym.make_vec(f"Metatron/{name.upper()}-Steering-v0", count).reset(seed=0)
    observation = observation if count > 1 else {key: rows[0] for key, rows in observation.items()}
    policy = metatron_policy.load(name, threads=1)
    return statistics.median(timed(policy, observation)[0] for _ in range(20 + 2000 // count)) / count * 1e6


def in_new_process(code):
    prelude = "import time; began = time.perf_counter(); import gymnasium as gym, metatron_envs\n"
    return float(
        subprocess.run([sys.executable, "-c", prelude + code], check=True, capture_output=True).stdout
    )


def start_seconds(env_id):
    """From before the imports to the end of the first step."""
    code = f"env = gym.make({env_id!r}); env.reset(); env.step(env.action_space.sample())"
    return median_rate(lambda: in_new_process(f"{code}; print(time.perf_counter() - began)"))


def peak_megabytes(env_id):
    return in_new_process(
        f"envs = gym.make_vec({env_id!r}, 4096); envs.reset()\n"
        f"for _ in range(30): envs.step(envs.action_space.sample())\n{PRINT_PEAK}"
    )


def vectors(pool):
    rows = []
    for env_id in TASKS:
        for physics in ("accurate", "fast")[: 1 + env_id.endswith("Tracking-v0")]:
            rates = [vector_rates(env_id, count, physics, pool.two) for count in pool.sizes]
            cells = [f"{ours:,.0f}; {of_bare:.0%}; {of_peer:.1f}x" for ours, of_bare, of_peer in rates]
            rows.append((env_id, physics, *cells))
    title = "make_vec, two threads: steps/s; share of bare; times EnvPool"
    print_table(("Environment", "Physics", *map(str, pool.sizes)), rows, title)


def singles(pool):
    rates = {env_id: single_rates(env_id, pool.one) for env_id in TASKS}
    rows = [(env_id, f"{rate:,.0f}", f"{of_peer:.2f}x") for env_id, (rate, of_peer) in rates.items()]
    print_table(("gym.make", "Steps/s", "EnvPool"), rows)


def adapters(pool):
    from stable_baselines3.common.vec_env import SubprocVecEnv

    from metatron_policy.sb3 import Sb3VecEnv

    theirs = {
        count: stepping_rate(SubprocVecEnv([single_steering] * count), count, 800 // count)
        for count in (2, 8)
    }
    rows = [(f"SubprocVecEnv, {count}", f"{rate:,.0f}", "") for count, rate in theirs.items()]
    for count in (8, 16, 256):
        envs = metatron_envs.FlatObservation(gym.make_vec(STEERING, count, action_mode="local", threads=2))
        rate = stepping_rate(Sb3VecEnv(envs), count, 60)
        rows.append((f"Sb3VecEnv, {count}", f"{rate:,.0f}", f"{rate / max(theirs.values()):.1f}x"))
    for count in (16, 256):
        envs = metatron_envs.PromptActions(gym.make_vec(STEERING, count, threads=2), policy_for(STEERING))
        rows.append(
            (f"PromptActions, {count}: control steps", f"{5 * stepping_rate(envs, count, 10):,.0f}", "")
        )
    print_table(("On Steering", "Steps/s", "Of the best SubprocVecEnv"), rows)


def starts(pool):
    def command(*arguments):
        line = [sys.executable, "-m", "metatron_policy.cli.main", *arguments]
        return median_rate(lambda: timed(lambda: subprocess.run(line, check=True, capture_output=True))[0])

    lines = ["--help", "list", "eval G1-Prompt-v0 --episodes 1 --set seconds=0.02"]
    lines += [f"{name} --help" for name in ("demo", "benchmark", "motions import", "train student", "view")]
    rows = [(f"metatron {line}", f"{command(*line.split()):.2f}") for line in lines]
    rows += [(f"Import to the first step of {env_id}", f"{start_seconds(env_id):.2f}") for env_id in SAMPLE]
    print_table(("Start", "Seconds"), rows)


def memory(pool):
    print_table(("make_vec at 4,096", "Peak MB"), [(each, f"{peak_megabytes(each):.0f}") for each in SAMPLE])


def library(pool):
    """The index is that of 100 hours. The tables are sparse files of that size, to spare 40 GB of disk."""
    with tempfile.TemporaryDirectory() as folder:
        pack, file = Path(folder, "pack"), asset("motions", "g1", "walk_000.npz")
        copies = round(100 * 3600 / (write_pack([file], G1, pack) * G1.control_dt / 2))
        index = json.loads((pack / PACK_INDEX).read_text())
        index["clips"] = [entry for entry in index["clips"] for _ in range(copies)]
        (pack / PACK_INDEX).write_text(json.dumps(index))
        for table in pack.glob("*.bin"):
            os.truncate(table, table.stat().st_size * copies)
        code = f"gym.make_vec('Metatron/G1-Tracking-v0', 256, motions={str(pack)!r}, mirror=True).reset()\n"
        seconds = in_new_process(code + "print(time.perf_counter() - began)")
        megabytes = in_new_process(code + PRINT_PEAK)
    print(f"100 hours, mirrored, from the import to the first reset: {seconds:.1f} s, {megabytes:.0f} MB")


def policies(pool):
    sizes = (1, 16, 256, 1024)
    rows = [(name, *(f"{policy_microseconds(name, size):.0f}" for size in sizes)) for name in ("g1", "soma")]
    print_table(("Policy", *map(str, sizes)), rows, "Microseconds a body, on one core")


def learners(pool):
    from metatron_policy.configs import StudentTraining, TrackerTraining
    from metatron_policy.training.compute import Compute
    from metatron_policy.training.distillation import DistillationLearner
    from metatron_policy.training.off_policy import OffPolicyLearner
    from metatron_policy.training.ppo import PpoLearner

    def rate(learner):
        samples, began = 0, time.perf_counter()
        while samples < 22_000:
            samples += learner.advance(0.0)
        samples, began = 0, time.perf_counter()
        while time.perf_counter() < began + 5:
            samples += learner.advance(0.0)
        return samples / (time.perf_counter() - began)

    kinds = {
        OffPolicyLearner: TrackerTraining,
        PpoLearner: TrackerTraining,
        DistillationLearner: StudentTraining,
    }
    rows = [
        (kind.__name__, f"{rate(kind(config(), Compute('cpu', 2), 0)):,.0f}")
        for kind, config in kinds.items()
    ]
    print_table(("Learner, with its defaults", "Samples/s"), rows)


if __name__ == "__main__":
    parts = {
        part.__name__: part
        for part in (vectors, singles, adapters, starts, memory, library, policies, learners)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--sizes", nargs="+", type=int, default=(16, 256, 4096))
    pool = parser.parse_args()
    pool.one, pool.two = envpool_meter(1, 1), envpool_meter(32, 2)
    one, two = median_rate(pool.one), median_rate(pool.two)
    print(f"EnvPool G1JoystickFlatTerrain-v1, 2 ms: {one:,.0f} steps/s on 1 thread, {two:,.0f} on 2")
    for name in pool.parts:
        parts[name](pool)
