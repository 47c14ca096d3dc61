"""The graph's inputs, and the integer features that are made from them."""

from typing import Any

import numpy as np

from pwl_export.export.names import Namespace
from pwl_export.export.onnx.columns import MAPS, READERS, Nodes
from pwl_export.export.onnx.derived import with_derived
from pwl_export.export.onnx.ensembles import takes_ensemble
from pwl_export.export.onnx.graph import ML_DOMAIN, Graph
from pwl_export.export.onnx.planes import Inputs
from pwl_export.export.onnx.tested import Shortcuts, Tested, shortcuts
from pwl_export.export.onnx.window import window_rows
from pwl_export.model import MISSING_CODE, Block, Cuts, Familiar, Grid, Layer, Lookup, Model, PlaneRule
from pwl_export.model.limits import FLOAT32_EXACT
from pwl_export.model.readers.levels import UNSEEN

OUTPUTS = ("label", "class_index", "scores", "probabilities")
MATRIX = "X"


def input_names(model: Model) -> dict[str, str]:
    """Name the input of each column that has one. The result is empty if one matrix holds all the columns."""
    if not any(column.levels for column in model.encoding.columns):
        return {}
    namespace = Namespace(OUTPUTS)
    names = {column: namespace.claim(column) for column in model.features}
    if not model.origin:
        return names
    # An imported pipeline may have dropped an id or a note, which its user should not have to supply.
    read = [model.features[at] for at in model.used_inputs]
    return {column: names[column] for column in read}


def features(graph: Graph, model: Model, dtype: Any) -> tuple[Inputs, str | None, str | None]:
    """The used features, which rows to refuse for a missing value, and which as unfamiliar."""
    quick = shortcuts(model, np.float32 if model.window else dtype)
    matrix, held = _raw_values(graph, model, dtype, quick.texts)
    dtype = np.dtype(np.float32) if model.window else dtype
    if model.used_formulas:
        matrix, held = with_derived(graph, model, graph.cast(matrix, np.float64, dtype), held)
        dtype = np.dtype(np.float64)

    def columns_of(features: list[int]) -> str:
        sources = np.searchsorted(held, model.encoding.sources[features]).tolist()
        return matrix if sources == list(range(len(held))) else graph.gather("used", matrix, sources, axis=1)

    def missing_in(x: str) -> str:
        """Runtimes differ in what Floor and Clip make of NaN, so missing values are found in the raw values."""
        return graph.op("IsNaN", "missing", graph.cast(x, np.float32, dtype))  # tract has no IsNaN of doubles

    blocks = model.encoding.blocks(sorted(set(model.used_features).difference(*quick)))
    excess, parts, missing = _shared_offset(model, blocks), [], []
    for block in blocks:
        nodes, first = Nodes(graph, block, model.encoding.limit, dtype, excess), block.columns[0]
        nodes.may_use_trees = takes_ensemble(model.rule)
        x = columns_of(block.positions)
        q = MAPS.of(first.map)(nodes, READERS.of(first.reader)(nodes, x))
        missing.append(missing_in(x))
        fills = nodes.per_feature("fills", [excess + feature.fill for feature in block.features])
        parts.append(graph.cast(graph.op("Where", "features", missing[-1], fills, q), np.float32, dtype))
    order = [at for block in blocks for at in block.positions]
    codes = graph.side_by_side("all_features", parts) if parts else ""
    inputs = Inputs(codes, order, model.encoding.feature_bounds, excess)
    if takes_ensemble(model.rule):
        inputs = _for_ensemble(graph, model, inputs, quick, matrix, held)

    is_unfamiliar = _is_unfamiliar(graph, model.familiar, matrix, held, dtype) if model.familiar else None
    if model.encoding.missing != "reject":
        return inputs, None, is_unfamiliar
    if quick.numbers:
        missing.append(missing_in(columns_of(quick.numbers)))
    all_missing = graph.side_by_side("all_missing", missing)
    return inputs, graph.count_exceeds("has_missing", all_missing, len(model.used_features), 0), is_unfamiliar


