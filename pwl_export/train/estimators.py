"""The scikit-learn estimators for rows. Each only names a family and describes its parameters."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any

from pwl_export.errors import require
from pwl_export.model import Label
from pwl_export.model.frame import Names, listing
from pwl_export.train.checks import check_choice, check_list
from pwl_export.train.estimator import PlaneClassifier
from pwl_export.train.families import METHODS, find_family
from pwl_export.train.families.prototypes import Prototypes
from pwl_export.train.prepare.dataset import Dataset
from pwl_export.train.search.family import Context, Family


@dataclass(kw_only=True, eq=False, repr=False)
class MonotoneClassifier(PlaneClassifier):
    """Scorecards and forests can be held to a direction.

    increasing, decreasing : list of str or None
        Columns with which the score and the probability of the positive class never fall, or never rise. Of two
        classes, the positive one is the second unless `positive` says otherwise.
    """

    increasing: Collection[str] | None = None
    decreasing: Collection[str] | None = None

    def context(self, data: Dataset) -> Context:
        columns = {column.name: column for column in data.columns}
        directions: dict[str, int] = {}
        for option, direction in (("increasing", 1), ("decreasing", -1)):
            for name in _as_list(option, getattr(self, option)):
                found = str(Names(columns).find(name))
                require(found in columns, f"{option} names {name!r}, but the columns are {listing(list(columns))}")
                require(not columns[found].levels, f"{name!r} holds categories, which have no order to be {option} in")
                require(directions.setdefault(found, direction) == direction, f"{name!r} cannot both rise and fall")
        has_one_class = self.positive is not None or len(data.classes) == 2
        require(
            not directions or has_one_class, "increasing and decreasing are about one class; name it with `positive`"
        )
        return replace(super().context(data), directions=directions)


@dataclass(kw_only=True, eq=False, repr=False)
class AutoClassifier(MonotoneClassifier):
    """The best model of any method within the budget or, with no budget, the smallest that keeps up with the best.

    methods : list of str or None
        The methods to try, by their names in the command. None tries those that suit the data.
    needs : list of str or None
        What the model must give: "reasons", or a "ranking" of many distinct probabilities. Naming a positive class
        asks for a ranking too.
    planes : int or None
        A fixed number of planes, which leaves only prototypes to try.
    """

    method = "auto"

    methods: Collection[str] | None = None
    needs: Collection[str] | None = None
    planes: int | None = None

    def require(self, needs: list[str]) -> None:
        """Add to what the model must give."""
        self.needs = [*_as_list("needs", self.needs), *needs]

    def context(self, data: Dataset) -> Context:
        needs = set(_as_list("needs", self.needs))
        for need in needs:
            check_choice("needs", need, ("reasons", "ranking"))
        if self.positive is not None:
            needs.add("ranking")
        if self.min_confidence:
            needs.add("confidence")
        return replace(super().context(data), needs=frozenset(needs))

    def families(self, data: Dataset, context: Context) -> list[Family]:
        if self.planes is not None:
            require(not context.directions, "planes cannot obey increasing or decreasing")
            return [Prototypes(planes=self.planes)]
        names = _as_list("methods", self.methods)
        for name in names:
            check_choice("methods", name, METHODS)
        kinds = sorted(map(find_family, names or METHODS), key=lambda kind: kind.cost)
        if context.directions:
            kinds = [kind for kind in kinds if kind.is_monotone]
            require(kinds, "none of these methods can obey increasing or decreasing")
        if names or context.directions:
            return [kind() for kind in kinds]
        return [family for kind in kinds if (family := kind.for_auto(data, context))]


class ScorecardClassifier(MonotoneClassifier):
    """A table of points for each column, which add up to the log-odds."""

    method = "scorecard"


class ForestClassifier(MonotoneClassifier):
    """Boosted trees, which may start from a scorecard."""

    method = "forest"


@dataclass(kw_only=True, eq=False, repr=False)
class PrototypeClassifier(PlaneClassifier):
    """Several planes for each class, of which the largest wins.

    planes : int or None
        How many planes there are in all. None leaves the number to the search and the budget.
    """

    method = "prototypes"

    planes: int | None = None


@dataclass(kw_only=True, eq=False, repr=False)
class SparseTreeClassifier(PlaneClassifier):
    """A tree whose planes each read one feature.

    planes : int or None
        The most planes. None leaves the number to the search and the budget.
    """

    method = "sparse-tree"

    planes: int | None = None


@dataclass(kw_only=True, eq=False, repr=False)
class ObliqueTreeClassifier(PlaneClassifier):
    """A tree whose planes read all the features.

    planes : int or None
        The most planes. None leaves the number to the search and the budget.
    """

    method = "oblique-tree"

    planes: int | None = None


@dataclass(kw_only=True, eq=False, repr=False)
class TenmotoClassifier(PlaneClassifier):
    """Planes that cut the links between prototypes of different classes, and a region for each prototype.

    n_prototypes : int or None
        The prototypes of each class. None chooses by the errors of the nearest-prototype rule.
    max_error : float or None
        The most local error that a plane may have and still grow. None chooses by description length.
    regions : "grown" or "links"
        Whether a region also takes other planes that shut out other classes, or only those on its links.
    tune : bool
        Whether to end by tuning all planes together.

    Once fitted, it shows its construction. Points and planes are in the standardised space of `scaling_`.

    prototypes_ : (prototypes, features)
    prototype_classes_ : (prototypes,) positions in `classes_`
    gabriel_edges_, links_ : (edges, 2) and (links, 2) positions in `prototypes_`
    planes_ : (planes, features + 1) before tuning, with the bias last
    plane_links_ : for each plane, positions in `links_`
    plane_errors_ : (planes,) local errors
    regions_ : for each prototype, its sides
    max_error_ : the limit used
    description_lengths_ : a record for each limit tried: max_error, planes, model_bits, label_bits
    """

    method = "tenmoto"

    n_prototypes: int | None = None
    max_error: float | None = None
    regions: str = "grown"
    tune: bool = True


@dataclass(kw_only=True, eq=False, repr=False)
class SchemeClassifier(PlaneClassifier):
    """Each plane is a linear classifier. Once fitted, `code_` has each class's side of each plane: +1, -1 or 0.

    C : float or None
        The SVMs' cost of errors. None leaves it to the search, and `C_` holds the choice.
    estimator : a scikit-learn linear classifier or None
        What fits each plane, on standardised features. None means a linear SVM.
    """

    C: float | None = None
    estimator: Any = None


@dataclass(kw_only=True, eq=False, repr=False)
class AllAtOnceClassifier(SchemeClassifier):
    """A plane for each class, all trained together. By default it is Crammer and Singer's SVM.

    decide : "argmax"
        The largest function wins.
    """

    method = "all-at-once"

    decide: str = "argmax"


@dataclass(kw_only=True, eq=False, repr=False)
class OneVsAllClassifier(SchemeClassifier):
    """A plane for each class, against all the others.

    decide : "argmax" or "sign"
        The largest function wins, or the one that alone is positive; several or none make a tie.
    """

    method = "one-vs-all"

    decide: str = "argmax"


@dataclass(kw_only=True, eq=False, repr=False)
class PairwiseClassifier(SchemeClassifier):
    """A plane for each pair of classes.

    decide : "min", "mean", "vote" or "ddag"
        The least or the mean of a class's memberships, the duels that it wins, or elimination in n-1 duels.
    """

    method = "pairwise"

    decide: str = "min"


@dataclass(kw_only=True, eq=False, repr=False)
class ClassTreeClassifier(SchemeClassifier):
    """A tree of n-1 planes with a leaf for each class. A row meets only the planes on its path.

    decide : "list" or "split"
        Each plane parts one class from all the later ones, or two groups of classes.
    order : list of labels or None
        The order of the list, or the order within which groups are halved. None puts the most separable on top.
    """

    method = "tree"

    decide: str = "list"
    order: Sequence[Label] | None = None


@dataclass(kw_only=True, eq=False, repr=False)
class ECOCClassifier(SchemeClassifier):
    """A plane for each column of an error-correcting output code.

    decide : "mean", "min" or "hamming"
        The mean or least membership over a class's cared-for bits, or the fewest bits that disagree.
    code : "exhaustive", "dense", "sparse", an array or None
        An array has a row for each class in sorted order, of +1, -1 and 0 for don't-care.
        None means exhaustive up to 5 classes, and sparse beyond.
    planes : int or None
        The length of a dense or sparse code. None means 10 or 15 times log2(classes).
    """

    method = "ecoc"

    decide: str = "mean"
    code: Any = None
    planes: int | None = None


ESTIMATORS: dict[str, type[PlaneClassifier]] = {
    kind.method: kind
    for base in (PlaneClassifier, MonotoneClassifier, SchemeClassifier)
    for kind in base.__subclasses__()
    if hasattr(kind, "method")
}


def estimator_for(method: str) -> PlaneClassifier:
    """Return an estimator for a method's name. A family needs no estimator of its own, since `auto` can search it."""
    return ESTIMATORS[method]() if method in ESTIMATORS else AutoClassifier(methods=[method])


def _as_list(name: str, given: Any) -> list[str]:
    check_list(name, given)
    if given is None:
        return []
    return [given] if isinstance(given, str) else list(map(str, given))
