"""Which runtimes run a graph exactly. The tests hold each claim to the real runtime."""

from typing import NamedTuple

import numpy as np
import onnx

from pwl_export.errors import notify
from pwl_export.export.onnx.derived import DERIVED

# Each runtime that the tests run, and what it needs in order to be exact.
_CONDITIONS = {
    "onnxruntime": "",
    "OpenVINO": "with INFERENCE_PRECISION_HINT set to f32",
    "tract": "",
    "OpenCV": "except on denormal numbers",
}


class Obstacle(NamedTuple):
    what: str
    runtimes: tuple[str, ...]
    is_silent: bool  # they load the graph, and give other answers


def obstacles(proto: onnx.ModelProto) -> list[Obstacle]:
    graph, types = proto.graph, onnx.TensorProto
    inputs = {one.type.tensor_type.elem_type for one in graph.input}
    table = next(node.input[0] for node in graph.node if node.output[0] == "label")
    labels = next((onnx.numpy_helper.to_array(one) for one in graph.initializer if one.name == table), np.empty(0))
    with np.errstate(over="ignore"):
        narrowed = labels.astype({"f": np.float32, "i": np.int32}.get(labels.dtype.kind, labels.dtype))
    found = {
        Obstacle("text columns", ("OpenVINO", "tract", "OpenCV"), False): types.STRING in inputs,
        Obstacle("a tree ensemble", ("OpenVINO", "tract", "OpenCV"), False): any(
            "Tree" in n.op_type for n in graph.node
        ),
        Obstacle("text labels", ("tract", "OpenCV"), False): labels.dtype == object,
        Obstacle("labels that need 64 bits", ("OpenVINO",), True): (narrowed != labels).any(),
        Obstacle("float64 inputs", ("OpenVINO", "OpenCV"), True): types.DOUBLE in inputs,
        Obstacle("derived columns", ("OpenVINO", "OpenCV"), True): any(n.name.startswith(DERIVED) for n in graph.node),
        Obstacle("sums in float64", ("OpenVINO", "OpenCV"), True): any(n.op_type == "MatMul" for n in graph.node)
        or len(graph.input[0].type.tensor_type.shape.dim) > 2,
    }
    return [obstacle for obstacle, is_there in found.items() if is_there]


def exact_runtimes(proto: onnx.ModelProto) -> dict[str, str]:
    """The runtimes that give Python's answers, each with its condition if it has one."""
    barred = {name for obstacle in obstacles(proto) for name in obstacle.runtimes}
    return {name: condition for name, condition in _CONDITIONS.items() if name not in barred}


def tell_runtimes(proto: onnx.ModelProto) -> None:
    """Say which runtimes can run the graph, unless they all can."""
    if causes := " and ".join(obstacle.what for obstacle in obstacles(proto)):
        exact = exact_runtimes(proto)
        able = " and ".join(f"{name} {condition}".strip() for name, condition in exact.items())
        unable = " or ".join(name for name in _CONDITIONS if name not in exact)
        notify(f"the graph has {causes}, so it runs exactly in {able}, but not in {unable}")
