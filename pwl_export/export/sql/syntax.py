"""Long sums, lists and CASEs, grouped so that no engine's parser runs out of depth."""

from collections.abc import Callable, Iterable, Sequence

_GROUP = 32


def _grouped(parts: Sequence[str], join: Callable[[Sequence[str]], str], wrap: str) -> str:
    while len(parts) > _GROUP:
        parts = [wrap.format(join(parts[at : at + _GROUP])) for at in range(0, len(parts), _GROUP)]
    return join(parts)


def total(terms: Iterable[tuple[int, str]], constant: int = 0) -> str:
    """The sum of weight * value over the terms, plus the constant."""
    parts = [{1: "", -1: "-"}.get(weight, f"{weight}*") + value for weight, value in terms if weight]
    if constant or not parts:
        parts.append(str(constant))

    def join(parts: Sequence[str]) -> str:
        return parts[0] + "".join(f" - {part[1:]}" if part[0] == "-" else f" + {part}" for part in parts[1:])

    return _grouped(parts, join, "({})")


def extreme(function: str, values: Sequence[str]) -> str:
    """LEAST or GREATEST. A lone value stands alone, since SQLite would read the call as an aggregate."""
    return _grouped(values, lambda some: f"{function}({', '.join(some)})" if some[1:] else some[0], "{}")


def any_of(conditions: Sequence[str]) -> str:
    return _grouped(conditions, " OR ".join, "({})")


def case(arms: Iterable[tuple[str, str]], otherwise: str, subject: str = "") -> str:
    """A CASE with an arm a line. A line break is a NUL until the end, so that indenting spares users' text."""
    lines = [*(f"WHEN {test} THEN {result}" for test, result in arms), f"ELSE {otherwise}"]
    body = "".join("\0" + line for line in lines).replace("\0", "\0  ")
    return f"CASE{' ' if subject else ''}{subject}{body}\0END"


def lay_out(sql: str, indent: int) -> str:
    return sql.replace("\0", "\n" + " " * indent)
