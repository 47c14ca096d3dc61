"""What serial monitors, terminal programs and firmware loggers put before each line."""

import re
from collections.abc import Callable

_CLOCK = r"(\d{4}-\d\d-\d\d[ T])?\d\d?:\d\d:\d\d([.:]\d+)?"
_COLOUR = r"\x1b\[[\d;]*m"
_MONITOR = rf"{_CLOCK} -?> ?|\[{_CLOCK}\] ?(?![,;|\t])"
_LOGGER = rf"({_COLOUR})?[EWIDV] \([\d:.]+\) [\w.-]+: |\[ *\d+\.\d+\] +(?![,;|\t])"  # ESP-IDF's, and an uptime
STAMP = re.compile(rf"({_MONITOR})({_LOGGER})?|{_LOGGER}")
_BARE_CLOCK = re.compile(rf"{_CLOCK}[ \t]+")
_VALUE = re.compile(r"(?![+-][01]\d:?[034][05]\b)(\w+[:=])?[+-]?\.?\d")  # and not a time zone


def stamp_remover(head: list[str], delimiter: str | None) -> Callable[[str], str] | None:
    """What takes the stamp off a line, if most of a file's first lines have one."""
    if 2 * sum(bool(STAMP.match(line)) for line in head) > len(head):
        return lambda line: re.sub(_COLOUR, "", _without(STAMP, line))
    if delimiter in (None, ",") and _has_bare_clocks([line for line in head if line.strip()]):
        return lambda line: _without(_BARE_CLOCK, line)
    return None


def _without(stamp: re.Pattern[str], line: str) -> str:
    return line[found.end() :] if (found := stamp.match(line)) else line


def _has_bare_clocks(lines: list[str]) -> bool:
    """Whether a clock stands before comma-separated cells, rather than being a cell or a part of one."""
    rests = [line[found.end() :] for line in lines if (found := _BARE_CLOCK.match(line))]
    if any("\t" in _without(_BARE_CLOCK, line).rstrip() for line in lines):
        return False
    is_header_stamped = len(rests) == len(lines) > 1 and not re.search(r"\d", rests[0].partition(",")[2][:1])
    starts = {rest.partition(",")[0] for rest in rests}  # after a date's clock come only the likes of AM and UTC
    is_value = [bool(_VALUE.match(rest)) or (is_header_stamped and len(starts) > 2) for rest in rests if "," in rest]
    return 2 * sum(is_value) > len(lines)
