"""A model as the pieces of a header."""

from collections.abc import Collection, Sequence

from pwl_export.export.c.avr import AvrRam, avr_ram
from pwl_export.export.c.derived import Derived
from pwl_export.export.c.familiar import FamiliarPiece
from pwl_export.export.c.features import loops
from pwl_export.export.c.loop import Loop
from pwl_export.export.c.piece import Piece
from pwl_export.export.c.planes import LayerPiece, PlanesPiece
from pwl_export.export.c.rules import RULES
from pwl_export.export.c.tables import FOR_FLOATS, FOR_INTEGERS, Table
from pwl_export.export.c.window import StreamPiece
from pwl_export.model import Model


class Layout:
    def __init__(self, model: Model, speed: bool = False) -> None:
        self._model = model
        self.speed, self.stream = speed, StreamPiece(model, model.window) if model.window else None
        self.familiar = FamiliarPiece(model.familiar, model.ranges) if model.familiar and model.ranges else None
        self.derived = Derived(model) if model.used_formulas else None
        self.loops, self.floors = loops(model.encoding, model.used_features)
        order: Sequence[int] = [at for loop in self.loops for at in loop.block.positions]
        self.widths, inputs = [len(order)], "the features listed above"  # of what each layer, and last the rule, reads
        self.layers: list[LayerPiece] = []
        for at, layer in enumerate(model.layers, 1):
            self.layers.append(LayerPiece(f"layer{at}", layer, order, inputs))
            order, inputs = range(len(layer.planes)), f"the outputs of layer{at}"
            self.widths.append(len(order))
        self.rule = RULES.of(model.rule)(model, order, inputs)
        if speed:
            self.rule.favour_speed()
        self.rule.calls, self.rule.frame_bytes = len(self.loops) + len(self.layers), self.row_bytes

    @property
    def matrices(self) -> list[PlanesPiece]:
        return [*self.layers, *filter(None, [self.rule.planes])]

    @property
    def all_loops(self) -> list[Loop]:
        return [*self.loops, self.familiar.loop] if self.familiar else self.loops

    @property
    def pieces(self) -> list[Piece]:
        front = [self.stream, *self.stream.families] if self.stream else []
        check = [self.familiar] if self.familiar else []
        return [*front, *self.floors, *self.all_loops, *check, *self.matrices, *self.rule.helpers, self.rule]

    def tables(self, entries: Collection[str]) -> list[Table]:
        """Those that are stored, and that these entry points read."""
        return [one for piece in self.pieces for one in piece.tables.values() if one.stored and one.entry in entries]

    @property
    def linked_tables(self) -> list[Table]:
        """Those that `NAME_predict` reads, or `NAME_push`."""
        return self.tables(FOR_INTEGERS if self.stream else FOR_FLOATS)

    @property
    def multiplies(self) -> int:
        """The most that one prediction takes."""
        return self.rule.multiplies + sum(layer.terms for layer in self.layers)

    @property
    def row_bytes(self) -> int:
        """What the arrays that classify one row take on the stack."""
        return 2 * sum(self.widths) + self.rule.array_bytes + (2 * self.familiar.loop.count if self.familiar else 0)

    @property
    def array_bytes(self) -> int:
        """The same, with those that measure a window or derive columns."""
        front_bytes = self.stream.array_bytes if self.stream else 0
        return self.row_bytes + front_bytes + (2 * self.derived.row_bytes if self.derived else 0)

    @property
    def avr_ram(self) -> AvrRam:
        return avr_ram(self._model, self.array_bytes, self.stream)

    @property
    def walked_tables(self) -> list[Table]:
        """The weights that the code reads through a pointer, and not by their table's name."""
        return [matrix.tables["weights"] for matrix in self.matrices if matrix.tables["weights"].row]
