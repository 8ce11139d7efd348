"""Clips and libraries of them; readers, retargeting and synthesis."""

from metatron_envs.motions.clip import Clip, MotionError
from metatron_envs.motions.library import MotionLibrary
from metatron_envs.motions.opening import open_motions

__all__ = ["Clip", "MotionError", "MotionLibrary", "open_motions"]
