"""LightGBM's text file, which its boosters and wrappers write too."""

import json
import operator
import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from pwl_export.errors import InputError, require
from pwl_export.importing.ensemble import Ensemble, Known, SourceTree, Test
from pwl_export.importing.libraries.outputs import said
from pwl_export.importing.libraries.running import elsewhere
from pwl_export.importing.libraries.versions import unknown_fields, untested, version_in
from pwl_export.importing.links import Link
from pwl_export.importing.source import OR_DISTIL, Said, Source, refusal, unknown_objective
from pwl_export.model.limits import Array

_ZERO = 1.0000000180025095e-35  # it takes anything this small for 0
_LINKS = {"binary": "softmax", "cross_entropy": "softmax", "multiclass": "softmax", "multiclassova": "sigmoids"}
_FIELDS = {
    "": "Tree average_output feature_infos feature_names label_index max_feature_idx monotone_constraints num_class "
    "num_tree_per_iteration objective tree tree_sizes version",
    "Tree": "Tree cat_boundaries cat_threshold decision_type internal_count internal_value internal_weight is_linear "
    "leaf_count leaf_value leaf_weight left_child num_cat num_leaves right_child shrinkage split_feature split_gain "
    "threshold",
}


def from_object(given: Any) -> Source:
    booster = getattr(given, "booster_", given)
    source = from_file(booster.model_to_string().encode())
    return replace(source, run=lambda numbers: _said(booster.predict(numbers), len(source.classes), source.is_unsure))


def from_file(content: bytes) -> Source:
    text = content.decode().replace("\r\n", "\n")
    first, blocks, after = _parts(text)
    header = _fields(first)
    objective, *options = header.get("objective", "custom").split()
    is_custom = objective in ("custom", "none")
    if objective not in _LINKS and not is_custom:
        raise unknown_objective("LightGBM", objective)

    outputs, names = int(header["num_tree_per_iteration"]), header["feature_names"].split(" ")
    require(0 < outputs <= len(blocks) and not len(blocks) % outputs, "its trees do not fit its classes")
    require(len(names) == int(header["max_feature_idx"]) + 1, "its columns do not fit their names")
    classes = max(2, outputs)
    trees = [_tree(_fields(block), at % outputs if outputs > 1 else 1) for at, block in enumerate(blocks)]
    scale = float(dict(option.split(":") for option in options).get("sigmoid", 1))
    require(0 < scale < 1e3, "its sigmoid is not a sound number")
    scale /= len(blocks) // outputs if "\naverage_output" in first else 1
    lists = next((json.loads(line) for line in re.findall("^pandas_categorical:(.*)", after, re.MULTILINE)), None) or []
    require(
        all(isinstance(one, list) and all(isinstance(v, str | int | float) for v in one) for one in lists),
        "its categories are damaged",
    )
    is_coded = [not info.startswith(("[", "none")) for info in header["feature_infos"].split()]
    require(len(is_coded) == len(names), "its columns do not fit their ranges")
    coded = sorted({test.input for tree in trees for test in tree.tests.values() if test.codes is not None})
    head = Ensemble(
        trees,
        np.zeros(classes),
        prepared=partial(_prepared, coded),
        special=(-_ZERO, _ZERO),
        unnamed=() if "pandas_categorical" in after else coded,
        rounds_integers=True,
    )
    version = version_in(header.get("version", ""))
    flags = [line for line in first.splitlines() if line and "=" not in line]
    document = dict.fromkeys([*header, *flags]) | {"Tree": list(map(_fields, blocks))}
    head.check(len(names))
    return Source(
        "LightGBM",
        replace(head, find_levels=partial(_levels, lists, is_coded)),
        Link() if is_custom else Link(_LINKS[objective], scale),
        tuple(range(classes)),
        len(names),
        () if all(re.fullmatch(r"Column_\d+", name) for name in names) else names,
        lambda numbers: _said(elsewhere("lightgbm", text.encode(), numbers, version), classes, is_custom),
        untested=untested("LightGBM", version),
        unknown_fields=unknown_fields(document, _FIELDS),
        keeps_run=is_custom,
        is_unsure=is_custom,
    )


