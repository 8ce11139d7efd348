"""`metatron demo`."""

from __future__ import annotations

import dataclasses
from pathlib import Path
from typing import Any, Literal

from metatron_policy.cli.tables import print_table, rate

_TRIALS: dict[str, list[tuple[str, str, dict[str, Any]]]] = {
    "g1": [
        ("Walk on command for 21 s", "Steering", {}),
        ("Take a 600 N push at 1 m/s", "PushTest", {"force": 600}),
        ("Reach a point", "ReachGrid", {}),
        ("Get up from a fall", "GetUp", {}),
        ("Walk to a seat, sit and stand up", "Sitting", {"start": "far"}),
        ("Lift a box", "Pickup", {}),
    ],
    "soma": [
        ("Walk on command for 21 s", "Steering", {}),
        ("Get up from a fall", "GetUp", {}),
        ("Climb a ledge of 0.5 to 1 m", "Climbing", {}),
        ("Leave one ledge and climb the next", "Climbing", {"course": True}),
    ],
}
_FILM_SIZE = (480, 360)


@dataclasses.dataclass(frozen=True)
class Demo:
    """Watch the shipped policy do its skills."""

    robot: Literal["g1", "soma"] = "g1"
    policy: str | None = None
    """By default, the robot's own."""
    episodes: int = 16
    """Trials behind each result."""
    video: Path | None = Path("demo.mp4")
    """Where to write the film; None for no film."""
    viewer: bool = False
    """Open a window rather than write a film."""

    def run(self) -> None:
        from rich.progress import track

        from metatron_envs.physics.opengl import RenderingUnavailable
        from metatron_envs.registration import task_id
        from metatron_policy import evaluate, load, tour
        from metatron_policy.video import check_video_path, write_video

        if self.video:
            check_video_path(self.video)
        policy = load(self.policy or self.robot)
        film, description = {
            "g1": (tour.film, tour.DESCRIPTION),
            "soma": (tour.film_soma, tour.SOMA_DESCRIPTION),
        }[self.robot]
        rows = [
            (
                title,
                rate(evaluate(task_id(self.robot, task), policy, self.episodes, **options)),
            )
            for title, task, options in track(_TRIALS[self.robot], "Running trials", transient=True)
        ]
        print_table(("Trial", "Success"), rows)

        mode = "human" if self.viewer else "rgb_array"
        frames = film(policy, render_mode=mode, render_size=_FILM_SIZE)
        try:
            if self.viewer:
                list(frames)
            elif self.video:
                write_video(self.video, track(frames, "Filming", transient=True))
                print(f"Wrote {self.video}: {description}. Dots are the prompt.")
        except RenderingUnavailable as error:
            print(f"No picture. {error}")
