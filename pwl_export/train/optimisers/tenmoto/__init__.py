"""The piecewise-linear classifier of Tenmoto, Kudo and Shimbo (1998)."""

from pwl_export.train.optimisers.tenmoto.classifier import TenmotoClassifier

__all__ = ["TenmotoClassifier"]
