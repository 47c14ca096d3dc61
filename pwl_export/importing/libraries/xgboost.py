"""XGBoost's JSON and UBJSON, which its boosters and wrappers write too."""

import json
import re
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
from scipy.special import logit

from pwl_export.errors import notify, require
from pwl_export.importing.ensemble import Ensemble, Known, SourceTree, Test
from pwl_export.importing.libraries import ubjson
from pwl_export.importing.libraries.outputs import said
from pwl_export.importing.libraries.running import elsewhere, predicted
from pwl_export.importing.libraries.versions import Version, unknown_fields, untested
from pwl_export.importing.links import Link
from pwl_export.importing.source import OR_DISTIL, Said, Source, refusal, unknown_objective
from pwl_export.model.limits import Array

_LINKS = {
    "binary:logistic": Link("softmax"),
    "reg:logistic": Link("softmax"),
    "binary:logitraw": Link(is_second=lambda leads: leads > 0.5),
    "binary:hinge": Link(),
    "multi:softprob": Link("softmax"),
    "multi:softmax": Link("softmax"),
}
_IF_CUSTOM = (
    "; XGBoost also saves a custom loss under that name, and such a model can be imported if it is trained with "
    "objective set to binary:logistic or multi:softprob beside the loss"
)
_MOST_COMPARED = 5  # of the first round's trees
_COUNTS_BYTES = (3, 3)  # from this version, the offsets of categories' names count bytes
_UNSIGNED_BITS = {10: 8, 12: 16, 14: 32, 16: 64}  # by the number that XGBoost gives the type
_FIELDS = {
    "": "learner version",
    "learner": "attributes feature_names feature_types gradient_booster learner_model_param objective",
    "learner_model_param": "base_score boost_from_average num_class num_feature num_target",
    "objective": "name reg_loss_param softmax_multiclass_param",
    "gradient_booster": "gbtree model name weight_drop",
    "gbtree": "model name",
    "model": "cats gbtree_model_param iteration_indptr tree_info trees weight_drop",
    "gbtree_model_param": "num_parallel_tree num_trees size_leaf_vector",
    "cats": "enc feature_segments sorted_idx",
    "enc": "offsets type values",
    "trees": "base_weights categories categories_nodes categories_segments categories_sizes default_left id "
    "leaf_child_counts leaf_weights left_children loss_changes parents right_children split_conditions split_indices "
    "split_type sum_hessian tree_param",
    "tree_param": "num_deleted num_feature num_nodes size_leaf_vector",
}


def from_object(given: Any) -> Source:
    """A wrapper stops at its best round, and a booster uses them all, as each does in its own `predict`."""
    is_wrapper = hasattr(given, "get_booster")
    booster = given.get_booster() if is_wrapper else given
    source, _ = _read(ubjson.loads(bytes(booster.save_raw("ubj"))), stops_at_best=is_wrapper)
    if is_wrapper:
        missing = np.nan if given.missing is None else float(given.missing)
        source = replace(source, head=replace(source.head, missing=missing, is_missing_assumed=False))
    are_probabilities = bool(source.link.kind)
    return replace(
        source, run=lambda numbers: said(predicted("xgboost", booster, numbers), len(source.classes), are_probabilities)
    )


def from_file(content: bytes) -> Source:
    document = json.loads(content) if re.match(rb'\{\s*"', content) else ubjson.loads(content)
    source, rounds = _read(document, stops_at_best=True)
    if rounds:
        notify(f"the model stopped early, so its best {rounds:,} rounds are imported, as XGBClassifier would use them")

    def run(numbers: Array) -> Said | None:
        output = elsewhere("xgboost", content, numbers, _version(document), rounds)
        return said(output, len(source.classes), bool(source.link.kind))

    return replace(source, run=run)


def _version(document: dict[str, Any]) -> Version:
    return tuple(map(int, document["version"][:2]))


def _read(document: dict[str, Any], stops_at_best: bool) -> tuple[Source, int]:
    """Also the rounds that were kept, or 0 for all."""
    learner = document["learner"]
    objective, sizes, booster = (
        learner["objective"]["name"],
        learner["learner_model_param"],
        learner["gradient_booster"],
    )
    if objective not in _LINKS:
        raise unknown_objective("XGBoost", objective, _IF_CUSTOM if objective == "reg:squarederror" else "")
    if booster["name"] == "gblinear":
        raise refusal("XGBoost", f"its booster is gblinear, which has no trees; {OR_DISTIL}")
    if int(sizes.get("num_target", 1)) > 1:
        raise refusal("XGBoost", "it is multilabel, and a model gives one class a row")
    model, outputs = booster.get("gbtree", booster)["model"], max(1, int(sizes["num_class"]))
    width, count = int(sizes["num_feature"]), len(model["trees"])
    require(
        outputs <= 1_000 and 0 < width <= 10**6 and (outputs > 1) == objective.startswith("multi"),
        "its sizes are unsound",
    )
    require(count == int(model["gbtree_model_param"]["num_trees"]), "it lacks some of its trees")
    a_round = outputs * int(model["gbtree_model_param"].get("num_parallel_tree", 1))
    ends = model.get("iteration_indptr", range(0, count + 1, a_round))
    rounds = int(learner["attributes"].get("best_iteration", -1)) + 1 if stops_at_best else 0
    rounds *= 0 < rounds < len(ends) - 1
    weights = booster.get("weight_drop") or model.get("weight_drop") or [1] * count  # it moved in XGBoost 3.3
    parts = zip(model["trees"], model["tree_info"], weights, strict=True)
    trees = [
        _tree(tree, owner if outputs > 1 else 1, weight)
        for tree, owner, weight in list(parts)[: ends[rounds] if rounds else None]
    ]

    base = np.broadcast_to(np.array(json.loads(sizes["base_score"]), np.float32), outputs).astype(np.float64)
    starts = base if outputs > 1 else np.r_[0, logit(base) if objective.endswith(":logistic") else base]
    coded = sorted({test.input for tree in trees for test in tree.tests.values() if test.codes is not None})
    head = Ensemble(trees, starts, np.float32, partial(_prepared, coded), absent=np.nan, is_missing_assumed=True)
    head.check(width)
    declared = [at for at, kind in enumerate(learner.get("feature_types", ())) if kind == "c"]
    encodings = model.get("cats", {}).get("enc", [])
    saved = {at: _saved_levels(encodings[at], _version(document)) for at in declared if encodings}
    unnamed = [at for at in declared if at not in saved or not saved[at][0]]
    head = replace(
        head,
        find_levels=partial(_levels, declared, saved),
        unnamed=unnamed,
        leaf_shares=_leaf_shares(model["trees"][: min(ends[1], _MOST_COMPARED)], trees),
    )
    names = list(map(str, learner.get("feature_names", ())))
    require(len(names) in (0, width) and max(declared, default=0) < width, "its columns do not fit their names")
    source = Source(
        "XGBoost",
        head,
        _LINKS[objective],
        tuple(range(max(2, outputs))),
        width,
        names,
        untested=untested("XGBoost", _version(document)),
        unknown_fields=unknown_fields(document, _FIELDS),
    )
    return source, rounds


