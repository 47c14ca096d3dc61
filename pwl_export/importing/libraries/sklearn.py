"""scikit-learn's trees, forests, boosters and networks, and the pipelines and wrappers around any classifier."""

import copy
import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn import ensemble
from sklearn.base import is_regressor
from sklearn.calibration import CalibratedClassifierCV
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import Pipeline
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.validation import check_is_fitted

from pwl_export.importing.ensemble import Ensemble, SourceTree, Test
from pwl_export.importing.heads import head_of, link_of
from pwl_export.importing.libraries import wrappers
from pwl_export.importing.links import Link
from pwl_export.importing.networks import Network
from pwl_export.importing.source import OR_DISTIL, Said, Source, not_a_classifier, refusal
from pwl_export.model.limits import Array
from pwl_export.train.estimator import PlaneClassifier

_NUMERIC_SPLIT, _BITSET_SPLIT, _HASH_SPLIT = range(3)


def unwrapped(estimator: Any, read: Callable[[Any], Source]) -> Source:
    """`read` takes the classifier at the core."""
    if not hasattr(estimator, "get_params"):  # a library's own booster
        return read(estimator)
    try:
        if not getattr(estimator, "is_fitted", lambda: True)():
            raise NotFittedError
        if not hasattr(estimator, "is_fitted"):
            check_is_fitted(estimator)
    except NotFittedError:
        raise refusal(estimator, "it is not fitted") from None
    inside = _held_pipeline(estimator) or estimator
    source = _core(inside, read)
    if not hasattr(estimator, "predict_proba") and not hasattr(estimator, "classes_"):
        return source
    if not len(inside.classes_):  # as with CatBoost's custom losses
        return source
    classes = tuple(np.array(np.asarray(inside.classes_).tolist()).tolist())
    scored = list(range(len(classes)))
    if len(source.classes) < len(classes) and set(source.classes) <= set(classes):
        # CatBoost also lists the classes that were declared and that training lacked.
        scored = [classes.index(label) for label in source.classes]
        classes = source.classes
    if source.keeps_run:
        return replace(source, classes=classes, is_unsure=False)
    positions = {str(label): at for at, label in enumerate(classes)}

    def run(X: Any) -> Said:
        with warnings.catch_warnings(action="ignore"):  # about the unseen categories that are tried on purpose
            labels = np.ravel(estimator.predict(copy.copy(X))).tolist()  # a step may work in place
            has_probabilities = source.link.kind and hasattr(estimator, "predict_proba")
            found = np.array([classes.index(one) if one in classes else positions[str(one)] for one in labels])
            if not has_probabilities:
                return Said(found, None)
            return Said(found, np.asarray(estimator.predict_proba(copy.copy(X)))[:, scored])

    return replace(source, classes=classes, run=run, runs_on_inputs=False)


def _held_pipeline(estimator: Any) -> Pipeline | None:
    """Another library's estimator may be one transformer before one classifier, as optbinning's scorecard is.

    That is a guess, which the comparison with the estimator's own answers puts to the test.
    """
    fitted = [part for name, part in vars(estimator).items() if name.endswith("_") and hasattr(part, "get_params")]
    classifiers = [part for part in fitted if hasattr(part, "classes_")]
    steps = [part for part in fitted if hasattr(part, "transform") and not hasattr(part, "classes_")]
    if type(estimator).__module__.startswith("sklearn.") or not len(steps) == len(classifiers) == 1:
        return None
    return Pipeline([("step", steps[0]), ("classifier", classifiers[0])])


def _core(estimator: Any, read: Callable[[Any], Source]) -> Source:
    if isinstance(estimator, Pipeline):
        *before, last = (step for _, step in estimator.steps)
        # A resampler acts only in training.
        steps = [step for step in before if step not in (None, "passthrough") and not hasattr(step, "fit_resample")]
        source = _core(last, read)
        sized = next((step for step in steps if hasattr(step, "n_features_in_")), None)
        shape = (
            {"width": sized.n_features_in_, "names": list(getattr(sized, "feature_names_in_", ()))}
            if sized is not None
            else {}
        )
        return replace(source, steps=[*steps, *source.steps], **shape)
    if isinstance(estimator, CalibratedClassifierCV):
        return wrappers.calibrated(estimator, lambda inner: _core(inner, read))
    if isinstance(estimator, FixedThresholdClassifier | TunedThresholdClassifierCV):
        return wrappers.thresholded(estimator, lambda inner: _core(inner, read))
    if hasattr(estimator, "best_estimator_") or type(estimator).__name__ == "FrozenEstimator":
        return _core(
            estimator.estimator if type(estimator).__name__ == "FrozenEstimator" else estimator.best_estimator_, read
        )
    if isinstance(estimator, PlaneClassifier):
        raise refusal(estimator, "it scales and encodes columns itself; fit it on the raw rows and take its model_")
    return read(estimator)


