"""Measure the instructions of each step of a header, and the bytes that speed and windows add. It writes each figure
beside its handler. Run it after code_sizes.py.

python benchmarks/work.py

A compiler inlines much of this code, so whole images are measured. Each part then gets the least price, never below
zero or `LEAST`, with which no image is larger, and no row slower, than the sum of its parts.
"""

from collections import Counter, defaultdict
from concurrent.futures import ProcessPoolExecutor

import numpy as np
from borrowed import counted_calls, quick_model
from code_sizes import write
from scipy.optimize import linprog

from pwl_export import to_c
from pwl_export.export.c import size
from pwl_export.export.c.layout import Layout
from pwl_export.model import Tree

MODELS = 1_200
# What these parts take when a compiler finds no shortcut. They mostly come together, so the fit alone could put one's
# price on another.
LEAST = {
    "more_bytes": {
        "addition": 6,
        "branch": 8,
        "check of keys": 40,
        "long addition": 2,
        "long key": 4,
        "packed value": 7,
        "tree": 10,
        "wide addition": 2,
        "word of a set": 14,
    },
    "instructions": {
        "addition": 3,
        "branch": 3,
        "lag": 50,
        "long whole cut": 1,
        "packed column": 2,
        "pair": 9,
        "tree": 4,
        "wide addition": 1,
        "word of a set": 5,
    },
}


def by_handler(pieces):
    total = Counter()
    for piece, parts in pieces:
        total.update({(type(piece), part): count for part, count in (+parts).items()})
    return total


def work_on(model, layout, row):
    """The steps that this row surely takes, where `Piece.work` gives the most that any row can."""
    q = model.rule_inputs(row[None]).astype(np.int64)
    if branches := layout.rule.branches:
        walks = [model.rule.by_leaf.walk(q)] if isinstance(model.rule, Tree) else walks_of(model.rule, q)
        branches.worst_steps = sum(map(steps_along, branches.trees, walks), Counter())
    elif isinstance(model.rule, Tree):
        planes, met = layout.rule.planes, [model.rule.nodes[at[0]].plane for _, at, *_ in model.rule.walk(q)]
        planes.calls, planes.terms = len(met), int(planes.multiplies[met].sum())
    return by_handler((piece, piece.work()) for piece in layout.working_pieces)


def walks_of(forest, q):
    return [tree.nodes.walk(q) for tree in forest.trees]


def steps_along(code, walk):
    steps = Counter({"tree": 1})
    for _, [at], *_, [branch] in walk:
        steps.update(code.forks[at].test.steps)
        if branch < 0:
            steps.update(code.leaves[~branch].steps)
    return steps


def measure(seed):
    """Lists of parts with what they took together: bytes for each header, and instructions for some rows."""
    model, sizes = quick_model(seed), []
    for optimize in ("size", "speed"):
        layout = Layout(model, optimize == "speed")
        if parts := by_handler(size.additions(layout)):
            linked = size.linked_bytes(model, to_c(model, optimize=optimize), layout.speed)
            sizes.append((parts, linked - size.plain_bytes(layout), linked))
    return sizes, [(work_on(model, layout, row), count, count) for row, count in counted_calls(model)]


def prices(cases, least):
    """Each case counts by its share, so that small models are not priced loosely for the sake of large ones."""
    parts = sorted({part for case, *_ in cases for part in case}, key=lambda part: (part[0].__name__, part[1]))
    counts = np.array([[case[part] for part in parts] for case, *_ in cases], dtype=np.float64)
    taken, whole = np.array([case[1:] for case in cases]).T
    bounds = [(least.get(part, 0), None) for _, part in parts]
    found = linprog((counts / whole[:, None]).sum(axis=0), -counts, -taken, bounds=bounds).x
    tables = defaultdict(dict)
    for (handler, part), price in zip(parts, found, strict=True):
        tables[handler][part] = float(np.ceil(10 * price - 1e-6) / 10 + 0)
    spare = (counts @ found - taken) / whole
    print(f"{len(cases):,} cases, over by {np.median(spare):.0%} at the median and {spare.max():.0%} at most")
    return tables


def fit(measured):
    for name, cases in zip(("more_bytes", "instructions"), zip(*measured, strict=True), strict=True):
        for handler, table in prices([case for some in cases for case in some], LEAST[name]).items():
            write(handler, name, table)


if __name__ == "__main__":
    with ProcessPoolExecutor() as pool:  # the tests check the result on seeds below 1000
        fit(list(pool.map(measure, range(6_006, 6_006 + MODELS), chunksize=12)))
