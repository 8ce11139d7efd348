"""Motion capture files in, clips out."""

from __future__ import annotations

import csv
import dataclasses
import fnmatch
from collections.abc import Sequence
from pathlib import Path

from metatron_envs.checks import check_choice, check_number
from metatron_envs.motions.amc import read_amc
from metatron_envs.motions.bvh import read_bvh
from metatron_envs.motions.clip import FPS_RANGE, Clip, MotionError
from metatron_envs.motions.retarget import retarget
from metatron_envs.robots import get_robot

FORMATS = ("amc", "bvh")


def import_clip(path: str | Path, robot: str = "g1", fps: float | None = None, format: str | None = None) -> Clip:
    """Read and retarget one file. `fps` is for formats that do not store their rate."""
    path, body = Path(path), get_robot(robot)
    format = format or path.suffix.lower().lstrip(".")
    check_choice(f"format of {path}:", format, FORMATS)
    if fps is not None:
        check_number("fps", fps, *FPS_RANGE)
    motion = read_bvh(path) if format == "bvh" else read_amc(path, fps)
    try:
        return Clip(retarget(motion, body), 1 / body.control_dt, path.stem, robot_name=robot)
    except MotionError as error:
        raise MotionError(f"{path}: {error}") from None


@dataclasses.dataclass(frozen=True)
class ImportJob:
    source: Path
    name: str
    """The clip's path below the output folder, without a suffix."""
    category: str

    def destination(self, out: Path) -> Path:
        return out / f"{self.name}.npz"

    def run(self, out: Path, robot: str, fps: float | None, format: str | None) -> float:
        """Write the clip, and return its length in seconds."""
        clip = import_clip(self.source, robot, fps, format)
        dataclasses.replace(clip, name=self.name, category=self.category).save(self.destination(out))
        return clip.seconds


def plan_import(
    sources: Sequence[Path], format: str | None = None, labels: Path | None = None, exclude: Sequence[str] = ()
) -> list[ImportJob]:
    """A job for each motion file. `exclude` holds patterns for clip names or categories."""
    categories = _read_labels(labels) if labels else {}
    suffixes = [f".{name}" for name in FORMATS if format in (None, name)]
    jobs: dict[str, ImportJob] = {}
    for source in sources:
        if not source.exists():
            raise FileNotFoundError(f"No such file or folder: {source}")
        files = [source]
        if source.is_dir():
            files = [file for file in sorted(source.rglob("[!.]*")) if file.suffix.lower() in suffixes]
        if not files:
            raise MotionError(f"{source} holds no {' or '.join(suffixes)} files")
        for file in files:
            below = source.resolve().name / file.relative_to(source) if source.is_dir() else Path(file.name)
            job = ImportJob(file, below.with_suffix("").as_posix(), categories.get(file.resolve(), Clip.category))
            if any(fnmatch.fnmatch(text, pattern) for text in (job.name, job.category) for pattern in exclude):
                continue
            if not jobs.setdefault(job.name.lower(), job).source.samefile(file):
                raise MotionError(f"{jobs[job.name.lower()].source} and {file} would both become {job.name}.npz")
    return list(jobs.values())


def _read_labels(path: Path) -> dict[Path, str]:
    """Categories from a CSV with the columns `file` (relative to the CSV) and `category`."""
    with path.open(encoding="utf-8-sig", newline="") as file:
        table = csv.DictReader(file, restval="", skipinitialspace=True)
        table.fieldnames = [name.strip().lower() for name in table.fieldnames or ()]
        if not {"file", "category"} <= set(table.fieldnames):
            raise MotionError(f"{path} must be comma-separated, with 'file' and 'category' in its first line")
        return {(path.parent / row["file"].strip()).resolve(): row["category"].strip() for row in table}
