"""How a model is laid out in flash: its tables, and which loop reads each."""

from dataclasses import dataclass
from itertools import accumulate

import numpy as np

from pwl_export.export.c.tables import Table
from pwl_export.model import Model, Regions, Tree, Votes
from pwl_export.model.limits import Array
from pwl_export.model.planes import weight_bits
from pwl_export.model.rules import plane_of

NARROW_REACH = 2**29  # where the 32-bit quantiser saturates
_SPARSE_CODE_BYTES = 24  # what the sparse loop costs beyond the dense one


@dataclass(frozen=True)
class Block:
    """A run of features that one loop quantises: "number", "wide" (in 64 bits) or "indicator"."""

    kind: str
    start: int
    count: int
    tables: dict[str, Table]


@dataclass(frozen=True)
class Matrix:
    """Weights in one of three forms: "dense", "nibbles" (two a byte) or "sparse"."""

    form: str
    rows: int
    columns: int
    tables: dict[str, Table]

    @property
    def bytes(self) -> int:
        return sum(table.bytes for table in self.tables.values())

    @property
    def weights_per_word(self) -> int:
        """0 for sparse weights, which are not read a word at a time."""
        if self.form != "dense":
            return 8 * (self.form == "nibbles")
        return 4 * self.rows * self.columns // self.bytes


class Layout:
    def __init__(self, model: Model) -> None:
        self.model = model
        self.blocks: list[Block] = []
        order: list[int] = []
        for kind, name, features in _feature_groups(model):
            self.blocks.append(Block(kind, len(order), len(features), _block_tables(model, kind, name, features)))
            order += features
        self.features = len(order)

        self.projection = None
        weights = model.planes.weights
        if model.projection:
            self.projection = _matrix("projection", model.projection.weights[:, order])
        else:
            weights = weights[:, order]
        self.planes = _matrix("plane", weights)
        self.biases = Table("biases", model.planes.biases, "Each plane's bias.")
        self.rule, self.rule_tables = _rule(model)

    @property
    def multiplies(self) -> int:
        """The most that one prediction takes."""
        model = self.model
        counts = (
            np.count_nonzero(model.planes.weights, axis=1)
            if self.planes.form == "sparse"
            else [self.planes.columns] * self.planes.rows
        )
        walked = sorted(counts)[-model.rule.depth :] if isinstance(model.rule, Tree) else counts
        return int(sum(walked)) + (self.projection.rows * self.projection.columns if self.projection else 0)

    @property
    def array_bytes(self) -> int:
        """What the arrays of one prediction take on the stack."""
        inputs = self.features + (self.projection.rows if self.projection else 0)
        return 2 * inputs + 4 * self.planes.rows * ("sides" in self.rule_tables)

    @property
    def tables(self) -> list[Table]:
        groups = [block.tables for block in self.blocks]
        groups += [matrix.tables for matrix in (self.projection, self.planes) if matrix]
        groups += [{"biases": self.biases}, self.rule_tables]
        return [table for group in groups for table in group.values()]


def _feature_groups(model: Model) -> list[tuple[str, str, list[int]]]:
    features, reach = model.encoding.features, NARROW_REACH - model.encoding.limit
    indicators = [at for at in model.used_features if features[at].height]
    numbers = [at for at in model.used_features if not features[at].height]
    groups = [("number", "number", [at for at in numbers if abs(features[at].offset) < reach])]
    # Each wide feature has a block to itself, which makes its 64-bit offset a literal.
    groups += [("wide", f"wide{at}", [at]) for at in numbers if abs(features[at].offset) >= reach]
    return [group for group in (*groups, ("indicator", "indicator", indicators)) if group[2]]


def _block_tables(model: Model, kind: str, name: str, features: list[int]) -> dict[str, Table]:
    column, exponent, offset, fill, height = model.encoding.feature_table[:, features]
    tables = {"columns": (column, f"Where in x each {kind} comes from.")}
    if kind == "indicator":
        tables["codes"] = (offset, "The category that switches each indicator on.")
        tables["heights"] = (height, "Each indicator's value when on.")
    else:
        tables["exponents"] = (exponent, "Each number is multiplied by 2 to this power and rounded down.")
        tables["offsets"] = (offset, "What is then subtracted from it.")
    if model.encoding.missing == "fill":
        tables["fills"] = (fill, f"Each {kind}'s value when its column is NaN.")
    return {key: Table(f"{name}_{key}", values, remark) for key, (values, remark) in tables.items()}


def _matrix(name: str, weights: Array) -> Matrix:
    rows, columns = weights.shape
    table = Table(f"{name}_weights", weights.ravel(), f"The {name} weights, row by row.", row=columns, signed=True)
    best = Matrix("dense", rows, columns, {"weights": table})

    if weight_bits(weights) == 4 and weights.size > 64 and columns > 1:
        digits = np.pad(weights, ((0, 0), (0, columns % 2))) + 8
        packed = digits[:, 0::2] + 16 * digits[:, 1::2]
        remark = f"The {name} weights plus 8, row by row, two to a byte with the low half first."
        table = Table(f"{name}_weights", packed.ravel(), remark, row=packed.shape[1])
        best = Matrix("nibbles", rows, columns, {"weights": table})

    if 0 < np.count_nonzero(weights) < weights.size * 0.6:
        starts = accumulate(np.count_nonzero(weights, axis=1), initial=0)
        tables = {
            "starts": Table(f"{name}_starts", starts, f"Where each {name} row starts in the next two lists."),
            "inputs": Table(f"{name}_inputs", np.nonzero(weights)[1], "The input that each weight multiplies."),
            "weights": Table(f"{name}_weights", weights[weights != 0], f"The {name} weights that are not 0."),
        }
        sparse = Matrix("sparse", rows, columns, tables)
        if sparse.bytes + _SPARSE_CODE_BYTES < best.bytes:
            best = sparse
    return best


def _rule(model: Model) -> tuple[str, dict[str, Table]]:
    def sides(lists: list[tuple[int, ...]] | list[list[int]]) -> Table:
        codes = [2 * plane_of(side) + (side < 0) for sides in lists for side in sides]
        return Table("sides", codes, "Sides of planes: twice the plane's number, plus 1 for its negative side.")

    match model.rule:
        case Tree(nodes):
            branches = [branch for node in nodes for branch in node[1:]]
            remark = "Each node's negative and positive branch: a later node, or -1 - class."
            tables = [
                Table("node_planes", [node.plane for node in nodes], "The plane that each node tests."),
                Table("branches", branches, remark),
            ]
            kind = "tree"
        case Votes() as votes:
            tables = [
                sides(votes.sides),
                Table("class_sizes", map(len, votes.sides), "How many of the sides vote for each class."),
                Table("gains", votes.gains, "What each class's votes are multiplied by."),
                Table("head_starts", votes.offsets, "What is then added to them."),
            ]
            kind = "votes"
        case Regions(by_class) as rule if rule.regions == [(plane,) for plane in range(len(model.planes))]:
            tables = [Table("class_sizes", map(len, by_class), "How many of the planes each class owns.")]
            kind = "argmax"
        case Regions(by_class) as rule:
            tables = [
                sides(rule.regions),
                Table("region_sizes", map(len, rule.regions), "How many of the sides bound each region."),
                Table("class_sizes", map(len, by_class), "How many of the regions each class owns."),
            ]
            kind = "regions"
    return kind, {table.name: table for table in tables}
