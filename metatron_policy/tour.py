"""The demo's tour: one policy, one episode, and a chain of skills."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from metatron_envs import Box
from metatron_envs.skills import (
    Cartwheel,
    Crawl,
    Crouch,
    For,
    Hands,
    InOrder,
    Reach,
    Recovering,
    Rise,
    Roll,
    Sit,
    Stand,
    StandUp,
    Steer,
)
from metatron_policy.evaluation import Actor
from metatron_policy.video import play

_SEAT = Box((3.0, 1.0, 0.19), (0.45, 0.5, 0.38), -math.pi / 2)
_BACK = Box((3.0, 1.265, 0.39), (0.08, 0.5, 0.78), -math.pi / 2)
SECONDS = 34.5
DESCRIPTION = (
    "walk, carry the hands, crouch, reach, sit, stand up, roll, crawl, get up; lift a box; take a 600 N push"
)


def tour() -> Recovering:
    return Recovering(
        InOrder(
            For(1.5, Steer((0.9, 0))),
            For(1.5, Steer((0.6, 0)), Hands((0.3, 0.25, 0.3), (0.3, -0.25, 0.3))),
            For(1.5, Crouch(height=0.55)),
            Crouch(height=0.8),
            Reach((2.75, -0.2, 1.3)),
            For(0.7, Stand()),
            Sit(_SEAT, _BACK),
            StandUp(_SEAT, _BACK),
            Roll(),
            For(5.0, Crawl()),
            Rise(),
            Stand(),
        )
    )


TOUR: dict[str, Any] = {"skill": tour(), "scene": (_SEAT, _BACK), "seconds": SECONDS, "end_on_fall": False}


def film(policy: Actor, **options: Any) -> Iterator[np.ndarray]:
    yield from play("Metatron/G1-Prompt-v0", policy, 0, **TOUR, **options)
    yield from play("Metatron/G1-Pickup-v0", policy, 0, 9.0, **options)
    yield from play("Metatron/G1-PushTest-v0", policy, 0, 5.5, force=600, **options)


SOMA_DESCRIPTION = "shoved off a ledge, fall, get up and climb the next; vault 1 m; roll and cartwheel"
SOMA_COURSE: dict[str, Any] = {"course": True, "height": 0.75, "shove": 500}


def film_soma(policy: Actor, **options: Any) -> Iterator[np.ndarray]:
    yield from play("Metatron/SOMA-Climbing-v0", policy, 0, 15.0, **SOMA_COURSE, **options)
    yield from play("Metatron/SOMA-Climbing-v0", policy, 0, 7.0, height=1.0, **options)
    tricks = InOrder(For(0.5, Stand()), Roll(), Cartwheel(), Stand())
    yield from play("Metatron/SOMA-Prompt-v0", policy, 0, 9.5, skill=tricks, end_on_fall=False, **options)
