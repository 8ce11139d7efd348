"""The trade between fidelity and speed."""

import dataclasses

import mujoco


@dataclasses.dataclass(frozen=True)
class Preset:
    substeps: int
    solver: mujoco.mjtSolver
    iterations: int
    tolerance: float


PRESETS = {
    "accurate": Preset(substeps=4, solver=mujoco.mjtSolver.mjSOL_NEWTON, iterations=100, tolerance=1e-8),
    "fine": Preset(substeps=10, solver=mujoco.mjtSolver.mjSOL_NEWTON, iterations=100, tolerance=1e-8),
    "fast": Preset(substeps=2, solver=mujoco.mjtSolver.mjSOL_PGS, iterations=12, tolerance=1e-5),
}
