"""What the benchmarks borrow from the tests: the linker recipe, random models and throwaway servers."""

import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from firmware import ENTRY, INT_ENTRY, STREAM_ENTRY, counted_calls, linked_bytes
from models import quick_model, small_tree, trained_model, varied_decision, varied_model
from servers import mariadb, postgres

__all__ = [
    "ENTRY",
    "INT_ENTRY",
    "STREAM_ENTRY",
    "counted_calls",
    "linked_bytes",
    "mariadb",
    "postgres",
    "quick_model",
    "small_tree",
    "trained_model",
    "varied_decision",
    "varied_model",
]
