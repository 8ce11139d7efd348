"""Devices that a person drives the robot with, and the skill that follows them. None of this needs DDS."""

from metatron_real.inputs.device import Device, Wish
from metatron_real.inputs.headset import Headset
from metatron_real.inputs.keyboard import Keyboard
from metatron_real.inputs.sticks import Pad, UnitreeRemote
from metatron_real.inputs.teleop import Teleop

__all__ = ["Device", "Headset", "Keyboard", "Pad", "Teleop", "UnitreeRemote", "Wish"]
