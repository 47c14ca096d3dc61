"""Telling numbers that are written with a unit or a tag from categories that hold a digit."""

import re
from collections import Counter
from collections.abc import Collection

from pwl_export.data.formats.stamps import STAMP

_AMOUNT = re.compile(
    r"(?P<before>[^\W\d]\w* ?[:=] ?|\D*?)(?P<number>[+-]?\.?\d(?:[\d.,'\u2019\s]*\d)?(?:e[+-]\d+)?)"
    r"(?P<after>\D*(?:\^?[23]|[^\W\d]/\d+ ?[^\W\d]+|H2O)?|\s[^\W\d]+\d[^\W\d]*)"
)
_CLOCK = re.compile(r"^\[?\d\d?:\d\d:\d\d(?:[.,]\d+)?\]?[\s>-]*\s(?=-?\d)")
_HEX = re.compile(r"0x[\da-f]+", re.IGNORECASE)
_SIGNS = re.compile(r"[%‰°$€£¥₹₩₽₺₪฿]|\w/(\d+ ?)?[a-z]|[:=]\s*$")
_UNITS = set(
    "USD EUR GBP CHF JPY CNY INR CAD AUD NZD SEK NOK DKK PLN CZK HUF BRL MXN ZAR Fr Fr. Rs Rs. kr kr. zł Kč "  # noqa: SIM905
    "mm cm km ft mg kg lb lbs oz ml mL ms sec mV mA kW kWh Hz kHz MHz Pa hPa kPa bar psi dB dBm rpm bpm mph kph "
    "lux ppm deg mmHg cmH2O mmH2O".split()
)
_LETTERS = set("m g s h l L V A W N C F K".split())  # noqa: SIM905 - units only after a space, unlike 3G or 12A
_SPELT_UNIT = re.compile(
    r"[\[(].+[\])]|[kcmnuµμ]?(m|g|s|T|V|A)\^?[23²³]?|(?i:min|rad|yrs?|pct|percent|lsb|celsius|"
    r"(year|month|week|day|hour|minute|second|count|degree|gram|metre|meter|dollar|euro|point|unit)s?)"
)
_FEW, _MANY = 3, 10


def shared_unit(words: Collection[str]) -> tuple[str, bool]:
    """What nearly all of the distinct words hold besides a number, if anything, and whether they are surely amounts.

    So 5%, CHF 1236 and ax:0.08 are amounts; 36 months may be one, or a category; T12 is a code. Bands such
    as <$50 are categories, and so are two or three values of anything.
    """
    if len(words) > _MANY and all(map(_HEX.fullmatch, words)):
        return "0x", True
    if 2 * sum(word.startswith(("<", ">", "≤", "≥")) for word in words) >= len(words):
        return "", False
    parts = [found for word in words if (found := _AMOUNT.fullmatch(_with_time_as_tag(word)))]
    units = Counter((found["before"], found["after"]) for found in parts)
    bare = units.pop(("", ""), 0)
    if not units or len(parts) < max(2, 0.9 * len(words)):
        return "", False
    (before, after), _ = units.most_common(1)[0]
    unit = f"{before.strip()}{after.strip()}"
    if len(units) > _FEW and re.search(r"\d", before):  # places, such as chr7:5512
        return "", False
    if 2 * sum(count for pair, count in units.items() if any(map(is_unit, pair))) > units.total():
        return unit, len(words) > _FEW
    is_shared = bare + sum(count for _, count in units.most_common(2)) > 0.9 * len(words)
    is_measured = any(re.search(r"[.,]", found["number"]) for found in parts)
    is_code = not is_measured and (re.search(r"\w|#", before) or bare > units.total())
    if not is_shared or is_code:
        return "", False
    return (unit, True) if len(parts) > _MANY else (unit * (len(units) == 1 and after[:1].isspace()), False)


def _with_time_as_tag(word: str) -> str:
    stamp = STAMP.match(word) or _CLOCK.match(word)
    return f"a time: {word[stamp.end() :]}" if stamp else word


def is_unit(affix: str) -> bool:
    word = affix.strip(" \N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}()+-")
    return bool(_SIGNS.search(affix.lstrip("<>=")) or word in _UNITS or (word in _LETTERS and affix[0].isspace()))


def names_unit(cell: str) -> bool:
    """Return whether a cell below a heading gives a unit, as kg, years and (m/s) do."""
    return is_unit(f" {cell}") or bool(_SPELT_UNIT.fullmatch(cell))
