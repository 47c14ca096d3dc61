"""Users' files in, typed columns out."""

from pwl_export.tables.scoring import read_rows, stream_rows, write_predictions
from pwl_export.tables.source import ReadOptions
from pwl_export.tables.training import Selection, TrainingTable, read_training

__all__ = [
    "ReadOptions",
    "Selection",
    "TrainingTable",
    "read_rows",
    "read_training",
    "stream_rows",
    "write_predictions",
]
