"""What a verification found."""

from dataclasses import asdict, dataclass, field
from typing import Any

PASSED, FAILED, NOT_RUN = "passed", "failed", "not run"


@dataclass(frozen=True)
class Disagreement:
    """A row on which one of a target's entry points differs from Python."""

    entry: str
    row: dict[str, str | None]
    python: str
    target: str


@dataclass(frozen=True)
class Result:
    """One target's verdict. `detail` names the engine that ran, or says why none did."""

    target: str
    status: str
    detail: str
    rows: int = 0
    probes: int = 0
    mismatches: int = 0
    examples: list[Disagreement] = field(default_factory=list)
    costs: dict[str, int] = field(default_factory=dict)
    unit: str = "rows"
    unreadable: int = 0  # of a table's rows, those with a value that is none of its column's kind

    def __str__(self) -> str:
        if not self.probes + self.rows:
            return f"{self.target:<9} {'NOT CHECKED' if self.status == NOT_RUN else 'FAILED'}: {self.detail}"
        counts = " and ".join(
            f"{n:,} {what}" for n, what in ((self.rows, self.unit), (self.probes, f"probe {self.unit}")) if n
        )
        verdict = f"DISAGREES with Python on {self.mismatches:,} of" if self.mismatches else "agrees with Python on all"
        if self.unreadable:
            also = f", and {verdict}" if self.mismatches else " of"
            verdict = f"CANNOT READ {self.unreadable:,}{also}"
        lines = [f"{self.target:<9} {verdict} {counts} ({self.detail})"]
        if self.costs:
            costs = (
                f"{amount:,} {cost.replace('_', ' ').replace('ram', 'RAM')}" for cost, amount in self.costs.items()
            )
            lines.append(" " * 10 + ", ".join(costs))
        for example in self.examples:
            lines.append(f"  {example.entry} gives {example.target} and Python {example.python} for")
            lines.append("    " + ", ".join(f"{name}={value or 'missing'}" for name, value in example.row.items()))
        return "\n".join(lines)


@dataclass(frozen=True)
class Report:
    results: list[Result]

    @property
    def passed(self) -> bool:
        """Whether every target ran and agreed."""
        return all(result.status == PASSED for result in self.results)

    @property
    def failed(self) -> bool:
        """Whether a target disagreed, or could not use its export."""
        return any(result.status == FAILED for result in self.results)

    def as_dict(self) -> dict[str, Any]:
        return {"passed": self.passed, "results": [asdict(result) for result in self.results]}

    def __str__(self) -> str:
        return "\n".join(map(str, self.results))
