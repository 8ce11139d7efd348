import dataclasses
import json
import socket
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from metatron_envs.robots import G1
from metatron_real.dds.network import dds_config, messages, sdk
from metatron_real.dds.remote import BUTTONS, Remote
from metatron_real.dds.wire import LOW_COMMAND, LOW_STATE, crc, low_command
from metatron_real.stand_in.process import StandIn


def filled(layout, seed):
    rng, record = np.random.default_rng(seed), layout.blank()

    def fill(part):
        for name in part.dtype.names:
            field = part[name]
            if field.dtype.names:
                fill(field)
            else:
                field[...] = (
                    rng.normal(size=field.shape)
                    if field.dtype.kind == "f"
                    else rng.integers(120, size=field.shape)
                )

    fill(record)
    return record


def plain(value):
    if dataclasses.is_dataclass(value):
        return [plain(getattr(value, field.name)) for field in dataclasses.fields(value)]
    if isinstance(value, np.ndarray):
        return plain(value.tolist())
    return [plain(part) for part in value] if isinstance(value, list | tuple | bytes) else value


def test_known_crcs():
    assert (LOW_COMMAND.dtype.itemsize, LOW_STATE.dtype.itemsize) == (1004, 2092)
    assert (crc(LOW_COMMAND.blank()), crc(LOW_STATE.blank())) == (0xFE172F9F, 0xD64BB04A)
    assert LOW_COMMAND.unpack(low_command(5, np.zeros(29), 0, 8))["crc"] == 0xE61896D2


@pytest.mark.parametrize(("layout", "name"), [(LOW_COMMAND, "LowCmd_"), (LOW_STATE, "LowState_")])
@given(seed=st.integers(0, 2**32))
def test_records_agree_with_the_python_sdk(layout, name, seed):
    record = filled(layout, seed)
    message = getattr(messages(), name).deserialize(layout.pack(record))
    assert plain(message) == plain(record)
    assert message.crc == sdk("utils.crc").CRC().Crc(message)
    assert layout.unpack(message.serialize()).tobytes() == record.tobytes()


@given(st.integers(0, 2091), st.integers(1, 255))
def test_a_damaged_message_is_refused_unless_only_padding_changed(place, bits):
    record = filled(LOW_STATE, 0)
    data = bytearray(LOW_STATE.pack(record))
    data[place] ^= bits
    found = LOW_STATE.unpack(bytes(data))
    assert found is None or found.tobytes() == record.tobytes()
    assert LOW_STATE.unpack(bytes(data[:place])) is None


def test_the_remotes_bytes():
    data = Remote(frozenset({"select", "B"}), left_x=0.25, right_x=-0.5, left_y=1.0).pack()
    assert (len(data), data[2], data[3]) == (40, 0b1000, 0b10)
    assert np.frombuffer(data, "<f4")[[1, 2, 5]].tolist() == [0.25, -0.5, 1.0]
    assert Remote.unpack(data).pressed == {"select", "B"} and Remote.unpack(bytes(40)) is None
    assert [name for name in BUTTONS if Remote(frozenset({name})).asks_to_stop] == ["select"]


PEER = """
import json, os, sys, time
import unitree_interface as sdk
robot = sdk.UnitreeInterface.create_g1("lo", dds_config=sys.argv[1])
command = robot.create_zero_command()
command.q_target, command.kp, command.kd = [json.loads(text) for text in sys.argv[2:]]
for _ in range(125):
    robot.write_low_command(command)
    time.sleep(0.02)
state = robot.read_low_state()
print(json.dumps([state.mode_machine, state.motor.q, state.imu.quat, state.motor.temperature]), flush=True)
os._exit(0)
"""


def test_unitrees_cpp_sdk_reads_our_states_and_we_read_its_commands():
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        pytest.skip("that SDK is fixed on domain 0, so it runs only in a namespace with nothing but loopback")
    targets = G1.default_joint_pos + 0.4 * (np.arange(29) == 19)
    values = [json.dumps(row.tolist()) for row in (targets, G1.per_joint("kp"), G1.per_joint("kd"))]
    with StandIn("--domain", "0", "--heading", "1.0", "--released") as robot:
        peer = subprocess.run(
            [sys.executable, "-c", PEER, dds_config("lo"), *values], capture_output=True, text=True
        )
        status = robot()
    assert "crc" not in (peer.stdout + peer.stderr).lower()
    mode_machine, angles, quat, temperatures = json.loads(peer.stdout.splitlines()[-1])
    assert mode_machine == 5 and temperatures[0] in (30, 31)
    assert angles[19] == pytest.approx(0.4, abs=0.05)
    assert quat == pytest.approx([np.cos(0.5), 0, 0, np.sin(0.5)], abs=0.15)
    assert status["accepted"] > 100 and status["bad_crc"] == 0
