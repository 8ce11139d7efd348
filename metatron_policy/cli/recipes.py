"""`metatron motions fetch` and `build`."""

from __future__ import annotations

import dataclasses
from pathlib import Path

from metatron_policy.cli.writing import complain, write_clips, write_recoveries

_FAILURES_IN_A_ROW = 5


@dataclasses.dataclass(frozen=True)
class Fetch:
    """Download the recipe's motion capture from its public sources."""

    out: Path = Path("data/capture")
    recipe: str = "g1"
    """A robot's name, or a TOML file."""
    host: str = "https://raw.githubusercontent.com"
    """Serves each file at HOST/repo/commit/path."""

    def run(self) -> int:
        from rich.progress import track

        from metatron_envs.motions.fetching import fetch
        from metatron_envs.motions.recipe import Recipe

        sources, in_place, streak = Recipe.load(self.recipe).sources, 0, 0
        for source in track(sources, "Fetching", transient=True):
            try:
                fetch(source, self.out, self.host)
                in_place, streak = in_place + 1, 0
            except OSError as error:
                complain(error)
                if (streak := streak + 1) == _FAILURES_IN_A_ROW:
                    break
        print(f"{self.out} holds {in_place} of {len(sources)} files. Their terms are in docs/motions.md.")
        return int(in_place < len(sources))


@dataclasses.dataclass(frozen=True)
class Build:
    """Build the recipe's training groups."""

    out: Path | None = None
    """By default, data/ and the robot's name."""
    capture: Path | None = None
    """The folder that `fetch` filled. Without it, the groups come from synthesis alone."""
    recipe: str = "g1"
    """A robot's name, or a TOML file."""
    recoveries: bool = True
    """Generate the recipe's recoveries."""
    workers: int | None = None
    overwrite: bool = False

    def run(self) -> int:
        from metatron_envs.motions.recipe import Recipe

        recipe = Recipe.load(self.recipe)
        root = self.out or Path("data", recipe.robot)
        code = write_clips(recipe.jobs(root, self.capture), root, self.workers, self.overwrite)
        for name, group in recipe.groups.items():
            if group.recoveries and self.recoveries:
                out = root / name / "generated"
                write_recoveries(recipe.generator, out, group.recoveries, 0, self.overwrite)
        return code
