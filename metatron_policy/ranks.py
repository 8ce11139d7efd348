"""One run as many processes, started by `torchrun`. With one process, all of this does nothing."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator, Sequence
from typing import TypeVar

import torch
import torch.distributed as dist
from torch import Tensor

Value = TypeVar("Value")


def rank() -> int:
    return int(os.environ["RANK"]) if count() > 1 else 0


def count() -> int:
    return int(os.environ.get("WORLD_SIZE", 1))


def local_rank() -> int:
    return int(os.environ.get("LOCAL_RANK", 0))


@contextlib.contextmanager
def joined(device: torch.device) -> Iterator[None]:
    if count() == 1:
        yield
        return
    dist.init_process_group("cpu:gloo,cuda:nccl" if device.type == "cuda" else "gloo")
    try:
        yield
    finally:
        dist.destroy_process_group()


def average(tensors: Sequence[Tensor]) -> None:
    """Replace each tensor by its mean over the ranks, in one message."""
    if count() > 1:
        joined = torch.cat([tensor.flatten() for tensor in tensors]) / count()
        dist.all_reduce(joined)
        for tensor, mean in zip(tensors, joined.split([tensor.numel() for tensor in tensors]), strict=True):
            tensor.copy_(mean.view_as(tensor))


def gathered(rows: Tensor) -> Tensor:
    """Every rank's rows. All must have as many."""
    if count() == 1:
        return rows
    parts = [torch.empty_like(rows, memory_format=torch.contiguous_format) for _ in range(count())]
    dist.all_gather(parts, rows.contiguous())
    return torch.cat(parts)


def of_first(value: Value) -> Value:
    """The first rank's value."""
    box = [value]
    if count() > 1:
        dist.broadcast_object_list(box, device=torch.device("cpu"))
    return box[0]
