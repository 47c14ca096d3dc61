"""An ONNX graph that is a chain of dense layers with ReLUs between them, or that holds one of ONNX's classifiers."""

from typing import Any

import numpy as np
import onnx
from google.protobuf.message import DecodeError
from onnx import numpy_helper

from pwl_export.errors import require
from pwl_export.importing.libraries.onnx_classifiers import linear_source, options_of, trees_source
from pwl_export.importing.libraries.onnx_running import GraphRunner
from pwl_export.importing.libraries.versions import untested
from pwl_export.importing.links import Link
from pwl_export.importing.networks import Network
from pwl_export.importing.source import OR_DISTIL, Source, refusal
from pwl_export.model.limits import MAX_FEATURES, Array

_IDLE = ("Identity", "Cast", "Dropout", "Flatten", "Reshape", "Squeeze")
_ENDS = ("Softmax", "LogSoftmax", "Sigmoid", "ArgMax")
# What may follow those, to make labels and a table of probabilities.
_LABELLING = (
    *_IDLE,
    *_ENDS,
    "ArrayFeatureExtractor",
    "Concat",
    "Constant",
    "Gather",
    "LabelEncoder",
    "Round",
    "ZipMap",
)
_FLOATS = (onnx.TensorProto.FLOAT, onnx.TensorProto.DOUBLE)


def from_object(given: Any) -> Source:
    return from_file(given.SerializeToString())


def from_file(content: bytes) -> Source:
    try:
        proto = onnx.load_model_from_string(content)
    except DecodeError as error:
        raise ValueError from error
    graph = proto.graph
    require(proto.opset_import, "it is cut short")
    require(proto.producer_name != "pwl-export", "pwl-export wrote it; use the model's .json file instead")
    require(not any(one.external_data for one in graph.initializer), "its weights are in another file; save it as one")
    constants = {one.name: numpy_helper.to_array(one) for one in graph.initializer}
    constants |= {
        node.output[0]: numpy_helper.to_array(node.attribute[0].t)
        for node in graph.node
        if node.op_type == "Constant" and node.attribute[0].name == "value"
    }
    inputs = [one for one in graph.input if one.name not in constants]
    require(
        len(inputs) == 1,
        f"it has {len(inputs)} inputs, and must take one matrix; import the model that it was made from",
    )
    shape = [one.dim_value for one in inputs[0].type.tensor_type.shape.dim]
    require(
        1 <= (width := int(np.prod(shape[1:] or shape or 0))) <= MAX_FEATURES,
        "its input has no fixed number of columns",
    )
    if classifiers := [node for node in graph.node if node.op_type in ("TreeEnsembleClassifier", "LinearClassifier")]:
        require(len(classifiers) == 1, f"it combines {len(classifiers)} classifiers; {OR_DISTIL}")
        is_float = inputs[0].type.tensor_type.elem_type in _FLOATS
        require(is_float and len(shape) == 2, "its input is no matrix of floating-point numbers")
        return _classifier(proto, classifiers[0], constants, inputs[0], width)
    layers, end, scores = _chain(graph, constants, inputs[0].name, width)
    if end is None and graph.output[0].name == "variable":  # as skl2onnx names a regressor's output
        raise refusal("ONNX", "it is a model for regression, and only classifiers can be imported")
    link = Link("sigmoids" if end == "Sigmoid" and len(layers[-1][1]) > 1 else "softmax")
    network = Network(layers)
    require(all(np.isfinite(part).all() for layer in layers for part in layer), "a weight is not a number")
    runner = GraphRunner(proto, inputs[0], scores, len(layers[-1][1]))
    classes = runner.classes()
    opset = max((one.version for one in proto.opset_import if one.domain in ("", "ai.onnx")), default=0)
    return Source(
        "ONNX network",
        network,
        link,
        classes,
        width,
        run=lambda numbers: runner.said(numbers, classes, link),
        untested=untested("ONNX opset", (opset,)),
    )


def _classifier(proto: Any, node: Any, constants: dict[str, Array], given: Any, width: int) -> Source:
    if node.op_type == "TreeEnsembleClassifier":
        return trees_source(proto, node, given, width)
    makers = {name: one for one in proto.graph.node for name in one.output}
    before = [node]
    while (tensor := next(name for name in [*before[0].input, ""] if name not in constants)) != given.name:
        require(len(before) <= len(makers), "its nodes do not lead from its input to its classifier")
        before.insert(0, makers[tensor])
    weights, biases = np.ones(width), np.zeros(width)
    for one in before[:-1]:
        if one.op_type not in _IDLE:
            weights, biases = _through(one, constants, weights, biases)
    options = options_of(node)
    matrix = np.array(options["coefficients"]).reshape(-1, len(biases)).T
    weights = weights @ matrix if weights.ndim == 2 else weights[:, None] * matrix
    biases = biases @ matrix + options.get("intercepts", 0)
    require(np.isfinite(weights).all() and np.isfinite(biases).all(), "a weight is not a number")
    return linear_source(proto, node, given, weights, biases)


