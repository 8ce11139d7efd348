"""`metatron demo`."""

from __future__ import annotations

import dataclasses
from pathlib import Path
from typing import Any

from metatron_policy.cli.tables import print_table, rate

_STEERING, _PUSH = "Metatron/G1-Steering-v0", "Metatron/G1-PushTest-v0"
_TRIALS: list[tuple[str, str, dict[str, Any]]] = [
    ("Walk on command for 21 s", _STEERING, {}),
    ("Take a 200 N push at 1 m/s", _PUSH, {"force": 200}),
    ("Take a 400 N push at 1 m/s", _PUSH, {"force": 400}),
]
_SHOWN = [_TRIALS[0], _TRIALS[-1]]


@dataclasses.dataclass(frozen=True)
class Demo:
    """Watch the shipped policy walk on command and take a push."""

    policy: str = "g1"
    episodes: int = 32
    """Trials behind each result."""
    video: Path | None = Path("demo.mp4")
    """Where to write the film; None for no film."""
    viewer: bool = False
    """Open a window rather than write a film."""

    def run(self) -> None:
        from rich.progress import track

        from metatron_envs import EVALUATION_SEEDS
        from metatron_envs.physics.opengl import RenderingUnavailable
        from metatron_policy import evaluate, load
        from metatron_policy.video import check_video_path, play, write_video

        if self.video:
            check_video_path(self.video)
        policy = load(self.policy)
        rows = [
            (title, rate(evaluate(env_id, policy, self.episodes, **options)))
            for title, env_id, options in track(_TRIALS, "Running trials", transient=True)
        ]
        print_table(("Trial", "Success"), rows)

        mode = "human" if self.viewer else "rgb_array"
        frames = (
            frame
            for _, env_id, options in _SHOWN
            for frame in play(env_id, policy, EVALUATION_SEEDS.start, render_mode=mode, **options)
        )
        try:
            if self.viewer:
                list(frames)
            elif self.video:
                write_video(self.video, track(frames, "Filming", transient=True))
                print(
                    f"Wrote {self.video}: the first steering trial, then a 400 N push. Dots are the prompt."
                )
        except RenderingUnavailable as error:
            print(f"No picture. {error}")
