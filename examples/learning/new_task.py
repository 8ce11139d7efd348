"""A new task in one file: walk to a flag.

metatron eval new_task:Flag-v0 --set distance=3
"""

import math

import metatron_policy
from metatron_envs import Score, Task, register_task
from metatron_envs.geometry import direction, to_complex
from metatron_envs.skills import GoTo


class GoToFlag(GoTo):
    def goal(self, body, memory):
        return body.inputs["flag"], memory["heading"][:, 0]


class Flag(Task):
    """Walk to a flag, in any direction, and be within 20 cm of it at the end."""

    seconds = 8.0

    def __init__(self, distance=2.0):
        self.distance = distance

    def skill(self):
        return GoToFlag()

    def start(self, episode):
        start = super().start(episode)
        start.memory["flag"] = self.distance * direction(math.pi * episode.signed("bearing", 1)[:, 0])
        return start

    def inputs(self, episode, memory):
        return {"flag": memory["flag"]}

    def score(self, step, memory):
        gap, fallen = abs(to_complex(step.world.qpos) - memory["flag"]), step.world.fallen
        return Score({"nearness": 1 / (1 + gap)}, terminated=fallen, success=(gap < 0.2) & ~fallen)


register_task("Flag-v0", Flag)


def main():
    rate = metatron_policy.evaluate("Flag-v0", metatron_policy.load("g1"), episodes=16)["success_rate"]
    print(f"{rate:.0%} reach the flag")
    return rate


if __name__ == "__main__":
    main()
