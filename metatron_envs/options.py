"""The options that every environment takes."""

from __future__ import annotations

import dataclasses
import inspect
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from metatron_envs.checks import check_choice, check_flag, check_integer, check_number
from metatron_envs.physics.presets import PRESETS
from metatron_envs.physics.randomization import LONGEST_DELAY, Randomization
from metatron_envs.sensing.history import DEFAULT_LAGS
from metatron_envs.sensing.localization import Localization
from metatron_envs.skills.harness import SkillLike
from metatron_envs.tasks import Task

RENDER_MODES = ("human", "rgb_array")


@dataclasses.dataclass(frozen=True)
class Options:
    physics: str = "accurate"
    skill: SkillLike | None = None
    localization: str | Localization = "exact"
    action_mode: str = "full"
    action_delay: float = 0.0
    history: Sequence[int] = DEFAULT_LAGS
    sensor_noise: bool = True
    randomize: bool | Randomization = False
    sampling: bool = False
    privileged: bool = False
    robot_xml: str | Path | None = None
    props: Sequence[Any] = ()
    threads: int | None = None
    arrays: str = "numpy"
    device: str = "cpu"
    fuse: bool = True
    render_mode: str | None = None
    render_size: tuple[int, int] = (640, 480)
    meshes: str | Path | None = None

    def __post_init__(self) -> None:
        check_choice("physics", self.physics, PRESETS)
        check_choice("render_mode", self.render_mode, (None, *RENDER_MODES))
        check_number("action_delay", self.action_delay, 0, LONGEST_DELAY)
        for flag in ("sensor_noise", "sampling", "privileged", "fuse"):
            check_flag(flag, getattr(self, flag))
        if not isinstance(self.randomize, Randomization):
            check_flag("randomize", self.randomize)
        if self.randomize and self.action_delay:
            raise ValueError(
                "action_delay is a fixed delay; with randomize=, use Randomization(delay=(low, high))"
            )
        if not isinstance(self.device, str) or not re.fullmatch(r"cpu|warp-cpu|cuda(:\d+)?", self.device):
            raise ValueError(
                f"Unknown device {self.device!r}; valid: 'cpu', 'cuda', 'cuda:1' and so on, 'warp-cpu'"
            )
        if not isinstance(self.props, list | tuple):
            raise TypeError(f"props must be a list; got {self.props!r}")
        if self.threads is not None:
            check_integer("threads", self.threads, 1)
        if np.shape(self.render_size) != (2,):
            raise ValueError(f"render_size must be (width, height); got {self.render_size!r}")
        for side in self.render_size:
            check_integer("each side of render_size", side, 16, 4096)

    @property
    def randomization(self) -> Randomization | None:
        if isinstance(self.randomize, Randomization):
            return self.randomize
        return Randomization() if self.randomize else None


def split_options(task_type: type[Task], given: dict[str, Any]) -> tuple[Task, Options]:
    """The task and the common options that `gym.make`'s keywords describe."""
    common = [field.name for field in dataclasses.fields(Options)]
    own = list(inspect.signature(task_type).parameters)
    for name in given:
        check_choice("option", name, own + common)
    task = task_type(**{name: value for name, value in given.items() if name in own})
    return task, Options(**{name: value for name, value in given.items() if name not in own})
