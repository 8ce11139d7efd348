"""A PICO headset, through XRoboToolkit."""

from __future__ import annotations

import dataclasses
import importlib
import math
import time
from collections.abc import Callable
from typing import Any

import numpy as np

from metatron_envs.geometry import heading_rotation, quat_heading
from metatron_real.inputs.device import Device, Wish, from_sticks

LOST_SECONDS = 0.25
_TO_ROBOT = np.array([[0, 0, -1], [-1, 0, 0], [0, 1, 0]])
"""The headset has x to the right, y up and z back."""
_READY = np.array([(0.22, 0.2, 0.02), (0.22, -0.2, 0.02)])
_SCALE = 0.7
"""The G1's size beside a person's."""


class Headset(Device):
    """A on the right controller takes hold: from then, the wrists move as the controllers do about the head,
    and the robot crouches as the head sinks. B lets go. The sticks walk, and the triggers close the hands.
    """

    def __init__(self, sdk: Any = None, clock: Callable[[], float] = time.monotonic) -> None:
        self._sdk, self._clock = sdk or importlib.import_module("xrobotoolkit_sdk"), clock
        self._sdk.init()
        self._stamp, self._stamped_at = 0, -math.inf
        self._hold: tuple[np.ndarray, float] | None = None

    def __exit__(self, *exception: object) -> None:
        self._sdk.close()

    def poll(self) -> Wish | None:
        sdk, stamp = self._sdk, self._sdk.get_time_stamp_ns()
        if stamp != self._stamp:
            self._stamp, self._stamped_at = stamp, self._clock()
        poses = np.array(
            [sdk.get_headset_pose(), sdk.get_left_controller_pose(), sdk.get_right_controller_pose()]
        )
        tracked = np.isfinite(poses).all() and (np.abs(np.linalg.norm(poses[:, 3:], axis=1) - 1) < 0.1).all()
        if not tracked or self._clock() - self._stamped_at > LOST_SECONDS:
            # The hands moved unseen, so they must be taken hold of again.
            self._hold = None
            return None

        places, facing = (
            poses[:, :3] @ _TO_ROBOT.T,
            quat_heading(np.array([poses[0, 6], *_TO_ROBOT @ poses[0, 3:6]])),
        )
        hands, head_height = (places[1:] - places[0]) @ heading_rotation(facing), float(places[0, 2])
        if sdk.get_B_button():
            self._hold = None
        elif sdk.get_A_button() and self._hold is None:
            self._hold = (hands, head_height)
        (left_x, left_y), (right_x, _) = sdk.get_left_axis(), sdk.get_right_axis()
        left, right = np.nan_to_num([sdk.get_left_trigger(), sdk.get_right_trigger()]).clip(0, 1).tolist()
        wish = dataclasses.replace(from_sticks(left_x, left_y, right_x, ()), mode="walk", grips=(left, right))
        if self._hold is None:
            return wish
        wrists = (_READY + _SCALE * (hands - self._hold[0])).tolist()
        drop = max(0.0, _SCALE * (self._hold[1] - head_height))
        return dataclasses.replace(wish, mode="hands", hands=(tuple(wrists[0]), tuple(wrists[1])), drop=drop)
