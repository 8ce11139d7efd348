"""Rotations and poses. Quaternions are wxyz.

A *pose* is a (3, 3) array whose rows are the position, the x axis and the z axis, so one product
with a rotation matrix moves all nine numbers to another frame. Planar vectors may be complex: x + iy.
"""

from __future__ import annotations

import functools
import math

import numpy as np

from metatron_envs.arrays import Array, Constant, namespace_of


def _hamilton_table() -> np.ndarray:
    """table[a, b, c] is the coefficient of unit c in the product of units a and b."""
    table = np.zeros((4, 4, 4))
    for a in range(4):
        table[0, a, a] = table[a, 0, a] = 1
    for a, b, c in ((1, 2, 3), (2, 3, 1), (3, 1, 2)):
        table[a, a, 0], table[a, b, c], table[b, a, c] = -1, 1, -1
    return table


_HAMILTON = _hamilton_table()
_PRODUCT = Constant(_HAMILTON.reshape(16, 4))
# Axis v of the rotation q is q v q*, which is quadratic in q.
_AXES = Constant(
    np.einsum("avm,mbc,b->abvc", _HAMILTON, _HAMILTON, [1, -1, -1, -1])[:, :, 1:, 1:].reshape(16, 9)
)


def _pairs(a: Array, b: Array) -> Array:
    products = a[..., :, None] * b[..., None, :]
    return products.reshape(*products.shape[:-2], 16)


def quat_multiply(a: Array, b: Array) -> Array:
    xp = namespace_of(a)
    return xp.linear(_pairs(a, b), _PRODUCT[xp])


def quat_axes(quat: Array) -> Array:
    """(..., 4) unit quaternions -> (..., 3, 3), whose rows are the rotated x, y and z axes."""
    xp = namespace_of(quat)
    return xp.linear(_pairs(quat, quat), _AXES[xp]).reshape(*quat.shape[:-1], 3, 3)


def quat_heading(quat: Array) -> Array:
    """The twist about the vertical, in radians. Unlike yaw, it stays defined for a body lying flat."""
    w, z = quat[..., 0], quat[..., 3]
    return namespace_of(quat).atan2(2 * w * z, w * w - z * z)


def heading_quat(heading: Array) -> Array:
    xp = namespace_of(heading)
    zero = xp.zeros_like(heading)
    return xp.stack([xp.cos(heading / 2), zero, zero, xp.sin(heading / 2)], -1)


def heading_rotation(heading: Array) -> Array:
    """(...,) radians -> (..., 3, 3) such that `vectors_w @ rotation` is in the heading frame."""
    xp = namespace_of(heading)
    cos, sin = xp.cos(heading), xp.sin(heading)
    rotation = xp.zeros(*heading.shape, 3, 3)
    rotation[..., 0, 0] = rotation[..., 1, 1] = cos
    rotation[..., 1, 0] = sin
    rotation[..., 0, 1] = -sin
    rotation[..., 2, 2] = 1
    return rotation


def pose_heading(pose: Array) -> Array:
    """`quat_heading` of the rotation in a (..., 3, 3) pose."""
    x, z = pose[..., 1, :], pose[..., 2, :]
    y_x = z[..., 1] * x[..., 2] - z[..., 2] * x[..., 1]
    y_y = z[..., 2] * x[..., 0] - z[..., 0] * x[..., 2]
    return namespace_of(pose).atan2(x[..., 1] - y_x, x[..., 0] + y_y)


def upright_pose(position: Array, height: Array, heading: Array) -> Array:
    """Poses with no tilt, from complex planar positions, heights and headings."""
    xp = namespace_of(heading)
    pose = xp.zeros(*heading.shape, 3, 3)
    pose[..., 0, 0], pose[..., 0, 1], pose[..., 0, 2] = position.real, position.imag, height
    pose[..., 1, 0], pose[..., 1, 1] = xp.cos(heading), xp.sin(heading)
    pose[..., 2, 2] = 1
    return pose


@functools.cache
def _position_columns(poses: int) -> Constant:
    return Constant(np.tile(np.eye(3, 9), poses))


def translated(poses: Array, shift: Array) -> Array:
    """(N, ..., 3, 3) poses, each row of the batch moved by its (N, 3) shift."""
    xp, rows = namespace_of(poses), poses.reshape(len(poses), -1)
    return (rows + xp.linear(shift, _position_columns(rows.shape[1] // 9)[xp])).reshape(poses.shape)


def to_complex(vector: Array) -> Array:
    return vector[..., 0] + 1j * vector[..., 1]


def from_complex(planar: Array) -> Array:
    return namespace_of(planar).concat([planar.real[..., None], planar.imag[..., None]], -1)


def direction(angle: Array) -> Array:
    """The complex unit vector at `angle`; multiplying by it turns a planar vector."""
    return namespace_of(angle).exp(1j * angle)


def wrap_angle(angle: Array) -> Array:
    return (angle + math.pi) % math.tau - math.pi


def norm(vector: Array) -> Array:
    xp = namespace_of(vector)
    return xp.sqrt(xp.linalg.vecdot(vector, vector))


def within(vector: Array, length: float) -> Array:
    """`vector`, shortened to `length` if it is longer."""
    return vector * (length / norm(vector).clip(length, None))[..., None]
