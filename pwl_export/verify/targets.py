"""The places where an export can run."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from pwl_export.databases import ENGINES
from pwl_export.export.c import to_c
from pwl_export.export.onnx import to_onnx
from pwl_export.export.sql import Form, export_sql
from pwl_export.model import Model
from pwl_export.verify import host_c, runtime, sql
from pwl_export.verify.boards import avr, unicorn_cpu
from pwl_export.verify.runs import Outcome


class Target(NamedTuple):
    takes: str  # "c", "onnx", or a dialect of SQL
    run: Callable[[Model, bytes, Any], Outcome]


TARGETS = {
    "c": Target("c", host_c.run),
    "onnx": Target("onnx", runtime.run),
    **{engine: Target(engine, partial(sql.run, engine)) for engine in ENGINES},
    "cortex-m0": Target("c", partial(unicorn_cpu.run, unicorn_cpu.CORTEX_M0)),
    "cortex-m4": Target("c", partial(unicorn_cpu.run, unicorn_cpu.CORTEX_M4)),
    "rv32": Target("c", partial(unicorn_cpu.run, unicorn_cpu.RV32)),
    "avr": Target("c", avr.run),
}


def default_targets(model: Model) -> tuple[str, ...]:
    return ("c", "onnx") if model.window else ("c", "onnx", "sqlite", "duckdb")


def default_export(model: Model, kind: str, name: str = "model", proba: bool = False) -> bytes:
    if kind == "onnx":
        return bytes(to_onnx(model, name, proba=proba).SerializeToString())
    return (to_c(model, name) if kind == "c" else export_sql(model, kind, Form(proba=proba))).encode()
