"""`metatron motions info` and `view`."""

from __future__ import annotations

import dataclasses
from pathlib import Path

import tyro

from metatron_policy.cli.tables import print_table

_MOST_CELLS = 600


@dataclasses.dataclass(frozen=True)
class Info:
    """Report each clip's length, slip, penetration and limit violations."""

    motions: tyro.conf.Positional[tuple[str, ...]] = ("builtin",)
    """Folders or files of clips."""
    robot: str = "g1"
    plot: Path | None = None
    """Draw the velocities, hand positions and torso heights that the clips cover, as .png, .svg or .pdf."""

    def run(self) -> None:
        from metatron_envs.motions import open_motions
        from metatron_envs.motions.pictures import save_coverage
        from metatron_envs.motions.quality import measure
        from metatron_envs.robots import get_robot

        library, rows = open_motions(self.motions, get_robot(self.robot)), []
        for clip in library.clips:
            found = measure(clip)
            centimetres = [
                f"{100 * value:.1f}"
                for value in (found.slip, found.world_penetration, found.self_penetration)
            ]
            shares = [f"{value:.1%}" for value in (found.past_joint_limit, found.past_speed_limit)]
            rows.append(
                (
                    clip.name,
                    clip.category,
                    f"{clip.seconds:.1f}",
                    f"{found.contacts_held:.1%}",
                    *centimetres,
                    *shares,
                )
            )
        columns = (
            "Clip",
            "Category",
            "s",
            "Contacts\nheld",
            "Slip\ncm/s",
            "In world\ncm",
            "In self\ncm",
            "Past\nrange",
            "Past\nspeed",
        )
        print_table(columns, rows)
        print(f"{len(rows)} clips, {sum(clip.seconds for clip in library.clips) / 60:.1f} min")
        if self.plot:
            save_coverage(library, self.plot)
            print(f"Wrote {self.plot}")


@dataclasses.dataclass(frozen=True)
class View:
    """Draw clips as a contact sheet or a film."""

    motions: tyro.conf.Positional[tuple[str, ...]] = ("builtin",)
    """Folders or files of clips."""
    out: Path = Path("motions.png")
    """A .png for a contact sheet, or an .mp4 for a film."""
    robot: str = "g1"
    columns: int = 10
    """Frames of each clip on a contact sheet."""

    def run(self) -> None:
        from metatron_envs.checks import check_integer
        from metatron_envs.motions import open_motions
        from metatron_envs.motions.pictures import film_frames, save_contact_sheet
        from metatron_envs.robots import get_robot
        from metatron_policy.video import FILM_FPS, write_video

        check_integer("--columns", self.columns, 2, 100)
        clips = open_motions(self.motions, get_robot(self.robot)).clips
        if self.out.suffix.lower() != ".png":
            write_video(self.out, film_frames(clips, FILM_FPS))
        elif len(clips) * self.columns > _MOST_CELLS:
            raise ValueError(f"A sheet holds {_MOST_CELLS} frames, not {len(clips)} clips of {self.columns}")
        else:
            save_contact_sheet(clips, self.columns, self.out)
        print(f"Wrote {self.out}")
