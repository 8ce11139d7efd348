"""The skill behind the viewer's handles."""

from __future__ import annotations

import numpy as np

from metatron_envs.arrays import NUMPY, Array, Memory
from metatron_envs.geometry import direction, from_complex, norm
from metatron_envs.prompts import Prompt, Targets
from metatron_envs.prompts.forms import POSITION, SLOT_SECONDS
from metatron_envs.robots import KEY_BODIES
from metatron_envs.robots.posing import standing_height
from metatron_envs.sensing.body import BodyState
from metatron_envs.skills import Crouch
from metatron_envs.skills.go_to import approach

_LIMB_SPEED, _FURTHEST_AHEAD = 0.8, 0.3


class Drag(Crouch):
    """A dragged torso or foot is walked to, since a loaded foot cannot slide. A hand follows its handle."""

    def __init__(self) -> None:
        super().__init__()
        self.handles: dict[str, np.ndarray] = {}
        """Those that have been dragged."""

    def start(self, body: BodyState) -> Memory:
        return {**super().start(body), "limbs_w": body.poses_w[:, 2:, 0] + 0}

    def command(self, body: BodyState, memory: Memory) -> tuple[Array, Array]:
        here, heading = memory["position"][:, 0], memory["heading"][:, 0]
        aside = 1j * self.gait.half_width * direction(heading)
        offsets = {"torso": 0 * aside, "left_foot": aside, "right_foot": -aside}
        gaps = [
            complex(*self.handles[name][:2]) - here - at
            for name, at in offsets.items()
            if name in self.handles
        ]
        velocity, facing = approach(sum(gaps, 0 * here) / max(1, len(gaps)), heading, 0.8)
        return from_complex(velocity), facing

    def torso_height(self, body: BodyState, memory: Memory) -> Array:
        return np.minimum(super().torso_height(body, memory), 0.5)

    def prompt(self, body: BodyState, memory: Memory) -> Prompt:
        self.height = (
            float(self.handles["torso"][2]) if "torso" in self.handles else standing_height(body.robot)
        )
        stepping, limbs = super().prompt(body, memory), body.poses_w[:, 2:, 0] + 0
        assert stepping.world is not None
        poses, mask = stepping.world.poses, stepping.world.mask.copy()
        at_rest = self.gait.at_rest(memory).all()
        for limb, name in enumerate(KEY_BODIES[1:]):
            if name not in self.handles or (name.endswith("foot") and not at_rest):
                continue
            # The target travels to the handle, but never gets far ahead of the limb.
            lead = memory["limbs_w"][0, limb] - limbs[0, limb]
            begin = limbs[0, limb] + lead * min(1, _FURTHEST_AHEAD / (norm(lead) + 1e-6))
            way, times = self.handles[name] - begin, np.append(body.robot.control_dt, SLOT_SECONDS[NUMPY])
            path = begin + way * np.minimum(1, _LIMB_SPEED * times / (norm(way) + 1e-6))[:, None]
            limbs[0, limb], poses[0, :, limb + 1, 0] = path[0], path[1:]
            mask[0, :, limb + 1] = np.maximum(mask[0, :, limb + 1], POSITION)
        memory["limbs_w"] = limbs
        if "torso" in self.handles or not self.handles or not at_rest:
            return Prompt(world=Targets(poses, mask, stepping.world.seconds), travel=stepping.travel)
        mask[:, :, 0] = 0
        return Prompt(world=Targets(poses, mask, stepping.world.seconds))
