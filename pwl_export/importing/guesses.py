"""Checking what a source does not say against its trees: which value is missing, and the names of its categories."""

from collections.abc import Collection, Iterator, Sequence
from itertools import permutations

import numpy as np

from pwl_export.errors import InputError
from pwl_export.importing.ensemble import Ensemble, SourceTree, Test
from pwl_export.importing.occupancy import is_contradicted, sampled
from pwl_export.importing.source import refusal
from pwl_export.model.limits import FLOAT32_EXACT, Array

_USUAL_STAND_INS = (-999.0, -9999.0)
_COMMON, _FEWEST = 0.02, 5  # the share of the rows, and their number, that make a value a likely stand-in
_ENOUGH_CUTS = 3
_MANY_ROWS = 200
_MOST_PERMUTED, _MOST_SHIFTED = 5, 100  # categories


def check_guesses(source: str, head: Ensemble, numbers: Array, names: Sequence[str], declared: Collection[int]) -> None:
    """Refuse where the trees contradict what was assumed.

    `numbers` are the trees' inputs, and `names` name them. The user gave the order of the categories of those that are
    `declared`, so only proof counts against it.
    """
    for at in head.unnamed:
        if at in head.tests:
            _check_categories(source, head, at, numbers[:, at], names[at])
    for at in numbered_categories(head):
        _check_codes_occur(source, head, at, numbers[:, at], names[at])
    _check_occupancy(source, head, sampled(numbers), names, declared)
    if head.is_missing_assumed:
        _check_missing(source, head, numbers, names)


def numbered_categories(head: Ensemble) -> list[int]:
    """Return the inputs that the trees test as categories, and that the rows must give as the trees' own codes."""
    return [at for at, tests in sorted(head.tests.items()) if tests[0].codes is not None and at not in head.levels]


def missing_value_refusal(source: str, value: float, evidence: str) -> InputError:
    trained = "on a sparse matrix" if value == 0 else f"with missing={value:.10g}"
    return refusal(
        source,
        f"it does not record which value it took as missing, and {evidence}; give --missing-value {value:.10g} if it "
        f"was trained {trained}, or else --missing-value nan (missing_value= in Python)",
    )


def categories_refusal(source: str, column: str, evidence: str) -> InputError:
    return refusal(
        source,
        f"it does not name the categories of {column!r}, and {evidence}; give rows that hold every category of "
        "training and no other, or their codes, or in Python a frame with the training's own categorical types",
    )


def likely_stand_ins(head: Ensemble, numbers: Array) -> list[float]:
    """Return the values that may stand for missing ones: a common 0 or -1, or a common end of a column."""
    columns = [numbers[:, at] for at in _of_numbers(head)]
    enough = max(_FEWEST, _COMMON * len(numbers))
    common = {
        float(value)
        for values in columns
        for value in (0, -1, np.fmin.reduce(values), np.fmax.reduce(values))
        if (values == value).sum() >= enough and _is_stand_in(value)
    }
    return sorted(common)


def was_trained_in_float32(head: Ensemble) -> bool:
    """Whether every large threshold lies halfway between two float32 values, as when training rounded its rows."""
    thresholds = np.array([test.threshold for tests in head.tests.values() for test in tests])
    large = np.unique(np.abs(thresholds[(np.abs(thresholds) > 4 * FLOAT32_EXACT) & (np.abs(thresholds) < 2.0**63)]))
    half_steps = large / (np.spacing(large.astype(np.float32)).astype(np.float64) / 2)
    return len(large) >= _ENOUGH_CUTS and bool(np.allclose(half_steps, np.rint(half_steps), rtol=0, atol=1e-6))


def _of_numbers(head: Ensemble) -> list[int]:
    return [at for at, tests in sorted(head.tests.items()) if tests[0].codes is None]


def _is_stand_in(value: float) -> bool:
    """Whether it is of a kind that people put for a missing value: 0, a negative whole number, or nines."""
    return float(value).is_integer() and (value <= 0 or (value > 9 and set(f"{value:.0f}") == {"9"}))


def _was_a_number(head: Ensemble, numbers: Array, value: float) -> bool:
    """Whether a tree cuts right beside the value, which it does only for a value that it saw.

    XGBoost cuts at a value of training, and sends those below it to the left.
    """
    for at in _of_numbers(head):
        values = numbers[:, at].astype(np.float32)
        if (values == value).any():
            following = values[values > value].min(initial=np.inf)
            for test in head.tests[at]:
                cut = np.nextafter(np.float32(test.threshold), np.float32(np.inf))
                if cut == value or (cut == following and not test.missing_goes_left):
                    return True
    return False


def _check_occupancy(
    source: str, head: Ensemble, numbers: Array, names: Sequence[str], declared: Collection[int]
) -> None:
    evidence = "these rows fill its leaves as its training rows did only"
    for value in likely_stand_ins(head, numbers) if head.is_missing_assumed else ():
        if is_contradicted(head, numbers, [np.where(numbers == value, np.nan, numbers)]):
            raise missing_value_refusal(source, value, f"{evidence} if {value:.10g} is missing")
    for at in head.unnamed:
        is_guessed = at in head.levels and at in head.tests and at not in declared
        if is_guessed and is_contradicted(head, numbers, _recoded(numbers, at, len(head.levels[at]))):
            raise categories_refusal(source, names[at], f"{evidence} with other codes for them")


