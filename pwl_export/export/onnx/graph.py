"""A small builder of ONNX graphs that names tensors for what they hold."""

from collections.abc import Iterable
from functools import reduce
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from pwl_export.export.names import Namespace
from pwl_export.version import VERSION

OPSET, ML_OPSET, IR_VERSION = 13, 2, 7  # what onnxruntime has loaded since 1.6
ML_DOMAIN = "ai.onnx.ml"


def tensor_type(dtype: Any) -> int:
    return int(helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))


class Graph:
    def __init__(self, reserved: Iterable[str]) -> None:
        """`reserved` names the inputs and outputs."""
        self._names = Namespace(reserved)
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[onnx.TensorProto] = []
        self._inputs: list[onnx.ValueInfoProto] = []
        self._outputs: list[onnx.ValueInfoProto] = []

    def input(self, name: str, dtype: Any, *shape: int) -> str:
        self._inputs.append(helper.make_tensor_value_info(name, tensor_type(dtype), ["N", *shape]))
        return name

    def constant(self, wish: str, values: Any, dtype: Any = np.int64) -> str:
        name = self._names.claim(wish)
        self._constants.append(numpy_helper.from_array(np.asarray(values, dtype=dtype), name))
        return name

    def op(self, operator: str, wish: str, *inputs: str, **attributes: Any) -> str:
        name = self._names.claim(wish)
        self._nodes.append(helper.make_node(operator, inputs, [name], name, **attributes))
        return name

    def cast(self, tensor: str, dtype: Any, current: Any = None) -> str:
        if current is not None and np.dtype(current) == dtype:
            return tensor
        return self.op("Cast", f"{tensor}_{np.dtype(dtype).name}", tensor, to=tensor_type(dtype))

    def fold(self, operator: str, wish: str, tensors: Iterable[str]) -> str:
        return reduce(lambda result, tensor: self.op(operator, wish, result, tensor), tensors)

    def linear(self, wish: str, rows: str, weights: Any, biases: Any, transposed: bool = False) -> str:
        """`rows @ weights.T + biases` in float32, or its transpose."""
        factors = [rows, self.constant(f"{wish}_weights", weights, np.float32)]
        biases = np.reshape(biases, (-1, 1) if transposed else -1)
        terms = [self.constant(f"{wish}_biases", biases, np.float32)] if biases.any() else []
        return self.op("Gemm", wish, *(factors[::-1] if transposed else factors), *terms, transB=1)

    def count_exceeds(self, wish: str, truths: str, width: int, most: int) -> str:
        """Whether more than `most` of the `width` truths in each row hold."""
        count = self.linear(f"{wish}_count", self.cast(truths, np.float32), np.ones((1, width)), [0])
        flat = self.op("Reshape", f"{wish}_counts", count, self.constant("shape", [-1]))
        return self.op("Greater", wish, flat, self.constant("most", most, np.float32))

    def side_by_side(self, wish: str, tensors: list[str]) -> str:
        return self.op("Concat", wish, *tensors, axis=1) if tensors[1:] else tensors[0]

    def column(self, tensor: str) -> str:
        """Shape (rows,) as (rows, 1)."""
        return self.op("Unsqueeze", f"{tensor}_column", tensor, self.constant("axis", [1]))

    def gather(self, wish: str, tensor: str, indices: Any, axis: int = 0) -> str:
        return self.op("Gather", wish, tensor, self.constant(f"{wish}_indices", indices), axis=axis)

    def output(self, name: str, tensor: str, dtype: Any, *width: int) -> None:
        """Renames the tensor, since even an Identity node takes time on a single row."""
        for node in self._nodes:
            for names in (node.input, node.output):
                names[:] = [name if one == tensor else one for one in names]
        self._outputs.append(helper.make_tensor_value_info(name, tensor_type(dtype), ["N", *width]))

    def finish(self, name: str) -> onnx.ModelProto:
        opsets = [helper.make_opsetid("", OPSET)]
        if any(node.domain == ML_DOMAIN for node in self._nodes):
            opsets.append(helper.make_opsetid(ML_DOMAIN, ML_OPSET))
        graph = helper.make_graph(self._nodes, name, self._inputs, self._outputs, self._constants)
        return helper.make_model(
            graph, opset_imports=opsets, ir_version=IR_VERSION, producer_name="pwl-export", producer_version=VERSION
        )
