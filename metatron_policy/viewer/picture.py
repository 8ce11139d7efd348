"""The robot, its furniture and its prompt, as a viser scene. The browser does the drawing."""

from __future__ import annotations

import mujoco
import numpy as np
import viser
from mjviser.conversions import merge_geoms

from metatron_envs.arrays import NUMPY
from metatron_envs.geometry import heading_quat
from metatron_envs.physics.appearance import SKIN_GROUP, visual_model
from metatron_envs.physics.model import BOX_COLOUR, Stage
from metatron_envs.physics.rendering import GOAL_COLOURS
from metatron_envs.prompts import SLOTS, Prompt
from metatron_envs.robots import G1, KEY_BODIES

ROOT = "/world"
_FOLLOWING = 0.08
_FLOOR = {"plane_color": (125, 145, 165), "plane_opacity": 1.0, "cell_color": (150, 168, 186)}


class Picture:
    def __init__(self, server: viser.ViserServer) -> None:
        scene = self._scene = server.scene
        model = self._model = visual_model(Stage(G1, "fast"), (16, 16), "skin")
        self._data, self._root = mujoco.MjData(model), scene.add_frame(ROOT, show_axes=False)
        server.initial_camera.position, server.initial_camera.look_at = (1.2, -1.3, 1.5), (0.0, 0.0, 0.6)
        scene.add_grid(f"{ROOT}/floor", infinite_grid=True, fade_distance=25, **_FLOOR)
        # Shadow maps and the environment map are most of what a browser without a GPU takes to start.
        scene.configure_default_lights(cast_shadow=False)
        scene.configure_environment_map(None)
        scene.add_light_ambient("/sky", intensity=1.3)
        skin = model.geom_group == SKIN_GROUP
        self._links = {
            body: scene.add_mesh_trimesh(
                f"{ROOT}/link_{body}",
                merge_geoms(model, np.flatnonzero(skin & (model.geom_bodyid == body)).tolist()),
            )
            for body in np.unique(model.geom_bodyid[skin]).tolist()
        }
        self._key_bodies = [model.body(G1.links[name]).id for name in KEY_BODIES]
        self._goals = {
            (slot, body): scene.add_icosphere(
                f"{ROOT}/goal_{slot}_{body}",
                0.02,
                tuple(GOAL_COLOURS[body]),
                subdivisions=1,
                cast_shadow=False,
            )
            for slot, body in np.ndindex(SLOTS, len(KEY_BODIES))
        }
        self._deadlines = [
            scene.add_label(f"{ROOT}/deadline_{name}", "", visible=False) for name in KEY_BODIES
        ]
        self._boxes: list[viser.BoxHandle] = []
        self._box_rows, self._followed = np.zeros((0, 7)), True

    @property
    def key_places(self) -> np.ndarray:
        return self._data.xpos[self._key_bodies]

    def show(self, qpos: np.ndarray, boxes: np.ndarray, prompt: Prompt, follow: bool = True) -> None:
        self._data.qpos[:] = qpos
        mujoco.mj_kinematics(self._model, self._data)
        for body, link in self._links.items():
            link.position, link.wxyz = self._data.xpos[body], self._data.xquat[body]
        if follow or self._followed:  # The world slides, which leaves the camera to the user.
            # It catches up before it halts, or the robot could be left out of sight.
            share = _FOLLOWING if follow else 1.0
            self._root.position = (1 - share) * self._root.position - share * qpos[:3] * (1, 1, 0)
        self._followed = follow
        self._show_boxes(boxes[boxes[:, 3] > 0])
        self._show_prompt(prompt)

    def _show_boxes(self, rows: np.ndarray) -> None:
        if np.array_equal(rows, self._box_rows):
            return
        for box in self._boxes:
            box.remove()
        self._box_rows, colour = rows, tuple(round(255 * part) for part in BOX_COLOUR[:3])
        self._boxes = [
            self._scene.add_box(
                f"{ROOT}/box_{slot}",
                colour,
                tuple(row[3:6].tolist()),
                position=row[:3],
                wxyz=heading_quat(row[6]),
            )
            for slot, row in enumerate(rows)
        ]

    def _show_prompt(self, prompt: Prompt) -> None:
        """A dot for each target, and by each body's last one, the seconds that it has left."""
        poses, mask, seconds = (part[0] for part in prompt.padded("world", 1, NUMPY))
        # A hidden coordinate is drawn where the body is.
        places, shown = (
            np.where(mask[..., [0, 0, 1]] > 0, poses[:, :, 0], self.key_places),
            mask[..., :2].any(-1),
        )
        for index, dot in self._goals.items():
            dot.visible = bool(shown[index])
            if shown[index]:
                dot.position = places[index]
        for body, label in enumerate(self._deadlines):
            slots = np.flatnonzero(shown[:, body])
            label.visible = len(slots) > 0
            if len(slots):
                label.text, label.position = f"{seconds[slots[-1]]:.1f} s", places[slots[-1], body]
