"""Motions made by code, for what no capture covers. Each maker is a function of its seed."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable
from pathlib import Path

from metatron_envs.checks import check_choice
from metatron_envs.motions.clip import Clip
from metatron_envs.motions.jobs import ClipJob
from metatron_envs.motions.synthesis.floor_moves import crawl, roll
from metatron_envs.motions.synthesis.gestures import gesture, poses, sneak, stoop
from metatron_envs.motions.synthesis.get_up import brisk_get_up, get_up
from metatron_envs.motions.synthesis.reaching import pick_up, reach
from metatron_envs.motions.synthesis.sitting import sit
from metatron_envs.motions.synthesis.sliding import slide
from metatron_envs.motions.synthesis.terrain import climb, drop, steps
from metatron_envs.motions.synthesis.tumbling import backflip, cartwheel
from metatron_envs.motions.synthesis.walks import march, natural_walk, stroll, walk
from metatron_envs.robots import Robot, get_robot

__all__ = ["MAKERS", "get_up", "natural_walk", "pick_up", "reach", "sit", "synthesis_jobs", "walk"]

MAKERS: dict[str, Callable[[Robot, int], Clip]] = {
    "walk": walk,
    "natural-walk": natural_walk,
    "march": march,
    "stroll": stroll,
    "sneak": sneak,
    "gesture": gesture,
    "poses": poses,
    "reach": reach,
    "pick-up": pick_up,
    "sit": sit,
    "get-up": get_up,
    "brisk-get-up": brisk_get_up,
    "crawl": crawl,
    "roll": roll,
    "stoop": stoop,
    "climb": climb,
    "drop": drop,
    "steps": steps,
    "cartwheel": cartwheel,
    "backflip": backflip,
    "slide": slide,
}
_ONLY_FOR = {
    **dict.fromkeys(("gesture", "poses", "reach", "pick-up", "sit"), "g1"),
    **dict.fromkeys(("climb", "drop", "steps", "cartwheel", "backflip", "slide"), "soma"),
}


def kinds(robot: str) -> list[str]:
    return [kind for kind in MAKERS if _ONLY_FOR.get(kind, robot) == robot]


def synthesis_jobs(kind: str, robot: str, seeds: Iterable[int], out: Path) -> list[ClipJob]:
    body = get_robot(robot)
    check_choice("kind", kind, kinds(robot))
    return [
        ClipJob(functools.partial(MAKERS[kind], body, seed), out / f"{kind}_{seed:03d}.npz") for seed in seeds
    ]
