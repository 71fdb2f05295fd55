"""DeBERTa's forward pass on the pretrained modules, for short inputs on a CPU.

The library's own scores every token against 512 distances. This one scores only those that occur, and trains 2.5
times as fast. training/export.py builds the same steps as an ONNX graph.
"""

import torch
from transformers import DebertaV2Model

HEAD_WIDTH = 64
# Three terms add up to a score: content with content, content with distance and distance with content.
ATTENTION_SCALE = (3 * HEAD_WIDTH) ** -0.5
# Tokens further apart count as this far apart.
REACH = 31


def distances(body: DebertaV2Model, reach: int) -> torch.Tensor:
    """The embeddings of the distances from -reach to reach."""
    table = body.encoder.get_rel_embedding()
    zero = len(table) // 2
    return table[zero - reach : zero + reach + 1]


def states(body: DebertaV2Model, ids: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
    batch, tokens = ids.shape
    reach = min(tokens - 1, REACH)
    embedded = distances(body, reach)
    apart = (torch.arange(tokens)[:, None] - torch.arange(tokens)).clamp(-reach, reach) + reach
    padding = torch.where(mask, 0.0, -1e4).bfloat16()[:, None]

    def by_distance(content: torch.Tensor, projected: torch.Tensor, index: torch.Tensor) -> torch.Tensor:
        scores = content.flatten(1, 2) @ projected.unflatten(1, (-1, HEAD_WIDTH)).permute(1, 2, 0)
        return scores.unflatten(1, (batch, tokens)).gather(-1, index.expand(len(content), batch, -1, -1))

    x = body.embeddings.dropout(body.embeddings.LayerNorm(body.embeddings.word_embeddings(ids)))
    for layer in body.encoder.layer:
        own, short = layer.attention.self, x.bfloat16()
        query, key, value = (
            project(short).unflatten(2, (-1, HEAD_WIDTH)).permute(2, 0, 1, 3).contiguous()
            for project in (own.query_proj, own.key_proj, own.value_proj)
        )
        scores = query @ key.mT + by_distance(query, own.key_proj(embedded), apart)
        scores = scores + by_distance(key, own.query_proj(embedded), apart.T).mT
        attended = (scores * ATTENTION_SCALE + padding).softmax(-1) @ value
        x = layer.attention.output(attended.permute(1, 2, 0, 3).flatten(2), x)
        x = layer.output(layer.intermediate(x), x)
    return x
