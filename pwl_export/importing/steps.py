"""Following each raw column through a pipeline's steps, to find its levels and bins, and what is refused."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from sklearn import decomposition, impute, preprocessing
from sklearn.compose import ColumnTransformer
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.feature_selection import SelectorMixin
from sklearn.pipeline import FeatureUnion, Pipeline

from pwl_export.errors import InputError
from pwl_export.importing.following.taps import Origin, Splitter, Tap
from pwl_export.importing.own_steps import single_steps
from pwl_export.importing.source import OR_DISTIL, refusal
from pwl_export.model.cells import is_missing

_SCALERS = (
    preprocessing.StandardScaler,
    preprocessing.MinMaxScaler,
    preprocessing.MaxAbsScaler,
    preprocessing.RobustScaler,
)
_PROJECTIONS = (decomposition.PCA, decomposition.IncrementalPCA, decomposition.TruncatedSVD, LinearDiscriminantAnalysis)
_CURVES = (
    preprocessing.PowerTransformer,
    preprocessing.QuantileTransformer,
    preprocessing.SplineTransformer,
    preprocessing.Binarizer,
)
_ENCODERS = (preprocessing.OneHotEncoder, preprocessing.OrdinalEncoder, preprocessing.TargetEncoder)
_MIXERS = (
    "Normalizer",
    "PolynomialFeatures",
    "KNNImputer",
    "IterativeImputer",
)  # whose mixing one typical row may not show

# In place of a raw column: a function of numbers, or one of levels, bins or missing values alone.
_AMOUNT, _STEPWISE = -1, -2


class Projected(InputError):
    """Trees stand behind a step that mixes the columns linearly."""


class Trace:
    """For each raw column: the `levels` that an encoder knows, missing values too, and the `edges` of its bins.

    `amounts` are the columns that also go on as numbers. Before trees, a step may be anything that keeps the columns
    apart. Before planes, the steps must add up a function of each column. With `has_curves`, some of those may not
    be linear, and `changed_texts` are the columns of text that go through code which is no known encoder.
    """

    def __init__(self, steps: Sequence[Any], names: list[str], texts: Collection[int], has_trees: bool) -> None:
        self.levels, self.edges, self.amounts = dict[int, list[Any]](), dict[int, list[float]](), set[int]()
        self.has_hidden_bins = False  # whose edges are not known
        self.has_curves, self.changed_texts = False, set[int]()
        self._names = names
        self._texts, self._has_trees, sources = texts, has_trees, list(range(len(names)))
        with suppress(*[IndexError] * has_trees):  # a step of the user's own may add or drop columns unseen
            for step in steps:
                sources = self._through(step, sources)
        self.amounts.update(sources)
        for at in (self.levels.keys() | self.edges.keys()) & self.amounts if not has_trees else ():
            cause = f"column {names[at]!r} is both encoded and used as a number, and a model reads it in one way"
            raise refusal("the pipeline", f"{cause}; give it a copy under another name for one of the two")

    def _through(self, step: Any, sources: list[int]) -> list[int]:
        """For each of the step's outputs, the raw column that it still is."""
        kind = type(step)
        if step is None or isinstance(step, str) or (kind is preprocessing.FunctionTransformer and step.func is None):
            return [] if step == "drop" else sources
        if isinstance(step, Splitter):
            return [_STEPWISE if at is None else sources[at] for at in step.origins]
        if isinstance(tap := getattr(step, "transform", None), Tap) and tap.origins is not None:
            return [self._tapped(origin, sources) for origin in tap.origins]
        if isinstance(step, Pipeline):
            for _, inner in step.steps:
                sources = self._through(inner, sources)
            return sources
        if kind is FeatureUnion:
            return [source for _, inner in step.transformer_list for source in self._through(inner, sources)]
        if kind is ColumnTransformer:
            parts = (
                (inner, [sources[at] for at in _positions(step, chosen)]) for _, inner, chosen in step.transformers_
            )
            return [source for inner, own in parts if own for source in self._through(inner, own)]
        if isinstance(step, SelectorMixin):
            return [sources[at] for at in step.get_support(indices=True)]
        if kind in (impute.SimpleImputer, impute.MissingIndicator):
            return self._imputed(step, sources)
        if kind in (*_ENCODERS, preprocessing.KBinsDiscretizer):
            return self._encoded(step, sources)
        self._check(step)
        self.amounts.update(sources)
        self.has_curves |= kind in _CURVES or getattr(step, "clip", False) is True
        if kind in _PROJECTIONS or kind is preprocessing.SplineTransformer:
            return [_AMOUNT] * len(step.get_feature_names_out())
        return [source if source == _STEPWISE or source in self._texts else _AMOUNT for source in sources]

    def _tapped(self, origin: Origin, sources: list[int]) -> int:
        if origin.input is None:
            source = _AMOUNT if origin.derived is None else self._names.index(origin.derived)
        else:
            source = sources[origin.input]
        if origin.is_copy or source == _STEPWISE:
            return source
        self.amounts.add(source)
        if source in self._texts:
            self.changed_texts.add(source)
            return _STEPWISE
        self.has_curves = True
        return _AMOUNT

    def _check(self, step: Any) -> None:
        is_mixer = type(step).__name__ in _MIXERS and not isinstance(step.transform, Tap)
        if self._has_trees and (type(step) in _PROJECTIONS or is_mixer):
            error = refusal(step, f"it mixes the columns, and a forest reads each by itself; {OR_DISTIL}")
            raise Projected(str(error)) if type(step) in _PROJECTIONS else error
        if not self._has_trees and type(step) not in (*_SCALERS, *_PROJECTIONS, *_CURVES):
            cause = "before planes or a network, a step must be linear or work on each column by itself"
            raise refusal(step, f"{cause}, and this one is not known to; {OR_DISTIL}")

    def _imputed(self, step: Any, sources: list[int]) -> list[int]:
        if not is_missing(step.missing_values):
            if not self._has_trees:
                raise refusal(step, "before planes or a network, missing_values must be NaN")
            for source in (source for source in sources if not isinstance(step.missing_values, str)):
                self.edges.setdefault(source, []).append(step.missing_values)
        fills = zip(sources, getattr(step, "statistics_", ()), strict=False)
        kept = [source for source, fill in fills if step.keep_empty_features or not is_missing(fill)]
        indicator = getattr(step, "indicator_", step)
        return kept + [_STEPWISE] * len(getattr(indicator, "features_", ()))

    def _encoded(self, step: Any, sources: list[int]) -> list[int]:
        self.has_curves |= _AMOUNT in sources
        is_binned = hasattr(step, "bin_edges_")
        self.has_hidden_bins |= _AMOUNT in sources
        for source, own in zip(sources, step.bin_edges_ if is_binned else step.categories_, strict=False):
            if source >= 0:
                known = (self.edges if is_binned else self.levels).setdefault(source, [])
                known += (own[1:-1] if is_binned else own).tolist()
        return [_STEPWISE] * len(step.get_feature_names_out())


def encoded_levels(steps: Sequence[Any]) -> list[list[Any]]:
    """Return the levels of each column of every encoder within the steps, whichever raw column they stem from."""
    encoders = [step for step in single_steps(steps) if isinstance(step, _ENCODERS)]
    return [list(levels) for encoder in encoders for levels in getattr(encoder, "categories_", ())]


def _positions(step: Any, chosen: Any) -> list[int]:
    names = list(getattr(step, "feature_names_in_", ()))
    everything = np.arange(step.n_features_in_)
    if isinstance(chosen, slice):
        start = names.index(chosen.start) if isinstance(chosen.start, str) else chosen.start
        stop = names.index(chosen.stop) + 1 if isinstance(chosen.stop, str) else chosen.stop
        return list(everything[start : stop : chosen.step])
    chosen = [names.index(one) if isinstance(one, str) else one for one in np.atleast_1d(chosen).tolist()]
    return list(everything[chosen])
