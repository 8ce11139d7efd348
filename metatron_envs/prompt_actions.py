"""The second level: an agent's actions become prompts, which a frozen policy carries out."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from metatron_envs.arrays import Array, Memory
from metatron_envs.checks import check_choice, check_number
from metatron_envs.geometry import direction, from_complex, to_complex
from metatron_envs.prompts import SLOTS, Prompt, Targets, canonicalize
from metatron_envs.prompts.encoding import encode_prompt
from metatron_envs.prompts.forms import SLOT_SECONDS
from metatron_envs.robots import KEY_BODIES
from metatron_envs.robots.posing import standing_poses
from metatron_envs.sensing.body import BodyState
from metatron_envs.simulation import Keyed, Simulation, Transition
from metatron_envs.skills import Steer
from metatron_envs.skills.harness import BatchHarness

STREAMS = ("steps", "velocity", "heading", "world", "canonical")
SPEED, TURN, REACH = 1.5, math.pi / 2, 0.4
"""What an action of 1 asks for, in m/s, radians and metres."""


class _Stepping(Steer):
    def command(self, body: BodyState, memory: Memory) -> tuple[Array, Array]:
        return body.inputs["velocity_w"], body.inputs["facing"]


class PromptDriver:
    """Stands between an environment and its simulation, and takes several steps for each of its own."""

    def __init__(
        self,
        simulation: Simulation,
        policy: Callable[[Keyed], Array],
        streams: Sequence[str] = ("steps",),
        bodies: Sequence[str] = ("left_hand", "right_hand"),
        rate: float = 10.0,
    ) -> None:
        streams, bodies = ([names] if isinstance(names, str) else list(names) for names in (streams, bodies))
        for kind, names, valid in (("stream", streams, STREAMS), ("body", bodies, KEY_BODIES)):
            for name in names or [None]:  # type: ignore[list-item]
                check_choice(kind, name, valid)
            if len(set(names)) < len(names):
                raise ValueError(f"Each {kind} may be named once; got {names}")
        if "steps" in streams and (
            {"velocity", "heading"} & {*streams}
            or ("world" in streams and not all("hand" in b for b in bodies))
        ):
            raise ValueError(
                "The stream 'steps' sets the velocity, the torso and the feet; only hands may join it"
            )
        if not callable(policy):
            raise TypeError(f"policy must be a callable, such as metatron_policy.load('g1'); got {policy!r}")
        if simulation.options.action_mode != "full":
            raise ValueError(
                "PromptActions needs the default action_mode, which is the one that policies give"
            )
        control_rate = 1 / simulation.robot.control_dt
        check_number("rate", rate, 0.1, control_rate + 1e-6)
        self._repeats = round(control_rate / rate)
        if not math.isclose(self._repeats * rate, control_rate, rel_tol=1e-3):
            raise ValueError(f"rate must divide the control rate, {control_rate:g} Hz; got {rate}")
        self.settings: dict[str, Any] = {"streams": streams, "bodies": bodies, "rate": rate}
        sizes = {
            "steps": 3,
            "velocity": 2,
            "heading": 1,
            "world": 3 * len(bodies),
            "canonical": 3 * len(bodies),
        }
        self._sizes = {stream: sizes[stream] for stream in streams}
        self.action_size = sum(self._sizes.values())
        self._action_names = [f"number {index}" for index in range(self.action_size)]
        standing = canonicalize(standing_poses(simulation.robot)[1:], np.zeros(()))
        self._standing = simulation.xp.floats(standing[:, 0])
        self._simulation, self._policy = simulation, policy
        self._stepping = BatchHarness(_Stepping()) if "steps" in streams else None

    def checked(self, action: Array, batch: tuple[int, ...]) -> Array:
        return self._simulation.actions.checked(action, batch, self._action_names)

    def _goals(self, action: Array, body: BodyState) -> tuple[Prompt, dict[str, Array]]:
        """The prompt, and the stepping skill's command. Both stay put until the next action."""
        xp, prompt, inputs, start = body.xp, Prompt(), {}, 0
        for stream, size in self._sizes.items():
            part, start = action[:, start : start + size].clip(-1.0, 1.0), start + size
            if stream == "steps":
                velocity = SPEED * to_complex(part) * direction(body.heading)
                inputs = {"velocity_w": from_complex(velocity), "facing": body.heading + TURN * part[:, 2]}
            elif stream == "velocity":
                prompt = prompt | Prompt.velocity(SPEED * part)
            elif stream == "heading":
                prompt = prompt | Prompt.target("torso", heading=body.heading + TURN * part[:, 0])
            else:
                for index, name in enumerate(self.settings["bodies"]):
                    place_h = (
                        self._standing[KEY_BODIES.index(name)] + REACH * part[:, 3 * index : 3 * index + 3]
                    )
                    if stream == "canonical":
                        prompt = prompt | Prompt.pose(name, place_h)
                        continue
                    place_w = (body.heading_rotation @ place_h[..., None])[..., 0]
                    place_w[:, :2] += body.position_w()[:, :2]
                    place_w[:, 2] += body.ground
                    prompt = prompt | Prompt.target(name, place_w)
        if inputs and prompt.world is not None:  # Beside steps, the policy knows hands in every slot.
            poses, mask = (xp.concat([part] * SLOTS, 1) for part in prompt.world[:2])
            prompt = dataclasses.replace(prompt, world=Targets(poses, mask, SLOT_SECONDS[xp]))
        return prompt, inputs

    def _act(self, observation: Keyed, prompt: Prompt, inputs: dict[str, Array]) -> Array:
        simulation, body = self._simulation, self._simulation.body
        if self._stepping is not None:
            fresh = body.episode.step == 0
            steps = self._stepping(
                dataclasses.replace(body, inputs=inputs), fresh if fresh.any() else None, True
            )
            prompt = steps | prompt
        # The furniture is a fact, not a goal.
        prompt = dataclasses.replace(prompt, scene=simulation.observer.prompt.scene)
        action = self._policy({**observation, **encode_prompt(prompt, body)})
        return simulation.checked(action, (simulation.count,))

    def step(self, action: Array, restart: Array | None = None) -> Transition:
        simulation, xp, paused = self._simulation, self._simulation.xp, self._simulation.paused
        goals, live = (
            self._goals(action, simulation.body),
            simulation.everyone if restart is None else ~restart,
        )
        # Afresh, since the agent may have written into the arrays that it was given.
        whole, observation = None, simulation.observe_again()
        for repeat in range(self._repeats):
            # Bodies that restart do so last, so that their new episodes are seen from the beginning.
            last = repeat == self._repeats - 1
            simulation.paused = ~live if paused is None else paused | ~live
            step = simulation.step(self._act(observation, *goals), restart if last else None)
            observation = step.observation
            whole = (
                step
                if whole is None
                else _joined(xp, whole, step, live, live if restart is None else live | restart)
            )
            live = live & ~(step.terminated | step.truncated)
        simulation.paused = paused
        assert whole is not None
        if restart is None:
            return whole
        return whole._replace(
            reward=whole.reward * ~restart,
            terminated=whole.terminated & ~restart,
            truncated=whole.truncated & ~restart,
        )


def _joined(xp: Any, earlier: Transition, later: Transition, live: Array, shown: Array) -> Transition:
    """Bodies that are no longer `live` keep the step on which they ended."""
    step_info = {
        key: earlier.step_info[key] + rows * live
        if key.startswith("reward_")
        else xp.select(live, rows, earlier.step_info[key])
        for key, rows in later.step_info.items()
    }
    return Transition(
        xp.select_memory(shown, later.observation, earlier.observation),
        earlier.reward + later.reward * live,
        xp.where(live, later.terminated, earlier.terminated),
        xp.where(live, later.truncated, earlier.truncated),
        xp.select_memory(shown, later.info, earlier.info),
        step_info,
        {**earlier.last_info, **xp.select_memory(live, later.last_info, earlier.last_info)},
    )
