"""The options that choose a query's columns."""

from collections.abc import Sequence
from dataclasses import dataclass

from pwl_export.errors import require


@dataclass(frozen=True)
class Form:
    """Which columns a query gives, as in `to_sql`."""

    keep: Sequence[str] | None = None
    column: str | None = None
    scores: bool = False
    margin: bool = False
    proba: bool = False
    reasons: int = 0
    reason_details: bool = False
    fingerprint: bool = False
    bins: bool = False  # each column's bin in the model's baseline, for the monitor

    def __post_init__(self) -> None:
        if isinstance(self.keep, str):  # a caller may give a single name
            object.__setattr__(self, "keep", [self.keep])
        require(self.reasons or not self.reason_details, "`reason_details` goes with `reasons`")

    @property
    def extras(self) -> list[str]:
        return [name for name in ("scores", "margin", "proba") if getattr(self, name)]
