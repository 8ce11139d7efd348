"""`metatron view`."""

from __future__ import annotations

import dataclasses
from pathlib import Path
from typing import TYPE_CHECKING

import tyro

if TYPE_CHECKING:
    from metatron_policy.viewer.page import Page


@dataclasses.dataclass(frozen=True)
class View:
    """Drive the robot in a browser, or watch a skill file, clips or a flight log."""

    path: tyro.conf.Positional[Path | None] = None
    """A skill file (.py), a clip, a folder of clips, or a flight log's folder."""
    policy: tuple[str, ...] = ("g1",)
    """The checkpoints to choose from."""
    port: int = 8080

    def page(self) -> Page:
        from metatron_envs.checks import check_integer
        from metatron_envs.motions import open_motions
        from metatron_envs.motions.flights import EVENTS, FlightLog, as_clip
        from metatron_envs.robots import G1
        from metatron_policy import load
        from metatron_policy.viewer.live_page import LivePage
        from metatron_policy.viewer.page import ClipPage
        from metatron_policy.viewer.session import Session

        check_integer("--port", self.port, 1, 65535)
        path = self.path
        if path is not None and not path.exists():
            raise FileNotFoundError(f"No such file or folder: {path}")
        if path is not None and (path / EVENTS).is_file():
            return ClipPage(self.port, [as_clip(FlightLog.load(path), path.name)])
        if path is not None and path.suffix != ".py":
            return ClipPage(self.port, open_motions(path, G1).clips)
        policies = {name: load(name) for name in self.policy or ("g1",)}
        for name, policy in policies.items():
            if policy.metadata["kind"] != "student":
                raise ValueError(f"{name} is a {policy.metadata['kind']}, and takes no prompts")
        return LivePage(self.port, Session(next(iter(policies.values())), path), policies)

    def run(self) -> None:
        page = self.page()
        port = page.server.get_port()
        print(
            f"Open {page.address}. From another machine, first: ssh -L {port}:127.0.0.1:{port} THIS_HOST",
            flush=True,
        )
        page.run()
