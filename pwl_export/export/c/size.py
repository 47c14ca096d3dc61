"""The flash that a model takes, worked out without a compiler.

Tables are counted exactly. Code is a sum over the parts of each function, whose sizes in code_bytes.py
are the tightest that cover every one of several thousand compiled models.
"""

from collections import Counter

from pwl_export.export.c.code_bytes import CODE_BYTES
from pwl_export.export.c.layout import Layout, Matrix
from pwl_export.export.c.tables import Table
from pwl_export.model import Model, Votes, as_model

_UNMEASURED = 40  # for a part too rare to have been measured; more than any table costs to read


def flash_bytes(model: Model) -> int:
    """An upper bound on text + data of a Cortex-M4F image, at -Os, in which only `NAME_predict` is reachable."""
    model = as_model(model)
    layout = Layout(model)
    code = sum(CODE_BYTES.get(part, _UNMEASURED) * count for part, count in code_parts(layout).items())
    return code + table_bytes(layout)


def table_bytes(layout: Layout) -> int:
    return sum(table.bytes for table in layout.tables)


def code_parts(layout: Layout) -> Counter[str]:
    parts = _encoding_parts(layout) + _matrix_parts(layout.planes) + _rule_parts(layout)
    parts += _table_parts("planes", {"biases": layout.biases})
    del parts["planes: biases table"]  # nearly every model has one, so its cost cannot be told from the rest
    if layout.projection:
        parts += _matrix_parts(layout.projection)
        parts["projection" if layout.projection.rows > 1 else "projection to one"] += 1
    if not _is_plain(layout):
        return parts
    return Counter({f"plain {part}": count for part, count in parts.items()})


def _is_plain(layout: Layout) -> bool:
    """The shape that a budget usually yields. It is measured apart, since there any slack costs accuracy."""
    model, (block, *others) = layout.model, layout.blocks
    is_dense = all(
        matrix.form != "sparse" and matrix.columns > 3 for matrix in (layout.projection, layout.planes) if matrix
    )
    is_regular = not others and block.kind == "number" and model.encoding.limit > 255 and not model.can_abstain
    return layout.rule == "argmax" and is_dense and is_regular and len(model.planes) > 2


def _encoding_parts(layout: Layout) -> Counter[str]:
    encoding, kinds = layout.model.encoding, [block.kind for block in layout.blocks]
    family = "alone" if len(kinds) == 1 else "mixed"
    parts: Counter[str] = Counter()
    for block in layout.blocks:
        parts[f"{family}: {block.kind}" + "s" * (block.count > 1)] += 1
        parts[f"{family}: long clamp"] += block.kind != "indicator" and encoding.limit > 255
        parts += _table_parts(family, block.tables)
    parts["mixed"] = len(kinds) > 1
    parts["mixed: two widths"] = "wide" in kinds and len(set(kinds)) > 1
    parts[f"{family}: rejects gaps"] = encoding.missing == "reject"
    return +parts


def _matrix_parts(matrix: Matrix) -> Counter[str]:
    if matrix.form == "sparse":
        return Counter(["sparse"]) + _table_parts("sparse", matrix.tables)
    width = str(matrix.columns) if matrix.columns < 4 else "odd" if matrix.columns % 2 else "even"
    return Counter([f"{matrix.form}: {width}" + " in one row" * (matrix.rows == 1)])


def _rule_parts(layout: Layout) -> Counter[str]:
    model, rule = layout.model, layout.rule
    rule += " with margin" * (model.min_margin > int(rule == "tree"))
    # Small loops get unrolled, and their tables folded into the code.
    parts = Counter([f"{rule}: " + {1: "one plane", 2: "two planes"}.get(len(model.planes), "planes")])
    parts["long margin"] = model.min_margin > 255
    has_tables = any(table.stored for table in layout.rule_tables.values())
    parts[f"{rule}: one plane, no tables"] = len(model.planes) == 1 and not has_tables
    parts[f"{layout.rule}: two classes"] = len(model.classes) == 2 and model.has_scores
    parts["large frame"] = layout.features + 2 * len(model.planes) * ("sides" in layout.rule_tables) > 200
    if isinstance(model.rule, Votes):
        parts["votes: tie-break"] = model.rule.tiebreak_shift is not None
        parts["votes: cap"] = model.rule.cap is not None
    return parts + _table_parts(layout.rule, layout.rule_tables)


def _table_parts(user: str, tables: dict[str, Table]) -> Counter[str]:
    parts: Counter[str] = Counter()
    for role, table in tables.items():
        if table.stored:
            parts[f"{user}: {role} table"] += 1
            parts["scaled table"] += table.scale != 1
        else:
            parts["stepped table"] += table.step != 0 and (table.values[0], table.step) != (0, 1)
            parts["constant"] += table.step == 0 and table.values[0] not in (0, 1)
            parts["long constant"] += abs(table.values[0]) > 255
    return +parts
