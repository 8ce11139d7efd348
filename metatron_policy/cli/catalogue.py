"""`metatron list`."""

from __future__ import annotations

import dataclasses
import inspect

from metatron_policy.cli.tables import print_table


def _summary(thing: object) -> str:
    return (inspect.getdoc(thing) or "").split("\n")[0].replace("`", "")


@dataclasses.dataclass(frozen=True)
class List:
    """List the environments, skills and shipped policies."""

    def run(self) -> None:
        from metatron_envs.registration import TASKS
        from metatron_envs.skills import SKILLS
        from metatron_policy.runtime import load, shipped_policies

        print_table(("Environment", "Task"), [(name, _summary(task)) for name, task in TASKS.items()])
        print_table(("Skill", "Does"), [(name, _summary(skill)) for name, skill in SKILLS.items()])
        rows = []
        for name, path in shipped_policies().items():
            metadata = load(name).metadata
            rows.append((name, metadata["kind"], metadata["robot"], f"{path.stat().st_size / 1e6:.1f} MB"))
        print_table(("Policy", "Kind", "Robot", "Size"), rows)
