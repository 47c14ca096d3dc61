"""CatBoost's JSON, for models of numbers and one-hot categories."""

import json
import sys
import tempfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import expit

from pwl_export.errors import require
from pwl_export.importing.ensemble import Ensemble, Known, SourceTree, Test, check_size
from pwl_export.importing.libraries.outputs import said
from pwl_export.importing.libraries.running import elsewhere
from pwl_export.importing.libraries.versions import unknown_fields, untested, version_in
from pwl_export.importing.links import Link
from pwl_export.importing.source import OR_DISTIL, Said, Source, refusal, unknown_objective
from pwl_export.model.labels import check_labels, spare_label
from pwl_export.model.limits import Array

_LINKS = {
    "Logloss": "softmax",
    "CrossEntropy": "softmax",
    "Focal": "softmax",
    "MultiClass": "softmax",
    "MultiClassOneVsAll": "sigmoids",
}
_DEEPEST = 16
_SPLIT_FIELDS = "border cat_feature_index float_feature_index split_index split_type value"
_NODE_FIELDS = "left right split value weight"
_FIELDS = {
    "": "features_info model_info oblivious_trees scale_and_bias trees",
    "categorical_features": "feature_id feature_index feature_name flat_feature_index values",
    "cat_features_hash": "hash value",
    "float_features": "borders feature_id feature_index feature_name flat_feature_index has_nans nan_value_treatment",
    "features_info": "cat_features_hash categorical_features float_features",
    "oblivious_trees": "leaf_values leaf_weights splits",
    "splits": _SPLIT_FIELDS,
    "split": _SPLIT_FIELDS,
    "trees": _NODE_FIELDS,
    "left": _NODE_FIELDS,
    "right": _NODE_FIELDS,
}


def from_object(given: Any) -> Source:
    def hashes(words: list[str]) -> dict[int, str]:
        """CatBoost saves the hashes of the words in a pool beside the model."""
        coded = given.get_cat_feature_indices()
        rows = [[word if at in coded else 0 for at in range(len(given.feature_names_))] for word in words]
        pool = sys.modules["catboost"].Pool(rows, cat_features=coded, feature_names=given.feature_names_)
        return _saved_words(json.loads(_saved(given, pool)))

    return from_file(_saved(given), hasattr(given, "predict_proba"), hashes)


def _saved(given: Any, pool: Any = None) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        given.save_model(str(path := Path(folder) / "model.json"), format="json", pool=pool)
        return path.read_bytes()


def _saved_words(document: dict[str, Any]) -> dict[int, str]:
    return {one["hash"] % 2**32: str(one["value"]) for one in document["features_info"].get("cat_features_hash", ())}


def _link(loss: str) -> Link:
    if loss in ("MultiLogloss", "MultiCrossEntropy"):
        raise refusal("CatBoost", "it is multilabel, and a model gives one class a row")
    if "UserDefined" in loss:
        return Link("softmax")
    if loss not in _LINKS:
        raise unknown_objective("CatBoost", loss)
    return Link(_LINKS[loss])


