"""The estimator behind each method's name."""

from pwl_export.train import schemes
from pwl_export.train.auto import AutoClassifier
from pwl_export.train.estimator import PlaneClassifier
from pwl_export.train.optimisers.forests import ForestClassifier, ScorecardClassifier
from pwl_export.train.optimisers.prototypes import PrototypeClassifier
from pwl_export.train.optimisers.tenmoto import TenmotoClassifier
from pwl_export.train.optimisers.trees import ObliqueTreeClassifier, SparseTreeClassifier

METHODS: dict[str, type[PlaneClassifier]] = {
    "tenmoto": TenmotoClassifier,
    "one-vs-all": schemes.OneVsAllClassifier,
    "tree": schemes.ClassTreeClassifier,
    "pairwise": schemes.PairwiseClassifier,
    "ecoc": schemes.ECOCClassifier,
    "all-at-once": schemes.AllAtOnceClassifier,
    "prototypes": PrototypeClassifier,
    "scorecard": ScorecardClassifier,
    "forest": ForestClassifier,
    "oblique-tree": ObliqueTreeClassifier,
    "sparse-tree": SparseTreeClassifier,
    "auto": AutoClassifier,
}
