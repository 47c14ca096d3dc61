"""The estimator behind each method's name."""

from pwl_export.train.estimator import PlaneClassifier
from pwl_export.train.tenmoto import TenmotoClassifier

METHODS: dict[str, type[PlaneClassifier]] = {
    "tenmoto": TenmotoClassifier,
}
