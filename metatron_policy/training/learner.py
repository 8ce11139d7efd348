"""What the training loop needs from a learner."""

from __future__ import annotations

import abc
from typing import Any

from metatron_policy.checkpoints import describe, load_network
from metatron_policy.networks.layers import PolicyNetwork


class Learner(abc.ABC):
    policy: PolicyNetwork
    parts: dict[str, Any]
    """Everything that a resume restores, each with `state_dict` and `load_state_dict`."""

    def candidate(self) -> PolicyNetwork:
        """The network that is scored and exported."""
        return self.policy

    def starts_anew(self, part: str, saved: dict[str, Any]) -> bool:
        """Whether a resume leaves this part as it was made, given the saved parts."""
        return False

    @abc.abstractmethod
    def advance(self, progress: float) -> int:
        """Gather and learn a little, at this share of the budget. Returns the samples gathered."""

    @abc.abstractmethod
    def figures(self) -> dict[str, float]:
        """Recent training figures, for the log."""

    @abc.abstractmethod
    def validate(self, network: PolicyNetwork) -> dict[str, float]:
        """Task results. The checkpoint with the highest `score` is kept."""


def initialise(network: PolicyNetwork, source: str | None) -> None:
    if source is None:
        return
    saved = load_network(source)
    if describe(saved) != describe(network):
        raise ValueError(
            f"init {source} is a {saved.kind} of shape {saved.shape}; this run needs {network.shape}"
        )
    network.load_state_dict(saved.state_dict())
