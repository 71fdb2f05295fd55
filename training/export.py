"""Writes the encoder and the skimmer as ONNX graphs: token ids in, logits out."""

from pathlib import Path

import numpy as np
import torch
from onnx import TensorProto
from transformers import DebertaV2Model

from spiralwatch.classify.model import PADDING
from training.encoder import Encoder
from training.graph import FUSED, Graph
from training.network import ATTENTION_SCALE, HEAD_WIDTH, REACH, distances
from training.skimmer import DILATIONS, WIDTH, Skimmer


class Attention:
    """DeBERTa's attention, as ordinary attention with a bias that holds the two terms for distance."""

    def __init__(self, graph: Graph, body: DebertaV2Model) -> None:
        self.graph, add = graph, graph.add
        self.distances = distances(body, REACH).detach().numpy()
        places = add("Range", np.array(0), add("Size", "ids"), np.array(1))
        apart = add("Sub", add("Unsqueeze", places, np.array([1])), places)
        apart = add("Clip", add("Add", apart, np.array(REACH)), np.array(0), np.array(2 * REACH))
        self.heads = body.config.num_attention_heads
        self.apart = add("Expand", apart, np.array([1, self.heads, 1, 1]))
        self.apart_transposed = self._transposed(self.apart)

    def __call__(self, x: str, name: str) -> str:
        add = self.graph.add
        query, key, value = (
            self.graph.linear(x, f"{name}.{part}_proj") for part in ("query", "key", "value")
        )
        of_query = self._by_distance(query, f"{name}.key_proj", self.apart)
        of_key = self._by_distance(key, f"{name}.query_proj", self.apart_transposed)
        bias = add("Add", of_query, self._transposed(of_key))
        return add(
            "MultiHeadAttention",
            query,
            key,
            value,
            "",
            "",
            bias,
            domain=FUSED,
            num_heads=self.heads,
            scale=ATTENTION_SCALE,
        )

    def _transposed(self, scores: str) -> str:
        return self.graph.add("Transpose", scores, perm=[0, 1, 3, 2])

    def _by_distance(self, content: str, projection: str, index: str) -> str:
        add, weights = self.graph.add, self.graph.weights
        projected = self.distances @ weights[f"{projection}.weight"].T + weights[f"{projection}.bias"]
        table = ATTENTION_SCALE * projected.reshape(len(projected), -1, HEAD_WIDTH).transpose(1, 2, 0)
        by_head = add("Reshape", content, np.array([-1, 1, len(table), HEAD_WIDTH]))
        table = add("Cast", table[None].astype(np.float16), to=TensorProto.FLOAT)
        return add(
            "GatherElements", add("FusedMatMul", by_head, table, domain=FUSED, transBatchA=1), index, axis=3
        )


def export_encoder(encoder: Encoder, path: Path) -> None:
    """It takes one unpadded sequence, so that the range of the quantised activations depends on that alone."""
    body, graph = encoder.body, Graph(encoder)
    attention = Attention(graph, body)

    def norm(x: str, name: str) -> str:
        gain, bias = graph.weights[f"{name}.LayerNorm.weight"], graph.weights[f"{name}.LayerNorm.bias"]
        return graph.add("LayerNormalization", x, gain, bias, epsilon=body.config.layer_norm_eps)

    def residual(x: str, skip: str, name: str) -> str:
        return norm(graph.add("Add", graph.linear(x, f"{name}.dense"), skip), name)

    x = norm(graph.embedded(graph.weights["body.embeddings.word_embeddings.weight"]), "body.embeddings")
    for number in range(body.config.num_hidden_layers):
        layer = f"body.encoder.layer.{number}"
        x = residual(attention(x, f"{layer}.attention.self"), x, f"{layer}.attention.output")
        inner = graph.add("Gelu", graph.linear(x, f"{layer}.intermediate.dense"), domain=FUSED)
        x = residual(inner, x, f"{layer}.output")
    graph.save(graph.exact_linear(x, "head"), [1, "tokens", encoder.head.out_features], path)


@torch.no_grad()
def export_skimmer(skimmer: Skimmer, path: Path) -> None:
    graph = Graph(skimmer)
    add = graph.add
    present = add("Cast", add("Greater", "ids", np.array(PADDING)), to=TensorProto.FLOAT)
    present = add("Unsqueeze", present, np.array([1]))

    def convolved(x: str, name: str, size: int, step: int) -> str:
        weight = graph.weights[f"{name}.weight"].reshape(-1, size, WIDTH).transpose(0, 2, 1)
        x = add(
            "Conv", x, weight, graph.weights[f"{name}.bias"], dilations=[step], pads=[size // 2 * step] * 2
        )
        return add("Mul", add("Relu", x), present)

    x = graph.embedded(skimmer.narrow(skimmer.meanings.float()).numpy())
    x = add("Mul", add("Transpose", x, perm=[0, 2, 1]), present)
    for number, step in enumerate(DILATIONS):
        x = add("Add", x, convolved(x, f"windows.{number}", 3, step))
    found = add("ReduceMax", convolved(x, "widen", 1, 1), axes=[2], keepdims=0)
    logits = graph.exact_linear(add("Relu", graph.exact_linear(found, "hidden")), "head")
    graph.save(logits, ["sentences", skimmer.head.out_features], path)