def from_object(classifier: Any) -> Source:
    if not hasattr(classifier, "get_params"):
        raise refusal(classifier, "it is not a scikit-learn estimator, a booster, an ONNX graph or the path of a model")
    if hasattr(classifier, "__sklearn_tags__") and is_regressor(classifier):
        raise not_a_classifier(classifier)
    if getattr(classifier, "n_outputs_", 1) > 1 and not isinstance(classifier, MLPClassifier):
        raise refusal(classifier, "it has several outputs, and a model gives one class a row")
    if isinstance(classifier, ensemble.VotingClassifier):
        raise refusal(classifier, f"it averages the answers of several models, which no single rule does; {OR_DISTIL}")
    if isinstance(classifier, DecisionTreeClassifier | ensemble.RandomForestClassifier | ensemble.ExtraTreesClassifier):
        head, link = _averaged(classifier)
    elif isinstance(classifier, ensemble.BaggingClassifier):
        head, link = _bagged(classifier)
    elif isinstance(classifier, ensemble.AdaBoostClassifier):
        head, link = _weighted_vote(classifier)
    elif isinstance(classifier, ensemble.GradientBoostingClassifier):
        head, link = _boosted(classifier), Link("softmax", 2 if classifier.loss == "exponential" else 1)
    elif isinstance(classifier, ensemble.HistGradientBoostingClassifier):
        head, link = _histogram_boosted(classifier), Link("softmax")
    elif isinstance(classifier, MLPClassifier):
        head, link = _network(classifier), Link("softmax")
    else:
        head, link = head_of(classifier), link_of(classifier)
    if isinstance(head, Ensemble):
        head.check(classifier.n_features_in_)
    names, classes = list(getattr(classifier, "feature_names_in_", ())), tuple(range(len(classifier.classes_)))
    return Source(f"sklearn {type(classifier).__name__}", head, link, classes, classifier.n_features_in_, names)


def _tree(tree: Any, values: Array, owner: int | None) -> SourceTree:
    splits = np.flatnonzero(tree.children_left >= 0)
    columns = (one[splits].tolist() for one in (tree.feature, tree.threshold, tree.missing_go_to_left > 0))
    tests = dict(zip(splits.tolist(), map(Test, *columns), strict=True))
    return SourceTree(tests, tree.children_left.tolist(), tree.children_right.tolist(), values, owner)


def _with_categories(tree: SourceTree, fitted: Any, counts: Array) -> SourceTree:
    """Return the tree on its preprocessor's outputs, where the categories are codes and come first.

    `counts` has each column's number of categories, or -1 for a column of numbers.
    """
    places = np.argsort(np.argsort(counts < 0, kind="stable"))
    nodes = fitted.__getstate__()["nodes"]
    tests = {}
    for at, test in tree.tests.items():
        tests[at] = test._replace(input=int(places[test.input]))
        if nodes["split_kind"][at] != _NUMERIC_SPLIT:
            codes = _left_codes(nodes["split_kind"][at], nodes["left_cat_bitset"][at], counts[test.input])
            tests[at] = tests[at]._replace(threshold=0, codes=codes)
    return tree._replace(tests=tests)


def _left_codes(kind: int, words: Array, count: int) -> frozenset[int]:
    if kind == _BITSET_SPLIT:
        return _bitset(words)
    if kind != _HASH_SPLIT:
        raise refusal("the tree", f"its categorical_features have a kind of split that is not known; {OR_DISTIL}")
    # A random split hashes each code with a seed, by the mixer "lowbias32", and takes the lowest bit.
    hashes = np.arange(count, dtype=np.uint32) ^ words[0]
    hashes = (hashes ^ (hashes >> 16)) * np.uint32(0x7FEB352D)
    hashes = (hashes ^ (hashes >> 15)) * np.uint32(0x846CA68B)
    return frozenset(np.flatnonzero((hashes ^ (hashes >> 16)) & 1).tolist())


def _bitset(words: Array) -> frozenset[int]:
    bits = np.unpackbits(words.astype("<u4").view(np.uint8), bitorder="little")
    return frozenset(np.flatnonzero(bits).tolist())


def _averaged(classifier: Any) -> tuple[Any, Link]:
    members, count = getattr(classifier, "estimators_", [classifier]), len(classifier.classes_)
    trees = [_tree_of_shares(member.tree_, np.arange(count), count) for member in members]
    head = Ensemble(trees, np.zeros(count), np.float32, is_count=True)
    if getattr(classifier, "is_categorical_", None) is not None:
        counts = classifier._categorical_counts
        trees = [_with_categories(tree, member.tree_, counts) for tree, member in zip(trees, members, strict=True)]
        head = replace(head, trees=trees, front=classifier._preprocessor)
    return head, _mean_of(len(trees), count)


