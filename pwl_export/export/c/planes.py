"""Planes in C: how their weights are stored, and the function that evaluates one."""

from collections import Counter
from collections.abc import Sequence
from itertools import accumulate
from typing import ClassVar

import numpy as np

from pwl_export.export.c.piece import Piece, few
from pwl_export.export.c.tables import Part, Table, literals
from pwl_export.model import Layer, Planes
from pwl_export.model.limits import Array
from pwl_export.model.planes import weight_bits

_LONGEST_UNROLLED = 64  # as in templates/c/speed.h.j2
_SPARSE_CODE_BYTES = 24  # what the sparse loop costs beyond the dense one


class PlanesPiece(Piece):
    """Its weights have one of three forms: "dense", "nibbles" (two a byte) or "sparse"."""

    is_arranged_already = False  # whether whole numbers come in the order that SIMD takes them
    code_bytes: ClassVar = {
        "dense, many": 40,
        "dense, one": 24,
        "dense, two": 36,
        "nibbles, many": 60,
        "nibbles, many and a half": 76,
        "nibbles, one": 36,
        "nibbles, one and a half": 60,
        "nibbles, two": 72,
        "nibbles, two and a half": 88,
        "sparse": 20,
        "long literal": 4,
        "power of two": 4,
        "scale": 4,
        "start": 8,
        "step": 4,
        "table": 12,
        "wide literal": 0,
    }
    more_bytes: ClassVar = {
        "inlined": 0.0,
        "odd weight": 0.0,
        "order of 2": 0.0,
        "order of 4": 0.0,
        "order of 8": 88.0,
        "word of 2": 13.8,
        "word of 4": 32.0,
        "word of 8": 77.0,
    }
    instructions: ClassVar = {
        "long plane": 0.0,
        "long word of 2": 3.2,
        "long word of 4": 7.8,
        "long word of 8": 22.1,
        "odd weight of 2": 2.2,
        "odd weight of 4": 2.7,
        "odd weight of 8": 4.1,
        "order of 2": 0.0,
        "order of 4": 8.3,
        "order of 8": 0.0,
        "plane": 3.8,
        "sparse plane": 3.7,
        "sparse weight": 15.4,
        "table": 1.0,
        "word of 2": 2.9,
        "word of 4": 6.9,
        "word of 8": 21.4,
    }

    def __init__(self, name: str, planes: Planes, order: Sequence[int], labels: Sequence[str], inputs: str) -> None:
        """`order` picks the inputs as C holds them, and `inputs` describes them. `labels` name the planes."""
        weights = planes.weights[:, order]
        self.function, (self.rows, self.columns) = name, weights.shape
        self._given = weights, labels, inputs
        self.form, self.tables = _smallest_form(name, weights, labels, inputs)
        self.tables["biases"] = Table(f"{name}_biases", planes.biases, f"Each {name}'s bias.")
        self.multiplies = (
            np.count_nonzero(weights, axis=1) if self.form == "sparse" else np.full(self.rows, self.columns)
        )
        self.calls, self.terms = self.rows, int(self.multiplies.sum())  # the most planes and weights that a row meets

    def make_sparse(self) -> None:
        """Store the weights so that they take their inputs in the order in which those come."""
        self.form = "sparse"
        self.tables = _sparse_tables(self.function, *self._given) | {"biases": self.tables["biases"]}

    @property
    def weights_per_word(self) -> int:
        """0 for sparse weights, which are not read a word at a time."""
        return {"sparse": 0, "nibbles": 8}.get(self.form, 4 // max(1, self.tables["weights"].entry_bytes))

    def shape(self) -> str:
        if self.form == "sparse":
            return "sparse"
        steps = self.columns // 2 if self.form == "nibbles" else self.columns
        return f"{self.form}, {few(steps)}" + " and a half" * (self.form == "nibbles" and self.columns % 2)

    def extras(self) -> Counter[str]:
        return super().extras() + literals(self.columns * (self.form != "sparse"))

    def additions(self, speed: bool) -> Counter[str]:
        if not speed or self.form == "sparse":
            return Counter({"inlined": int(speed)})
        written = 32 + self.columns % 32 if self.columns > _LONGEST_UNROLLED else self.columns
        words, odd = divmod(written, per_word := self.weights_per_word)
        return Counter({"inlined": 1, f"word of {per_word}": words, "odd weight": odd, f"order of {per_word}": 1})

    def work(self) -> Counter[str]:
        work = Counter({"table": self.calls * self.reads("biases")})
        if self.form == "sparse":
            return work + Counter({"sparse plane": self.calls, "sparse weight": self.terms})
        words, odd = divmod(self.columns, per_word := self.weights_per_word)
        length = "long " * (self.columns > _LONGEST_UNROLLED)
        each = {f"{length}plane": 1, f"{length}word of {per_word}": words, f"odd weight of {per_word}": odd}
        moved = 0 if self.is_arranged_already else words
        return work + Counter({f"order of {per_word}": moved} | {part: n * self.calls for part, n in each.items()})


class LayerPiece(PlanesPiece):
    """One function computes all of a layer's outputs."""

    code_bytes: ClassVar = {
        "dense, many, many out": 80,
        "dense, one, many out": 56,
        "dense, one, one out": 40,
        "dense, one, two out": 44,
        "dense, two, many out": 72,
        "dense, two, two out": 100,
        "nibbles, many and a half, many out": 124,
        "nibbles, many, many out": 104,
        "sparse, many out": 4,
        "long literal": 6,
        "power of two": 0,
        "table": 32,
    }
    more_bytes: ClassVar = {
        "inlined": 0.0,
        "odd weight": 0.0,
        "order of 2": 0.0,
        "order of 4": 0.0,
        "order of 8": 55.4,
        "word of 2": 11.7,
        "word of 4": 24.0,
        "word of 8": 79.7,
    }
    instructions: ClassVar = {
        "long plane": 30.3,
        "long word of 4": 0.0,
        "long word of 8": 21.1,
        "odd weight of 2": 8.9,
        "odd weight of 4": 0.0,
        "odd weight of 8": 2.1,
        "order of 2": 0.0,
        "order of 4": 25.4,
        "order of 8": 3.1,
        "plane": 15.1,
        "sparse plane": 0.0,
        "sparse weight": 7.9,
        "word of 2": 1.4,
        "word of 4": 0.0,
        "word of 8": 20.8,
    }

    def __init__(self, name: str, layer: Layer, order: Sequence[int], inputs: str) -> None:
        super().__init__(name, layer.planes, order, [f"output {at}" for at in range(len(layer.planes))], inputs)
        self.layer = layer

    def shape(self) -> str:
        return f"{super().shape()}, {few(self.rows)} out"

    def extras(self) -> Counter[str]:
        return super().extras() + literals(self.layer.low, self.layer.high)


def _smallest_form(name: str, weights: Array, labels: Sequence[str], inputs: str) -> tuple[str, dict[str, Table]]:
    columns, about = weights.shape[1], f"A row for each {name}, with a weight for each of {inputs}."
    form = "dense"
    table = Table(f"{name}_weights", weights.ravel(), about, _rows(labels, columns), row=columns, signed=True)
    if weight_bits(weights) == 4 and weights.size > 64 and columns > 1:
        digits = np.full((len(weights), columns + columns % 2), 8)
        digits[:, :columns] += weights
        packed = digits[:, 0::2] + 16 * digits[:, 1::2]
        about += " Each is stored plus 8, two to a byte with the low half first."
        width = packed.shape[1]
        form, table = "nibbles", Table(f"{name}_weights", packed.ravel(), about, _rows(labels, width), row=width)

    if 0 < np.count_nonzero(weights) < weights.size * 0.6:
        sparse = _sparse_tables(name, weights, labels, inputs)
        if sum(one.bytes for one in sparse.values()) + _SPARSE_CODE_BYTES < table.bytes:
            return "sparse", sparse
    return form, {"weights": table}


def _sparse_tables(name: str, weights: Array, labels: Sequence[str], inputs: str) -> dict[str, Table]:
    rows, sources = np.nonzero(weights)
    counts = np.count_nonzero(weights, axis=1).tolist()
    parts = [Part(label, count) for label, count in zip(labels, counts, strict=True) if count]
    starts = accumulate(counts, initial=0)
    return {
        "starts": Table(f"{name}_starts", starts, f"Where each {name} starts in the next two lists."),
        "inputs": Table(f"{name}_inputs", sources, f"What each weight multiplies, among {inputs}.", parts),
        "weights": Table(f"{name}_weights", weights[rows, sources], "The weights that are not 0.", parts),
    }


def _rows(labels: Sequence[str], width: int) -> list[Part]:
    return [Part(label, width) for label in labels]
