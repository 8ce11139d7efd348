"""Terrain made of boxes: its height around a body, and random ones along +x."""

from __future__ import annotations

import numpy as np

from metatron_envs.arrays import Array, Constant, namespace_of
from metatron_envs.episode import Episode
from metatron_envs.geometry import direction, to_complex
from metatron_envs.physics.scene import box_rows

MAP_SIDE, MAP_SPACING, MAP_AHEAD = 16, 0.1, 0.35
"""The height map's cells a side, their spacing, and how far ahead of the pelvis its centre is."""
TERRAINS = ("boxes", "steps", "ledges")
TERRAIN_BOXES = 4

_AXIS = (np.arange(MAP_SIDE) - (MAP_SIDE - 1) / 2) * MAP_SPACING
# The map's cells, row after row from back to front, and last the point under the pelvis.
_CELLS = Constant(np.transpose([*((x + MAP_AHEAD, y, 1) for x in _AXIS for y in _AXIS), (0, 0, 1)]))
_RANK = Constant(range(TERRAIN_BOXES))


def terrain_heights(boxes: Array, position_w: Array, heading: Array) -> Array:
    """(N, 257) heights of the map's cells and under the body. Boxes above the body do not count."""
    xp, count = namespace_of(heading), len(heading)
    if not boxes.shape[1]:
        return xp.zeros(count, MAP_SIDE**2 + 1)
    turn = direction(heading[:, None] - boxes[..., 6])
    place = to_complex(position_w[:, None] - boxes[..., :3]) * direction(-boxes[..., 6])
    # What a cell's x, its y and a constant add to its place in each box, where the faces are at 1.
    terms = xp.stack([turn, 1j * turn, place], -1)
    terms = xp.stack([terms.real, terms.imag], 2) / (boxes[..., 3:5, None] / 2).clip(1e-6, None)
    near = abs(terms.reshape(count, -1, 3) @ _CELLS[xp]).reshape(count, boxes.shape[1], 2, -1) < 1
    top = (boxes[..., 2] + boxes[..., 5] / 2) * (boxes[..., 2] - boxes[..., 5] / 2 < position_w[:, 2:])
    return xp.amax((near[:, :, 0] & near[:, :, 1]) * top[..., None], 1)


def random_terrain(kind: str, episode: Episode) -> Array:
    """(N, `TERRAIN_BOXES`, 7) rows. The floor is clear for 1.5 m ahead of the origin."""
    xp = namespace_of(episode.key)
    draws = episode.uniform("terrain", 6 * TERRAIN_BOXES).reshape(-1, 6, TERRAIN_BOXES)
    first, second, third, fourth, fifth, sixth = (draws[:, index] for index in range(6))
    zero, rank, near = 0 * first, _RANK[xp], 1.5 + first[:, :1]
    if kind == "boxes":
        place = 2.6 + 2.0 * rank + 0.4 * first + 1j * (second - 0.5)
        return box_rows(place, zero, 0.8 + 0.7 * third, 1.0 + fourth, 0.05 + 0.13 * fifth, 0.8 * sixth - 0.4)
    if kind == "steps":
        tread, rise = 0.4 + 0.15 * second[:, :1], 0.08 + 0.1 * third[:, :1]
        length = 1.5 + 2 * tread * (TERRAIN_BOXES - 1 - rank)
        return box_rows(near + length[:, :1] / 2 + 0j * zero, zero, length, zero + 4, rise * (rank + 1), zero)
    length = 2.5 + second
    return box_rows(near + 6.5 * rank + length / 2 + 0j, zero, length, zero + 4, 0.4 + 0.6 * third, zero)


def ledge_beside(points_w: Array, chance: Array, episode: Episode) -> Array:
    """(N, 1, 7) rows: by that chance, a ledge on any side, 0.25 to 1 m clear of the (N, points, 3)."""
    xp, (bearing, gap, height, draw) = namespace_of(chance), episode.uniform("ledge beside", 4).T
    outward, middle, side = direction(2 * np.pi * bearing), to_complex(points_w[:, 0]), 0 * gap + 3
    reach = xp.amax(((to_complex(points_w) - middle[:, None]) / outward[:, None]).real, 1)
    centre = middle + outward * (reach + 0.25 + 0.75 * gap + side / 2)
    rows = box_rows(centre, 0 * gap, side, side, 0.4 + 0.65 * height, 2 * np.pi * bearing)
    return (rows * (draw < chance)[:, None])[:, None]
