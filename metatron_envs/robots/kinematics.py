"""Forward kinematics of the posed bodies, in a few array operations for the whole batch."""

from __future__ import annotations

import mujoco
import numpy as np

from metatron_envs.arrays import Array, Namespace, namespace_of
from metatron_envs.fusing import Fixed
from metatron_envs.robots.description import POSED_BODIES, Robot

# Transforms act on row vectors, with coordinates ordered (1, x, z, y): their first three rows
# are then a pose as it stands.
_ORDER = [3, 0, 2, 1]


def _joint_terms(model: mujoco.MjModel, joint: int) -> np.ndarray:
    """(3, 4, 4): the link's transform in its parent is terms . (1, cos q, sin q)."""
    body, axis = model.body(model.jnt_bodyid[joint]), model.jnt_axis[joint]
    mount, position = np.eye(3).ravel(), np.zeros(3)
    if joint == body.jntadr[0]:  # A link's further hinges turn about the same point.
        mujoco.mju_quat2Mat(mount, body.quat)
        position = body.pos
    along = np.outer(axis, axis)
    terms = np.zeros((3, 4, 4))
    terms[:, :3, :3] = mount.reshape(3, 3) @ np.stack([along, np.eye(3) - along, np.cross(np.eye(3), axis)])
    terms[0, :, 3] = (*position, 1)
    return terms.transpose(0, 2, 1)[:, _ORDER][:, :, _ORDER]


def _chain(model: mujoco.MjModel, body: int) -> list[int]:
    """Hinge joints from `body` up to the root."""
    own = np.flatnonzero(model.jnt_bodyid == body)[::-1].tolist()
    return [*own, *_chain(model, model.body_parentid[body])] if body > 1 else []


class Kinematics(Fixed):
    """Multiplies neighbouring transforms in pairs, so a chain of n joints takes log n rounds."""

    def __init__(self, robot: Robot, xp: Namespace) -> None:
        model = robot.model
        # Entry 0 of every round is the identity, which pads odd chains.
        identity = np.stack([np.eye(4), np.zeros((4, 4)), np.zeros((4, 4))])
        terms = np.stack([identity] + [_joint_terms(model, joint) for joint in range(1, model.njnt)])
        self._terms = xp.floats(np.ascontiguousarray(terms.reshape(-1, 3, 16).transpose(0, 2, 1)))
        chains = [_chain(model, model.body(robot.links[name]).id) or [0] for name in POSED_BODIES]
        self._rounds = []
        while max(map(len, chains)) > 2:
            paired = [list(zip(chain[::2], [*chain[1::2], 0], strict=False)) for chain in chains]
            pairs = sorted({(0, 0)}.union(*paired))
            self._rounds.append(xp.integers(np.transpose(pairs)))
            chains = [[pairs.index(pair) for pair in chain] for chain in paired]
        self._rounds.append(xp.integers(np.transpose([[*chain, 0][:2] for chain in chains])))

    def __call__(self, position_w: Array, axes_w: Array, joint_pos: Array) -> Array:
        """(N, 6, 3, 3) poses, from the root's position and `quat_axes` and the joint angles."""
        xp, count = namespace_of(joint_pos), len(joint_pos)
        # The batch goes last, which keeps the inner loops long.
        basis = xp.zeros(len(self._terms), 3, count)
        basis[:, 0], basis[1:, 1], basis[1:, 2] = 1, xp.cos(joint_pos).T, xp.sin(joint_pos).T
        transforms = (self._terms @ basis).reshape(-1, 4, 4, count)
        for pairs in self._rounds:
            operands = xp.rows(transforms, pairs)
            transforms = xp.einsum("bijn,bjkn->bikn", operands[0], operands[1])
        root = xp.concat([position_w[:, None], axes_w[:, ::2], axes_w[:, 1:2]], 1)
        local = transforms[:, :3].reshape(-1, count).T.reshape(count, -1, 4)
        return (local @ root).reshape(count, -1, 3, 3)
