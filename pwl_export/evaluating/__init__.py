"""`evaluate`, which the command and Python share: a saved model's figures and drift on new rows or recordings."""

from pwl_export.evaluating.api import evaluate, evaluate_files, reported
from pwl_export.evaluating.parts import Older

__all__ = ["Older", "evaluate", "evaluate_files", "reported"]
