"""A skill with its scenarios and its goal, as a skill file declares them; and the task that runs them."""

from __future__ import annotations

import dataclasses
import inspect
import itertools
import math
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from metatron_envs.arrays import Array, Memory, Namespace
from metatron_envs.checks import check_flag, check_number
from metatron_envs.episode import Episode
from metatron_envs.geometry import norm
from metatron_envs.physics.model import Touch
from metatron_envs.physics.scene import Box, Scene, checked_scene, scene_rows
from metatron_envs.physics.world import World
from metatron_envs.robots import Robot
from metatron_envs.skills.harness import SkillLike
from metatron_envs.tasks.base import Score, Start, Step, Task

MOST_SCENARIOS, MOST_BOXES, LONGEST = 1024, 8, 60.0
Scenario = dict[str, float]


class Tunable(float):
    """A default value that `metatron skill tune` may move between `low` and `high`."""

    low: float
    high: float

    def __new__(cls, value: float, low: float, high: float) -> Tunable:
        check_number("a Tunable's value", value, low, high)
        constant = super().__new__(cls, value)
        constant.low, constant.high = low, high
        return constant

    def __reduce__(self) -> tuple[object, ...]:
        return Tunable, (float(self), self.low, self.high)


@dataclasses.dataclass(frozen=True)
class Bench:
    make: Callable[..., SkillLike]
    """Called without arguments, it gives the skill. Its `Tunable` defaults are the skill's constants."""
    scenarios: Mapping[str, Sequence[float]]
    """Every combination is one scenario. The skill finds its values in `body.inputs`."""
    error: Callable[[World, dict[str, Array], float], Array | None]
    """From the truth, the scenarios and the time: (N,) distances from the goal, or None while not judged."""
    tolerance: float = 0.1
    """For the mean error."""
    seconds: float = 8.0
    scene: Callable[..., Sequence[Box]] | None = None
    """Called with one scenario's values, by name."""
    may_touch_scene: bool = True
    may_touch_floor: bool = False

    def __post_init__(self) -> None:
        for name in ("make", "error"):
            if not callable(getattr(self, name)):
                raise TypeError(f"{name} must be a class or a function; got {getattr(self, name)!r}")
        check_number("tolerance", self.tolerance, 1e-6)
        check_number("seconds", self.seconds, 0.1, LONGEST)
        for name in ("may_touch_scene", "may_touch_floor"):
            check_flag(name, getattr(self, name))
        if not isinstance(self.scenarios, Mapping) or not all(
            np.ndim(row) == 1 for row in self.scenarios.values()
        ):
            raise ValueError(f"scenarios must map each name to a list of numbers; got {self.scenarios!r}")
        if not 1 <= (count := math.prod(map(len, self.scenarios.values()))) <= MOST_SCENARIOS:
            raise ValueError(f"scenarios must have 1 to {MOST_SCENARIOS} combinations; got {count}")
        for name, values in self.scenarios.items():
            for value in values:
                check_number(f"each scenario's {name}", value)
        try:
            inspect.signature(self.scene or (lambda **_: ())).bind(**self.scenarios)
        except TypeError as error:
            raise TypeError(
                f"scene must take these arguments: {', '.join(self.scenarios)}; {error}"
            ) from None

    @property
    def grid(self) -> list[Scenario]:
        rows = itertools.product(*self.scenarios.values())
        return [dict(zip(self.scenarios, map(float, row), strict=True)) for row in rows]

    @property
    def constants(self) -> dict[str, Tunable]:
        parameters = inspect.signature(self.make).parameters.values()
        return {each.name: each.default for each in parameters if isinstance(each.default, Tunable)}

    def scene_of(self, scenario: Scenario) -> Scene:
        scene = checked_scene(self.scene(**scenario)) if self.scene else ()
        if len(scene) > MOST_BOXES:
            raise ValueError(f"A scenario's scene holds at most {MOST_BOXES} boxes; got {len(scene)}")
        return scene


