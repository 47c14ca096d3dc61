"""Turning a figure into a file's bytes, in the style that all the pictures share."""

import io
import warnings
from collections.abc import Callable
from typing import Any

import matplotlib
from matplotlib.figure import Figure

from pwl_export.errors import notify
from pwl_export.report.canvas import GREY

FORMATS = ("png", "svg", "pdf")
# By this mark, `plot` tells its own pictures from the user's.
_METADATA: dict[str, dict[str, Any]] = {
    "png": {"Software": "pwl-export"},
    "svg": {"Creator": "pwl-export", "Date": None},
    "pdf": {"Creator": "pwl-export"},
}
_STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # a $ in a user's label is not mathematics
    "svg.fonttype": "none",  # a browser has more alphabets than matplotlib's font
    "svg.hashsalt": "pwl-export",
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.titley": 1.0,  # nothing stands above the axes, so a title need not search for a free place
    "figure.autolayout": False,
    "figure.constrained_layout.use": False,
    "hatch.linewidth": 0.5,
    "hatch.color": GREY,
}


def drawn(draw: Callable[[], Figure], kind: str) -> bytes:
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        stream, figure = io.BytesIO(), draw()
        _fix_layout(figure)
        figure.savefig(stream, format=kind, dpi=130, metadata=_METADATA[kind])
    if kind != "svg" and any("Glyph" in str(warning.message) for warning in caught):
        notify("the font lacks some letters of the names; an .svg file shows them")
    return stream.getvalue()


def _fix_layout(figure: Figure) -> None:
    """Lay the figure out now. Left to `savefig`, that would cost a second drawing of everything."""
    if engine := figure.get_layout_engine():
        engine.execute(figure)
        figure.set_layout_engine(None)
