"""The `Prompt`, and the ways to write one by hand."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np

from metatron_envs.arrays import Array, Namespace, namespace_of
from metatron_envs.checks import batched
from metatron_envs.physics.scene import Box
from metatron_envs.prompts.streams import BOXES, FULL_SHAPES, STYLE_FRAMES, Boxes, Style, Targets, Velocity
from metatron_envs.prompts.targets import merge_targets, single_target
from metatron_envs.robots import KEY_BODIES


@dataclasses.dataclass(frozen=True, slots=True)
class Prompt:
    """Partial goals for the policy. `Prompt()` asks for nothing; join parts with `|`.

    Every value may be one for all bodies, or an array with a row for each.

    >>> prompt = Prompt.target("left_hand", (0.4, 0.2, 1.0), seconds=1.0) | Prompt.velocity((0.5, 0))
    """

    world: Targets | None = None
    canonical: Targets | None = None
    travel: Velocity | None = None
    examples: Style | None = None
    scene: Boxes | None = None

    @staticmethod
    def target(
        body: str,
        position: Any = None,
        *,
        xy: Any = None,
        height: Any = None,
        heading: Any = None,
        rotation: Any = None,
        seconds: Any = 0.5,
    ) -> Prompt:
        """Bring `body` to a place or an orientation in the world, `seconds` from now."""
        properties = {
            "position": position,
            "xy": xy,
            "height": height,
            "heading": heading,
            "rotation": rotation,
        }
        return Prompt(world=single_target(body, seconds, **properties))

    @staticmethod
    def pose(body: str, position: Any = None, **properties: Any) -> Prompt:
        """Like `target`, but relative to the goal pose's own torso, heading and lowest point."""
        return Prompt(canonical=Prompt.target(body, position, **properties).world)

    @staticmethod
    def velocity(planar_h: Any) -> Prompt:
        """Travel at (forward, left) m/s, in the robot's heading frame."""
        xp = namespace_of(planar_h)
        return Prompt(travel=Velocity(batched(xp, "velocity", planar_h, (2,)), xp.zeros(1, 1) + 1))

    @staticmethod
    def style(poses: Any, velocities: Any = None) -> Prompt:
        """Move like these canonical (frames, 5, 3, 3) poses, such as those of `Clip.style_frames`."""
        xp, shape = namespace_of(poses, velocities), np.shape(poses)
        if len(shape) < 4 or not 1 <= shape[-4] <= STYLE_FRAMES:
            raise ValueError(
                f"style poses must have shape (1 to {STYLE_FRAMES}, 5, 3, 3); got {tuple(shape)}"
            )
        frames, bodies = shape[-4], len(KEY_BODIES)
        mask = xp.floats([[[1, velocities is not None]] * frames])
        velocities = xp.zeros(frames, bodies, 3) if velocities is None else velocities
        poses = batched(xp, "style poses", poses, (frames, bodies, 3, 3))
        return Prompt(
            examples=Style(poses, batched(xp, "style velocities", velocities, (frames, bodies, 3)), mask)
        )

    @staticmethod
    def boxes(*boxes: Box) -> Prompt:
        """Show one object, made of one or two boxes."""
        if not 1 <= len(boxes) <= BOXES or not all(isinstance(box, Box) for box in boxes):
            raise ValueError(f"A prompt shows 1 to {BOXES} of metatron_envs.Box; got {boxes!r}")
        corners = np.array([[box.corners_w for box in boxes]], np.float32)
        return Prompt(scene=Boxes(corners, np.ones((1, len(boxes)), np.float32)))

    def __or__(self, other: Prompt) -> Prompt:
        if not isinstance(other, Prompt):
            return NotImplemented
        streams = {}
        for name in FULL_SHAPES:
            mine, theirs = getattr(self, name), getattr(other, name)
            if mine is None or theirs is None:
                streams[name] = theirs if mine is None else mine
            elif isinstance(mine, Targets):
                streams[name] = merge_targets(mine, theirs)
            else:
                raise ValueError(
                    f"A prompt holds one {type(mine).__name__.lower()} goal; both sides have one"
                )
        return Prompt(**streams)

    def where(self, mask: Array, other: Prompt) -> Prompt:
        """This prompt for the bodies in the (N,) mask, and `other` for the rest."""
        xp, streams = namespace_of(mask), dict[str, Any]()
        for name, shapes in FULL_SHAPES.items():
            if getattr(self, name) is not None or getattr(other, name) is not None:
                pairs = zip(self.padded(name, len(mask), xp), other.padded(name, len(mask), xp), strict=True)
                streams[name] = type(shapes)(*(xp.select(mask, *pair) for pair in pairs))
        return Prompt(**streams)

    def padded(self, stream: str, count: int, xp: Namespace) -> Any:
        """One stream with every slot present and a row for each body; all hidden if it is absent."""
        shapes, parts = FULL_SHAPES[stream], getattr(self, stream)
        if parts is None:
            return type(shapes)(*[xp.zeros(count, *shape) for shape in shapes])
        return type(shapes)(
            *[_pad(xp, xp.floats(part), count, shape) for part, shape in zip(parts, shapes, strict=True)]
        )

    @staticmethod
    def stack(prompts: Sequence[Prompt], xp: Namespace) -> Prompt:
        """One prompt for a batch, from a prompt for each body."""
        streams: dict[str, Any] = {}
        for name, shapes in FULL_SHAPES.items():
            if any(getattr(prompt, name) is not None for prompt in prompts):
                rows = [prompt.padded(name, 1, xp) for prompt in prompts]
                streams[name] = type(shapes)(*[xp.concat(parts, 0) for parts in zip(*rows, strict=True)])
        return Prompt(**streams)


def _pad(xp: Namespace, part: Array, count: int, shape: tuple[int, ...]) -> Array:
    if part.shape == (count, *shape):
        return part
    if len(part) not in (1, count) or part.shape[2:] != shape[1:] or part.shape[1] > shape[0]:
        raise ValueError(
            f"A prompt for {count} bodies needs shape {(count, *shape)}; got {tuple(part.shape)}"
        )
    full = xp.zeros(count, *shape)
    full[:, : part.shape[1]] = part
    return full
