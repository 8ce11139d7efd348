"""Runs the two SB3 examples on Steering, and plots their returns against the clock.

python benchmarks/learning.py OUT_FOLDER
"""

import csv
import runpy
import sys
from pathlib import Path

from matplotlib.figure import Figure

EXAMPLES = {"stock_sb3": "PPO on the joints", "over_prompts": "PPO over prompts"}

if __name__ == "__main__":
    out, figure = Path(sys.argv[1]), Figure(figsize=(8, 2.8), layout="constrained")
    for (name, title), axes in zip(EXAMPLES.items(), figure.subplots(1, 2), strict=True):
        if not (out / f"{name}.zip").exists():
            example = Path(__file__).parents[1] / "examples" / "learning" / f"{name}.py"
            runpy.run_path(str(example))["main"](out=str(out / name))
        with (out / name / "progress.csv").open() as file:
            rows = [row for row in csv.DictReader(file) if row["rollout/ep_rew_mean"]]
        minutes = [float(row["time/time_elapsed"]) / 60 for row in rows]
        returns = [float(row["rollout/ep_rew_mean"]) for row in rows]
        axes.plot(minutes, returns)
        axes.set(title=title, xlabel="Minutes", ylabel="Return, of at most 1,050")
        print(f"{title}: from {returns[0]:.0f} to {returns[-1]:.0f} in {minutes[-1]:.1f} min")
    figure.savefig(out / "sb3.png", dpi=80)
