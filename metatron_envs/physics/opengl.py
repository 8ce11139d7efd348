"""An OpenGL context, with or without a screen."""

from __future__ import annotations

import ctypes.util
import importlib
import os
import sys
import warnings
from typing import Any

import mujoco

_ADVICE = (
    "Rendering needs OpenGL. On a Linux machine without a screen, install OSMesa"
    " (`sudo apt-get install libosmesa6`), or set MUJOCO_GL=egl if it has a GPU."
)
# In order of preference: a GPU's own driver, then software.
_HEADLESS = {"EGL_nvidia": "egl", "OSMesa": "osmesa", "EGL": "egl"}


class RenderingUnavailable(OSError):
    """This machine cannot draw. The message says what to install."""


def has_screen() -> bool:
    return sys.platform != "linux" or bool(os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"))


def open_context(model: mujoco.MjModel, width: int, height: int) -> tuple[Any, mujoco.MjrContext]:
    """The platform's context, made current, and MuJoCo's offscreen context on it."""
    module = "mujoco"
    if not has_screen() and not os.environ.get("MUJOCO_GL"):
        backends = (backend for library, backend in _HEADLESS.items() if ctypes.util.find_library(library))
        if (backend := next(backends, None)) is None:
            raise RenderingUnavailable(_ADVICE)
        module = f"mujoco.{backend}"
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            platform = importlib.import_module(module).GLContext(width, height)
            platform.make_current()
        context = mujoco.MjrContext(model, mujoco.mjtFontScale.mjFONTSCALE_100)
    except Exception as error:  # Each backend fails in a way of its own.
        raise RenderingUnavailable(f"{_ADVICE} ({type(error).__name__}: {error})") from error
    mujoco.mjr_setBuffer(mujoco.mjtFramebuffer.mjFB_OFFSCREEN, context)
    return platform, context
