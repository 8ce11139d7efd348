"""Draws one simulation, with its prompt and any push, to an array or a window."""

from __future__ import annotations

import atexit
import importlib
import threading
import time
from pathlib import Path
from typing import Any

import mujoco
import numpy as np

from metatron_envs.geometry import heading_rotation
from metatron_envs.physics.appearance import visual_model
from metatron_envs.physics.model import BOX_COLOUR, Stage
from metatron_envs.physics.opengl import RenderingUnavailable, has_screen, open_context

GOAL_COLOURS = np.array([(1, 0.8, 0.1), (0.1, 0.8, 1), (1, 0.4, 0.8), (0.2, 0.9, 0.4), (1, 0.5, 0.15)])
_LOAD_COLOUR = (0.85, 0.35, 0.25, 1)
_ARROW_METRES_PER_NEWTON, _SHORTEST_ARROW = 0.002, 0.2


class Display:
    """Opens nothing until the first `draw`."""

    def __init__(self, stage: Stage, size: tuple[int, int], meshes: str | Path | None = None) -> None:
        if meshes not in (None, "skin") and not Path(str(meshes)).is_dir():
            raise FileNotFoundError(
                f"meshes must be 'skin' or a folder of STL files; no such folder: {meshes}"
            )
        self._stage, self._size, self._meshes = stage, size, meshes
        self._model: Any = None
        self._context: Any = None
        self._viewer: Any = None
        self._next_frame_time = 0.0
        self.camera = mujoco.MjvCamera()
        self._aim(self.camera)

    def __reduce__(self) -> tuple[Any, ...]:
        return Display, (self._stage, self._size, self._meshes)

    def _aim(self, camera: mujoco.MjvCamera) -> None:
        camera.distance, camera.azimuth, camera.elevation = 2.5 * self._stage.robot.size, 125, -12

    def draw(
        self,
        qpos: np.ndarray,
        goals_w: np.ndarray | None = None,
        shown: np.ndarray | None = None,
        force_w: np.ndarray | None = None,
        boxes: np.ndarray | None = None,
        window: bool = False,
    ) -> np.ndarray | None:
        """`goals_w` is (slots, 5, 3); `shown` is (slots, 5, 2), for their planar and vertical parts."""
        if self._model is None:
            self._model = visual_model(self._stage, self._size, self._meshes)
            self._data = mujoco.MjData(self._model)
        if window:
            self._show(qpos, goals_w, shown, force_w, boxes)
            return None
        if self._context is None:
            self._platform, self._context = open_context(self._model, *self._size)
            self._scene = mujoco.MjvScene(self._model, maxgeom=1000)
        self._platform.make_current()
        self._pose(qpos, self.camera)
        # First, or the floor is laid around where the camera was in the last frame.
        mujoco.mjv_updateCamera(self._model, self._data, self.camera, self._scene)
        everything = mujoco.mjtCatBit.mjCAT_ALL
        mujoco.mjv_updateScene(
            self._model, self._data, mujoco.MjvOption(), None, self.camera, everything, self._scene
        )
        self._annotate(self._scene, goals_w, shown, force_w, boxes)
        width, height = self._size
        viewport, pixels = mujoco.MjrRect(0, 0, width, height), np.empty((height, width, 3), np.uint8)
        mujoco.mjr_render(viewport, self._scene, self._context)
        mujoco.mjr_readPixels(pixels, None, viewport, self._context)
        return pixels[::-1].copy()

    def _show(self, qpos: np.ndarray, *annotations: Any) -> None:
        if self._viewer is None:
            if not has_screen():
                raise RenderingUnavailable('render_mode="human" needs a screen; use "rgb_array" without one')
            others = set(threading.enumerate())
            launch = importlib.import_module("mujoco.viewer").launch_passive
            self._viewer = launch(self._model, self._data, show_left_ui=False, show_right_ui=False)
            self._viewer_threads = set(threading.enumerate()) - others
            atexit.register(self.close)
            self._aim(self._viewer.cam)
        if not self._viewer.is_running():
            return
        with self._viewer.lock():
            self._pose(qpos, self._viewer.cam)
            self._viewer.user_scn.ngeom = 0
            self._annotate(self._viewer.user_scn, *annotations)
        self._viewer.sync()
        time.sleep(max(0.0, self._next_frame_time - time.perf_counter()))
        self._next_frame_time = time.perf_counter() + self._stage.robot.control_dt

    def _pose(self, qpos: np.ndarray, camera: mujoco.MjvCamera) -> None:
        self._data.qpos[:] = qpos
        mujoco.mj_kinematics(self._model, self._data)
        mujoco.mj_comPos(self._model, self._data)
        mujoco.mj_camlight(self._model, self._data)
        x, y, z = self._data.body(self._stage.robot.links["pelvis"]).xpos
        camera.lookat[:] = (x, y, max(0.65, z - 0.2))

    def _annotate(self, scene: mujoco.MjvScene, goals_w: Any, shown: Any, force_w: Any, boxes: Any) -> None:
        def add(kind: mujoco.mjtGeom, position: np.ndarray, colour: Any) -> mujoco.MjvGeom:
            geom = scene.geoms[scene.ngeom]
            mujoco.mjv_initGeom(geom, kind, np.full(3, 0.02), position, np.eye(3).ravel(), np.float32(colour))
            geom.category = mujoco.mjtCatBit.mjCAT_DECOR
            scene.ngeom += 1
            return geom

        for slot in np.flatnonzero(boxes[:, 3]).tolist() if boxes is not None else ():
            place, rotation, colour = boxes[slot, :3], heading_rotation(boxes[slot, 6]), BOX_COLOUR
            if self._stage.is_loose(slot):
                place, rotation, colour = self._data.xpos[-1], self._data.xmat[-1].reshape(3, 3), _LOAD_COLOUR
            box = add(mujoco.mjtGeom.mjGEOM_BOX, place, colour)
            box.size, box.mat, box.category = boxes[slot, 3:6] / 2, rotation, mujoco.mjtCatBit.mjCAT_STATIC
        bodies = [self._data.body(link) for link in list(self._stage.robot.links.values())[1:]]
        for slot, body in np.argwhere(shown.any(-1)) if goals_w is not None else ():
            # A hidden coordinate is drawn where the body is.
            position = np.where(shown[slot, body, [0, 0, 1]], goals_w[slot, body], bodies[body].xpos)
            add(mujoco.mjtGeom.mjGEOM_SPHERE, position, (*GOAL_COLOURS[body], 0.8 - 0.12 * slot))
        for body in np.flatnonzero(force_w.any(1)) if force_w is not None else ():
            tip, arrow, force = bodies[body].xipos, mujoco.mjtGeom.mjGEOM_ARROW, force_w[body]
            tail = tip - force * max(_ARROW_METRES_PER_NEWTON, _SHORTEST_ARROW / np.linalg.norm(force))
            # MuJoCo draws an arrow at half its stated length.
            mujoco.mjv_connector(
                add(arrow, tip, (0.9, 0.1, 0.1, 1)), arrow, 0.035, tail, tail + 1.8 * (tip - tail)
            )

    def close(self) -> None:
        if self._viewer is not None:
            self._viewer.close()
            atexit.unregister(self.close)
            # MuJoCo does not wait for its window's thread, which crashes if Python exits under it.
            for thread in self._viewer_threads:
                thread.join(timeout=5)
        if self._context is not None:
            self._platform.make_current()
            self._context.free()
            self._platform.free()
        self._viewer = self._context = None
