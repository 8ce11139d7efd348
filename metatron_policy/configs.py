"""Settings for networks and training. They become flags, and are stored with each checkpoint."""

from __future__ import annotations

import dataclasses
from pathlib import Path
from typing import Any, ClassVar, Literal


@dataclasses.dataclass(frozen=True)
class TrackerShape:
    hidden: tuple[int, ...] = (384, 256, 128)
    quantize: bool = False
    """Pass the reference through finite scalar quantisation, as the paper's general expert does."""
    code_size: int = 64
    code_levels: int = 33


@dataclasses.dataclass(frozen=True)
class StudentShape:
    trunk: Literal["mlp", "transformer"] = "mlp"
    width: int = 512
    """Of the MLP's layers, or of the transformer's tokens."""
    layers: int = 2
    heads: int = 4
    condition: int = 256
    posterior: tuple[int, ...] = (256, 256)
    decoder: tuple[int, ...] = (512, 256)
    latent: Literal["sphere", "gaussian", "none"] = "sphere"
    """The paper's, fused with a condition; MaskedMimic's, which alone tells the decoder the goal; or none."""
    streams: Literal["all", "world"] = "all"
    """With `world`, the policy is blind to canonical, velocity and style goals."""


@dataclasses.dataclass(frozen=True)
class OffPolicySettings:
    critic: tuple[int, ...] = (512, 384, 256)
    value_bins: int = 64
    buffer: int = 1_000_000
    warmup: int = 20_000
    """Samples gathered before the first update, also after a resume."""
    batch: int = 512
    updates: int = 2
    """For each step of the environments."""
    head_start: int = 1500
    """Updates of the critic alone, if the actor is trained already. A new critic would mislead it."""
    return_steps: int = 3
    critic_rate: float = 5e-4
    actor_rate: float = 3e-4
    target_rate: float = 0.02
    exploration: tuple[float, float] = (0.1, 0.5)
    """Action noise in scales, from the first environment to the last."""
    noise_memory: float = 0.0
    """How alike one step's noise is to the last, from 0 to 1."""
    target_noise: float = 0.15
    action_penalty: float = 2e-3
    change_penalty: float = 1.5e-2
    """On the change of action. The reward has this too, but the critic is slow to learn it."""


@dataclasses.dataclass(frozen=True)
class PpoSettings:
    critic: tuple[int, ...] = (512, 256, 128)
    rollout: int = 24
    epochs: int = 3
    minibatches: int = 4
    rate: float = 5e-4
    """The first learning rate; it then adapts to `target_kl`."""
    target_kl: float = 0.02
    clip: float = 0.2
    gae_lambda: float = 0.95
    entropy: float = 0.002
    action_std: float = 0.4


@dataclasses.dataclass(frozen=True, kw_only=True)
class RunSettings:
    out: Path
    """The run's folder. If it holds a run, that run is resumed."""
    minutes: float = 30.0
    """The whole budget, counting the time before any resume."""
    samples: int | None = None
    """A budget of samples, in place of the minutes."""
    init: str | None = None
    """Start from these weights: a shipped name, a run's folder or a safetensors file."""
    robot: str = "g1"
    envs: int = 256
    physics: Literal["fast", "accurate"] = "fast"
    randomize: float = 0.5
    """The share of a robot's episodes with randomised physics, delay and kicks. SOMA has none."""
    optimizer: Literal["soap", "adamw"] = "soap"
    """PPO always uses AdamW."""
    seed: int = 0
    threads: int | None = None
    device: str | None = None
    """For the networks. By default, CUDA where present."""
    simulate_on_device: bool = False
    """Step the bodies there too, with MuJoCo Warp."""
    eval_minutes: float = 5.0
    eval_episodes: int = 64


@dataclasses.dataclass(frozen=True, kw_only=True)
class TrackerTraining(RunSettings):
    """Train a tracker to follow reference motions."""

    out: Path = Path("runs/tracker")
    """The run's folder. If it holds a run, that run is resumed."""
    motions: tuple[str, ...] = ("builtin",)
    """Folders or files of clips; `builtin` stands for the built-in motions."""
    mirror: bool = True
    """Add each clip's reflection."""
    learner: Literal["off-policy", "ppo"] = "off-policy"
    push: float = 0.0
    """Newtons up to which pushes grow, for as long as the next share of them is survived."""
    survived: float = 0.7
    tug: float = 0.0
    """The strongest of the lasting forces on the hands, in newtons."""
    survival: float = 0.0
    """The share of the reward that is paid for staying up at all. It helps under strong pushes."""
    fallen: float = 0.0
    """The share of episodes that start in a random fallen pose; the motions must hold get-ups."""
    clutter: float = 0.0
    """The share of get-ups with a ledge beside them, for a body that senses terrain."""
    anchor: float = 0.0
    """The share of the `init` weights in the exported policy. A half keeps much of their precision."""
    discount: float = 0.97
    network: TrackerShape = TrackerShape()
    off_policy: OffPolicySettings = OffPolicySettings()
    ppo: PpoSettings = PpoSettings()


@dataclasses.dataclass(frozen=True)
class Losses:
    """Weights beside the imitation loss, whose weight is 1."""

    kl: tuple[float, float] = (1e-4, 1e-2)
    """Rises from the first to the second over the first half of the run."""
    unit_mean: float = 1e-3
    action_smoothness: float = 5e-2
    latent_smoothness: float = 1e-3
    dynamics: float = 1e-3
    diversity: float = 0.0
    """For two latents that give nearly the same action. The paper has this for SOMA alone."""


