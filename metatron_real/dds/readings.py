"""One state message, read as the library's own types."""

from __future__ import annotations

import dataclasses
import functools

import numpy as np

from metatron_envs.robots import G1
from metatron_envs.sensing.frame import SensorFrame
from metatron_real.dds.remote import Remote
from metatron_real.dds.wire import LOW_STATE


@dataclasses.dataclass(frozen=True)
class Reading:
    record: np.ndarray
    arrived: float
    """By `time.monotonic`."""
    sent_at: float = 0.0
    """By the robot's own calendar clock."""

    def __reduce__(self) -> tuple[object, ...]:
        # Pickling a record would describe its type anew at every step.
        return _from_bytes, (self.record.tobytes(), self.arrived, self.sent_at)

    @functools.cached_property
    def motors(self) -> np.ndarray:
        return self.record["motor_state"][: G1.joint_count]

    @property
    def mode_machine(self) -> int:
        return int(self.record["mode_machine"])

    @property
    def remote(self) -> Remote | None:
        return Remote.unpack(self.record["wireless_remote"].tobytes())

    @functools.cached_property
    def frame(self) -> SensorFrame:
        """A batch of one, from the pelvis IMU."""
        motors, imu = self.motors, self.record["imu_state"]
        parts = [motors[key] for key in ("q", "dq", "tau_est")]
        parts += [imu[key] for key in ("quaternion", "gyroscope", "accelerometer")]
        return SensorFrame(*(part[None].copy() for part in parts))


def _from_bytes(data: bytes, arrived: float, sent_at: float) -> Reading:
    return Reading(np.frombuffer(data, LOW_STATE.dtype).reshape(()), arrived, sent_at)
