"""Which exports the main job writes, and how it checks them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from pwl_export.errors import silenced_notes
from pwl_export.export.sql import Form, export_sql
from pwl_export.export.sql.dialects import DIALECTS, find_dialect
from pwl_export.export.sql.self_test import self_test
from pwl_export.model import Model
from pwl_export.model.reasons import check_reasons
from pwl_export.verify import Report
from pwl_export.verify.check import verify_contents
from pwl_export.verify.probes import probe_rows
from pwl_export.verify.targets import default_export, default_targets


@dataclass(frozen=True)
class Serving:
    """The options of `to_sql`. `dialect` is written beside the usual ones, and `url` is a server that runs it."""

    proba: bool = False
    dialect: str | None = None
    table: str = "data"
    schema: str | None = None
    catalog: str | None = None
    keep: Sequence[str] | None = None
    reasons: int = 0
    view: str | None = None
    url: str | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        for dialect in [self.dialect] if self.dialect else ["sqlite", "duckdb"]:
            find_dialect(dialect).table(self.table, self.schema, self.catalog)

    def require_fit(self, model: Model) -> None:
        """Refuse a model that cannot give the probabilities or the reasons that were asked for."""
        if self.proba:
            model.calibrated()
        if self.reasons:
            check_reasons(model, self.reasons)

    @property
    def needs(self) -> list[str]:
        """What the exports ask of a model, in the words of `AutoClassifier.needs`."""
        return [need for need, is_asked in (("ranking", self.proba), ("reasons", self.reasons)) if is_asked]

    @property
    def names_sql(self) -> bool:
        return self != Serving(self.proba)

    @property
    def _form(self) -> Form:
        return Form(self.keep, proba=self.proba, reasons=self.reasons)

    def targets(self, model: Model) -> list[str]:
        return list(dict.fromkeys([*default_targets(model), *filter(None, [self.dialect])]))

    def export(self, model: Model, kind: str, name: str) -> bytes:
        if model.window and kind == "onnx":
            with silenced_notes():  # its metadata lists the runtimes that take it, and firmware uses none of them
                return default_export(model, kind, name, self.proba)
        if kind not in DIALECTS:
            return default_export(model, kind, name, self.proba)
        # A schema and a catalog mean something only in the engine that they were given for.
        schema, catalog = (self.schema, self.catalog) if self.dialect in (kind, None) else (None, None)
        return export_sql(model, kind, self._form, self.table, schema, catalog, self.view).encode()

    def check(self, model: Model, rows: Any, contents: dict[str, bytes], has_spare_core: bool = False) -> Report:
        """A server that was only named for its rows is only read, so it gets the self-test."""
        exports = {target: contents.get(target) for target in self.targets(model)}
        if not (self.url and self.dialect and exports[self.dialect]):
            return verify_contents(model, rows, exports, has_spare_core=has_spare_core)
        query = self_test(model, probe_rows(model), find_dialect(self.dialect), self._form)
        return verify_contents(model, rows, exports | {self.dialect: query.encode()}, {self.dialect: self.url})
