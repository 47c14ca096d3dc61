"""One plane for each class, against all the others."""

from dataclasses import dataclass

import numpy as np

from pwl_export.model import PlaneRule, Regions
from pwl_export.model.limits import Array
from pwl_export.train.prepare.dataset import Dataset
from pwl_export.train.schemes.base import Scheme
from pwl_export.train.schemes.decisions import decode


@dataclass(kw_only=True, eq=False, repr=False)
class OneVsAllClassifier(Scheme):
    """n planes. Besides the parameters of `Scheme`:

    decide : "argmax" or "sign"
        The largest function wins, or the one that alone is positive; several or none make a tie.
    """

    _method, decisions = "one-vs-all", ("argmax", "sign")

    decide: str = "argmax"

    def _design(self, data: Dataset, z: Array, seed: int) -> tuple[Array, PlaneRule]:
        own = np.eye(len(data.classes), dtype=np.int64)
        return 2 * own - 1, decode(own, "hamming") if self.decide == "sign" else Regions.argmax(np.arange(len(own)))
