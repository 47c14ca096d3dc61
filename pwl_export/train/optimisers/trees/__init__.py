"""Trees of planes, of which a row meets only those on its own path."""

from pwl_export.train.optimisers.trees.classifiers import ObliqueTreeClassifier, SparseTreeClassifier

__all__ = ["ObliqueTreeClassifier", "SparseTreeClassifier"]
