"""Running the graph in onnxruntime."""

import numpy as np
import onnxruntime

from pwl_export.model import Frame, Model
from pwl_export.model.limits import Array
from pwl_export.verify.runs import ExportFailed, Outcome, Run, class_indices, narrowed

_BATCH = 10_000


def feed(model: Model, inputs: list[str], rows: Frame, dtype: type[np.floating]) -> dict[str, Array]:
    """The graph's inputs: one matrix, or one column each with "" for missing text."""
    columns = [rows[name] for name in model.features]
    columns = [np.where(np.equal(c, np.array(None)), "", c) if c.dtype == object else c.astype(dtype) for c in columns]
    if len(inputs) not in (1, len(columns)):
        raise ValueError(f"the graph has {len(inputs)} inputs for {len(columns)} columns")
    if len(inputs) == 1:
        return {inputs[0]: np.column_stack(columns)}
    return {name: column[:, None] for name, column in zip(inputs, columns, strict=True)}


def run(model: Model, graph: bytes, rows: Frame) -> Outcome:
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    try:
        session = onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
        inputs = session.get_inputs()
        dtype = np.float64 if any(one.type == "tensor(double)" for one in inputs) else np.float32
        rows = narrowed(model, rows, dtype)
        wanted = ["label", "class_index", "scores"][: 2 + model.has_scores]
        wanted += [one.name for one in session.get_outputs() if one.name == "probabilities"]
        batches = [
            session.run(wanted, feed(model, [one.name for one in inputs], rows.take(slice(at, at + _BATCH)), dtype))
            for at in range(0, len(rows), _BATCH)
        ]
    except Exception as error:  # onnxruntime's errors share no base class
        raise ExportFailed(str(error)) from None
    found = dict(zip(wanted, map(np.concatenate, zip(*batches, strict=True)), strict=True))
    runs = [
        Run("class_index", rows, found["class_index"], found.get("scores"), None, found.get("probabilities")),
        Run("label", rows, class_indices(model, found["label"].tolist(), model.reject_label)),
    ]
    return Outcome(f"onnxruntime {onnxruntime.__version__}", runs)
