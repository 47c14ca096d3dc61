"""ONNX's own classifiers, `TreeEnsembleClassifier` and `LinearClassifier`, as converters write them.

How scores become a label and probabilities differs from one converter to the next. So each known way is tried against
what onnxruntime gives.
"""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from pwl_export.errors import require
from pwl_export.importing.ensemble import Ensemble, SourceTree, Test, check_size
from pwl_export.importing.libraries.onnx_running import runner_of
from pwl_export.importing.links import Link
from pwl_export.importing.networks import Network
from pwl_export.importing.source import OR_DISTIL, Said, Source
from pwl_export.model import Label
from pwl_export.model.labels import check_labels
from pwl_export.model.limits import Array

_TRIED_ROWS = 200
_HALF_AND_LEAD = Link("curve", curve=lambda leads: np.clip(0.5 + leads, 0, 1))
_LINKS_OF_TWO = (Link("softmax"), Link("softmax", 0.5), _HALF_AND_LEAD)
_LINKS_OF_MORE = tuple(map(Link, ("softmax", "sigmoid shares", "sigmoids", "shares")))


class _Front:
    """The nodes before the trees, which onnxruntime runs as a step."""

    def __init__(self, proto: Any, given: Any, tensor: str) -> None:
        before = onnx.ModelProto()
        before.CopyFrom(proto)
        del before.graph.output[:]
        before.graph.output.add().name = tensor
        self._run = runner_of(before, given)

    def transform(self, X: Any) -> Array:
        return np.asarray(self._run(X)[0], dtype=np.float64)


def options_of(node: Any) -> dict[str, Any]:
    """Return a node's attributes, with those that are given as tensors under their plain names."""
    options = {}
    for one in node.attribute:
        value = helper.get_attribute_value(one)
        is_tensor = isinstance(value, onnx.TensorProto)
        options[one.name.removesuffix("_as_tensor")] = numpy_helper.to_array(value).tolist() if is_tensor else value
    return options


