"""The physical G1 behind the environment API. Nothing here has run on a robot: see docs/hardware.md."""

from metatron_real.safety import Limits, SafetyStop

__all__ = ["Limits", "SafetyStop"]