def _parts(text: str) -> tuple[str, list[str], str]:
    """Return the header, the text of each tree, and what follows the trees."""
    damaged = "it was cut short or edited after LightGBM wrote it"
    # Before version 2.2, no line closes the trees, and the parameters are not saved.
    end = re.search(r"^end of trees$|^\nfeature importances:$", text, re.MULTILINE)
    if end is None:
        raise InputError(damaged)
    after = text[end.start() :]
    first, *blocks = re.split(r"^(?=Tree=)", text[: end.start()], flags=re.MULTILINE)
    header = _fields(first)
    if "tree_sizes" in header:
        require(list(map(len, blocks)) == list(map(int, header["tree_sizes"].split())), damaged)
    is_old = "feature importances:" in after and "\nparameters:" not in after
    require(is_old or "end of parameters" in after or "pandas_categorical:" in after, damaged)
    return first, blocks, after


def _said(output: Any, classes: int, is_custom: bool) -> Said | None:
    """With a custom loss, LightGBM gives raw scores even where it is asked for classes."""
    if output is None or not is_custom:
        return said(output, classes)
    return Said(output.argmax(axis=1) if output.ndim == 2 else (output > 0) * 1, None)


def _fields(block: str) -> dict[str, str]:
    return dict(line.split("=", 1) for line in block.split("\n") if "=" in line)


def _tree(fields: dict[str, str], owner: int) -> SourceTree:
    if fields.get("is_linear", "0") != "0":
        raise refusal("LightGBM", f"linear_tree makes each leaf a function, and not a number; {OR_DISTIL}")

    def numbers(key: str, kind: type = int) -> list[Any]:
        return list(map(kind, fields.get(key, "").split()))

    leaves, words, ends, tests = numbers("leaf_value", float), numbers("cat_threshold"), numbers("cat_boundaries"), {}
    columns = zip(numbers("split_feature"), numbers("threshold", float), numbers("decision_type"), strict=True)
    for at, (feature, threshold, kind) in enumerate(columns):
        if kind & 1:
            own = words[ends[int(threshold)] : ends[int(threshold) + 1]]
            codes = frozenset(
                32 * place + bit for place, word in enumerate(own) for bit in range(32) if word >> bit & 1
            )
            tests[at] = Test(feature, 0, False, codes=codes)
        else:  # a node that knows no missing values takes them for 0
            missing_type = kind >> 2 & 3
            tests[at] = Test(feature, threshold, bool(kind & 2) if missing_type else threshold >= 0, missing_type == 1)
    require(len(leaves) == len(tests) + 1, "a tree's leaves do not fit its splits")
    left, right = (
        [to if to >= 0 else len(tests) + ~to for to in numbers(f"{side}_child")] for side in ("left", "right")
    )
    return SourceTree(tests, left, right, np.array([0.0] * len(tests) + leaves), owner)


def _prepared(coded: list[int], values: Array) -> Array:
    values = np.where(np.abs(values) <= _ZERO, 0, values)
    values[:, coded] = np.trunc(values[:, coded])
    return values


def _levels(lists: list[list[Any]], is_coded: list[bool], inputs: list[Known]) -> dict[int, list[Any]]:
    """The file lists a frame's categories in order, but not which columns they are of. So they are matched by value."""
    spelt = [set(map(str, one)) | {str(float(v)) for v in one if not isinstance(v, str)} for one in lists]

    def placed(is_better: Callable[[float, float], bool]) -> list[int]:
        best: list[tuple[float, list[int]]] = [(0, [])] + [(-1e9, [])] * len(lists)  # by how many lists are placed
        for at, (known, coded) in enumerate(zip(inputs, is_coded, strict=True)):
            for count in reversed(range(min(at + 1, len(lists)))):
                shared = np.mean([str(value) in spelt[count] for value in known.values] or 0)
                worth = round(best[count][0] + float(shared) + 2 * (coded or known.is_text or known.is_declared), 9)
                if is_better(worth, best[count + 1][0]):
                    best[count + 1] = worth, [*best[count][1], at]
        return best[-1][1]

    require(
        placed(operator.gt) == placed(operator.ge),
        "LightGBM does not say which columns its categories are of, and several fit; import it in Python, "
        "with a frame that has the training's own categorical types",
    )
    return dict(zip(placed(operator.gt), lists, strict=False))