def _for_ensemble(graph: Graph, model: Model, inputs: Inputs, quick: Shortcuts, matrix: str, held: list[int]) -> Inputs:
    """Add what the trees test: the raw values, and after them any codes."""
    encoding, spans = model.encoding, model.encoding.spans
    tested = {}
    for at in quick.numbers:
        reading: Any = encoding.readings[at]
        tested[at] = Tested(held.index(encoding.sources[at]), reading.reader.floats, reading.map.fill)
    for at in quick.texts:
        tested[at] = Tested.of_codes(held.index(encoding.sources[at]), spans[at][1])
    tensors = [matrix] if tested else []
    if inputs.order:
        start = len(held) if tested else 0
        tested |= {at: Tested.of_codes(place, spans[at][1]) for place, at in enumerate(inputs.order, start)}
        zero, nan = (graph.constant("limit", value, np.float32) for value in (0, np.nan))
        is_missing = graph.op("Less", "is_missing", inputs.tensor, zero)
        tensors.append(graph.op("Where", "known_codes", is_missing, nan, inputs.tensor))
    return inputs._replace(values=graph.side_by_side("tested", tensors), tested=tested)


def _is_unfamiliar(graph: Graph, familiar: Familiar, matrix: str, held: list[int], dtype: Any) -> str:
    x = graph.gather("watched", matrix, np.searchsorted(held, familiar.columns), axis=1)
    low, high = (one.floats if dtype == np.float32 else one.doubles for one in map(Cuts, (familiar.low, familiar.high)))
    missing = graph.op("IsNaN", "missing", graph.cast(x, np.float32, dtype))
    above = (graph.op("Greater", "is_above", x, graph.constant("end", end, dtype)) for end in (low, high))
    outside = graph.op("Equal", "is_outside", *(graph.cast(one, np.float32) for one in above))
    outside = graph.op("And", "is_outside", outside, graph.op("Not", "is_known", missing))
    return graph.count_exceeds("is_unfamiliar", outside, len(low), 0)


def _shared_offset(model: Model, blocks: list[Block]) -> int:
    """An offset that all the features share stays in them, and moves the clamp and the biases, which saves a step."""
    offsets = {reader.offset if isinstance(reader, Grid) else 0 for block in blocks for reader in block.readers}
    first = model.layers[0] if model.layers else model.rule
    if len(offsets) != 1 or not isinstance(first, Layer | PlaneRule):
        return 0
    [shared] = offsets
    reach = first.planes.bounds(model.encoding.feature_bounds + 2 * abs(shared)).max()
    return shared if max(reach, abs(shared) + model.encoding.limit) <= FLOAT32_EXACT else 0


def _raw_values(graph: Graph, model: Model, dtype: Any, looked_up: list[int]) -> tuple[str, list[int]]:
    """Declares the inputs. Gives them as one matrix of numbers, as C takes them, and the columns that it holds.

    The text behind a feature that is `looked_up` becomes that feature at once.
    """
    columns, names = model.encoding.inputs, input_names(model)
    if window := model.window:
        samples = graph.input(MATRIX, dtype, window.length, len(window.channels))
        return window_rows(graph, model, window, samples), list(range(len(columns)))
    if not names:
        return graph.input(MATRIX, dtype, len(columns)), list(range(len(columns)))
    inputs = {
        at: graph.input(names[column.name], object if column.is_text else dtype, 1)
        for at, column in enumerate(columns)
        if column.name in names
    }
    for at in model.used_inputs:
        if columns[at].is_text:
            codes = _text_codes(graph, inputs[at], columns[at], at in model.encoding.sources[looked_up])
            inputs[at] = graph.cast(codes, dtype, np.float32)
    return graph.side_by_side("columns", [inputs[at] for at in model.used_inputs]), model.used_inputs


def _text_codes(graph: Graph, words: str, column: Any, is_looked_up: bool) -> str:
    known = [*column.text.levels, *column.text.spellings]
    codes = np.array([*map(column.text.code, known), UNSEEN], dtype=np.float64)
    if is_looked_up:
        [codes] = np.where(np.isnan(codes), column.map.fill, Lookup.mapping([], [column])(codes[None]))
        codes[codes == MISSING_CODE] = np.nan
    table = {"keys_strings": known, "values_floats": codes[:-1].tolist(), "default_float": float(codes[-1])}
    return graph.op("LabelEncoder", "codes", words, domain=ML_DOMAIN, **table)