def trees_source(proto: Any, node: Any, given: Any, width: int) -> Source:
    options, classes = options_of(node), _classes(node)
    is_single = len(classes) == 2 and len(set(options["class_ids"])) == 1
    bases = np.array(options.get("base_values") or [0], dtype=np.float64)
    starts = np.r_[0, bases[0]] if is_single else np.broadcast_to(bases, len(classes))
    check_size("ONNX", len(options["nodes_nodeids"]) // 2, len(options["class_ids"]))
    is_double = given.type.tensor_type.elem_type == onnx.TensorProto.DOUBLE
    front = None if node.input[0] == given.name else _Front(proto, given, node.input[0])
    trees = _trees(options, 1 if is_single else len(classes))
    head = Ensemble(trees, starts, np.float64 if is_double else np.float32, front=front)

    rng = np.random.default_rng(0)
    rows = _random_rows(width)
    for at, tests in head.tests.items() if not front else ():
        require(0 <= at < width, "a tree's branches do not fit together")
        rows[:, at] += rng.choice([test.threshold for test in tests], _TRIED_ROWS).clip(-1e30, 1e30)
    inputs = front.transform(rows) if front else rows
    head.check(inputs.shape[1])
    run = _running(proto, given, classes)
    said = run(rows)
    if is_single:  # a share of votes is cut at a half, and log-odds at zero
        heads = [head, replace(head, starts=head.starts - [0, 0.5])]
        heads = heads[::-1] if min(options["class_weights"]) >= 0 else heads
        head = max(heads, key=lambda one: np.sum(one.scores(inputs).argmax(axis=1) == said.classes))
    scores = head.scores(inputs)
    link = _link(scores[:, 1:] - scores[:, :1] if len(classes) == 2 else scores, said)
    return Source("ONNX trees", head, link, classes, width, run=run, runs_on_inputs=False)


def linear_source(proto: Any, node: Any, given: Any, weights: Array, biases: Array) -> Source:
    """`weights` and `biases` give the node's scores from the graph's input."""
    classes = _classes(node)
    if len(biases) == 2:
        weights, biases = np.diff(weights, axis=1), np.diff(biases)
    require(len(biases) == (len(classes) if len(classes) > 2 else 1), "its weights do not fit its classes")
    network, run = Network([(weights, biases)]), _running(proto, given, classes)
    # Small steps from a point where the scores are nearly equal, so that no probability is all but 0 or 1.
    rows = _random_rows(len(weights)) / (np.abs(weights).max(axis=1) * len(weights) + 1e-9)
    rows += np.linalg.lstsq(weights.T, -biases, rcond=None)[0]
    link = _link(network.values(rows.astype(np.float32)), run(rows))
    return Source("ONNX linear model", network, link, classes, len(weights), run=run)


def _random_rows(width: int) -> Array:
    return np.asarray(np.random.default_rng(0).normal(size=(_TRIED_ROWS, width)))


def _classes(node: Any) -> tuple[Label, ...]:
    options = options_of(node)
    words = [word.decode() for word in options.get("classlabels_strings", ())]
    classes = tuple(words or options.get("classlabels_ints") or options["classlabels_int64s"])
    check_labels(classes, None)
    return classes


def _running(proto: Any, given: Any, classes: tuple[Label, ...]) -> Callable[[Any], Said]:
    """Return what gives the graph's own answers. Its first output is the label, and any second the probabilities."""
    run, positions = runner_of(proto, given), {label: at for at, label in enumerate(classes)}

    def said(X: Any) -> Said:
        labels, *more = run(X)
        require(np.size(labels) == len(X) and np.asarray(labels).dtype.kind != "f", "its first output is not the label")
        found = np.array([positions.get(label, len(classes)) for label in np.ravel(labels).tolist()])
        if more and isinstance(more[0], list):  # of dictionaries, from ZipMap
            more = [np.array([[row[label] for label in classes] for row in more[0]])]
        return Said(found, more[0] if more and more[0].shape == (len(X), len(classes)) else None)

    return said


def _link(scores: Array, said: Said) -> Link:
    """Return the link that gives the graph's probabilities, or none if it has only scores."""
    if said.probabilities is None:
        return Link()
    for link in _LINKS_OF_TWO if scores.shape[1] == 1 else _LINKS_OF_MORE:
        with np.errstate(all="ignore"):
            if np.allclose(link.probabilities(scores), said.probabilities, atol=1e-3):
                return link
    return Link()


def _trees(options: dict[str, Any], outputs: int) -> list[SourceTree]:
    nodes = defaultdict[int, dict[int, int]](dict)  # for each tree, where each of its nodes is in the lists
    for at, (tree, node) in enumerate(zip(options["nodes_treeids"], options["nodes_nodeids"], strict=True)):
        nodes[tree][node] = at
    values = np.zeros((len(options["nodes_nodeids"]), outputs))
    leaves = zip(*(options[f"class_{part}"] for part in ("treeids", "nodeids", "ids", "weights")), strict=True)
    for tree, node, owner, weight in leaves:
        values[nodes[tree][node], owner if outputs > 1 else 0] += weight
    trees = []
    for own in nodes.values():
        places = {node: place for place, node in enumerate(own)}
        tests, left, right = {}, [0] * len(own), [0] * len(own)
        for place, at in enumerate(own.values()):
            if options["nodes_modes"][at] != b"LEAF":
                tests[place], is_true_left = _test(options, at)
                ways = [places[options[f"nodes_{way}nodeids"][at]] for way in ("true", "false")]
                left[place], right[place] = ways if is_true_left else ways[::-1]
        points = values[list(own.values())]
        served = np.flatnonzero(points.any(axis=0))
        if outputs > 1 and len(served) != 1:
            trees.append(SourceTree(tests, left, right, points, None))
        else:
            trees.append(SourceTree(tests, left, right, points.sum(axis=1), int(served[0]) if outputs > 1 else 1))
    return trees


def _test(options: dict[str, Any], at: int) -> tuple[Test, bool]:
    """Return a node's test, and whether the rows for which its comparison holds go left."""
    mode = options["nodes_modes"][at].decode().removeprefix("BRANCH_")
    feature, value = options["nodes_featureids"][at], options["nodes_values"][at]
    tracks = options.get("nodes_missing_value_tracks_true")
    missing_is_true, is_true_left = bool(tracks and tracks[at]) or mode == "NEQ", mode in ("LEQ", "LT", "EQ")
    if mode in ("EQ", "NEQ"):
        require(value % 1 == 0, f"a tree tests for the value {value:g}, which is no category's code; {OR_DISTIL}")
        return Test(feature, 0, missing_is_true == is_true_left, codes=frozenset([int(value)])), is_true_left
    threshold = {"LEQ": value, "GT": value, "LT": np.nextafter(value, -np.inf), "GTE": np.nextafter(value, -np.inf)}
    return Test(feature, float(threshold[mode]), missing_is_true == is_true_left), is_true_left
