"""Sensor frame -> skill -> observation. It does not know whether the frame is simulated."""

from __future__ import annotations

from collections.abc import Sequence

from metatron_envs.arrays import Array, Namespace
from metatron_envs.episode import Episode
from metatron_envs.physics.scene import Scene
from metatron_envs.prompts import Prompt
from metatron_envs.prompts.encoding import encode_prompt
from metatron_envs.prompts.streams import BOXES
from metatron_envs.robots import Robot
from metatron_envs.sensing.body import BodyState
from metatron_envs.sensing.character import character_keys
from metatron_envs.sensing.frame import SensorFrame
from metatron_envs.sensing.history import History
from metatron_envs.sensing.localization import Localization, get_localization
from metatron_envs.sensing.proprioception import HISTORY_KEYS, Proprioception
from metatron_envs.skills.harness import SkillLike, harness

OBSERVATION_VERSION = 1
"""Raised whenever the meaning of a key changes; checkpoints name the version they need."""
LATENT_SIZE = 32


def check_observation_version(policy: object, needed: int) -> None:
    if needed != OBSERVATION_VERSION:
        raise ValueError(
            f"{policy} needs observation version {needed}; this release gives {OBSERVATION_VERSION}"
        )


class Observer:
    def __init__(
        self,
        robot: Robot,
        count: int,
        xp: Namespace,
        *,
        skill: SkillLike,
        scene: Scene,
        localization: str | Localization,
        lags: Sequence[int],
        sampling: bool,
    ) -> None:
        self.proprioception = Proprioception(robot, xp)
        self.prompt = Prompt()
        """The latest prompt."""
        self._localize = get_localization(localization, robot, xp)
        self._history = History(lags, count, robot.control_dt, xp)
        self._count, self._xp = count, xp
        self.set_skill(skill)
        # A larger scene does not fit the prompt, so there the skill chooses the boxes.
        self._scene = Prompt.boxes(*scene) if 0 < len(scene) <= BOXES else None
        self._sampling = sampling
        self._latent_noise = xp.zeros(count, LATENT_SIZE)

    def set_skill(self, skill: SkillLike) -> None:
        """It starts, for every body, at the next observation."""
        self._harness, self._skill_is_new = harness(skill, self._count), True

    def __call__(
        self,
        frame: SensorFrame,
        last_action: Array,
        episode: Episode,
        inputs: dict[str, Array],
        fresh: Array | None,
        advanced: bool,
    ) -> tuple[BodyState, dict[str, Array]]:
        """`fresh` masks the bodies that just reset; `advanced` says whether the others took a step."""
        body = self.proprioception.sense(frame, self._localize, episode, inputs)
        observation = self.proprioception.observe(body, last_action)
        observation.update(self._history.observe([observation[key] for key in HISTORY_KEYS], episode.step))
        if frame.surroundings is not None:
            observation.update(character_keys(body, frame.surroundings))
        starting = self._xp.zeros(self._count) == 0 if self._skill_is_new else fresh
        self.prompt, self._skill_is_new = self._harness(body, starting, advanced), False
        if self._scene is not None and self.prompt.scene is None:
            self.prompt = self.prompt | self._scene
        observation.update(encode_prompt(self.prompt, body))
        if self._sampling and fresh is not None:
            self._latent_noise = episode.normal("latent", LATENT_SIZE)
        observation["latent_noise"] = self._latent_noise + 0
        return body, observation
