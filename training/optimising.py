"""The training loop and the loss that both networks use."""

from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np
import torch
from torch.nn.functional import binary_cross_entropy_with_logits

WARM_UP_SHARE = 0.08
# Of revision, concession, retraction and target.
HEAD_WEIGHTS = (1.0, 1.0, 0.3, 0.3)

Item = TypeVar("Item")


def batched(
    items: Sequence[Item], size: int, length: Callable[[Item], int], rng: np.random.Generator
) -> list[list[Item]]:
    """Random batches, in which lengths are alike enough to waste little on padding."""
    shuffled = [items[at] for at in rng.permutation(len(items))]
    batches = []
    for start in range(0, len(shuffled), 8 * size):
        alike = sorted(shuffled[start : start + 8 * size], key=length)
        batches += [alike[at : at + size] for at in rng.permutation(range(0, len(alike), size))]
    return batches


def descend(
    optimizer: torch.optim.Optimizer, loss: Callable[[Item], torch.Tensor], batches: list[Item]
) -> None:
    steps = len(batches)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda at: min((at + 1) / (WARM_UP_SHARE * steps), 1 - at / steps)
    )
    parameters = [parameter for group in optimizer.param_groups for parameter in group["params"]]
    for batch in batches:
        optimizer.zero_grad()
        loss(batch).backward()
        torch.nn.utils.clip_grad_norm_(parameters, 1.0)
        optimizer.step()
        schedule.step()


def known_loss(logits: torch.Tensor, targets: np.ndarray) -> torch.Tensor:
    """Summed over the targets that are not NaN."""
    weights = (~np.isnan(targets) * HEAD_WEIGHTS[: targets.shape[-1]]).astype(np.float32)
    known = torch.from_numpy(np.nan_to_num(targets).astype(np.float32))
    return binary_cross_entropy_with_logits(logits, known, torch.from_numpy(weights), reduction="sum")
