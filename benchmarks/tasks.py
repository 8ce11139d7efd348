"""Scores one policy on every task, by the protocols and on the reserved seeds.

python benchmarks/tasks.py [--policy g1] [--unitree g1_29dof_rev_1_0.xml] [exact] [onboard] [unitree]
"""

import argparse

import metatron_policy
from metatron_policy.cli.tables import rate

TRIALS = [
    ("Steering", 200, {}),
    *(("PushTest", 200, {"force": force}) for force in (200, 400)),
    ("ReachGrid", 216, {}),
    *(("PushTest", 200, {"force": force}) for force in (0, 600, 800, 1000)),
    ("ReachGrid", 200, {"targets": "random"}),
    ("GetUp", 200, {}),
    *(("Sitting", 200, {"start": start}) for start in ("near", "far")),
    ("Pickup", 200, {}),
    *(("LoneTarget", 200, {"sampling": sampling}) for sampling in (False, True)),
]
ON_UNITREES_MODEL = TRIALS[:4]

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("settings", nargs="*", default=["exact", "onboard"])
    parser.add_argument("--policy", default="g1")
    parser.add_argument("--unitree", help="Unitree's own MJCF")
    parser.add_argument("--threads", type=int)
    arguments = parser.parse_args()
    if "unitree" in arguments.settings and not arguments.unitree:
        parser.error("the setting unitree needs --unitree FILE")
    settings = {
        "exact": (TRIALS, {}),
        "onboard": (TRIALS, {"localization": "onboard"}),
        "unitree": (
            ON_UNITREES_MODEL,
            {"robot_xml": arguments.unitree, "physics": "fine", "action_delay": 0.01},
        ),
    }
    policy = metatron_policy.load(arguments.policy)
    for name in arguments.settings:
        trials, common = settings[name]
        for task, episodes, options in trials:
            result = metatron_policy.evaluate(
                f"Metatron/G1-{task}-v0", policy, episodes, threads=arguments.threads, **options, **common
            )
            means = {
                key: value and round(value, 3)
                for key, value in result["metrics"].items()
                if "ci95" not in key
            }
            medians = {
                key: round(value, 2)
                for key, value in result["medians"].items()
                if "stand" in key or "speed" in key
            }
            groups = {
                label: round(group["success_rate"], 2)
                for split in result["groups"].values()
                for label, group in split.items()
            }
            print(name, task, options, rate(result), means, "medians", medians, groups, flush=True)
