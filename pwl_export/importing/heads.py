"""Each classifier's own decision, as planes over its inputs and a rule."""

import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit, softmax
from sklearn import linear_model, multiclass
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.neighbors import NearestCentroid
from sklearn.pipeline import Pipeline
from sklearn.svm import SVC, LinearSVC, NuSVC

from pwl_export.importing.ensemble import SourceTree
from pwl_export.importing.links import Link
from pwl_export.importing.source import OR_DISTIL, refusal
from pwl_export.importing.steps import Trace
from pwl_export.model import Node, PlaneRule, Regions, Tree, Votes
from pwl_export.model.limits import Array
from pwl_export.train.optimisers.clusters import nearest_planes
from pwl_export.train.optimisers.codes import SIGN_OF_PLANE, decode, pairwise_code
from pwl_export.train.optimisers.descent import with_ones

_LINEAR = (
    LinearSVC,
    LinearDiscriminantAnalysis,
    linear_model.LogisticRegression,
    linear_model.LogisticRegressionCV,
    linear_model.Perceptron,
    linear_model.RidgeClassifier,
    linear_model.RidgeClassifierCV,
    linear_model.SGDClassifier,
)


class Head(NamedTuple):
    values: Callable[[Any], Array]  # from the classifier's inputs to the planes' values, shape (rows, planes)
    rule: PlaneRule

    @property
    def has_class_scores(self) -> bool:
        return isinstance(self.rule, Regions) and self.rule.is_argmax

    def rescaled(self, factors: Array, shifts: Array) -> "Head":
        if not self.has_class_scores:
            raise refusal("CalibratedClassifierCV", f"its classifier counts votes; {OR_DISTIL}")
        return self._replace(values=lambda X: self.values(X) * factors + shifts)

    def centred(self) -> "Head":
        """What all the classes share would waste bits."""

        def values(X: Any) -> Array:
            scores = self.values(X)
            return np.asarray(scores - scores.mean(axis=1, keepdims=True))

        return self._replace(values=values) if self.has_class_scores else self


def link_of(classifier: Any) -> Link:
    """Found by trying each on the classifier's own probabilities."""
    if not hasattr(classifier, "predict_proba") or not hasattr(classifier, "decision_function"):
        return Link()
    if type(classifier) is NearestCentroid and _has_equal_priors(classifier):
        return Link()  # its classes then come from plain distances, and its probabilities from other ones
    X = np.random.default_rng(0).normal(size=(40, classifier.n_features_in_)) * np.geomspace(1e-6, 10, 40)[:, None]
    with warnings.catch_warnings(action="ignore"):
        scores, probabilities = classifier.decision_function(X).reshape(len(X), -1), classifier.predict_proba(X)
        if scores.shape[1] == 1:
            huber = Link("curve", curve=lambda leads: np.clip(0.5 + leads / 2, 0, 1))
            tried = [
                (link, np.hstack([1 - link.of_second(scores), link.of_second(scores)]))
                for link in (Link("softmax"), huber)
            ]
        else:
            shares = expit(scores) / expit(scores).sum(axis=1, keepdims=True)
            tried = [(Link("softmax"), softmax(scores, axis=1)), (Link("sigmoid shares"), shares)]
    is_sound = np.isfinite(probabilities).all(axis=1)
    return next(
        (
            link
            for link, own in tried
            if own.shape == probabilities.shape
            and np.allclose(np.nan_to_num(own - probabilities)[is_sound], 0, atol=1e-5)
        ),
        Link(),
    )


def head_of(classifier: Any) -> Head:
    kind = type(classifier)
    if kind is NearestCentroid:
        return _centroids(classifier)
    if kind in (multiclass.OneVsRestClassifier, multiclass.OneVsOneClassifier, multiclass.OutputCodeClassifier):
        return _wrapper(classifier)
    _check_linear(classifier)
    classes = len(classifier.classes_)
    if kind in _LINEAR or classes == 2:
        return _largest(classifier.decision_function, classes)
    # libsvm counts votes and gives a tie to the first class, whatever decision_function would say.
    planes = np.column_stack([dense(classifier.coef_), classifier.intercept_])
    return Head(lambda X: with_ones(dense(X)) @ planes.T, _votes(pairwise_code(classes), classifier.break_ties))


