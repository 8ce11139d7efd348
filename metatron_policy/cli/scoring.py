"""`metatron eval`."""

from __future__ import annotations

import ast
import dataclasses
from pathlib import Path
from typing import Any

import tyro

from metatron_policy.cli.tables import print_table, rate

_WORDS = {"true": True, "false": False, "none": None}
_PATH_OPTIONS = ("motions", "robot_xml", "meshes")


def parse_settings(settings: list[str]) -> dict[str, Any]:
    """`key=value` pairs. A value is a Python literal if it reads as one, and else text."""
    options = {}
    for setting in settings:
        key, equals, text = setting.partition("=")
        if not equals:
            raise ValueError(f"--set takes key=value; got {setting!r}")
        try:
            value = _WORDS[text.lower()] if text.lower() in _WORDS else ast.literal_eval(text)
        except (ValueError, SyntaxError):
            value = text
        # A folder may well be called 2024.
        options[key] = text if key in _PATH_OPTIONS and not isinstance(value, list) else value
    return options


def figures(result: dict[str, Any]) -> list[tuple[str, str]]:
    metrics = result["metrics"]
    return [
        (
            name,
            "not measured"
            if value is None
            else f"{value:.1%}"
            if f"{name}_ci95" in metrics
            else f"{value:.4g}",
        )
        for name, value in metrics.items()
        if not name.endswith("_ci95")
    ]


@dataclasses.dataclass(frozen=True)
class Eval:
    """Score a policy on an environment."""

    env: tyro.conf.Positional[str]
    """Such as Metatron/G1-PushTest-v0, or my_module:MyTask-v0 for a task of your own."""
    policy: str | None = None
    """A shipped name, an ONNX file, a run's folder, an SB3 zip or module:callable. Else g1 or soma."""
    episodes: int = 200
    seed: int | None = None
    """Of the first episode. By default, the first of the seeds reserved for scoring."""
    set: tyro.conf.UseAppendAction[list[list[str]]] = dataclasses.field(default_factory=list)
    """Options of the environment, as key=value."""
    json: Path | None = None
    """Write the results here."""
    video: Path | None = None
    """Film the first episode."""

    def run(self) -> None:
        import gymnasium as gym

        from metatron_envs import EVALUATION_SEEDS
        from metatron_envs.files import write_json
        from metatron_policy import evaluate
        from metatron_policy.resolving import find_env, find_policy
        from metatron_policy.video import check_video_path, play, write_video

        env_id = find_env(self.env)
        options = parse_settings([setting for group in self.set for setting in group])
        if self.video:
            check_video_path(self.video)
        name = self.policy or gym.spec(env_id).kwargs["robot"]
        policy, seed = find_policy(name), EVALUATION_SEEDS.start if self.seed is None else self.seed

        result = evaluate(env_id, policy, self.episodes, seed, **options)
        print(f"{env_id}, policy {name}: success {rate(result)}")
        print_table(("Metric", "Mean"), figures(result))
        for split, groups in result["groups"].items():
            print_table((split, "Success"), [(label, rate(group)) for label, group in groups.items()])
        if self.json:
            write_json(self.json, result, indent=2)
        if self.video:
            write_video(self.video, play(env_id, policy, seed, **{**options, "render_mode": "rgb_array"}))
