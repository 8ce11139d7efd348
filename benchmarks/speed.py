"""Speed and memory, beside bare MuJoCo and EnvPool's G1 task. Run it on an otherwise idle machine."""

import statistics
import subprocess
import sys
import time

import envpool
import gymnasium as gym
import numpy as np
from mujoco.batch import Batch

import metatron_policy
from metatron_envs.physics.presets import PRESETS
from metatron_envs.registration import TASKS
from metatron_policy.cli.tables import print_table

TRACKING = "Metatron/G1-Tracking-v0"
ROUNDS = 5


def median_rate(measure):
    return statistics.median(measure() for _ in range(ROUNDS))


def timed(function, *arguments):
    began = time.perf_counter()
    result = function(*arguments)
    return time.perf_counter() - began, result


def policy_for(env_id):
    return metatron_policy.load("g1-tracker" if env_id.endswith(("Tracking-v0", "Distill-v0")) else "g1")


def envpool_rate(count, threads):
    """It needs about 110 MB for each environment, and is no faster with more than 32."""
    pool = envpool.make("G1JoystickFlatTerrain-v1", env_type="gymnasium", num_envs=count, num_threads=threads)
    pool.reset()
    actions = np.random.default_rng(0).uniform(-0.3, 0.3, (1600 * threads // count, count, 29))
    return median_rate(
        lambda: actions[..., 0].size / timed(lambda: [pool.step(action) for action in actions])[0]
    )


def vector_rates(env_id, count, physics, steps):
    """Steps a second of `make_vec`, and of bare `Batch.step` from the same states and controls.

    A shipped policy chooses the actions beforehand, so the bodies walk and episodes end as in use.
    """
    envs, policy = gym.make_vec(env_id, count, physics=physics, threads=2), policy_for(env_id)
    batch, recorded = envs.simulation.backend.batch, []
    observation, _ = envs.reset(seed=0)
    for _ in range(steps):
        action, state = policy(observation), batch.state.copy()
        observation = envs.step(action)[0]
        recorded.append((action, state, batch.ctrl.copy()))
    bare, rates = Batch(envs.model, count, 2), []
    for _ in range(ROUNDS):
        envs.reset(seed=0)
        ours, theirs = sum(timed(envs.step, action)[0] for action, _, _ in recorded), 0.0
        for _, state, ctrl in recorded:
            bare.state[:], bare.ctrl = state, ctrl
            theirs += timed(bare.step, None, PRESETS[physics].substeps, envs.simulation.backend.fresh_stage)[
                0
            ]
        rates.append((steps * count / ours, steps * count / theirs))
    return np.median(rates, 0)


def single_rate(env_id, steps=2000):
    """Resets are timed; the policy is not."""
    env, policy, actions = gym.make(env_id), policy_for(env_id), []

    def run(act):
        observation, _ = env.reset(seed=0)
        for step in range(steps):
            observation, _, terminated, truncated, _ = env.step(act(step, observation))
            if terminated or truncated:
                observation, _ = env.reset()

    run(lambda step, observation: actions.append(policy(observation)) or actions[-1])
    return median_rate(lambda: steps / timed(run, lambda step, observation: actions[step])[0])


def policy_microseconds(count):
    observation, _ = gym.make_vec("Metatron/G1-PushTest-v0", count).reset(seed=0)
    observation = observation if count > 1 else {key: rows[0] for key, rows in observation.items()}
    policy = metatron_policy.load("g1", threads=1)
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
    """Linux only. `ru_maxrss` would count the memory of this process too."""
    return in_new_process(
        f"envs = gym.make_vec({env_id!r}, 4096); envs.reset()\n"
        "for _ in range(30): envs.step(envs.action_space.sample())\n"
        "print(int(open('/proc/self/status').read().split('VmHWM:')[1].split()[0]) / 1024)"
    )


def main():
    pool_one, pool_two = envpool_rate(1, 1), envpool_rate(32, 2)
    print(
        f"EnvPool G1JoystickFlatTerrain-v1, 2 ms: {pool_one:,.0f} steps/s on 1 thread, {pool_two:,.0f} on 2"
    )

    cases = [(TRACKING, count, physics) for count in (256, 16, 4096) for physics in ("accurate", "fast")]
    rows = []
    for env_id, count, physics in cases + [
        (env_id, 256, "accurate") for env_id in TASKS if env_id != TRACKING
    ]:
        ours, bare = vector_rates(env_id, count, physics, steps=200 if count <= 256 else 15)
        step = f"{physics}, {20 // PRESETS[physics].substeps} ms"
        rows.append(
            (env_id, str(count), step, f"{ours:,.0f}", f"{ours / bare:.0%}", f"{ours / pool_two:.1f}x")
        )
    print_table(("make_vec, two threads", "Envs", "Physics", "Steps/s", "Of bare", "EnvPool"), rows)

    rows = []
    for env_id in TASKS:
        rate, start, peak = single_rate(env_id), start_seconds(env_id), peak_megabytes(env_id)
        rows.append((env_id, f"{rate:,.0f}", f"{rate / pool_one:.2f}x", f"{start:.2f}", f"{peak:.0f}"))
    print_table(("gym.make", "Steps/s", "EnvPool", "Start, s", "MB at 4,096"), rows)

    rows = [(str(count), f"{policy_microseconds(count):.0f}") for count in (1, 16, 256, 1024)]
    print_table(("Policy g1, one core: batch", "Microseconds a body"), rows)


if __name__ == "__main__":
    main()
