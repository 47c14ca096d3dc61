"""A window's features as ONNX nodes, with a handler for each family. Doubles hold every sum exactly."""

from collections.abc import Callable
from typing import Any

import numpy as np

from pwl_export.export.onnx.graph import Graph
from pwl_export.handlers import Handlers
from pwl_export.model import Model
from pwl_export.model.window import Bands, Differences, Level, Swing, Window
from pwl_export.model.window.families import LOG_STEPS
from pwl_export.model.window.hartley import TAPER_BITS, TURN_BITS, Hartley
from pwl_export.model.window.window import HIGHEST_COUNT, LOWEST_COUNT


class Signal:
    """Works on tensors of shape (samples, signals), since runtimes are quickest along whole rows."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph

    def op(self, operator: str, wish: str, tensor: str, *numbers: Any) -> str:
        return self.graph.op(operator, wish, tensor, *(self.graph.constant(wish, one, np.float64) for one in numbers))

    def reshape(self, tensor: str, *shape: int) -> str:
        return self.graph.op("Reshape", "reshaped", tensor, self.graph.constant("shape", shape))

    def sum(self, tensor: str) -> str:
        return self.graph.op("ReduceSum", "sum", tensor, self.graph.constant("axis", [0]))

    def mean(self, x: str, count: int) -> str:
        """Half a unit keeps the quotient clear of a whole number, so its rounding cannot matter."""
        return self.op("Floor", "mean", self.op("Div", "mean", self.op("Add", "sum", self.sum(x), 0.5), count))

    def distance(self, one: str, other: str) -> str:
        return self.sum(self.op("Abs", "distances", self.graph.op("Sub", "apart", one, other)))

    def logarithm(self, sums: str, rows: int) -> str:
        graph, sums = self.graph, self.reshape(sums, 1, -1)
        passed = self.op("Greater", "passed", sums, 2 * LOG_STEPS * 2.0 ** np.arange(27)[:, None] - 1)
        halvings = self.sum(graph.cast(passed, np.float64))
        powers = graph.constant("powers", 0.5 ** np.arange(28), np.float64)
        scaled = graph.op("Mul", "halved", sums, graph.op("Gather", "power", powers, graph.cast(halvings, np.int64)))
        steps = self.op("Mul", "steps", halvings, LOG_STEPS)
        return self.reshape(graph.op("Add", "logarithms", steps, self.op("Floor", "rest", scaled)), rows, -1)

    def transform(self, centred: str, hartley: Hartley) -> tuple[str, Any]:
        """The transform, and the row of it that holds each result."""
        graph, positions = self.graph, np.arange(hartley.size)
        padded = graph.gather("padded", centred, positions % hartley.length)
        taper = np.pad(hartley.taper, (0, hartley.size - hartley.length))[:, None] / 2**TAPER_BITS
        h, rows = self.op("Floor", "tapered", self.op("Mul", "tapered", padded, taper)), hartley.order.copy()
        for half in hartley.halves:
            even, odd = np.moveaxis(positions.reshape(-1, 2, half), 1, 0)
            terms = (
                self.op("Mul", "term", graph.gather("odd", h, rows[some.ravel()]), np.resize(by, (odd.size, 1)))
                for some, by in zip(
                    (odd, odd[:, -np.arange(half)]), np.divide(hartley.turns(half), 2**TURN_BITS), strict=True
                )
            )
            turned = self.op("Floor", "turned", graph.op("Add", "turned", *terms))
            kept = graph.gather("even", h, rows[even.ravel()])
            h = graph.op("Concat", "h", *(graph.op(way, "joined", kept, turned) for way in ("Add", "Sub")), axis=0)
            rows[np.r_[even.ravel(), odd.ravel()]] = positions
        return h, rows


def _level(signal: Signal, family: Level, x: str, frame: int) -> str:
    mean, graph = signal.mean(x, frame), signal.graph
    ends = (graph.op(operator, "end", x, axes=[0]) for operator in ("ReduceMin", "ReduceMax"))
    return graph.op("Concat", "level", mean, *ends, signal.logarithm(signal.distance(x, mean), 1), axis=0)


def _swing(signal: Signal, family: Swing, x: str, frame: int) -> str:
    graph = signal.graph
    mean = signal.mean(x, frame)
    dip = graph.op("Sub", "dip", mean, graph.op("ReduceMin", "end", x, axes=[0]))
    peak = graph.op("Sub", "peak", graph.op("ReduceMax", "end", x, axes=[0]), mean)
    sums = graph.op("Concat", "swings", dip, peak, signal.distance(x, mean), axis=0)
    return graph.op("Concat", "swing", mean, signal.logarithm(sums, 3), axis=0)


def _differences(signal: Signal, family: Differences, x: str, frame: int) -> str:
    def between(start: int, end: int) -> str:
        return signal.graph.op("Slice", "shifted", x, *(signal.graph.constant("end", [at]) for at in (start, end)))

    sums = [signal.distance(between(lag, frame), between(0, frame - lag)) for lag in family.lags]
    return signal.logarithm(signal.graph.op("Concat", "changes", *sums, axis=0), len(sums))


def _bands(signal: Signal, family: Bands, x: str, frame: int) -> str:
    graph, pieces, count = signal.graph, frame // family.piece, len(family.ends)
    by_piece = np.arange(pieces * family.piece).reshape(pieces, -1).T.ravel()
    x = signal.reshape(graph.gather("pieces", x, by_piece), family.piece, -1)
    h, rows = signal.transform(graph.op("Sub", "centred", x, signal.mean(x, family.piece)), family.hartley)
    members = graph.constant("members", family.members[np.argsort(rows)].T / 2 ** family.shift(frame), np.float64)
    sums = signal.op("Floor", "sums", graph.op("MatMul", "sums", members, signal.op("Abs", "magnitudes", h)))
    sums = graph.op("Transpose", "by_piece", signal.reshape(sums, count, pieces, -1), perm=[1, 0, 2])
    return signal.logarithm(signal.sum(sums), count)


FAMILIES = Handlers[Callable[..., str]](
    "the ONNX export", {Level: _level, Swing: _swing, Differences: _differences, Bands: _bands}
)


def window_rows(graph: Graph, model: Model, window: Window, samples: str) -> str:
    """Turn samples of shape (windows, length, channels) into the model's columns, in float32.

    A missing sample makes them NaN.
    """
    signal, read = Signal(graph), model.used_inputs
    x = graph.cast(graph.gather("read", samples, read, axis=2), np.float64)
    missing = graph.op("IsNaN", "missing", graph.cast(x, np.float32))
    x = graph.op("Where", "known", missing, graph.constant("zero", 0, np.float64), x)
    exponents = np.array([window.channels[at].exponent for at in read])
    for part in (exponents.clip(min=0), exponents.clip(max=0)):  # in two steps, as a grid is read
        x = signal.op("Floor", "counts", signal.op("Mul", "scaled", x, np.exp2(part)))
    x = graph.op("Transpose", "counts", signal.op("Clip", "counts", x, LOWEST_COUNT, HIGHEST_COUNT), perm=[1, 2, 0])
    x = graph.gather("frames", x, np.arange(window.frames * window.frame).reshape(window.frames, -1).T.ravel())

    found, columns, parts = [], list[int](), window.parts_giving(model.used_columns)
    for family in window.families:
        if own := [part for part in parts if part.family is family]:
            some = graph.gather("channels", x, [read.index(part.channel) for part in own], axis=1)
            features = FAMILIES.of(family)(signal, family, signal.reshape(some, window.frame, -1), window.frame)
            order = np.ndindex(len(family.names), window.frames, len(own))
            columns += [frame * window.width + own[at].place + feature for feature, frame, at in order]
            found.append(signal.reshape(features, len(family.names) * window.frames * len(own), -1))
    sources = np.zeros(window.frames * window.width, dtype=np.int64)
    sources[columns] = np.arange(len(columns))
    rows = graph.gather("by_column", graph.cast(graph.op("Concat", "measured", *found, axis=0), np.float32), sources)
    count = window.length * len(read)
    has_missing = graph.column(graph.count_exceeds("misses_a_sample", signal.reshape(missing, -1, count), count, 0))
    unknown = graph.constant("unknown", np.nan, np.float32)
    return graph.op("Where", "rows", has_missing, unknown, graph.op("Transpose", "rows", rows, perm=[1, 0]))
