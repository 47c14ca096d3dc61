"""A tree as nested tests in C, which is faster than walking its tables, and takes about twice the flash."""

from collections import Counter
from collections.abc import Iterator, Mapping

import numpy as np

from pwl_export.model import MISSING_CODE, Splits
from pwl_export.model.rules import IN_SET, MISSING_RIGHT

_WORD = 32


def branch_lines(tree: Splits, places: Mapping[int, int]) -> list[str]:
    """Statements that add a leaf's points, less the tree's lowest, to `totals`. The smaller branch is nested."""
    points, sizes = tree.values - tree.values.min(), dict[int, int]()
    for at, split in reversed(list(enumerate(tree.splits))):
        sizes[at] = 1 + sizes.get(split.left, 0) + sizes.get(split.right, 0)

    def added(leaf: int) -> Iterator[str]:
        shares = enumerate(points[leaf].tolist()) if tree.owner is None else [(tree.owner, int(points[leaf]))]
        return (f"totals[{c}] += {value};" for c, value in shares if value)

    def lines(at: int, indent: str) -> Iterator[str]:
        while at >= 0:
            split = tree.splits[at]
            test = _goes_right(tree, at, f"q[{places[split.feature]}]")
            is_right = sizes.get(split.right, 0) <= sizes.get(split.left, 0)
            yield f"{indent}if ({test if is_right else f'!({test})'}) {{"
            yield from lines(split.right if is_right else split.left, indent + "    ")
            yield from (f"{indent}    return;", f"{indent}}}")
            at = split.left if is_right else split.right
        yield from (indent + one for one in added(~at))

    return list(lines(0, "    "))


def worst_walk(tree: Splits) -> Counter[str]:
    """Of each kind of step, the most that any path through those statements takes."""
    words: dict[int, int] = {}  # of sets, on the worst path from each split down
    for at, split in reversed(list(enumerate(tree.splits))):
        words[at] = _words_at(tree, at) + max(words.get(split.left, 0), words.get(split.right, 0))
    additions = np.count_nonzero((tree.values - tree.values.min()).reshape(len(tree.values), -1), axis=1)
    return +Counter({"branch": tree.depth, "word of a set": words[0], "addition": int(additions.max())})


def steps_at(tree: Splits, at: int) -> Counter[str]:
    return Counter({"branch": 1, "word of a set": _words_at(tree, at)})


def _words_at(tree: Splits, at: int) -> int:
    codes = tree.sets[tree.splits[at].rank] if tree.splits[at].kind == IN_SET else ()
    return len({(code - MISSING_CODE) // _WORD for code in codes})


def _goes_right(tree: Splits, at: int, code: str) -> str:
    _, rank, kind, *_ = tree.splits[at]
    if kind != IN_SET:
        return f"(uint16_t){code} > {rank}u" if kind == MISSING_RIGHT else f"{code} > {rank}"
    codes, tests = np.array(tree.sets[rank]) - MISSING_CODE, []
    for word in np.unique(codes // _WORD).tolist():
        bit, mask = (
            f"(uint16_t)({code} - {MISSING_CODE + word * _WORD})".replace("- -", "+ "),
            (1 << codes[codes // _WORD == word] % _WORD).sum(),
        )
        tests.append(f"({bit} < {_WORD}u && ({mask:#x}ul >> ({bit} & {_WORD - 1}u) & 1u))")
    return " || ".join(tests) if tests[1:] else tests[0][1:-1]
