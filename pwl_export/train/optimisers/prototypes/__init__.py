"""Several planes for each class, of which the largest wins, all trained at once."""

from pwl_export.train.optimisers.prototypes.classifier import PrototypeClassifier

__all__ = ["PrototypeClassifier"]