def _tree(tree: dict[str, Any], owner: int, weight: float) -> SourceTree:
    with np.errstate(over="ignore"):
        conditions = np.array(tree["split_conditions"], np.float32)  # the file has the shortest digits that give each
    thresholds = np.nextafter(conditions, np.float32(-np.inf)).tolist()  # it tests x < t
    spans = zip(*(tree.get(f"categories_{key}", ()) for key in ("nodes", "segments", "sizes")), strict=True)
    sets = {node: frozenset(map(int, tree["categories"][start : start + size])) for node, start, size in spans}
    left, right = (list(map(int, tree[f"{side}_children"])) for side in ("left", "right"))
    nodes, tests = list(zip(left, right, tree["split_indices"], thresholds, tree["default_left"], strict=True)), {}
    waiting = [0]
    while waiting:  # pruned nodes stay in the arrays
        to_left, to_right, feature, threshold, is_left = nodes[at := waiting.pop()]
        if to_left != -1 and at not in tests:
            tests[at] = Test(int(feature), 0 if at in sets else threshold, bool(is_left), False, sets.get(at), False)
            waiting += [to_left, to_right]
    if (width := int(tree["tree_param"].get("size_leaf_vector", 1))) < 2:
        return SourceTree(tests, left, right, conditions.astype(np.float64) * weight, owner)
    if "leaf_weights" in tree:  # a leaf's right child is its place among them
        values = np.reshape(tree["leaf_weights"], (-1, width))[
            [0 if at in tests else max(0, to) for at, to in enumerate(right)]
        ]
    else:
        values = np.reshape(tree["base_weights"], (-1, width))
    return SourceTree(tests, left, right, values.astype(np.float64) * weight, None)


def _leaf_shares(saved: list[dict[str, Any]], trees: list[SourceTree]) -> list[Array]:
    """In the first round every row has the same Hessian, so a leaf's sum of them counts its rows."""
    shares = []
    for fields, tree in zip(saved, trees, strict=False):
        leaves = [to for at in tree.tests for to in (tree.left[at], tree.right[at]) if to not in tree.tests] or [0]
        sums = np.array(fields.get("sum_hessian", ()), dtype=np.float64)
        if sums.shape != (len(tree.values),) or not ((sums[leaves] > 0) & (sums[leaves] < 1e30)).all():
            return []
        own = np.zeros(len(sums))
        own[leaves] = sums[leaves] / sums[leaves].sum()
        shares.append(own)
    return shares


def _prepared(coded: list[int], values: Array) -> Array:
    values[:, coded] = np.floor(values[:, coded])
    return values


def _saved_levels(encoding: dict[str, Any], version: Version) -> tuple[list[Any], list[int]]:
    """Return the levels. If they are text that was saved cut short, also return the full length of each."""
    if not encoding.get("offsets"):
        levels = list(map(int, encoding["values"]))
        if bits := _UNSIGNED_BITS.get(encoding.get("type", 0)):  # UBJSON holds them as signed integers
            levels = [level % 2**bits for level in levels]
        return levels, []
    content = bytes(value % 256 for value in encoding["values"])
    spans = list(pairwise(encoding["offsets"]))
    if content.isascii() or version >= _COUNTS_BYTES:
        return [content[start:end].decode() for start, end in spans], []
    # The offsets count characters, and only that many bytes were saved.
    text = content.decode(errors="ignore")
    return [text[start:end] for start, end in spans], [end - start for start, end in spans]


def _levels(
    declared: list[int], saved: dict[int, tuple[list[Any], list[int]]], inputs: list[Known]
) -> dict[int, list[Any]]:
    """Older files name no levels, or cut names outside ASCII short. The user's rows then supply them."""
    found = {}
    for at in declared:
        (levels, lengths), known = saved.get(at, ([], [])), inputs[at]
        if levels and not lengths:
            found[at] = levels
        elif levels:
            is_same = [len(str(one)) for one in known.values] == lengths and all(
                map(str.startswith, known.values, levels)
            )
            advice = "give rows that hold each of them and no other, or a frame with the training's own categories"
            require(is_same, f"XGBoost saved the categories of its column {at + 1} cut short; {advice}")
            found[at] = known.values
        elif known.is_text or known.is_declared:
            found[at] = known.values
    return found
