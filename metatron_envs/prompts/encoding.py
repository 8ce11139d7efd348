"""A prompt as observation keys. Hidden values are zero, and nothing depends on world placement."""

from __future__ import annotations

from metatron_envs.arrays import Array, namespace_of
from metatron_envs.fusing import fused
from metatron_envs.prompts.prompt import Prompt
from metatron_envs.prompts.streams import FEATURES_SHOWN, SLOTS, Targets
from metatron_envs.sensing.body import BodyState

PROMPT_SIZES = {
    "world_targets": 225,
    "world_mask": 100,
    "world_time": 5,
    "canonical_targets": 225,
    "canonical_mask": 100,
    "canonical_time": 5,
    "velocity_target": 2,
    "velocity_mask": 1,
    "style_frames": 300,
    "style_mask": 10,
    "box_corners": 48,
    "box_mask": 2,
}


def encode_prompt(prompt: Prompt, body: BodyState) -> dict[str, Array]:
    xp, count = body.xp, len(body.heading)
    keys = _shown_keys(body.poses_w, body.heading_rotation, prompt)
    return {
        name: keys[name] if name in keys else xp.zeros(count, size) for name, size in PROMPT_SIZES.items()
    }


@fused
def _shown_keys(poses_w: Array, heading_rotation: Array, prompt: Prompt) -> dict[str, Array]:
    xp, count = namespace_of(poses_w), len(poses_w)
    keys: dict[str, Array] = {}
    if prompt.world is not None:
        world = prompt.padded("world", count, xp)
        errors_h = (world.poses - poses_w[:, None, 1:]).reshape(count, -1, 3) @ heading_rotation
        keys.update(_target_keys("world", errors_h, world))
    if prompt.canonical is not None:
        canonical = prompt.padded("canonical", count, xp)
        keys.update(_target_keys("canonical", canonical.poses, canonical))
    if prompt.travel is not None:
        travel = prompt.padded("travel", count, xp)
        keys.update(velocity_target=travel.planar_h * travel.mask, velocity_mask=travel.mask + 0)
    if prompt.examples is not None:
        style = prompt.padded("examples", count, xp)
        frame_shown = style.mask[..., :1]
        mask = style.mask * frame_shown
        poses = style.poses.reshape(count, mask.shape[1], -1) * frame_shown
        velocities = style.velocities.reshape(count, mask.shape[1], -1) * mask[..., 1:]
        keys["style_frames"] = xp.concat([poses, velocities], -1).reshape(count, -1)
        keys["style_mask"] = mask.reshape(count, -1)
    if prompt.scene is not None:
        boxes = prompt.padded("scene", count, xp)
        corners_h = (boxes.corners_w - poses_w[:, :1, :1]) @ heading_rotation[:, None]
        keys["box_corners"] = (corners_h * boxes.mask[..., None, None]).reshape(count, -1)
        keys["box_mask"] = boxes.mask + 0
    return keys


def _target_keys(stream: str, values: Array, targets: Targets) -> dict[str, Array]:
    xp, count = namespace_of(values), len(values)
    slots = targets.mask.reshape(count, SLOTS, -1)
    shown = targets.mask.reshape(count, -1, 4) @ FEATURES_SHOWN[xp]
    return {
        f"{stream}_targets": values.reshape(count, -1) * shown.reshape(count, -1),
        f"{stream}_mask": targets.mask.reshape(count, -1) + 0,
        f"{stream}_time": targets.seconds * (xp.linalg.vecdot(slots, slots) > 0),
    }
