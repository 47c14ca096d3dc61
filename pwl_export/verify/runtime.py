"""Running the graph in onnxruntime."""

import json

import numpy as np
import onnxruntime

from pwl_export.errors import ExportFailed
from pwl_export.export.onnx.features import MATRIX
from pwl_export.model import Model
from pwl_export.model.frame import listing
from pwl_export.model.limits import Array
from pwl_export.model.window import Windows
from pwl_export.verify.runs import Outcome, Rows, Run, class_indices, narrowed


def feed(model: Model, names: dict[str, str], rows: Rows, dtype: type[np.floating]) -> dict[str, Array]:
    """The graph's inputs: each column under its name in `names`, with "" for missing text, or else one matrix."""

    def typed(values: Array) -> Array:
        return (
            np.where(np.equal(values, np.array(None)), "", values) if values.dtype == object else values.astype(dtype)
        )

    if isinstance(rows, Windows):
        return {MATRIX: typed(rows[:])}
    if not names:
        return {MATRIX: np.column_stack([typed(rows[column]) for column in model.features])}
    return {name: typed(rows[column])[:, None] for column, name in names.items()}


def run(model: Model, graph: bytes, rows: Rows) -> Outcome:
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")  # idle threads would keep every core busy
    try:
        session = onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
        inputs = session.get_inputs()
        dtype = np.float64 if any(one.type == "tensor(double)" for one in inputs) else np.float32
        names = json.loads(session.get_modelmeta().custom_metadata_map.get("inputs", "{}"))
        if not names and [one.name for one in inputs] != [MATRIX]:
            raise ExportFailed("the graph's metadata does not say which column each input takes")
        if absent := [column for column in names if column not in model.features]:
            raise ExportFailed(f"the graph takes {listing(absent)}, which the model does not")
        rows = narrowed(model, rows, dtype)
        wanted = ["label", "class_index", "scores"][: 2 + model.has_scores]
        wanted += [one.name for one in session.get_outputs() if one.name == "probabilities"]
        size = 1 + 2**18 // (model.window.length * len(model.features)) if model.window else model.chunk_rows
        batches = [
            session.run(wanted, feed(model, names, rows.take(slice(at, at + size)), dtype))
            for at in range(0, len(rows), size)
        ]
    except Exception as error:  # onnxruntime's errors share no base class
        raise ExportFailed(str(error)) from None
    found = dict(zip(wanted, map(np.concatenate, zip(*batches, strict=True)), strict=True))
    runs = [
        Run("class_index", rows, found["class_index"], found.get("scores"), None, found.get("probabilities")),
        Run("label", rows, class_indices(model, found["label"].tolist(), model.reject_label)),
    ]
    return Outcome(f"onnxruntime {onnxruntime.__version__}", runs)
