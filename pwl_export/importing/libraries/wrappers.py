"""scikit-learn's wrappers that change a classifier's probabilities or its threshold. `read` takes what is inside."""

import copy
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.metaestimators import available_if

from pwl_export.importing.links import Link
from pwl_export.importing.source import OR_DISTIL, Source, refusal
from pwl_export.model.limits import Array

_SLACK = 1e-9  # a forest's share of votes may equal the threshold, but for rounding


def thresholded(wrapper: Any, read: Callable[[Any], Source]) -> Source:
    source = read(inner := getattr(wrapper, "estimator_", wrapper.estimator))
    uses_probabilities = wrapper.response_method != "decision_function" and hasattr(inner, "predict_proba")
    respond = _response(wrapper, source, uses_probabilities, inner)
    threshold = wrapper.best_threshold_ if hasattr(wrapper, "best_threshold_") else wrapper.threshold
    threshold = 0.5 * uses_probabilities if threshold == "auto" else threshold
    positive = wrapper._curve_scorer._get_pos_label() if hasattr(wrapper, "best_threshold_") else wrapper.pos_label

    def is_second(leads: Array) -> Array:
        if positive is None or positive == inner.classes_[1]:
            return np.asarray(respond(leads) >= threshold - _SLACK)
        return np.asarray(uses_probabilities - respond(leads) < threshold - _SLACK)

    return replace(source, link=replace(source.link, is_second=is_second))


def calibrated(wrapper: Any, read: Callable[[Any], Source]) -> Source:
    if (count := len(wrapper.calibrated_classifiers_)) > 1:
        raise refusal(wrapper, f"it averages {count} calibrated models; fit it with ensemble=False, or {OR_DISTIL}")
    fitted = wrapper.calibrated_classifiers_[0]
    source = read(fitted.estimator)
    # What the calibrators are fed differs between versions of scikit-learn, so its own code is run on given scores.
    on_scores = copy.copy(fitted)
    on_scores.estimator = _GivenScores(wrapper, fitted.estimator, source.link)
    if len(wrapper.classes_) > 2:
        return _calibrated_scores(wrapper, source, on_scores)

    def curve(leads: Array) -> Array:
        return np.asarray(on_scores.predict_proba(np.reshape(leads, (-1, 1)))[:, 1]).reshape(np.shape(leads))

    if curve(np.array([-1e6]))[0] > curve(np.array([1e6]))[0]:
        raise refusal(wrapper, f"its calibration turns the classifier's order around; {OR_DISTIL}")
    return replace(source, link=Link("curve", curve=curve, is_second=lambda leads: curve(leads) > 0.5))


def _calibrated_scores(wrapper: Any, source: Source, on_scores: Any) -> Source:
    """Among more than two classes, find the link that gives the wrapper's probabilities."""
    scores = np.random.default_rng(0).dirichlet(np.ones(len(wrapper.classes_)), 20)
    scores = scores / source.link.scale if source.link.kind == "shares" else 4 * scores - 1
    wanted = on_scores.predict_proba(scores)
    if wrapper.method == "temperature" and source.link.kind == "softmax":
        link = Link("softmax", source.link.scale * float(on_scores.calibrators[0].beta_))
        if np.allclose(link.probabilities(scores), wanted, atol=1e-6):
            return replace(source, link=link)
    if wrapper.method == "sigmoid":
        factors, shifts = -np.array([(one.a_, one.b_) for one in on_scores.calibrators], dtype=np.float64).T
        link = Link("sigmoid shares")
        for scale in (1, source.link.scale):
            if np.allclose(link.probabilities(scores * scale * factors + shifts), wanted, atol=1e-6):
                return replace(source, head=source.head.rescaled(factors * scale, shifts), link=link)
    cause = f"among more than two classes, its {wrapper.method} calibration of {source.name} cannot be followed"
    raise refusal(wrapper, f"{cause}; import the classifier inside it with from_sklearn and labels, or {OR_DISTIL}")


class _GivenScores(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A stand-in for a classifier, whose rows are that classifier's scores. Of two classes, a row is one lead."""

    def __init__(self, wrapper: Any, inner: Any, link: Link) -> None:
        self.wrapper = wrapper
        self.inner = inner
        self.link = link
        self.classes_ = np.asarray(inner.classes_)

    @available_if(lambda self: hasattr(self.inner, "decision_function"))  # type: ignore[untyped-decorator]
    def decision_function(self, scores: Array) -> Array:
        return scores[:, 0] if scores.shape[1] == 1 else scores

    @available_if(lambda self: hasattr(self.inner, "predict_proba"))  # type: ignore[untyped-decorator]
    def predict_proba(self, scores: Array) -> Array:
        _require_probabilities(self.wrapper, self.inner, self.link)
        return self.link.probabilities(scores)


def _require_probabilities(wrapper: Any, inner: Any, link: Link) -> None:
    if not link.kind:
        raise refusal(wrapper, f"the probabilities of its {type(inner).__name__} cannot be followed; {OR_DISTIL}")


def _response(wrapper: Any, source: Source, uses_probabilities: bool, inner: Any) -> Callable[[Array], Array]:
    """What the wrapper reads from its classifier, by the lead."""
    if uses_probabilities:
        _require_probabilities(wrapper, inner, source.link)
    return source.link.of_second if uses_probabilities else lambda leads: leads
