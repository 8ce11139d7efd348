"""Balances the robot whenever no episode does: a stand, or the way down to rest."""

from __future__ import annotations

import numpy as np

from metatron_envs.sensing.frame import SensorFrame
from metatron_envs.skills import Crawl, For, InOrder, Recovering, Skill, Stand, Switch
from metatron_envs.skills.sitting import LeaveAnySeat
from metatron_policy import Policy
from metatron_real.senses import Senses

_STANDING_SECONDS, _KNEELING_SECONDS = 1.0, 3.5
RESTING_SECONDS = _STANDING_SECONDS + _KNEELING_SECONDS + 3.0
"""With time to leave a seat."""


def standing_by() -> Skill:
    return InOrder(LeaveAnySeat(), Recovering(Stand()))


class Keeper:
    """It watches through episodes too, so that its history and odometry are ready to take over."""

    def __init__(self, policy: Policy) -> None:
        self._policy, self._anew, self._began = policy, False, False
        kneeling = InOrder(LeaveAnySeat(), For(_STANDING_SECONDS, Stand()), Crawl(speed=0.0))
        self._modes = Switch(stand=standing_by(), rest=kneeling)
        self.senses = Senses(self._modes)

    def forget(self) -> None:
        self._began, self._modes.mode = False, "stand"

    def take_over(self, mode: str) -> None:
        self._modes.mode, self._anew = mode, True

    def watch(self, frame: SensorFrame, last_action: np.ndarray) -> None:
        senses = self.senses
        self._observation = (
            senses.advance(frame, last_action, self._anew)
            if self._began
            else senses.begin(frame, last_action)
        )
        self._anew, self._began = False, True

    def action(self) -> np.ndarray:
        return self._policy(self._observation)
