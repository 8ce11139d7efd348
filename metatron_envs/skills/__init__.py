"""Programs that write prompts."""

from metatron_envs.skills.base import Skill
from metatron_envs.skills.steer import Steer, Waypoints

__all__ = ["SKILLS", "Skill", "Steer", "Waypoints"]

SKILLS: dict[str, type[Skill]] = {"steer": Steer, "waypoints": Waypoints}
