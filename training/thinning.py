"""Removes the feed-forward units that this task needs least. They are most of the encoder's weights and time.

A unit's worth is how much the loss would change, to first order, if it always gave its mean.
"""

from collections.abc import Iterable

import torch
from torch.nn import Linear, Parameter
from transformers import DebertaV2Model

# A layer keeps a multiple of this many units, on which matrix kernels are fastest.
BLOCK = 64


class _Units:
    """Watches the units between two layers."""

    def __init__(self, source: Linear, sink: Linear) -> None:
        self.source, self.sink = source, sink
        self.worth = torch.zeros(sink.in_features)
        self._means: list[torch.Tensor] = []
        self._hook = sink.register_forward_pre_hook(lambda _sink, inputs: self._watch(inputs[0]))

    def _watch(self, flowing: torch.Tensor) -> None:
        values = flowing.detach().float()
        self._means.append(mean := values.mean(dim=(0, 1)))

        def add_worth(gradient: torch.Tensor) -> None:
            self.worth += ((values - mean) * gradient).sum(dim=1).abs().sum(dim=0)

        flowing.register_hook(add_worth)

    def keep(self, count: int) -> None:
        self._hook.remove()
        source, sink = self.source, self.sink
        kept, gone = self.worth.argsort(descending=True).tensor_split([count])
        sink.bias.data += sink.weight.data[:, gone] @ torch.stack(self._means).mean(dim=0)[gone]
        sink.weight = Parameter(sink.weight.data[:, kept])
        source.weight, source.bias = Parameter(source.weight.data[kept]), Parameter(source.bias.data[kept])


def thin(body: DebertaV2Model, losses: Iterable[torch.Tensor], share: float) -> None:
    """Keeps `share` of the units, over all layers together. `losses` runs the model on one batch after another."""
    body.encoder.layer.requires_grad_(True)
    layers = [_Units(layer.intermediate.dense, layer.output.dense) for layer in body.encoder.layer]
    for loss in losses:
        loss.backward()
    least = torch.cat([units.worth for units in layers]).quantile(1 - share)
    for units in layers:
        units.keep(BLOCK * max(1, round(int((units.worth >= least).sum()) / BLOCK)))
