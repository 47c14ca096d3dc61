"""Users' files in, typed columns out."""

from pwl_export.data.formats.query import Origin, Query
from pwl_export.data.formats.source import ReadOptions
from pwl_export.data.inputs import read_classes, read_inputs
from pwl_export.data.scoring import read_labelled, read_rows, require_columns, stream_rows
from pwl_export.data.training import Selection, TrainingTable, read_training

__all__ = [
    "Origin",
    "Query",
    "ReadOptions",
    "Selection",
    "TrainingTable",
    "read_classes",
    "read_inputs",
    "read_labelled",
    "read_rows",
    "read_training",
    "require_columns",
    "stream_rows",
]