def dense(X: Any) -> Array:
    return np.asarray(X.toarray() if hasattr(X, "toarray") else X, dtype=np.float64)


def _check_linear(classifier: Any) -> None:
    if type(classifier) in (SVC, NuSVC):
        if classifier.kernel != "linear":
            raise refusal(
                classifier, f"its kernel is {classifier.kernel!r}, and only a linear one gives planes; {OR_DISTIL}"
            )
    elif type(classifier) not in _LINEAR:
        raise refusal(classifier, f"it is not a linear classifier, trees or a ReLU network; {OR_DISTIL}")
    elif getattr(getattr(classifier, "_label_binarizer", None), "y_type_", "").startswith("multilabel"):
        raise refusal(classifier, "it is multilabel, and a model gives one class a row")


def _largest(function: Callable[[Any], Array], classes: int) -> Head:
    """The class with the largest function wins. Two classes need only the difference, and its sign."""

    def values(X: Any) -> Array:
        scores = np.asarray(function(X), dtype=np.float64).reshape(X.shape[0], -1)
        return scores[:, 1:] - scores[:, :1] if scores.shape[1] == 2 else scores

    return Head(values, SIGN_OF_PLANE if classes == 2 else Regions.argmax(np.arange(classes)))


def _votes(code: Array, break_ties: bool) -> PlaneRule:
    ones = np.ones(len(code), dtype=np.int64)
    return Votes(code, ones, 0 * ones, tiebreak_shift=0) if break_ties else decode(code, "hamming")


def _wrapper(wrapper: Any) -> Head:
    if getattr(wrapper, "multilabel_", False):
        raise refusal(wrapper, "it is multilabel, and a model gives one class a row")
    inner = wrapper.estimator
    for part in wrapper.estimators_:
        if type(part) is Pipeline:
            trace = Trace([part[:-1]], list(map(str, range(wrapper.n_features_in_))), (), has_trees=False)
            if trace.levels or trace.edges or trace.has_curves:
                raise refusal(wrapper, "put the encoder or the function before the wrapper, not inside it")
    _check_linear(inner[-1] if type(inner) is Pipeline else inner)
    classes = len(wrapper.classes_)

    def values(X: Any) -> Array:
        # Only OneVsRest hands its parts the caller's frame; the others hand them arrays.
        given = X if type(wrapper) is multiclass.OneVsRestClassifier else dense(X)
        return np.column_stack([np.ravel(part.decision_function(given)) for part in wrapper.estimators_])

    if type(wrapper) is multiclass.OutputCodeClassifier:  # the nearest code word has the largest code . g
        return _largest(lambda X: values(X) @ wrapper.code_book_.T, classes)
    if type(wrapper) is multiclass.OneVsOneClassifier and classes > 2:
        return Head(values, _votes(-pairwise_code(classes), break_ties=True))
    return _largest(values, classes)


def _centroids(classifier: Any) -> Head:
    if classifier.metric != "euclidean":
        raise refusal(classifier, f"its metric is {classifier.metric!r}, and only the euclidean one gives planes")
    classes = len(classifier.classes_)
    if _has_equal_priors(classifier):
        return _largest(lambda X: with_ones(dense(X)) @ nearest_planes(classifier.centroids_).T, classes)
    return _largest(classifier.decision_function, classes)


def _has_equal_priors(classifier: Any) -> bool:
    return bool(np.allclose(classifier.class_prior_, 1 / len(classifier.classes_)))


def oblique_head(tree: SourceTree) -> Head:
    """A lone tree that is behind a projection, or too deep for a forest, is a tree of planes."""
    splits, tests = list(tree.tests), list(tree.tests.values())
    if not splits:
        raise refusal("the tree", "it must have at least one split")
    if any(test.codes is not None for test in tests):
        raise refusal("the tree", f"it has categorical_features, and is very deep or behind a projection; {OR_DISTIL}")
    branch = ~(tree.values.argmax(axis=1) if tree.owner is None else (tree.values > 0) * 1)
    branch[splits] = np.arange(len(splits))
    nodes = (Node(at, int(branch[tree.left[node]]), int(branch[tree.right[node]])) for at, node in enumerate(splits))
    feature, threshold = [test.input for test in tests], np.array([test.threshold for test in tests])
    return Head(lambda X: dense(X)[:, feature] - threshold, Tree(tuple(nodes)))
