"""The Jinja templates, and the one way in which users' text enters a comment."""

import json
import re
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import jinja2

from pwl_export.version import VERSION

_PACKAGE = Path(__file__).resolve().parents[1]


def quoted(value: object) -> str:
    """`value` as JSON that cannot end, nest, continue or reorder a C or SQL comment, nor expand in Spark."""
    text = json.dumps(value, ensure_ascii=False)
    text = "".join(char if char.isprintable() else json.dumps(char)[1:-1] for char in text)
    return re.sub(r"(?<=\*)/|(?<=/)\*|(?<=\?)\?|\$(?=\{)", lambda match: f"\\u{ord(match[0]):04x}", text)


@lru_cache(maxsize=50_000, typed=True)
def short_label(value: object) -> str:
    """`quoted`, and cut to a length that suits the margin of a table."""
    return quoted(f"{value:.29}..." if isinstance(value, str) and len(value) > 32 else value)


def plain_number(value: float) -> str:
    """Return the number to six digits, and a whole one without a point, so that C takes it for an integer."""
    rounded = float(f"{value:.6g}")
    return str(int(value)) if value % 1 == 0 and abs(value) < 2**31 else repr(rounded).removesuffix(".0")


def bare(expression: str) -> str:
    """Return the expression without the brackets around it, if it has no others."""
    return re.sub(r"^\(([^()]*)\)$", r"\1", expression)


@cache
def _environment() -> jinja2.Environment:
    # A wheel holds the templates inside the package; a checkout holds them beside it.
    folders = [_PACKAGE / "templates", _PACKAGE.parent / "templates"]
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(folders),
        undefined=jinja2.StrictUndefined,
        autoescape=jinja2.select_autoescape(["html.j2"]),
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["quoted"] = quoted
    environment.filters["bare"] = bare
    environment.filters["plain_number"] = plain_number
    environment.globals["version"] = VERSION
    return environment


def render(template: str, **context: Any) -> str:
    return _environment().get_template(template).render(context)
