"""A model as the pieces of a header."""

from collections.abc import Collection, Sequence
from functools import cached_property

from pwl_export.export.c.avr import AvrRam, avr_ram
from pwl_export.export.c.derived import Derived
from pwl_export.export.c.familiar import FamiliarPiece
from pwl_export.export.c.features import loops
from pwl_export.export.c.loop import Loop
from pwl_export.export.c.piece import Piece
from pwl_export.export.c.planes import LayerPiece, PlanesPiece
from pwl_export.export.c.readers import CutsLoop, GridLoop
from pwl_export.export.c.rules import RULES
from pwl_export.export.c.rules.masks import MasksPiece
from pwl_export.export.c.tables import FOR_FLOATS, FOR_INTEGERS, Table
from pwl_export.export.c.window import StreamPiece
from pwl_export.model import Model, Tree

_MOST_UNROLLED = 32  # columns of a loop that is written out for a small processor


class Layout:
    """The `lazy_loops` make features that the trees can test raw, and so run only where their codes are needed."""

    def __init__(self, model: Model, speed: bool = False) -> None:
        self._model = model
        self.speed, self.stream = speed, StreamPiece(model, model.window) if model.window else None
        self.familiar = FamiliarPiece(model.familiar, model.ranges) if model.familiar and model.ranges else None
        self.derived = Derived(model) if model.used_formulas else None
        self.row_types = ["I16"] if model.window else ["F64"] if self.derived else ["F32", "F64", "I32", "I16"]

        handler = RULES.of(model.rule)
        raw = handler.raw_features(model) if speed and not (model.window or self.derived) else []
        coded = sorted(set(model.used_features).difference(raw))
        self.loops, self.floors = loops(model.encoding, coded, raw)
        self.lazy_loops = [loop for loop in self.loops if loop.block.positions[0] in raw]
        order: Sequence[int] = [at for loop in self.loops for at in loop.block.positions]
        self.widths, inputs = [len(order)], "the features listed above"  # of what each layer, and last the rule, reads
        self.layers: list[LayerPiece] = []
        for at, layer in enumerate(model.layers, 1):
            self.layers.append(LayerPiece(f"layer{at}", layer, order, inputs))
            order, inputs = range(len(layer.planes)), f"the outputs of layer{at}"
            self.widths.append(len(order))
        self.rule = handler(model, order, inputs)
        if speed:
            self.rule.favour_speed(self.lazy_loops)
        self.rule.calls, self.rule.frame_bytes = len(self._linked_loops) + len(self.layers), self.row_bytes
        if self.packed_loop:
            self.packed_loop.is_packed = self.matrices[0].is_arranged_already = True

    @property
    def matrices(self) -> list[PlanesPiece]:
        return [*self.layers, *filter(None, [self.rule.planes])]

    @property
    def word_sizes(self) -> list[int]:
        """How many weights a word holds, in each matrix that is read a word at a time."""
        return [matrix.weights_per_word for matrix in self.matrices if self.speed and matrix.weights_per_word]

    @property
    def all_loops(self) -> list[Loop]:
        return [*self.loops, self.familiar.loop] if self.familiar else self.loops

    @property
    def loop_tables(self) -> list[Table]:
        return [table for loop in self.all_loops for table in loop.tables.values()]

    @cached_property
    def masks(self) -> MasksPiece | None:
        """What a host uses in place of the branches. No figure for a microcontroller needs it."""
        return self.rule.masks() if self.speed and not self.stream else None

    @property
    def unrolled_loops(self) -> list[Loop]:
        """Those that some processors run in straight lines."""
        if self.masks:
            return [loop for loop in self.loops if isinstance(loop, CutsLoop)]
        is_quick_tree = self.speed and isinstance(self._model.rule, Tree) and not self.lazy_loops
        return [loop for loop in self.loops if is_quick_tree and loop.shifts_down and 2 < loop.count <= _MOST_UNROLLED]

    @property
    def packed_loop(self) -> GridLoop | None:
        """The only loop, if its whole numbers can go straight to the planes in pairs."""
        [loop, *others] = self.loops
        is_alone = not (others or self.layers or self.stream or self.derived)
        return loop if is_alone and self.word_sizes == [4] and isinstance(loop, GridLoop) and loop.only_clamps else None

    @property
    def _linked_loops(self) -> list[Loop]:
        return [loop for loop in self.loops if loop not in self.lazy_loops or self.rule.floats_need_codes]

    @property
    def pieces(self) -> list[Piece]:
        """Those that `NAME_predict` links, or `NAME_push`."""
        front = [self.stream, *self.stream.families] if self.stream else []
        check = [self.familiar.loop, self.familiar] if self.familiar else []
        matrices = self.layers if self.rule.branches else self.matrices
        return [*front, *self.floors, *self._linked_loops, *check, *matrices, *self.rule.helpers, self.rule]

    @property
    def working_pieces(self) -> list[Piece]:
        """Those that run for whole numbers."""
        return [piece for piece in self.pieces if piece not in self.lazy_loops]

    def tables(self, entries: Collection[str], more: Sequence[Piece] = ()) -> list[Table]:
        """Those that are stored, and that these entry points read."""
        tables = (table for piece in (*self.pieces, *more) for table in piece.tables.values())
        return list(dict.fromkeys(table for table in tables if table.stored and table.entry in entries))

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
