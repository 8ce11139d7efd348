"""What only a simulated character senses (the paper's Appendix E): every link, and the terrain."""

from __future__ import annotations

from metatron_envs.arrays import Array
from metatron_envs.geometry import translated
from metatron_envs.physics.world import Surroundings
from metatron_envs.sensing.body import BodyState

LINK_KEYS = ("link_poses_h", "link_velocities_h")
TERRAIN_KEYS = ("root_height", "height_map")


def character_keys(body: BodyState, around: Surroundings) -> dict[str, Array]:
    """Poses are from the pelvis. The map's heights are too, so they are negative under it."""
    count, pelvis = len(body.heading), around.poses_w[:, 0, 0]
    poses = translated(around.poses_w[:, 1:], -pelvis).reshape(count, -1, 3)
    return {
        "link_poses_h": (poses @ body.heading_rotation).reshape(count, -1),
        "link_velocities_h": (around.velocities_w.reshape(count, -1, 3) @ body.heading_rotation).reshape(
            count, -1
        ),
        "root_height": pelvis[:, 2:] - around.heights[:, -1:],
        "height_map": around.heights[:, :-1] - pelvis[:, 2:],
    }
