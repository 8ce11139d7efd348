"""The model that is drawn: sky, floor, light, and the robot's real meshes where the user has them."""

from __future__ import annotations

import importlib
import importlib.util
from pathlib import Path

import mujoco

from metatron_envs.physics.model import FLOOR, Stage
from metatron_envs.robots import Robot

SKIN_GROUP = 2
_SHELL, _DARK = (0.8, 0.82, 0.85, 1), (0.14, 0.15, 0.17, 1)


def visual_model(stage: Stage, size: tuple[int, int], meshes: str | Path | None) -> mujoco.MjModel:
    spec = stage.spec()
    if stage.robot_xml is None and (folder := _mesh_folder(stage.robot, meshes)) is not None:
        _wear_meshes(spec, stage.robot, folder)
    spec.visual.global_.offwidth, spec.visual.global_.offheight = size
    spec.visual.headlight.ambient, spec.visual.headlight.diffuse = (0.35,) * 3, (0.35,) * 3
    spec.visual.quality.shadowsize = 2048
    spec.stat.extent = 2.5
    spec.visual.map.zfar = 30
    texture, builtin = mujoco.mjtTexture, mujoco.mjtBuiltin
    spec.add_texture(
        name="metatron_sky",
        type=texture.mjTEXTURE_SKYBOX,
        builtin=builtin.mjBUILTIN_GRADIENT,
        rgb1=(0.5, 0.65, 0.85),
        rgb2=(0.95, 0.96, 1),
        width=128,
        height=768,
    )
    spec.add_texture(
        name="metatron_tiles",
        type=texture.mjTEXTURE_2D,
        builtin=builtin.mjBUILTIN_CHECKER,
        rgb1=(0.42, 0.5, 0.58),
        rgb2=(0.48, 0.56, 0.64),
        width=128,
        height=128,
    )
    tiles = spec.add_material(name="metatron_tiles", texuniform=True, texrepeat=(2, 2), specular=0)
    tiles.textures[mujoco.mjtTextureRole.mjTEXROLE_RGB] = "metatron_tiles"
    spec.geom(FLOOR).material = "metatron_tiles"
    sun, follows = mujoco.mjtLightType.mjLIGHT_DIRECTIONAL, mujoco.mjtCamLight.mjCAMLIGHT_TRACK
    spec.worldbody.add_light(type=sun, dir=(-1, 0.7, -1), diffuse=(0.25,) * 3, castshadow=False)
    # The shadow's light travels with the robot, to stay sharp, and points straight down, to leave no speckle.
    pelvis = spec.body(stage.robot.links["pelvis"])
    pelvis.add_light(type=sun, mode=follows, pos=(0, 0, 3), dir=(0, 0, -1), diffuse=(0.35,) * 3)
    return spec.compile()


def _mesh_folder(robot: Robot, meshes: str | Path | None) -> Path | None:
    if meshes == "skin":
        return None
    if meshes is not None:
        return Path(meshes)
    if robot.menagerie_name is None or importlib.util.find_spec("mujoco_menagerie") is None:
        return None
    menagerie = importlib.import_module("mujoco_menagerie")
    try:
        return Path(menagerie.get(robot.menagerie_name).path())
    except menagerie.MenagerieError:  # Offline, before its first download.
        return None


def _wear_meshes(spec: mujoco.MjSpec, robot: Robot, folder: Path) -> None:
    """Replace the skin by one STL file for each link and for each of the robot's extra parts."""
    files = {path.stem: path for path in folder.rglob("*.[sS][tT][lL]")}
    parts = {**{link: (link, (0.0, 0.0, 0.0)) for link in robot.body_names}, **robot.extra_meshes}
    found = {part: files.get(f"{part}_rev_1_0", files.get(part)) for part in parts}
    if missing := [part for part, path in found.items() if path is None]:
        raise FileNotFoundError(f"meshes: {folder} has no STL file for {', '.join(missing)}")
    for geom in [geom for geom in spec.geoms if geom.group == SKIN_GROUP]:
        spec.delete(geom)
    for part, (link, position) in parts.items():
        spec.add_mesh(name=part, file=str(found[part].resolve()))  # type: ignore[union-attr]
        dark = part == "pelvis" or any(word in part for word in ("hip_pitch", "ankle_roll", "head", "logo"))
        spec.body(link).add_geom(
            type=mujoco.mjtGeom.mjGEOM_MESH,
            meshname=part,
            pos=position,
            rgba=_DARK if dark else _SHELL,
            group=SKIN_GROUP,
            contype=0,
            conaffinity=0,
        )
