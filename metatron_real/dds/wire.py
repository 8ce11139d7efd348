"""Unitree's two fast messages as NumPy records, which pack far faster than the SDK's classes."""

from __future__ import annotations

import zlib

import numpy as np

SLOTS = 35
_HEADER = b"\x00\x01\x00\x00"
_LITTLE_ENDIAN = (b"\x00\x01", b"\x00\x07")
_BITS_REVERSED = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))


def _struct(*fields: tuple) -> np.dtype:
    return np.dtype(list(fields), align=True)


def crc(record: np.ndarray) -> int:
    """Unitree's CRC of a record's C layout, less its last word: zlib's, with every bit order reversed."""
    words = record.reshape(1).view("<u4")[:-1].byteswap().tobytes()
    reflected = zlib.crc32(words.translate(_BITS_REVERSED)) ^ 0xFFFFFFFF
    return int.from_bytes(reflected.to_bytes(4, "little").translate(_BITS_REVERSED), "big")


def _scalars(dtype: np.dtype, offset: int = 0) -> list[tuple[int, int]]:
    """The offset and size of every number in a record."""
    if dtype.fields:
        return [found for part, at, *_ in dtype.fields.values() for found in _scalars(part, offset + at)]
    if dtype.shape:
        step = dtype.base.itemsize
        return [found for at in range(0, dtype.itemsize, step) for found in _scalars(dtype.base, offset + at)]
    return [(offset, dtype.itemsize)]


class Layout:
    """Converts between a C struct, which the CRC covers, and CDR, which aligns numbers but not structs."""

    def __init__(self, dtype: np.dtype) -> None:
        self.dtype, sources = dtype, list[int]()
        for offset, size in _scalars(dtype):
            sources += [-1] * (-len(sources) % size) + list(range(offset, offset + size))
        source = np.array(sources)
        self._wire_size = len(_HEADER) + len(source)
        self._on_wire, self._in_struct = len(_HEADER) + np.flatnonzero(source >= 0), source[source >= 0]

    def blank(self) -> np.ndarray:
        return np.zeros((), self.dtype)

    def pack(self, record: np.ndarray, spoil: int = 0) -> bytes:
        """Sets the record's CRC. A test may `spoil` some of its bits."""
        record["crc"] = crc(record) ^ spoil
        wire = np.zeros(self._wire_size, np.uint8)
        wire[self._on_wire] = record.reshape(1).view(np.uint8)[self._in_struct]
        wire[1] = _HEADER[1]
        return wire.tobytes()

    def unpack(self, data: bytes) -> np.ndarray | None:
        """None if the message is too short, of another encoding, or fails its CRC."""
        if len(data) < self._wire_size or data[:2] not in _LITTLE_ENDIAN:
            return None
        record = self.blank()
        record.reshape(1).view(np.uint8)[self._in_struct] = np.frombuffer(data, np.uint8)[self._on_wire]
        return record if record["crc"] == crc(record) else None


_MOTOR_COMMAND = _struct(
    ("mode", "u1"), *((name, "<f4") for name in ("q", "dq", "tau", "kp", "kd")), ("reserve", "<u4")
)
_MOTOR_STATE = _struct(
    ("mode", "u1"),
    *((name, "<f4") for name in ("q", "dq", "ddq", "tau_est")),
    ("temperature", "<i2", 2),
    ("vol", "<f4"),
    ("sensor", "<u4", 2),
    ("motorstate", "<u4"),
    ("reserve", "<u4", 4),
)
_IMU = _struct(
    ("quaternion", "<f4", 4),
    *((name, "<f4", 3) for name in ("gyroscope", "accelerometer", "rpy")),
    ("temperature", "<i2"),
)
_MODES, _TAIL = (("mode_pr", "u1"), ("mode_machine", "u1")), (("reserve", "<u4", 4), ("crc", "<u4"))

LOW_COMMAND = Layout(_struct(*_MODES, ("motor_cmd", _MOTOR_COMMAND, SLOTS), *_TAIL))
LOW_STATE = Layout(
    _struct(
        ("version", "<u4", 2),
        *_MODES,
        ("tick", "<u4"),
        ("imu_state", _IMU),
        ("motor_state", _MOTOR_STATE, SLOTS),
        ("wireless_remote", "u1", 40),
        *_TAIL,
    )
)


def low_command(
    mode_machine: int, targets: np.ndarray, kp: np.ndarray | float, kd: np.ndarray | float
) -> bytes:
    record = LOW_COMMAND.blank()
    motors = record["motor_cmd"][: len(targets)]
    record["mode_machine"] = mode_machine
    motors["mode"], motors["q"], motors["kp"], motors["kd"] = 1, targets, kp, kd
    return LOW_COMMAND.pack(record)
