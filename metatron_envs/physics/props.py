"""Scenery from outside: MJCF files, and dm_control's PyMJCF models and entities."""

from __future__ import annotations

import dataclasses
from pathlib import Path
from typing import Any

import mujoco


@dataclasses.dataclass(frozen=True, eq=False)
class Prop:
    """Kept as a path or as text, so that an environment with props can be copied."""

    source: Path | str
    assets: dict[str, bytes]

    @staticmethod
    def of(prop: Any) -> Prop:
        model = getattr(prop, "mjcf_model", prop)
        if hasattr(model, "to_xml_string"):
            return Prop(model.to_xml_string(), dict(model.get_assets()))
        if not isinstance(prop, str | Path):
            raise TypeError(f"Each of props must be a PyMJCF model, an entity or an MJCF file; got {prop!r}")
        if not Path(prop).is_file():
            raise FileNotFoundError(f"props: no such file: {prop}")
        return Prop(Path(prop).resolve(), {})

    def add_to(self, world: mujoco.MjSpec, prefix: str) -> None:
        """Its shapes, bodies and joints; the robot's are the only motors and sensors."""
        if isinstance(self.source, Path):
            spec = mujoco.MjSpec.from_file(str(self.source))
        else:
            spec = mujoco.MjSpec.from_string(self.source, assets=self.assets)
        for element in (*spec.keys, *spec.actuators, *spec.sensors):
            spec.delete(element)
        world.attach(spec, prefix=prefix, frame=world.worldbody.add_frame())