def _tree_of_shares(tree: Any, known: Array, count: int) -> SourceTree:
    """A leaf has a probability for each of `count` classes, of which it knows some. Of two, the difference will do."""
    shares = np.zeros((tree.node_count, count))
    shares[:, known] = tree.value[:, 0] / tree.value[:, 0].sum(axis=1, keepdims=True)
    return _tree(tree, shares[:, 1] - shares[:, 0], 1) if count == 2 else _tree(tree, shares, None)


def _mean_of(trees: int, classes: int) -> Link:
    if classes > 2:
        return Link("shares", 1 / trees)
    return Link("curve", curve=lambda leads: np.clip(0.5 + leads / (2 * trees), 0, 1))


def _members(classifier: Any) -> list[Any]:
    for member in classifier.estimators_:
        if not isinstance(member, DecisionTreeClassifier) or getattr(member, "is_categorical_", None) is not None:
            cause = f"its members must be single trees on numbers, and this {type(member).__name__} is not"
            raise refusal(classifier, f"{cause}; {OR_DISTIL}")
    return list(classifier.estimators_)


def _bagged(classifier: Any) -> tuple[Any, Link]:
    """Each tree has some of the inputs, and its sample may have lacked a class."""
    trees, count = [], len(classifier.classes_)
    for member, inputs in zip(_members(classifier), classifier.estimators_features_, strict=True):
        tree = _tree_of_shares(member.tree_, member.classes_.astype(np.int64), count)
        tests = {at: test._replace(input=int(inputs[test.input])) for at, test in tree.tests.items()}
        trees.append(tree._replace(tests=tests))
    return Ensemble(trees, np.zeros(count), np.float32, is_count=True), _mean_of(len(trees), count)


def _weighted_vote(classifier: Any) -> tuple[Any, Link]:
    """In AdaBoost, a tree gives its weight to one class, and takes it from the others in equal parts."""
    trees, count = [], len(classifier.classes_)
    weights = classifier.estimator_weights_ / classifier.estimator_weights_.sum()
    for member, weight in zip(_members(classifier), weights, strict=False):
        winners = member.classes_[member.tree_.value[:, 0].argmax(axis=1)]
        votes = np.where(winners[:, None] == classifier.classes_, weight, -weight / (count - 1))
        trees.append(_tree(member.tree_, 2 * votes[:, 1], 1) if count == 2 else _tree(member.tree_, votes, None))
    return Ensemble(trees, np.zeros(count), np.float32, takes_missing=False), Link("softmax", 1 / (count - 1))


def _boosted(classifier: Any) -> Ensemble:
    if classifier.init not in (None, "zero"):
        raise refusal(classifier, f"its init estimator gives each row another start; {OR_DISTIL}")
    outputs, rate = classifier.estimators_.shape[1], classifier.learning_rate
    trees = [
        _tree(member.tree_, rate * member.tree_.value[:, 0, 0], owner if outputs > 1 else 1)
        for members in classifier.estimators_
        for owner, member in enumerate(members)
    ]
    starts = classifier._raw_predict_init(np.zeros((1, classifier.n_features_in_), np.float32))[0]
    return Ensemble(trees, starts if outputs > 1 else np.r_[0, starts], np.float32, takes_missing=False)


def _histogram_boosted(classifier: Any) -> Ensemble:
    """Its own preprocessor encodes the categories, and moves them to the front."""

    def tree(predictor: Any, owner: int) -> SourceTree:
        nodes, tests = predictor.nodes, {}
        for at in np.flatnonzero(nodes["is_leaf"] == 0).tolist():
            node = nodes[at]
            tests[at] = Test(int(node["feature_idx"]), float(node["num_threshold"]), bool(node["missing_go_to_left"]))
            if node["is_categorical"]:
                codes = _bitset(predictor.raw_left_cat_bitsets[node["bitset_idx"]])
                tests[at] = tests[at]._replace(threshold=0, codes=codes)
        return SourceTree(tests, nodes["left"].tolist(), nodes["right"].tolist(), nodes["value"], owner)

    starts = np.ravel(classifier._baseline_prediction)
    trees = [
        tree(one, owner if len(starts) > 1 else 1) for ones in classifier._predictors for owner, one in enumerate(ones)
    ]
    return Ensemble(trees, starts if len(starts) > 1 else np.r_[0, starts], front=classifier._preprocessor)


def _network(classifier: Any) -> Network:
    if classifier.activation != "relu" and len(classifier.coefs_) > 1:
        raise refusal(
            classifier, f"its activation is {classifier.activation!r}, and only relu is piecewise linear; {OR_DISTIL}"
        )
    if classifier.out_activation_ == "logistic" and classifier.n_outputs_ > 1:
        raise refusal(classifier, "it is multilabel, and a model gives one class a row")
    pairs = zip(classifier.coefs_, classifier.intercepts_, strict=True)
    return Network([(weights.astype(np.float64), biases.astype(np.float64)) for weights, biases in pairs])