def from_file(
    content: bytes, is_classifier: bool = False, hashes: Callable[[list[str]], dict[int, str]] | None = None
) -> Source:
    """`hashes` gives each of some words by its hash, where the file does not."""
    document = json.loads(content)
    info, columns = document["model_info"], document["features_info"]
    link = _link(loss := info["params"]["loss_function"]["type"])
    if any(kind not in _FIELDS["features_info"].split() and listed for kind, listed in columns.items()):
        advice = f"train it with a one_hot_max_size that covers every category, or {OR_DISTIL}"
        raise refusal("CatBoost", f"it turns categories or text into statistics of the label; {advice}")
    floats, (scale, biases) = columns.get("float_features", []), document.get("scale_and_bias", [1, [0]])
    coded = columns.get("categorical_features", [])
    inputs = sorted([*floats, *coded], key=lambda column: column["flat_feature_index"])
    saved = _saved_words(document)
    wanted = {int(one["flat_feature_index"]): [value % 2**32 for value in one.get("values", ())] for one in coded}
    levels: dict[int, list[Any]] = {}
    outputs = len(biases := np.atleast_1d(np.array(biases, dtype=np.float64)))

    def test(split: dict[str, Any]) -> Test:
        if "cat_feature_index" in split:
            column = coded[split["cat_feature_index"]]
            codes = frozenset([column["values"].index(split["value"])])
            return Test(int(column["flat_feature_index"]), 0, True, codes=codes, codes_go_left=False)
        column = floats[split["float_feature_index"]]
        with np.errstate(over="ignore"):
            border = float(np.float32(split["border"]))
        return Test(int(column["flat_feature_index"]), border, column["nan_value_treatment"] != "AsTrue")

    def find_levels(known: list[Known]) -> dict[int, list[Any]]:
        """A category's code is its place among those that the trees test."""
        found = {}
        for at, own in wanted.items():
            name, is_text = inputs[at].get("feature_id") or f"column {at + 1}", known[at].is_text
            spelt = [str(value) if is_text else f"{float(value):.0f}" for value in known[at].values]
            words = hashes(spelt or [""]) if hashes else saved
            if not words.keys() >= set(own):
                advice = "give rows that hold every category" if hashes else "save it with `pool=` and its rows"
                raise refusal("CatBoost", f"it keeps a category of {name!r} only as a hash; {advice}")
            levels[at] = [words[value] for value in own]
            if not (is_text or all(word.removeprefix("-").isdecimal() for word in levels[at])):
                raise refusal("CatBoost", f"its categories of {name!r} are text, but the rows hold numbers there")
            # A column that no tree tests still holds categories.
            found[at] = [word if is_text else int(word) for word in levels[at]] or [0]
        return found

    def laid_out(tree: dict[str, Any]) -> SourceTree:
        tests, left, right, values = _oblivious(tree, outputs) if "leaf_values" in tree else _nested(tree, outputs)
        own = scale * np.array(values, dtype=np.float64).reshape(-1, outputs)
        by_node = {at: test(split) for at, split in tests.items()}
        return SourceTree(by_node, left, right, own if outputs > 1 else own[:, 0], None if outputs > 1 else 1)

    check_size(
        "CatBoost", sum(len(tree["leaf_values"]) // outputs - 1 for tree in document.get("oblivious_trees", ())), 0
    )
    trees = list(map(laid_out, document.get("oblivious_trees") or document["trees"]))
    head, count = Ensemble(trees, biases if outputs > 1 else np.r_[0, biases], np.float32), max(2, outputs)
    head.check(len(inputs))
    require(
        [one["flat_feature_index"] for one in inputs] == list(range(len(inputs))), "its columns do not fit together"
    )
    names = [str(column.get("feature_id", "")) for column in inputs]
    threshold = float(info.get("binclass_probability_threshold", 0.5))
    if threshold != 0.5 and count == 2:
        link = replace(link, is_second=lambda leads: expit(leads) > threshold)
    is_named = all(names) and not all(map(str.isdecimal, names))
    classes, places = _classes(info.get("class_params", {}), count)
    version = version_in(info.get("catboost_version_info", "").partition("tags/")[2])

    def run(numbers: Array) -> Said | None:
        probabilities = elsewhere("catboost", content, _spelt(numbers, levels), version)
        if probabilities is None:
            return None
        probabilities = probabilities[:, places]
        return said(probabilities, count) if count > 2 else Said((probabilities[:, 1] > threshold) * 1, probabilities)

    return Source(
        "CatBoost",
        replace(head, find_levels=find_levels if coded else None),
        link,
        classes,
        len(inputs),
        names if is_named else (),
        run,
        untested=untested("CatBoost", version),
        unknown_fields=unknown_fields(document, _FIELDS),
        keeps_run=bool(coded),  # its own predict takes no missing category, and no float as one
        is_unsure="UserDefined" in loss and not is_classifier,
    )


def _spelt(numbers: Array, levels: dict[int, list[Any]]) -> Array:
    """Return the rows with each code as its word, and with a word that no tree tests for any other category."""
    rows = numbers.astype(object) if levels else numbers
    for at, words in levels.items():
        codes = np.nan_to_num(numbers[:, at], nan=-1).astype(np.int64).clip(-1, len(words))
        rows[:, at] = np.array([*words, spare_label([*words, ""])], dtype=object)[codes]
    return rows


def _classes(parameters: dict[str, Any], count: int) -> tuple[tuple[Any, ...], list[int]]:
    """Return the class of each score, and its place among the declared classes, of which training may lack some."""
    kinds: dict[str, Any] = {"Integer": int, "Float": float, "Boolean": lambda name: str(name).lower() in ("true", "1")}
    names = list(map(kinds.get(parameters.get("class_label_type", ""), str), parameters.get("class_names", ())))
    places = list(map(int, parameters.get("class_to_label") or range(count)))
    require(len(places) == count and min(places) >= 0, "its classes do not fit its scores")
    classes = tuple(names[place] for place in places) if names else tuple(places)
    check_labels(classes, None)
    return classes, places


def _oblivious(tree: dict[str, Any], outputs: int) -> tuple[dict[int, Any], list[int], list[int], list[float]]:
    """Every node at one depth makes the same test. The last split gives the highest bit of the leaf's number."""
    splits = (tree["splits"] or [])[::-1]
    require(
        len(splits) <= _DEEPEST and len(tree["leaf_values"]) == outputs << len(splits), "a tree's leaves do not fit it"
    )
    nodes = range(2 ** len(splits) - 1)
    tests = {at: splits[(at + 1).bit_length() - 1] for at in nodes}
    return (
        tests,
        [2 * at + 1 for at in nodes],
        [2 * at + 2 for at in nodes],
        [0] * outputs * len(nodes) + tree["leaf_values"],
    )


def _nested(tree: dict[str, Any], outputs: int) -> tuple[dict[int, Any], list[int], list[int], list[float]]:
    nodes, tests, left, values = [tree], {}, [], []
    for at, node in enumerate(nodes):
        left.append(len(nodes))
        values += np.broadcast_to(node.get("value", 0), outputs).tolist()
        if "split" in node:
            tests[at] = node["split"]
            nodes += [node["left"], node["right"]]
    return tests, left, [at + 1 for at in left], values
