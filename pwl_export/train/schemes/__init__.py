"""The ways of building a multiclass decision from linear classifiers, after Abe's textbook on SVMs."""

from pwl_export.train.schemes.all_at_once import AllAtOnceClassifier
from pwl_export.train.schemes.class_tree import ClassTreeClassifier
from pwl_export.train.schemes.ecoc import ECOCClassifier
from pwl_export.train.schemes.one_vs_all import OneVsAllClassifier
from pwl_export.train.schemes.pairwise import PairwiseClassifier

__all__ = ["AllAtOnceClassifier", "ClassTreeClassifier", "ECOCClassifier", "OneVsAllClassifier", "PairwiseClassifier"]
