"""Writes a fine-tuned BERT as an ONNX graph with 8-bit weights: token ids in, logits for each token out.

The graph is built from ONNX Runtime's fused operators directly. It takes one unpadded sequence, so that
the range of the quantised activations, and with it the result, depends on that sequence alone.
"""

from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

FUSED = "com.microsoft"
# Weights use 7 of their 8 bits, because processors without VNNI overflow on sums of full-range products.
WEIGHT_LEVELS = 63


def quantise(matrix: np.ndarray, axis: int, levels: int) -> tuple[np.ndarray, np.ndarray]:
    scale = np.maximum(np.abs(matrix).max(axis=axis, keepdims=True), 1e-8) / levels
    return np.round(matrix / scale).astype(np.int8), scale.astype(np.float32)


class Graph:
    def __init__(self, weights: dict[str, np.ndarray], epsilon: float) -> None:
        self.weights = weights
        self.epsilon = epsilon
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []

    def add(self, operator: str, *inputs: str | np.ndarray, **attributes: object) -> str:
        names = [name if isinstance(name, str) else self._constant(name) for name in inputs]
        output = f"node{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def linear(self, x: str, name: str) -> str:
        weight, scale = quantise(self.weights[f"{name}.weight"].T, 0, WEIGHT_LEVELS)
        zero = np.zeros(weight.shape[1], np.int8)
        bias = self.weights[f"{name}.bias"]
        return self.add("DynamicQuantizeMatMul", x, weight, scale[0], zero, bias, domain=FUSED)

    def add_and_norm(self, x: str, skip: str, name: str) -> str:
        gain, bias = self.weights[f"{name}.LayerNorm.weight"], self.weights[f"{name}.LayerNorm.bias"]
        return self.add("LayerNormalization", self.add("Add", x, skip), gain, bias, epsilon=self.epsilon)

    def _constant(self, array: np.ndarray) -> str:
        self.constants.append(numpy_helper.from_array(array, f"constant{len(self.constants)}"))
        return self.constants[-1].name


def export(weights: dict[str, np.ndarray], config, path: Path) -> None:
    graph = Graph(weights, config.layer_norm_eps)
    x = _embeddings(graph)
    for number in range(config.num_hidden_layers):
        layer = f"body.encoder.layer.{number}"
        qkv = [graph.linear(x, f"{layer}.attention.self.{part}") for part in ("query", "key", "value")]
        attended = graph.add("MultiHeadAttention", *qkv, domain=FUSED, num_heads=config.num_attention_heads)
        output = f"{layer}.attention.output"
        x = graph.add_and_norm(graph.linear(attended, f"{output}.dense"), x, output)
        inner = graph.add("Gelu", graph.linear(x, f"{layer}.intermediate.dense"), domain=FUSED)
        x = graph.add_and_norm(graph.linear(inner, f"{layer}.output.dense"), x, f"{layer}.output")
    logits = graph.add("Add", graph.add("MatMul", x, weights["head.weight"].T), weights["head.bias"])
    model = helper.make_model(
        helper.make_graph(
            graph.nodes,
            "encoder",
            [helper.make_tensor_value_info("ids", TensorProto.INT64, [1, "tokens"])],
            [
                helper.make_tensor_value_info(
                    logits, TensorProto.FLOAT, [1, "tokens", len(weights["head.bias"])]
                )
            ],
            graph.constants,
        ),
        opset_imports=[helper.make_opsetid("", 17), helper.make_opsetid(FUSED, 1)],
        ir_version=8,
    )
    onnx.save(model, path)


def _embeddings(graph: Graph) -> str:
    def table(name: str) -> np.ndarray:
        return graph.weights[f"body.embeddings.{name}_embeddings.weight"]

    words, scale = quantise(table("word"), 1, 127)
    found = graph.add("Cast", graph.add("Gather", words, "ids"), to=TensorProto.FLOAT)
    found = graph.add("Mul", found, graph.add("Gather", scale, "ids"))
    places = (table("position") + table("token_type")[0])[None]
    places = graph.add("Slice", places, np.array([0, 0]), graph.add("Shape", "ids"))
    return graph.add_and_norm(found, places, "body.embeddings")
