"""Filling in the header's template."""

import re

import numpy as np

from pwl_export.errors import require
from pwl_export.export.c.identifiers import constants, prefixed
from pwl_export.export.c.layout import Layout
from pwl_export.export.c.lines import wrapped
from pwl_export.export.c.piece import Piece
from pwl_export.export.c.probabilities import ProbabilitiesPiece
from pwl_export.export.c.self_test import SelfTest
from pwl_export.export.c.size import flash_bytes_of, instructions
from pwl_export.export.c.tables import FOR_DOUBLES
from pwl_export.export.names import check_name
from pwl_export.export.templating import render
from pwl_export.model import Label, Model, as_model
from pwl_export.model.formulas import LARGEST, SMALLEST

_EVERY_ENTRY = ("", "f32", "f64", "nan", "int")


def to_c(model: Model, name: str = "model", *, optimize: str | None = None) -> str:
    """Return a standalone C99 header.

    model : Model or fitted estimator
    name : str
        The prefix of its functions, tables and macros.
    optimize : "size", "speed" or None
        What it favours. None means size, unless the model was trained to a number of instructions.
    """
    model = as_model(model)
    check_name(name)
    optimize = model.optimize if optimize is None else optimize
    require(optimize in ("size", "speed"), f"optimize must be size or speed, not {optimize!r}")
    layout, self_test = Layout(model, optimize == "speed"), SelfTest(model)
    proba = model.calibration and ProbabilitiesPiece(model, model.calibration)
    entries = ["", "int", "float"] if model.window else list(FOR_DOUBLES if layout.derived else _EVERY_ENTRY)
    more_pieces: list[Piece] = [*layout.lazy_loops, *layout.matrices]
    if proba:
        entries += ["proba", "margin"]
        more_pieces.append(proba)
    code = render(
        "c/header.h.j2",
        name=name,
        NAME=name.upper(),
        model=model,
        window=model.window,
        layout=layout,
        tables=layout.tables(entries, more_pieces),
        largest=f"{LARGEST:g}",
        smallest=f"{SMALLEST:g}",
        largest_bits=hex(np.float64(LARGEST).view(np.uint64)),
        smallest_bits=hex(np.float64(SMALLEST).view(np.uint64)),
        speed=layout.speed,
        self_test=self_test,
        proba=proba,
        flash_bytes=flash_bytes_of(model, layout),
        instructions=instructions(model) if layout.speed else None,
        class_names=[string_literal(str(label)) for label in model.classes],
        label_type=_label_type(model.classes),
        label_values=[repr(label + 0) for label in model.classes if not isinstance(label, str)],
        **constants(model, name.upper()),
    )
    if not re.search(r"^ +STAY_A_LOOP", code, re.MULTILINE):
        code = re.sub(r"#define STAY_A_LOOP.*\n", "", code)
    return wrapped(prefixed(code, name))


def _label_type(classes: tuple[Label, ...]) -> str | None:
    if isinstance(classes[0], str):
        return None
    if isinstance(classes[0], float):
        return "double"
    return "int32_t" if all(abs(int(label)) < 2**31 for label in classes) else "int64_t"


def string_literal(text: str) -> str:
    """A C literal of the text's UTF-8 bytes. A question mark is escaped too, since it could start a trigraph."""
    plain = set(range(32, 127)) - set(b'"\\?')
    return '"' + "".join(chr(byte) if byte in plain else f"\\{byte:03o}" for byte in text.encode()) + '"'
