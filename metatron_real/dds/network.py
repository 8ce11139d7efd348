"""Joins a DDS domain on one named interface, and opens channels on it."""

from __future__ import annotations

import functools
import importlib
import importlib.metadata
import importlib.util
import os
import socket
import time
from typing import Any
from xml.sax.saxutils import quoteattr

from metatron_envs.checks import check_choice, check_integer

CYCLONE_VERSION = "0.10.2"
_LOOPBACK = """<AllowMulticast>false</AllowMulticast></General><Discovery>
<ParticipantIndex>auto</ParticipantIndex><Peers><Peer Address="127.0.0.1"/></Peers></Discovery>"""
_joined: list[tuple[str, int]] = []


def dds_config(interface: str) -> str:
    """Loopback has no multicast, so there the peers are found by unicast."""
    rest = _LOOPBACK if interface == "lo" else "</General>"
    chosen = f"<Interfaces><NetworkInterface name={quoteattr(interface)}/></Interfaces>"
    return f'<CycloneDDS><Domain Id="any"><General>{chosen}{rest}</Domain></CycloneDDS>'


def check_network(interface: str | None, domain: int) -> None:
    names = [name for _, name in socket.if_nameindex()]
    if interface is None:
        raise ValueError(f"Name the network interface that leads to the robot, one of: {', '.join(names)}")
    check_choice("interface", interface, names)
    check_integer("domain", domain, 0, 232)
    if not all(map(importlib.util.find_spec, ("cyclonedds", "unitree_sdk2py"))):
        raise OSError("The robot needs cyclonedds and Unitree's SDK; in the checkout, run: make robot")
    if (version := importlib.metadata.version("cyclonedds")) != CYCLONE_VERSION:
        raise OSError(
            f"cyclonedds {version} can crash Unitree's programs on the same network; "
            f"`make robot` installs {CYCLONE_VERSION}"
        )


def sdk(module: str) -> Any:
    return importlib.import_module(f"unitree_sdk2py.{module}")


def messages() -> Any:
    return sdk("idl.unitree_hg.msg.dds_")


class _Bytes:
    """Stands in for a message class, so that cyclonedds hands over the bytes as they are."""

    def __init__(self, data: bytes) -> None:
        self.data = data

    @classmethod
    def deserialize(cls, data: bytes) -> _Bytes:
        return cls(data)

    def serialize(self, use_version_2: bool | None = None) -> bytes:
        return self.data


class Network:
    def __init__(self, interface: str, domain: int) -> None:
        check_network(interface, domain)
        # The SDK's factory ignores a second initialisation, and would stay on the first network.
        if _joined and _joined[0] != (interface, domain):
            raise ValueError(
                f"This process has joined domain {_joined[0][1]} on {_joined[0][0]}, and can join no other"
            )
        channel = sdk("core.channel")
        channel.ChannelConfigHasInterface = dds_config(interface)
        try:
            channel.ChannelFactoryInitialize(domain, interface)
        except Exception as error:  # The SDK raises nothing narrower.
            raise OSError(
                f"DDS cannot start on {interface}. Is the interface up, with an address?"
            ) from error
        _joined[:] = [(interface, domain)]
        self.domain = domain


@functools.cache
def _participant(domain: int) -> Any:
    return importlib.import_module("cyclonedds.domain").DomainParticipant(domain)


@functools.cache
def _topic(domain: int, name: str, message: str, raw: bool) -> Any:
    """Kept for the life of the process: cyclonedds 0.10.2 goes on reading a deleted topic's type."""
    from cyclonedds.topic import Topic

    topic = Topic(_participant(domain), name, getattr(messages(), message))
    if raw:
        topic.data_type = _Bytes
    return topic


class Reader:
    """Keeps the newest message only. `raw` ones come as bytes."""

    def __init__(
        self, network: Network, name: str, message: str, raw: bool = False, others_only: bool = False
    ):
        from cyclonedds import qos, sub

        policies = qos.Qos(qos.Policy.IgnoreLocal.Process) if others_only else None
        topic = _topic(network.domain, name, message, raw)
        self._reader = sub.DataReader(topic.participant, topic, policies)
        self._raw = raw
        self.sent_at = 0.0
        """When the last message was written, by its sender's clock."""

    def take(self, wait: float = 0.0) -> Any:
        """It waits without sleeping, since a processor is slow for a while after it wakes."""
        until = time.monotonic() + wait
        while True:
            for sample in self._reader.take():
                if sample.sample_info.valid_data:
                    self.sent_at = sample.sample_info.source_timestamp / 1e9
                    return sample.data if self._raw else sample
            if time.monotonic() >= until:
                return None
            os.sched_yield()


class Writer:
    def __init__(self, network: Network, name: str, message: str, raw: bool = False) -> None:
        from cyclonedds import pub

        topic = _topic(network.domain, name, message, raw)
        self._writer, self._raw = pub.DataWriter(topic.participant, topic), raw

    def write(self, message: Any) -> None:
        self._writer.write(_Bytes(message) if self._raw else message)
