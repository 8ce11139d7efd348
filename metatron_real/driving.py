"""One episode under a skill or a device, on the robot or in simulation."""

from __future__ import annotations

import contextlib
import gc
from collections.abc import Callable
from typing import Any

import gymnasium as gym

from metatron_envs import Box
from metatron_envs.skills import Recovering, Sit
from metatron_envs.skills.harness import SkillLike
from metatron_policy import Policy, load
from metatron_policy.resolving import import_from_here
from metatron_real.dds.remote import Remote
from metatron_real.env import RealEnv
from metatron_real.inputs import Device, Headset, Keyboard, Pad, Teleop, UnitreeRemote
from metatron_real.inputs.keyboard import KEYS
from metatron_real.settings import Driving, seat_box


def _skill(name: str, seat: Box | None) -> SkillLike:
    module, _, attribute = name.rpartition(":")
    if not module:
        return Recovering(Sit(seat)) if name == "sit" and seat is not None else name
    found = getattr(import_from_here(module), attribute, None)
    if found is None:
        raise ValueError(f"{module} has no {attribute!r}")
    return found() if isinstance(found, type) else found


def drive(settings: Driving) -> None:
    if settings.simulate and (settings.interface or settings.input == "remote"):
        raise ValueError("--simulate goes with neither --interface nor the robot's remote")
    seat = seat_box(settings.seat)
    robots: list[RealEnv] = []

    def remote() -> Remote | None:
        reading = robots[0].report.reading if robots else None
        return None if reading is None else reading.remote

    devices: dict[str, Callable[[], Device]] = {
        "keyboard": Keyboard,
        "pad": Pad,
        "remote": lambda: UnitreeRemote(remote),
        "headset": Headset,
    }
    policy = load(settings.policy, runtime=settings.runtime)
    teleop = Teleop(devices[settings.input](), seat) if settings.input else None
    options: dict[str, Any] = {"skill": teleop or _skill(settings.skill, seat), "seconds": settings.seconds}
    if settings.simulate:
        scene = () if seat is None else (seat,)
        env = gym.make(
            "Metatron/G1-Prompt-v0", scene=scene, end_on_fall=False, render_mode="human", **options
        )
    else:
        holder = policy if settings.runtime == "onnx" else load(settings.policy)
        env = RealEnv(settings.interface, settings.domain, policy=holder, log=settings.log, **options)
        robots.append(env)
        print(f"Pre-flight passed. The flight log is {env.flight}")
    with env:
        observation, _ = env.reset()
        if settings.input == "keyboard":
            print(KEYS)
        gc.freeze()
        with teleop.device if teleop else contextlib.nullcontext():
            follow(env, policy, observation, teleop)
            if robots:
                robots[0].hold()


def follow(env: gym.Env, policy: Policy, observation: Any, teleop: Teleop | None) -> None:
    robot = env.unwrapped if isinstance(env.unwrapped, RealEnv) else None
    ended = False
    while not ended:
        observation, _, terminated, truncated, _ = env.step(policy(observation))
        ended = terminated or truncated or (teleop is not None and teleop.wish.quit)
        if teleop is None or robot is None or ended:
            continue
        if teleop.wish.grips is not None:
            robot.grip(*teleop.wish.grips)
        # It restarts the odometry and the skill, so the robot must be standing.
        wish = teleop.wish
        if wish.rezero and teleop.modes.mode == "walk" and not (wish.forward or wish.left or wish.turn):
            observation = robot.rezero()