class BenchTask(Task):
    """Body i runs scenario i, from the origin, facing +x. A trial's figures stop at its fall."""

    def __init__(self, bench: Bench, scenarios: Sequence[Scenario], constants: Mapping[str, float]) -> None:
        self._bench, self._constants, self.seconds = bench, constants, bench.seconds
        self._values = {name: [scenario[name] for scenario in scenarios] for name in bench.scenarios}
        scenes = [bench.scene_of(scenario) for scenario in scenarios]
        self.box_pool = max(map(len, scenes))
        self.boxes = np.stack([scene_rows(scene, self.box_pool) for scene in scenes])
        self.touches = tuple(Touch(box, "pelvis", whole_limb=True) for box in range(self.box_pool))

    def setup(self, robot: Robot, count: int, xp: Namespace) -> None:
        super().setup(robot, count, xp)
        self._inputs = {name: xp.floats(values) for name, values in self._values.items()}

    def skill(self) -> SkillLike:
        return self._bench.make(**self._constants)

    def start_heading(self, episode: Episode) -> Array:
        return self.xp.zeros(self.count)

    def start(self, episode: Episode) -> Start:
        xp, never = self.xp, episode.step < 0
        sums = dict.fromkeys(
            ("error", "judged", "slip", "planted", "jerk", "energy", "steps"), xp.zeros(self.count)
        )
        memory = {
            **sums,
            "fell": never,
            "touched": never,
            "recent": xp.zeros(self.count, 4, 6, 3),
            "stance": xp.zeros(self.count, 2) > 0,
        }
        return (
            super()
            .start(episode)
            ._replace(memory=memory, boxes=xp.floats(self.boxes) if self.box_pool else None)
        )

    def inputs(self, episode: Episode, memory: Memory) -> dict[str, Array]:
        return {**self._inputs, "boxes": self.xp.floats(self.boxes)} if self.box_pool else dict(self._inputs)

    def _error(self, world: World, seconds: float) -> Array:
        error = self._bench.error(world, dict(self._inputs), seconds)
        if error is not None and np.shape(error) != (self.count,):
            raise ValueError(
                f"error must give a number for each scenario, or None; got shape {np.shape(error)}"
            )
        return self.xp.zeros(self.count) + math.nan if error is None else abs(self.xp.floats(error))

    def score(self, step: Step, memory: Memory) -> Score:
        xp, world, dt, now = self.xp, step.world, self.robot.control_dt, int(step.episode.step[0])
        error, recent = (
            self._error(world, now * dt),
            xp.concat([world.poses_w[:, None, :, 0], memory["recent"][:, :-1]], 1),
        )
        jerk = (recent[:, 0] - 3 * recent[:, 1] + 3 * recent[:, 2] - recent[:, 3]) * ((now >= 4) / dt**3)
        planted = world.foot_contact & memory["stance"]
        gains = {
            "error": xp.where(xp.isnan(error), 0.0, error),
            "judged": ~xp.isnan(error),
            "slip": (norm((recent[:, 0] - recent[:, 1])[:, 4:, :2]) * planted).sum(1) / dt,
            "planted": planted.sum(1),
            "jerk": (jerk * jerk).sum(-1).mean(1),
            "energy": abs(world.joint_torque * world.qvel[:, 6:]).sum(1) * dt,
            "steps": 1,
        }
        memory.update({name: memory[name] + gain * ~memory["fell"] for name, gain in gains.items()})
        memory.update(
            fell=memory["fell"] | world.diverged | (world.fallen & (not self._bench.may_touch_floor)),
            touched=memory["touched"] | (norm(world.touch_w) > 0).any(1),
            recent=recent,
            stance=world.foot_contact,
        )
        met = memory["error"] < self._bench.tolerance * memory["judged"]
        clear = ~memory["touched"] | self._bench.may_touch_scene
        return Score({}, terminated=step.episode.step < 0, success=met & clear & ~memory["fell"])

    def metrics(self, memory: Memory) -> dict[str, Array]:
        xp = self.xp
        return {
            "goal_error": memory["error"] / xp.where(memory["judged"] > 0, memory["judged"], math.nan),
            "slip": memory["slip"] / memory["planted"].clip(1.0, None),
            "jerk": xp.sqrt(memory["jerk"] / memory["steps"]),
            "energy": memory["energy"],
            "fell": memory["fell"],
            "touched": memory["touched"],
        }