@dataclasses.dataclass(frozen=True, kw_only=True)
class StudentTraining(RunSettings):
    """Distil trackers into one promptable policy."""

    learner: ClassVar[str] = "distillation"
    out: Path = Path("runs/student")
    """The run's folder. If it holds a run, that run is resumed."""
    experts: Path | None = None
    """A TOML file of [[expert]] tables. By default, the robot's shipped trackers on its built-in motions."""
    tasks: tuple[str, ...] | None = None
    """Those on which the policy to keep is chosen. By default Steering, and the G1's PushTest."""
    mode_masks: bool = False
    """Draw the random prompts as HOVER does, from a few fixed modes."""
    recovery_data: bool = True
    """Without it, the experts that start from falls are left out."""
    teacher_share: float = 0.1
    """The share of episodes that the teacher drives."""
    deployed_share: float = 0.5
    """The share of the student's episodes and samples that use the prior's mean. The paper's is 0."""
    buffer: int = 300_000
    warmup: int = 20_000
    batch: int = 1024
    updates: int = 1
    rate: float = 1e-3
    averaging: float = 0.002
    """The rate of the moving average of the weights, which is what is scored and exported."""
    network: StudentShape = StudentShape()
    losses: Losses = Losses()


@dataclasses.dataclass(frozen=True, kw_only=True)
class Refinement(RunSettings):
    """Refine a student by reinforcement, on tasks that it sometimes fails."""

    learner: ClassVar[str] = "refinement"
    out: Path = Path("runs/refined")
    """The run's folder. If it holds a run, that run is resumed."""
    init: str | None = None
    """The student: a shipped name, a run's folder or a safetensors file. By default, the robot's own."""
    envs: int = 512
    physics: Literal["fast", "accurate"] = "accurate"
    drills: Path | None = None
    """A TOML file of [[drill]] tables. By default, the robot's shipped one."""
    experts: Path | None = None
    """The file that the student was distilled by. What it does under those prompts is kept."""
    rehearsed: int = 150_000
    """Samples of that behaviour."""
    loyalty: float = 0.3
    """The penalty on changing it."""
    discount: float = 0.98
    averaging: float = 0.002
    """The rate of the moving average of the weights, which is what is scored and exported."""
    off_policy: OffPolicySettings = OffPolicySettings(
        batch=1024,
        updates=1,
        return_steps=5,
        actor_rate=1e-4,
        target_rate=0.03,
        exploration=(0.05, 0.3),
        noise_memory=0.6,
        target_noise=0.1,
        action_penalty=0.06,
    )


FLAGSHIP: dict[str, Any] = {
    "tasks": ("Steering", "PushTest", "ReachGrid", "GetUp", "Sitting", "Pickup"),
    "envs": 1024,
    "physics": "accurate",
    "randomize": 0.3,
    "deployed_share": 0.7,
    "buffer": 600_000,
    "batch": 2048,
    "updates": 2,
    "rate": 1.5e-3,
    "averaging": 0.01,
    "eval_minutes": 15.0,
    "losses": Losses(kl=(1e-3, 1e-3)),
}
"""The student's settings in `metatron train all`."""
WALKING: dict[str, Any] = {
    **FLAGSHIP,
    "tasks": ("Steering", "PushTest"),
    "randomize": 0.15,
    "deployed_share": 0.8,
    "buffer": 400_000,
    "eval_minutes": 7.0,
}
"""With `--skills walking`. The network is the same, so that a longer run can go on to every skill."""

_SMALL = StudentShape(width=256, condition=128, posterior=(256,), decoder=(256, 256))
_NO_AUXILIARY = Losses(unit_mean=0.0, action_smoothness=0.0, latent_smoothness=0.0, dynamics=0.0)
COMPARISON: dict[str, Any] = {
    "samples": 400_000,
    "tasks": ("PushTest",),
    "envs": 512,
    "deployed_share": 0.0,
    "buffer": 200_000,
    "warmup": 8192,
    "updates": 2,
    "rate": 2e-3,
    "averaging": 0.02,
    "eval_minutes": 1e6,
    "network": _SMALL,
}
"""What all of `METHODS` share. Each keeps its last weights, so none gains by being picked."""
METHODS: dict[str, dict[str, Any]] = {
    "plain": {},
    "maskedmimic": {
        "network": dataclasses.replace(_SMALL, latent="gaussian", decoder=(344, 280)),
        "losses": _NO_AUXILIARY,
    },
    "hover": {
        "network": dataclasses.replace(_SMALL, latent="none", decoder=(288, 256)),
        "losses": _NO_AUXILIARY,
        "mode_masks": True,
        "teacher_share": 0.0,
    },
    "no-recovery": {"recovery_data": False},
    "no-auxiliary": {"losses": _NO_AUXILIARY},
    "global-only": {"network": dataclasses.replace(_SMALL, streams="world")},
}
"""The paper's recipe, its two baselines and its three ablations. Decoders are sized to match in weights."""

PAPER_SIZES: dict[str, dict[str, Any]] = {
    "tracker": {
        "learner": "ppo",
        "envs": 4096,
        "optimizer": "adamw",
        "network": TrackerShape((4096, 4096, 2048, 2048, 1024, 1024, 512, 512), quantize=True),
        "ppo": PpoSettings(
            (4096, 4096, 2048, 2048, 1024, 1024, 512, 512), epochs=2, rate=2e-5, action_std=0.055
        ),
    },
    "student": {
        "envs": 2048,
        "optimizer": "adamw",
        "batch": 4096,
        "rate": 2e-5,
        "deployed_share": 0.0,
        "network": StudentShape("transformer", 1024, 6, 4, 1024, (1024,) * 3, (1024,) * 3),
    },
}
"""What `--size paper` sets: the sizes of the authors' released G1 recipe, for each process."""
