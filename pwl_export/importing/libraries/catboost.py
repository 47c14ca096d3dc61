"""CatBoost's JSON, for models of numeric columns."""

import json
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import expit

from pwl_export.errors import require
from pwl_export.importing.ensemble import Ensemble, SourceTree, Test, check_size
from pwl_export.importing.libraries.outputs import said
from pwl_export.importing.libraries.running import elsewhere
from pwl_export.importing.libraries.versions import unknown_fields, untested, version_in
from pwl_export.importing.links import Link
from pwl_export.importing.source import OR_DISTIL, Said, Source, refusal, unknown_objective
from pwl_export.model.labels import check_labels
from pwl_export.model.limits import Array

_LINKS = {
    "Logloss": "softmax",
    "CrossEntropy": "softmax",
    "Focal": "softmax",
    "MultiClass": "softmax",
    "MultiClassOneVsAll": "sigmoids",
}
_DEEPEST = 16
_SPLIT_FIELDS = "border float_feature_index split_index split_type"
_NODE_FIELDS = "left right split value weight"
_FIELDS = {
    "": "features_info model_info oblivious_trees scale_and_bias trees",
    "float_features": "borders feature_id feature_index flat_feature_index has_nans nan_value_treatment",
    "features_info": "float_features",
    "oblivious_trees": "leaf_values leaf_weights splits",
    "splits": _SPLIT_FIELDS,
    "split": _SPLIT_FIELDS,
    "trees": _NODE_FIELDS,
    "left": _NODE_FIELDS,
    "right": _NODE_FIELDS,
}


def from_object(given: Any) -> Source:
    with tempfile.TemporaryDirectory() as folder:
        given.save_model(str(path := Path(folder) / "model.json"), format="json")
        return from_file(path.read_bytes(), is_classifier=hasattr(given, "predict_proba"))


def _link(loss: str, is_classifier: bool) -> Link:
    if loss in ("MultiLogloss", "MultiCrossEntropy"):
        raise refusal("CatBoost", "it is multilabel, and a model gives one class a row")
    if "UserDefined" in loss:
        if is_classifier:
            return Link("softmax")
        cause = "it was trained with a custom loss, so it does not say whether it gives classes"
        raise refusal("CatBoost", f"{cause}; if it does, load it as a CatBoostClassifier and import that in Python")
    if loss not in _LINKS:
        raise unknown_objective("CatBoost", loss)
    return Link(_LINKS[loss])


def from_file(content: bytes, is_classifier: bool = False) -> Source:
    document = json.loads(content)
    info, columns = document["model_info"], document["features_info"]
    link = _link(info["params"]["loss_function"]["type"], is_classifier)
    if any(kind != "float_features" and listed for kind, listed in columns.items()):
        advice = f"encode them in a pipeline before it, or {OR_DISTIL}"
        raise refusal("CatBoost", f"it has categories or text, which it keeps only as hashes; {advice}")
    floats, (scale, biases) = columns["float_features"], document.get("scale_and_bias", [1, [0]])
    outputs = len(biases := np.atleast_1d(np.array(biases, dtype=np.float64)))

    def test(split: dict[str, Any]) -> Test:
        column = floats[split["float_feature_index"]]
        with np.errstate(over="ignore"):
            border = float(np.float32(split["border"]))
        return Test(int(column["flat_feature_index"]), border, column["nan_value_treatment"] != "AsTrue")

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
    head.check(len(floats))
    names = [str(column.get("feature_id", "")) for column in floats]
    threshold = float(info.get("binclass_probability_threshold", 0.5))
    if threshold != 0.5 and count == 2:
        link = replace(link, is_second=lambda leads: expit(leads) > threshold)
    is_named = all(names) and not all(map(str.isdecimal, names))
    classes, places = _classes(info.get("class_params", {}), count)
    version = version_in(info.get("catboost_version_info", "").partition("tags/")[2])

    def run(numbers: Array) -> Said | None:
        probabilities = elsewhere("catboost", content, numbers, version)
        if probabilities is None:
            return None
        probabilities = probabilities[:, places]
        return said(probabilities, count) if count > 2 else Said((probabilities[:, 1] > threshold) * 1, probabilities)

    return Source(
        "CatBoost",
        head,
        link,
        classes,
        len(floats),
        names if is_named else (),
        run,
        untested=untested("CatBoost", version),
        unknown_fields=unknown_fields(document, _FIELDS),
    )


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
