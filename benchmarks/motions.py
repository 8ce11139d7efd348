"""Import speed on one core, and the quality of a built library.

Usage: python benchmarks/motions.py CAPTURE_FOLDER BUILT_FOLDER
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from metatron_envs.motions import Clip
from metatron_envs.motions.importing import import_clip
from metatron_envs.motions.quality import measure
from metatron_policy.cli.tables import print_table

SAMPLES = (
    "cmu/02/02_01.amc",
    "cmu/14/14_06.amc",
    "cmu/14/14_29.amc",
    "accad/Male1_A11_CrawlForward.bvh",
    "deepmimic/humanoid3d_long_walk1.txt",
)
LONG_TAKE = "100style/Neutral_Forwards_Running.bvh"


def timed_import(path):
    began = time.perf_counter()
    return import_clip(path, fps=120).seconds, time.perf_counter() - began


def first_tenth(path, folder):
    lines = path.read_text().strip().splitlines()
    start = lines.index("MOTION") + 3
    frames = (len(lines) - start) // 10
    shorter = folder / f"first tenth of {path.name}"
    shorter.write_text(
        "\n".join([*lines[: start - 2], f"Frames: {frames}", *lines[start - 1 : start + frames]])
    )
    return shorter


def main(capture, built):
    timed_import(capture / SAMPLES[0])
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        paths = [capture / name for name in (*SAMPLES, LONG_TAKE)]
        for path in (*paths, first_tenth(paths[-1], Path(folder))):
            length, taken = timed_import(path)
            rows.append((path.name, f"{length:.1f}", f"{taken:.3f}", f"{length / taken:.0f}x"))
    print_table(("File", "Length, s", "Import, s", "Real time"), rows)

    rows = []
    for folder in (*sorted(built.glob("*/captured")), built / "held-out", *sorted(built.glob("*/synthetic"))):
        clips = [Clip.load(path) for path in folder.rglob("*.npz")]
        found = [measure(clip) for clip in clips]
        held = [each.contacts_held for each in found]
        overall = np.average(held, weights=[each.contact_frames for each in found])
        deepest = max(max(each.world_penetration, each.self_penetration) for each in found)
        past = sum(bool(each.past_joint_limit or each.past_speed_limit) for each in found)
        size = (str(len(clips)), f"{sum(clip.seconds for clip in clips) / 60:.1f}")
        quality = (f"{overall:.1%}", f"{min(held):.1%}", f"{1000 * deepest:.1f}", str(past))
        rows.append((folder.relative_to(built).as_posix(), *size, *quality))
    print_table(("Folder", "Clips", "Min", "Held", "Worst clip", "Deepest, mm", "Past a limit"), rows)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
