"""One plane for each class, against all the others."""

from dataclasses import dataclass

import numpy as np

from pwl_export.model import PlaneRule, Regions
from pwl_export.model.limits import Array
from pwl_export.train.families._scheme import Scheme
from pwl_export.train.optimisers.codes import decode
from pwl_export.train.prepare.dataset import Dataset
from pwl_export.train.search.family import Context


@dataclass(frozen=True, eq=False)
class OneVsAll(Scheme):
    decisions = ("argmax", "sign")

    decide: str = "argmax"

    def design(self, data: Dataset, z: Array, context: Context) -> tuple[Array, PlaneRule]:
        own = np.eye(len(data.classes), dtype=np.int64)
        return 2 * own - 1, decode(own, "hamming") if self.decide == "sign" else Regions.argmax(np.arange(len(own)))