def _recoded(numbers: Array, at: int, count: int) -> Iterator[Array]:
    """Yield the rows with other codes in one column: those of training with one more category, or in another order."""
    codes = np.arange(count)
    tried = [codes + (codes >= lacking) for lacking in range(min(count, _MOST_SHIFTED))]
    if count <= _MOST_PERMUTED:
        tried += map(np.array, permutations(codes))
    is_known = ~np.isnan(numbers[:, at])
    for other in tried:
        recoded = numbers.copy()
        recoded[is_known, at] = other[numbers[is_known, at].astype(np.int64)]
        yield recoded


def _check_missing(source: str, head: Ensemble, numbers: Array, names: Sequence[str]) -> None:
    for at in sorted(head.tests):
        for value in _USUAL_STAND_INS:
            if (numbers[:, at] == value).any():
                raise missing_value_refusal(source, value, f"column {names[at]!r} holds {value:g}")
    for at in _of_numbers(head):
        values = numbers[:, at]
        is_flag = np.isin(values, (0, 1)).all() and (values == 0).any()
        if is_flag and _reads_zero_as_missing(head.tests[at]):
            raise missing_value_refusal(source, 0, f"its trees cut the 0/1 column {names[at]!r} outside 0 to 1")
    # Where training has no missing values, every test of a column sends them the same way.
    had_missing = [at for at in _of_numbers(head) if len({test.missing_goes_left for test in head.tests[at]}) > 1]
    if not had_missing or np.isnan(numbers[:, _of_numbers(head)]).any():
        return
    for value in likely_stand_ins(head, numbers):
        is_in_most = np.mean([(numbers[:, at] == value).any() for at in had_missing]) > 0.5
        if is_in_most and not _was_a_number(head, numbers, value):
            name = next(names[at] for at in had_missing if (numbers[:, at] == value).any())
            evidence = f"its trees met missing values in {name!r}, where these rows have none but hold {value:.10g}"
            raise missing_value_refusal(source, value, evidence)


def _reads_zero_as_missing(tests: list[Test]) -> bool:
    """Whether the tests of a 0/1 column part 1 from a missing value, and never show that they met a 0."""
    ways = [test.goes_right(np.array([0, 1, np.nan])) for test in tests]
    separates_missing = any(zero == one != missing for zero, one, missing in ways)
    is_cut_above = any(test.threshold >= 1 for test in tests)
    is_cut_halfway = any(0 < test.threshold <= 0.5 for test in tests)
    met_zero = is_cut_halfway or any(zero != one == missing for zero, one, missing in ways)
    return (separates_missing or is_cut_above) and not met_zero


def _check_categories(source: str, head: Ensemble, at: int, codes: Array, name: str) -> None:
    tested = {code for test in head.tests[at] for code in test.codes or ()}
    highest = max(tested, default=0)
    if at in head.levels:
        count = len(head.levels[at])
        has_missing = bool(np.isnan(codes).any())
        if highest >= count or any(_needs_more_codes(tree, at, count, has_missing) for tree in head.trees):
            raise categories_refusal(source, name, f"its trees know more of them than the {count:,} in these rows")
        return
    # The rows' numbers were taken to be the codes themselves. They may instead be names, such as 3, 7 and 40.
    known = codes[~np.isnan(codes)]
    given = set(known.tolist())
    if tested - given and len(known) and (highest < len(given) or np.mean(known > highest) > 0.5):
        evidence = f"the numbers in these rows are not the codes from 0 to {highest:,} that its trees test"
        raise categories_refusal(source, name, evidence)


def _check_codes_occur(source: str, head: Ensemble, at: int, codes: Array, name: str) -> None:
    """Trees test the common categories, so many rows that hold none of those are names and not codes."""
    tested = sorted({code for test in head.tests[at] for code in test.codes or ()})
    known = codes[~np.isnan(codes)]
    if tested and len(known) >= _MANY_ROWS and not np.isin(known, tested).any():
        evidence = f"no row holds any of the codes that its trees test, such as {tested[0]}"
        raise categories_refusal(source, name, evidence)


def _needs_more_codes(tree: SourceTree, at: int, count: int, has_missing: bool) -> bool:
    """Whether the tree has a branch that none of `count` codes can reach, nor a missing value if the rows have any."""
    waiting = [(0, np.r_[np.arange(count), [np.nan] if has_missing else []])]
    while waiting:
        node, codes = waiting.pop()
        if not len(codes):
            return True
        if test := tree.tests.get(node):
            left = right = codes
            if test.input == at:
                is_right = test.goes_right(codes)
                left, right = codes[~is_right], codes[is_right]
            waiting += [(tree.left[node], left), (tree.right[node], right)]
    return False
