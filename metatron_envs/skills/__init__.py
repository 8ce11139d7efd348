"""Programs that write prompts."""

from collections.abc import Callable

from metatron_envs.skills.base import Skill
from metatron_envs.skills.clips import Backflip, Cartwheel, Crawl, Play, Roll, Slide, Sneak, Styled
from metatron_envs.skills.composing import For, Free, Hold, InOrder, Switch, Together
from metatron_envs.skills.go_to import GoTo
from metatron_envs.skills.hands import Hands
from metatron_envs.skills.joystick import CrouchingJoystick, Joystick
from metatron_envs.skills.pick_up import PickUp
from metatron_envs.skills.reach import Reach
from metatron_envs.skills.recovery import Recovering, Rise
from metatron_envs.skills.roam import Roam
from metatron_envs.skills.sitting import GoToSeat, Sit, SitDown, StandUp
from metatron_envs.skills.steer import Crouch, Stand, Steer, Waypoints

__all__ = [
    "SKILLS",
    "Backflip",
    "Cartwheel",
    "Crawl",
    "Crouch",
    "CrouchingJoystick",
    "For",
    "Free",
    "GoTo",
    "GoToSeat",
    "Hands",
    "Hold",
    "InOrder",
    "Joystick",
    "PickUp",
    "Play",
    "Reach",
    "Recovering",
    "Rise",
    "Roam",
    "Roll",
    "Sit",
    "SitDown",
    "Skill",
    "Slide",
    "Sneak",
    "Stand",
    "StandUp",
    "Steer",
    "Styled",
    "Switch",
    "Together",
    "Waypoints",
]

SKILLS: dict[str, Callable[[], Skill]] = {
    "stand": Stand,
    "steer": Steer,
    "waypoints": Waypoints,
    "crouch": Crouch,
    "reach": Reach,
    "pick-up": PickUp,
    "sit": Sit,
    "rise": Rise,
    "roll": Roll,
    "crawl": Crawl,
    "sneak": Sneak,
    "free": Free,
    "roam": Roam,
    "cartwheel": Cartwheel,
    "backflip": Backflip,
    "slide": Slide,
}
"""The skills that need no arguments, by the names that `skill=` takes."""
