"""A forest's leaf masks in C, which suit a host: they take no branch, and far more memory."""

from collections.abc import Mapping, Sequence

import numpy as np

from pwl_export.export.c.tables import Table
from pwl_export.export.templating import short_label
from pwl_export.model import Model, Splits
from pwl_export.model.limits import Array
from pwl_export.model.rules.masks import LeafMasks
from pwl_export.model.rules.trees import Nodes

_MOST_BYTES, _MOST_FEATURES = 2**23, 64
_VECTOR_BYTES = 32  # a compiler uses vector instructions at -O2 only if no words are left over
# Rough nanoseconds on an x86 host, which only choose between masks and branches.
_RANK_TIME, _BYTE_TIME, _WORD_TIME, _BRANCH_TIME = 8, 0.025, 1, 1.5
_LINE_BITS = 256


class MaskTable:
    """Rows of words in hexadecimal. It offers a template what a `Table` does."""

    name, scale, is_short = "masks", 1, False
    remark = "For each feature and code, a row with a bit for each leaf that the code can reach."

    def __init__(self, rows: Array) -> None:
        self.stored, self.type, self.bytes = range(rows.size), f"uint{8 * rows.itemsize}_t", rows.nbytes
        self._words = rows.reshape(-1, _LINE_BITS // (8 * rows.itemsize))

    @property
    def lines(self) -> list[str]:
        line = "%#x," * self._words.shape[1]
        return [line % tuple(words) for words in self._words.tolist()]


class MasksPiece:
    """The words of a class, or those of a tree that serves every class, are a *group*, and have one sum."""

    def __init__(self, model: Model, trees: Sequence[Splits], masks: LeafMasks, places: Mapping[int, int]) -> None:
        self.word_bits = masks.word_bits
        self.has_empty_words = masks.word_count > len(trees)
        spare_words = -masks.row_bytes % _VECTOR_BYTES * 8 // masks.word_bits
        self.row_words = masks.word_count + spare_words
        self.rows = [
            (places[feature], zero_row, short_label(model.encoding.readings[feature].name))
            for feature, zero_row in zip(masks.features.tolist(), masks.zero_rows.tolist(), strict=True)
        ]

        values = np.concatenate([tree.values - tree.values.min() for tree in trees])
        ends = np.append(masks.first_words, masks.word_count)
        tables = {}
        if trees[0].owner is None:
            mixes, values = np.unique(values, axis=0, return_inverse=True)
            tables["mixes"] = Table("mixes", mixes.ravel(), "Each mix of points that a leaf gives.", row=mixes.shape[1])
            remark, ends = "Each leaf's mix.", ends[1:]
        else:
            tree_ends = np.bincount([tree.owner or 0 for tree in trees], minlength=len(model.classes)).cumsum()
            remark, ends = "Each leaf's points.", ends[tree_ends]
        by_bit = np.zeros(masks.word_count * masks.word_bits, dtype=np.int64)
        by_bit[masks.leaf_bits] = values.ravel()
        tables["leaf_values"] = Table("leaf_values", by_bit, remark, row=masks.word_bits)
        tables["ends"] = Table("group_ends", ends, "Where the words end that are added up together.")
        self.tables = {"masks": MaskTable(np.pad(masks.table, ((0, 0), (0, spare_words))))} | tables
        self.bytes = sum(table.bytes for table in self.tables.values())


def masks_for(model: Model, trees: Sequence[Splits], places: Mapping[int, int]) -> MasksPiece | None:
    """Return the masks of trees that are in the order of their classes, unless branches would serve a host better."""
    nodes, spans = Nodes(trees), model.encoding.spans
    masks = LeafMasks(nodes, {at: spans[at] for at in np.unique(nodes.features).tolist()}, least_bits=32)
    time = len(masks.features) * (_RANK_TIME + _BYTE_TIME * masks.row_bytes) + _WORD_TIME * masks.word_count
    if len(masks.features) > _MOST_FEATURES or masks.table_bytes > _MOST_BYTES:
        return None
    return MasksPiece(model, trees, masks, places) if time < _BRANCH_TIME * nodes.mean_steps else None
