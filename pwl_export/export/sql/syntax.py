"""Long sums, lists and CASEs, grouped so that no engine's parser runs out of depth, and laid out in lines.

Until `lay_out`, a line break is a NUL, and a line may break at `SPACE`. A model's own text can hold neither.
"""

import re
import textwrap
from collections.abc import Callable, Iterable, Sequence

SPACE = "\ud800"
_GROUP, _WIDTH = 32, 100
_TOKEN = re.compile(
    r"""--.*|/\*.*?\*/
    |(?P<operator>\b(?:CASE|AND|OR|NOT|IN|IS|BETWEEN)\b|\w+\(|[-+*/%[]|[<>=|]+)
    |\b(?:WHEN|THEN|ELSE|END)\b|\bAS\ (?:pwl_\w+|`(?:\\.|[^`\\])*`)
    |(?P<operand>'(?:\\.|[^'\\])*'|`(?:\\.|[^`\\])*`|[0-9.]+e[-+]?[0-9]+|[\w.]+)""",
    re.VERBOSE,
)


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
        gap = "\0  " if any("CASE" in part for part in parts) else SPACE  # a CASE starts a line of its own
        return parts[0] + "".join(f"{gap}- {part[1:]}" if part[0] == "-" else f"{gap}+ {part}" for part in parts[1:])

    return _grouped(parts, join, "({})")


def count_terms(sql: str) -> int:
    return 1 + len(re.findall(f"(?:{SPACE}|\0 +)[-+] ", sql))


def count_nodes(sql: str) -> int:
    """An upper bound on the nodes of ClickHouse's syntax tree, where an operator is a function and its list."""
    weights = {"operator": 2, "operand": 1, None: 0}
    return sum(weights[token.lastgroup] for token in _TOKEN.finditer(sql))


def listed(values: Iterable[str]) -> str:
    return f",{SPACE}".join(values)


def listed_tightly(numbers: Sequence[int]) -> str:
    """Numbers that nobody reads one by one, with a space only where a line may end."""
    lines = textwrap.wrap(", ".join(map(str, numbers)), _WIDTH - 20)
    return SPACE.join(line.replace(" ", "") for line in lines)


def escaped(text: str, quote: str) -> str:
    """In quotes, for an engine where a backslash escapes."""
    spelt = {"\\": "\\\\", quote: "\\" + quote, "\n": "\\n", "\r": "\\r"}
    return quote + text.translate(str.maketrans(spelt)) + quote


def extreme(function: str, values: Sequence[str]) -> str:
    """LEAST or GREATEST. A lone value stands alone, since SQLite would read the call as an aggregate."""
    return _grouped(values, lambda some: f"{function}({listed(some)})" if some[1:] else some[0], "{}")


def any_of(conditions: Sequence[str]) -> str:
    return _grouped(conditions, f"{SPACE}OR ".join, "({})")


class _Searched(str):
    """A CASE without a subject, whose arms can carry on those of a CASE that has it as its ELSE."""

    arms: list[tuple[str, str]]
    otherwise: str


def case(arms: Iterable[tuple[str, str]], otherwise: str, subject: str = "", *, is_short: bool = False) -> str:
    """A CASE with an arm a line or, if they are short, with as many as fit. It needs no ELSE to give NULL."""
    arms = list(arms)
    if not arms:
        return otherwise
    if isinstance(otherwise, _Searched) and not subject:
        arms, otherwise = arms + otherwise.arms, otherwise.otherwise
    lines = [f"WHEN {test}{' ' if is_short else SPACE}THEN {result}" for test, result in arms]
    if otherwise != "NULL":
        lines.append(f"ELSE {otherwise}")
    head = f"CASE{' ' if subject else ''}{subject}"
    if is_short:
        return SPACE.join([head, *lines]) + " END"
    sql = head + "".join("\0" + line for line in lines).replace("\0", "\0  ") + "\0END"
    if subject:
        return sql
    searched = _Searched(sql)
    searched.arms, searched.otherwise = arms, otherwise
    return searched


def lay_out(sql: str, indent: int, name: str = "") -> str:
    lines = []
    for line in (f"{sql}{SPACE}AS {name}" if name else sql).split("\0"):
        first, *others = line.split(SPACE)
        lines.append(first)
        for part in others:
            if len(lines[-1]) + len(part) < _WIDTH - indent:
                lines[-1] += " " + part
            else:
                lines.append(" " * (len(first) - len(first.lstrip()) + 2) + part)
    return ("\n" + " " * indent).join(lines)
