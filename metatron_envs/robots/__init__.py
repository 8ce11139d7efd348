"""One description for each body."""

import copyreg

from metatron_envs.checks import check_choice
from metatron_envs.robots.description import KEY_BODIES, POSED_BODIES, Motor, Robot
from metatron_envs.robots.g1 import G1
from metatron_envs.robots.soma import SOMA

__all__ = ["G1", "KEY_BODIES", "POSED_BODIES", "ROBOTS", "SOMA", "Motor", "Robot", "get_robot"]

ROBOTS = {"g1": G1, "soma": SOMA}


def get_robot(name: str) -> Robot:
    check_choice("robot", name, ROBOTS)
    return ROBOTS[name]


# A copy is the same object, so that what is cached for a robot is found again.
copyreg.pickle(Robot, lambda robot: (get_robot, (robot.name,)))
