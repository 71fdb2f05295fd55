"""Builds an ONNX graph from a network's weights, most of them in 8 bits."""

from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import TensorProto, helper, numpy_helper

FUSED = "com.microsoft"
# Weights use 7 of their 8 bits, because processors without VNNI overflow on sums of full-range products.
WEIGHT_LEVELS = 63


def quantise(matrix: np.ndarray, axis: int, levels: int) -> tuple[np.ndarray, np.ndarray]:
    scale = np.maximum(np.abs(matrix).max(axis=axis, keepdims=True), 1e-8) / levels
    return np.round(matrix / scale).astype(np.int8), scale.astype(np.float32)


class Graph:
    def __init__(self, network: torch.nn.Module) -> None:
        self.weights = {name: tensor.numpy() for name, tensor in network.state_dict().items()}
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

    def exact_linear(self, x: str, name: str) -> str:
        product = self.add("MatMul", x, self.weights[f"{name}.weight"].T)
        return self.add("Add", product, self.weights[f"{name}.bias"])

    def embedded(self, table: np.ndarray) -> str:
        """The rows of `table` for the input."""
        rows, scale = quantise(table, 1, 127)
        x = self.add("Cast", self.add("Gather", rows, "ids"), to=TensorProto.FLOAT)
        return self.add("Mul", x, self.add("Gather", scale, "ids"))

    def save(self, output: str, shape: list[int | str], path: Path) -> None:
        """The input is `ids`, whose first dimension is that of the output's `shape`."""
        graph = helper.make_graph(
            self.nodes,
            path.stem,
            [helper.make_tensor_value_info("ids", TensorProto.INT64, [shape[0], "tokens"])],
            [helper.make_tensor_value_info(output, TensorProto.FLOAT, shape)],
            self.constants,
        )
        operators = [helper.make_opsetid("", 17), helper.make_opsetid(FUSED, 1)]
        onnx.save(helper.make_model(graph, opset_imports=operators, ir_version=8), path)

    def _constant(self, array: np.ndarray) -> str:
        self.constants.append(numpy_helper.from_array(array, f"constant{len(self.constants)}"))
        return self.constants[-1].name
