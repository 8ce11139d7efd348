"""`metatron skill new`, `score`, `tune` and `fit`."""

from __future__ import annotations

import dataclasses
import json
from pathlib import Path
from typing import Any

import tyro

from metatron_policy.cli.tables import print_table, rate

SCORES_VERSION = 1
_WORST, _COLUMNS = 3, 8


@dataclasses.dataclass(frozen=True)
class New:
    """Write a working skill file, with its scenarios, to start from."""

    file: tyro.conf.Positional[Path]

    def run(self) -> None:
        from metatron_envs.files import asset, atomic_path

        if self.file.suffix != ".py":
            raise ValueError(f"A skill file's name must end in .py; got {self.file}")
        if self.file.exists():
            raise FileExistsError(f"{self.file} exists already")
        with atomic_path(self.file) as partial:
            partial.write_bytes(asset("recipes", "skill.py").read_bytes())
        print(f"Wrote {self.file}. Next: metatron skill score {self.file}")


@dataclasses.dataclass(frozen=True)
class _OnSkillFile:
    file: tyro.conf.Positional[Path]
    policy: str = "g1"
    seed: int = 0
    localization: str = "exact"
    """Or onboard."""

    def check(self) -> None:
        from metatron_envs import EVALUATION_SEEDS
        from metatron_envs.checks import check_choice, check_integer

        check_integer("--seed", self.seed, 0, EVALUATION_SEEDS.start // 2)
        check_choice("--localization", self.localization, ("exact", "onboard"))


def _number(value: float | None) -> str:
    return "not judged" if value is None else f"{value:.4g}"


def _compare(summaries: dict[str, dict[str, Any]]) -> None:
    from metatron_policy.workbench.trials import FIGURES

    rows = [("success", *map(rate, summaries.values()))]
    for name in next(iter(summaries.values()))["metrics"]:
        title = f"{name}, {FIGURES[name]}" if FIGURES.get(name) else name
        rows.append((title, *(_number(summary["metrics"].get(name)) for summary in summaries.values())))
    print_table(("", *summaries), rows)


def _earlier_scores(path: Path) -> dict[str, Any] | None:
    from metatron_envs.checks import check_version

    if not path.exists():
        return None
    try:
        scores = json.loads(path.read_bytes())
        check_version("it", scores["format_version"], SCORES_VERSION)
        rate(scores), scores["metrics"].keys(), [trial["scenario"] for trial in scores["trials"]]
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise ValueError(
            f"{path} does not hold a skill's scores ({error!r}); move it, or choose another --out"
        ) from None
    return scores


@dataclasses.dataclass(frozen=True)
class Score(_OnSkillFile):
    """Run a skill file over all its scenarios, and compare with its last run."""

    out: Path | None = None
    """The folder for NAME.scores.json and NAME.worst.png; by default, the file's own."""
    sheet: bool = True
    """Draw the worst cases."""

    def run(self) -> None:
        from metatron_envs.files import write_json
        from metatron_policy import load
        from metatron_policy.workbench.skill_file import blaming, load_bench
        from metatron_policy.workbench.trials import label, run_trials

        self.check()
        scores_path = (self.out or self.file.parent) / f"{self.file.stem}.scores.json"
        bench, policy, earlier = load_bench(self.file), load(self.policy), _earlier_scores(scores_path)
        with blaming(self.file):
            trials = run_trials(bench, policy, bench.grid, self.seed, localization=self.localization)
        settings = {"checkpoint_sha256": policy.sha256, "seed": self.seed, "localization": self.localization}
        scores = {
            "format_version": SCORES_VERSION,
            **settings,
            "constants": bench.constants,
            **trials.summary(),
            "trials": trials.rows,
        }
        _compare({"Now": scores, **({"Last run": earlier} if earlier else {})})
        if earlier:
            changed = [key for key in settings if earlier.get(key) != settings[key]]
            changed += ["scenarios"] * ([trial["scenario"] for trial in earlier["trials"]] != bench.grid)
            if changed:
                print(f"The last run differed in: {', '.join(changed)}.")
        worst = [trials.rows[index] for index in trials.worst(_WORST)]
        print_table(
            ("Worst cases", "Outcome", "goal_error"),
            [
                (label(row["scenario"]), _outcome(row, bench.may_touch_scene), _number(row["goal_error"]))
                for row in worst
            ],
        )
        write_json(scores_path, scores)
        print(f"Wrote {scores_path}", flush=True)
        if self.sheet:
            _draw(
                [trials.clip(index) for index in trials.worst(_WORST)],
                scores_path.with_name(f"{self.file.stem}.worst.png"),
            )


def _outcome(row: dict[str, Any], may_touch: bool) -> str:
    if row["is_success"] or row["fell"]:
        return "fell" if row["fell"] else "success"
    return "touched the scene" if row["touched"] and not may_touch else "missed the goal"


def _draw(clips: list[Any], path: Path) -> None:
    from metatron_envs.motions.pictures import save_contact_sheet
    from metatron_envs.physics.opengl import RenderingUnavailable

    try:
        save_contact_sheet(clips, _COLUMNS, path)
        print(f"Wrote {path}")
    except RenderingUnavailable as error:
        print(f"No contact sheet. {error}")


@dataclasses.dataclass(frozen=True)
class Tune(_OnSkillFile):
    """Search a skill's Tunable constants on half its scenarios, and report on the other half."""

    tries: int = 40
    write: bool = False
    """Put the constants into the file, if they do better on the scenarios that were held out."""

    def run(self) -> None:
        from rich.progress import Progress

        from metatron_envs.checks import check_integer
        from metatron_policy import load
        from metatron_policy.workbench.skill_file import blaming, load_bench, write_constants
        from metatron_policy.workbench.tuning import tune

        self.check()
        check_integer("--tries", self.tries, 1)
        bench, policy = load_bench(self.file), load(self.policy)
        with Progress(transient=True) as progress, blaming(self.file):
            bar = progress.add_task("Tuning", total=self.tries)
            tuned = tune(
                bench,
                policy,
                self.tries,
                self.seed,
                lambda: progress.advance(bar),
                localization=self.localization,
            )
        rows = [(name, f"{bench.constants[name]:g}", f"{value:g}") for name, value in tuned.constants.items()]
        print_table(("Constant", "Declared", "Tuned"), rows)
        print("On the scenarios that it was not tuned on:")
        _compare({"Declared": tuned.before.summary(), "Tuned": tuned.after.summary()})
        if tuned.after.costs().mean() >= tuned.before.costs().mean():
            print("The declared constants do as well, and stay.")
        elif self.write:
            write_constants(self.file, tuned.constants)
            print(f"Wrote them to {self.file}")
        else:
            print("--write puts them into the file.")


@dataclasses.dataclass(frozen=True)
class Fit:
    """Draw rules for cadence, swing and lift against speed from walking clips."""

    motions: tyro.conf.Positional[tuple[str, ...]] = ("builtin",)
    """Folders or files of clips with contacts."""

    def run(self) -> None:
        from metatron_envs.motions import open_motions
        from metatron_envs.motions.synthesis.fitting import UNITS, fit_gait, fit_rules, strides
        from metatron_envs.robots import G1

        clips = open_motions(self.motions, G1).clips
        found = strides(clips)
        print_table(
            (f"{len(found['speed'])} strides", "Against speed v", "Scatter"),
            [
                (f"{name}, {UNITS[name]}", f"{at_rest:.3f} {gain:+.3f} v", f"{scatter:.3f}")
                for name, (at_rest, gain, scatter) in fit_rules(found).items()
            ],
        )
        constants = ", ".join(f"{name}={value:.3f}" for name, value in fit_gait(clips).items())
        print(f"Steer(gait=Gait({constants}))")