def _chain(
    graph: Any, constants: dict[str, Array], tensor: str, width: int
) -> tuple[list[tuple[Array, Array]], str | None, str]:
    """Each layer's weights (inputs, outputs) and biases, the operator that ends the chain, and the scores' tensor."""
    layers, layer, is_dense = list[tuple[Array, Array]](), (np.ones(width), np.zeros(width)), False
    for at, node in enumerate(graph.node):
        if tensor not in node.input:
            continue
        if node.op_type in _ENDS:
            _check_ending(graph.node[at:], constants)
            return _ended(layers, layer, is_dense), node.op_type, tensor
        users = [one.op_type for one in graph.node if tensor in one.input and one.op_type != "Shape"]
        require(
            len(users) == 1,
            f"it branches into {' and '.join(users[:3])}, and only a chain can be followed; {OR_DISTIL}",
        )
        require(
            node.op_type != "Cast" or any(one.name == "to" and one.i in _FLOATS for one in node.attribute),
            "it casts its values to a narrower type",
        )
        if node.op_type == "Relu":
            layers, layer, is_dense = (
                _ended(layers, layer, is_dense),
                (np.ones(len(layer[1])), np.zeros(len(layer[1]))),
                False,
            )
        elif node.op_type not in (*_IDLE, "Shape"):
            layer = _through(node, constants, *layer)
            is_dense = layer[0].ndim == 2
        tensor = tensor if node.op_type == "Shape" else node.output[0]
    require(tensor in (one.name for one in graph.output), "its layers do not lead to an output")
    return _ended(layers, layer, is_dense), None, tensor


def _check_ending(nodes: list[Any], constants: dict[str, Array]) -> None:
    """After the scores, a graph may only pick the largest, name it, and make a table of probabilities."""
    of_position = set[str]()  # tensors that depend on nothing but which score is the largest
    for node in nodes:
        varying = [name for name in node.input if name and name not in constants]
        if node.op_type == "ArgMax" or (varying and of_position.issuperset(varying)):
            of_position.update(node.output)
            continue
        is_complement = node.op_type == "Sub" and np.all(constants.get(node.input[0]) == 1)
        require(
            is_complement or node.op_type in _LABELLING,
            f"it has the operator {node.op_type:.40} after its {nodes[0].op_type}, which cannot be followed",
        )


def _ended(layers: list[tuple[Array, Array]], layer: tuple[Array, Array], is_dense: bool) -> list[tuple[Array, Array]]:
    require(is_dense, "each ReLU, and the output, must follow a dense layer")
    return [*layers, layer]


def _through(node: Any, constants: dict[str, Array], weights: Array, biases: Array) -> tuple[Array, Array]:
    """The linear map so far, followed by the node. Weights of one dimension are a diagonal."""
    kind, options = node.op_type, options_of(node)
    given = [constants[name].astype(np.float64) for name in node.input if name in constants]
    is_first = node.input[0] not in constants
    if kind in ("MatMul", "Gemm") and is_first and given and not options.get("transA"):
        matrix = options.get("alpha", 1) * (
            given[0].T if options.get("transB") else given[0].reshape(len(given[0]), -1)
        )
        added = options.get("beta", 1) * np.ravel(given[1]) if given[1:] else 0
        return (weights @ matrix if weights.ndim == 2 else weights[:, None] * matrix), biases @ matrix + added
    factor: Any
    shift: Any
    with np.errstate(all="ignore"):
        if kind == "Scaler":
            factor, shift = np.array(options["scale"]), -np.array(options["offset"]) * options["scale"]
        elif kind == "BatchNormalization":
            factor = given[0] / np.sqrt(given[3] + options.get("epsilon", 1e-5))
            shift = given[1] - given[2] * factor
        elif given and (kind in ("Add", "Sub", "Mul") or (kind == "Div" and is_first)):
            by = np.ravel(given[0])
            factor, shift = {
                "Add": (1, by),
                "Sub": (1, -by) if is_first else (-1, by),
                "Mul": (by, 0),
                "Div": (1 / by, 0),
            }[kind]
        else:
            raise refusal("ONNX", f"it has the operator {kind:.40}, and only dense layers and ReLUs can be followed")
        return weights * factor, np.broadcast_to(biases * factor + shift, biases.shape)
