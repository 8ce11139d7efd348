"""Partial goals: how they are written, observed and sampled."""

from metatron_envs.prompts.canonical import canonicalize
from metatron_envs.prompts.prompt import Prompt
from metatron_envs.prompts.streams import SLOTS, Boxes, Style, Targets, Velocity

__all__ = ["SLOTS", "Boxes", "Prompt", "Style", "Targets", "Velocity", "canonicalize"]
