"""Derived columns as ONNX nodes, in float64."""

import numpy as np

from pwl_export.export.onnx.graph import Graph
from pwl_export.model import Model
from pwl_export.model.formulas import LARGEST, SMALLEST, Formula, Operand, operands, operations

DERIVED = "derived"  # the name of the tensor that holds them
_OPERATORS = {"+": "Add", "-": "Sub", "*": "Mul", "/": "Div"}


def with_derived(graph: Graph, model: Model, matrix: str, held: list[int]) -> tuple[str, list[int]]:
    """Return the matrix with the derived columns that are read after its own, and the columns that it then holds."""
    formulas = model.used_formulas
    smallest, largest, zero, infinity = (
        graph.constant("limit", one, np.float64) for one in (SMALLEST, LARGEST, 0, np.inf)
    )

    def settled(x: str) -> str:
        """These nodes also keep an optimiser from fusing or reordering two operations."""
        magnitude = graph.op("Abs", "magnitude", x)
        is_large = graph.op("Greater", "is_large", magnitude, largest)
        x = graph.op("Where", "settled", is_large, graph.op("Mul", "infinite", x, infinity), x)
        return graph.op("Where", "settled", graph.op("Less", "is_small", magnitude, smallest), zero, x)

    values: dict[Formula, str] = {}
    for name in operands(formulas.values()):
        values[Operand(name)] = settled(
            graph.gather("operand", matrix, [held.index(model.features.index(name))], axis=1)
        )
    for step in operations(formulas.values()):
        sides = [values.get(side) or graph.constant("constant", side, np.float64) for side in (step.left, step.right)]
        values[step] = settled(graph.op(_OPERATORS[step.operator], "step", *sides))
    return graph.side_by_side(DERIVED, [matrix, *(values[formula] for formula in formulas.values())]), [
        *held,
        *formulas,
    ]
