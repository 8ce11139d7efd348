"""Gymnasium environments for promptable humanoids. Importing this package registers them."""

import gymnasium as gym

from metatron_envs.episode import EVALUATION_SEEDS
from metatron_envs.physics.model import Touch
from metatron_envs.physics.randomization import Randomization
from metatron_envs.physics.scene import Box
from metatron_envs.prompts import Prompt
from metatron_envs.prompts.sampling import PromptSampler
from metatron_envs.registration import register_task
from metatron_envs.sensing.body import BodyState
from metatron_envs.skills import Skill, Steer, Waypoints
from metatron_envs.tasks import Score, Start, Step, Task
from metatron_envs.tasks.bench import Bench, Tunable
from metatron_envs.tasks.climbing import Climbing
from metatron_envs.tasks.distill import Distill
from metatron_envs.tasks.get_up import GetUp
from metatron_envs.tasks.lone_target import LoneTarget
from metatron_envs.tasks.open_floor import OpenFloor
from metatron_envs.tasks.pickup import Pickup
from metatron_envs.tasks.push_test import PushTest
from metatron_envs.tasks.reach_grid import ReachGrid
from metatron_envs.tasks.sitting import Sitting
from metatron_envs.tasks.steering import Steering
from metatron_envs.tasks.tracking import Tracking
from metatron_envs.wrappers import FlatObservation, PromptActions

__all__ = [
    "EVALUATION_SEEDS",
    "Bench",
    "BodyState",
    "Box",
    "FlatObservation",
    "Prompt",
    "PromptActions",
    "PromptSampler",
    "Randomization",
    "Score",
    "Skill",
    "Start",
    "Steer",
    "Step",
    "Task",
    "Touch",
    "Tunable",
    "Waypoints",
    "register_task",
]

register_task("Metatron/G1-Prompt-v0", OpenFloor)
register_task("Metatron/G1-Steering-v0", Steering)
register_task("Metatron/G1-PushTest-v0", PushTest)
register_task("Metatron/G1-ReachGrid-v0", ReachGrid)
register_task("Metatron/G1-LoneTarget-v0", LoneTarget)
register_task("Metatron/G1-GetUp-v0", GetUp)
register_task("Metatron/G1-Sitting-v0", Sitting)
register_task("Metatron/G1-Pickup-v0", Pickup)
register_task("Metatron/G1-Tracking-v0", Tracking)
register_task("Metatron/G1-Distill-v0", Distill)
register_task("Metatron/SOMA-Prompt-v0", OpenFloor, "soma")
register_task("Metatron/SOMA-Steering-v0", Steering, "soma")
register_task("Metatron/SOMA-GetUp-v0", GetUp, "soma")
register_task("Metatron/SOMA-Climbing-v0", Climbing, "soma")
register_task("Metatron/SOMA-Tracking-v0", Tracking, "soma")
register_task("Metatron/SOMA-Distill-v0", Distill, "soma")
# By name only: nothing of the robot's package is imported until this id is made.
gym.register(
    "Metatron/G1-Real-v0", "metatron_real.env:RealEnv", disable_env_checker=True, order_enforce=False
)
