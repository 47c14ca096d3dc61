"""Running a source's ONNX graph, to learn its labels and to compare a model with it."""

from collections.abc import Callable
from typing import Any

import numpy as np
import onnx
from onnx import helper

from pwl_export.errors import InputError, require
from pwl_export.importing.links import Link
from pwl_export.importing.source import Said
from pwl_export.model import Label
from pwl_export.model.labels import check_labels
from pwl_export.model.limits import Array

_KEEP_ORDER = ("Softmax", "LogSoftmax", "Sigmoid", "ArgMax", "Identity")
_CLEAR_LEAD = 4.0


class GraphRunner:
    """A graph with its one input, the name of its scores' tensor, and the number of scores that a row has."""

    def __init__(self, proto: Any, given: Any, scores: str, count: int) -> None:
        self._proto = proto
        self._input = given.name
        self._type = given.type.tensor_type.elem_type
        self._sizes = [one.dim_value for one in given.type.tensor_type.shape.dim]
        self._scores = scores
        self._count = count
        self._picked = set[str]()  # the tensors that follow the choice of a class
        for node in proto.graph.node:
            if node.op_type in ("ArgMax", "Round") or self._picked.intersection(node.input):
                self._picked.update(node.output)

    def classes(self) -> tuple[Label, ...]:
        """Return the label that the graph gives when each score in turn is the largest."""
        numbered = tuple(range(max(2, self._count)))
        row = np.zeros((1, int(np.prod(self._sizes[1:] or self._sizes))))
        outputs = self._run(self._with_scores_as_output(), [self._feed(row)])
        if outputs is None:
            cause = "onnxruntime cannot run it here, so the labels that it gives are not known"
            require(self._keeps_order(), f"{cause}; upgrade onnxruntime, or export it with an older opset")
            return numbered
        usual = outputs[0][-1]
        leads = np.array([[-1], [1]]) if self._count == 1 else 2 * np.eye(self._count) - 1
        given = (_CLEAR_LEAD * leads).astype(usual.dtype)
        feeds = [self._feed(row) | {self._scores: scores.reshape(usual.shape)} for scores in given]
        outputs = self._run(self._with_scores_as_input(usual), feeds)
        require(outputs, "what follows its last layer cannot be run by itself")
        answers = [self._labels(own, 1) for own in outputs or ()]
        if answers[0] is None:
            return numbered
        labels = tuple(label for answer in answers for label in answer or ())
        require(len(set(labels)) == len(numbered), "it does not give a label of its own for each of its scores")
        check_labels(labels, None)
        return labels

    def said(self, numbers: Array, classes: tuple[Label, ...], link: Link) -> Said | None:
        """Return the graph's own answers, or None if onnxruntime cannot give them."""
        batches = [row[None] for row in numbers] if all(self._sizes) else [numbers]
        outputs = self._run(self._with_scores_as_output(), list(map(self._feed, batches)))
        if outputs is None:
            return None
        scores = np.vstack([own[-1].reshape(-1, self._count) for own in outputs])
        probabilities = link.probabilities(scores.astype(np.float64))
        answers = [self._labels(own[:-1], len(batch)) for own, batch in zip(outputs, batches, strict=True)]
        if answers[0] is None:
            return Said(probabilities.argmax(axis=1), probabilities)
        positions = {label: at for at, label in enumerate(classes)}
        given = [positions.get(label, len(classes)) for answer in answers for label in answer or ()]
        return Said(np.array(given), probabilities)

    def _labels(self, outputs: list[Any], rows: int) -> list[Any] | None:
        """Return each row's label, or else its likeliest class. One column of probabilities gives neither."""
        arrays = [output for output in outputs if isinstance(output, np.ndarray)]
        for output, declared in zip(outputs, self._proto.graph.output, strict=True):
            if not isinstance(output, np.ndarray) or output.size != rows:
                continue
            if output.dtype.kind != "f" or declared.name in self._picked:
                return list(output.ravel().tolist())
        for output in outputs:
            if isinstance(output, list):  # of dictionaries, from ZipMap
                return [max(row, key=row.get) for row in output]
        for array in arrays:
            if array.size == rows * max(2, self._count):
                return list(array.reshape(rows, -1).argmax(axis=1).tolist())
        return None

    def _keeps_order(self) -> bool:
        later = {self._scores}
        for node in self._proto.graph.node:
            if later.intersection(node.input):
                if node.op_type not in _KEEP_ORDER:
                    return False
                later.update(node.output)
        return True

    def _with_scores_as_output(self) -> Any:
        proto = onnx.ModelProto()
        proto.CopyFrom(self._proto)
        proto.graph.node.append(helper.make_node("Identity", [self._scores], [f"{self._scores} as given"]))
        proto.graph.output.add().name = f"{self._scores} as given"
        return proto

    def _with_scores_as_input(self, usual: Array) -> Any:
        proto = onnx.ModelProto()
        proto.CopyFrom(self._proto)
        for node in proto.graph.node:
            if self._scores in node.output:
                node.output[0] = f"{self._scores} as worked out"
        kind = helper.np_dtype_to_tensor_dtype(usual.dtype)
        proto.graph.input.append(helper.make_tensor_value_info(self._scores, kind, usual.shape))
        return proto

    def _feed(self, rows: Array) -> dict[str, Array]:
        shape = self._sizes if all(self._sizes) else [-1, *self._sizes[1:]]
        return {self._input: rows.astype(helper.tensor_dtype_to_np_dtype(self._type)).reshape(shape)}

    @staticmethod
    def _run(proto: Any, feeds: list[dict[str, Array]]) -> list[list[Any]] | None:
        try:
            session = _session(proto)
            return [session.run(None, feed) for feed in feeds]
        except Exception:  # onnxruntime's errors share no base class
            return None


def runner_of(proto: Any, given: Any) -> Callable[[Any], list[Any]]:
    """Return what gives a graph's outputs for rows of its one input, also where that takes one row at a time."""
    dtype = helper.tensor_dtype_to_np_dtype(given.type.tensor_type.elem_type)
    any_rows = onnx.ModelProto()
    any_rows.CopyFrom(proto)
    del any_rows.graph.value_info[:]
    for one in (*any_rows.graph.input, *any_rows.graph.output):
        if one.type.tensor_type.shape.dim and (one.name == given.name or one in any_rows.graph.output):
            one.type.tensor_type.shape.dim[0].dim_param = "rows"

    def attempt(action: Callable[[], Any]) -> Any:
        try:
            return action()
        except Exception as error:  # onnxruntime's errors share no base class
            raise InputError(f"onnxruntime cannot run it: {' '.join(str(error).split()):.200}") from None

    def run(X: Any) -> list[Any]:
        with np.errstate(over="ignore", under="ignore"):
            feed = {given.name: np.asarray(X, dtype=np.float64).astype(dtype)}
        return list(attempt(lambda: session.run(None, feed)))

    session = attempt(lambda: _session(any_rows))
    return run


def _session(proto: Any) -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(proto.SerializeToString(), options, ["CPUExecutionProvider"])
