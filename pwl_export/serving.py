"""Which exports the main job writes, and how it checks them."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

from pwl_export.errors import require, silenced_notes
from pwl_export.export.sql import Form, export_sql
from pwl_export.export.sql.dialects import DIALECTS, find_dialect
from pwl_export.export.sql.monitor import export_monitor
from pwl_export.export.sql.self_test import monitor_self_test, self_test
from pwl_export.model import Model
from pwl_export.model.reasons import check_reasons
from pwl_export.verify import Report
from pwl_export.verify.check import verify_contents
from pwl_export.verify.probes import probe_rows
from pwl_export.verify.targets import default_export, default_targets

_MONITOR = " monitor"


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
    reason_details: bool = False
    fingerprint: bool = False
    monitor: bool = False  # whether each engine also gets the query that measures drift
    url: str | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        require(self.reasons or not self.reason_details, "`reason_details` goes with `reasons`")
        require((self.view or "").lower() != self.table.lower(), "the view would be named like the table that it reads")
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
        shape = {name: getattr(self, name) for name in ("proba", "reasons", "reason_details", "fingerprint")}
        return Form(self.keep, **shape)

    def targets(self, model: Model) -> list[str]:
        return list(dict.fromkeys([*default_targets(model), *filter(None, [self.dialect])]))

    def kinds(self, model: Model) -> list[str]:
        """The exports, as the folder calls them."""
        targets = self.targets(model)
        return targets + [target + _MONITOR for target in targets if self.monitor and target in DIALECTS]

    def export(self, model: Model, kind: str, name: str) -> bytes:
        if model.window and kind == "onnx":
            with silenced_notes():  # its metadata lists the runtimes that take it, and firmware uses none of them
                return default_export(model, kind, name, self.proba)
        dialect = kind.removesuffix(_MONITOR)
        if dialect not in DIALECTS:
            return default_export(model, kind, name, self.proba)
        # A schema and a catalog mean something only in the engine that they were given for.
        schema, catalog = (self.schema, self.catalog) if self.dialect in (dialect, None) else (None, None)
        if kind != dialect:
            return export_monitor(
                model, dialect, self.table, schema, catalog, self.view and f"{self.view}_drift"
            ).encode()
        return export_sql(model, dialect, self._form, self.table, schema, catalog, self.view).encode()

    def check(self, model: Model, rows: Any, contents: dict[str, bytes], has_spare_core: bool = False) -> Report:
        """A server that was only named for its rows is only read, so it gets the self-tests."""
        exports = {target: contents.get(target) for target in self.targets(model)}
        monitors = {target: contents[target + _MONITOR] for target in exports if target + _MONITOR in contents}
        probes = cache(probe_rows)
        urls = {}
        if self.url and self.dialect and exports[self.dialect]:
            urls[self.dialect] = self.url
            engine = find_dialect(self.dialect)
            exports[self.dialect] = self_test(model, probes(model), engine, self._form).encode()
            if self.dialect in monitors:
                monitors[self.dialect] = monitor_self_test(model, probes(model), engine).encode()
        results = verify_contents(model, rows, exports, urls, make_probes=probes, has_spare_core=has_spare_core).results
        if monitors:
            watching = verify_contents(model, rows, monitors, urls, make_probes=probes).results
            results += [replace(result, target=result.target + _MONITOR) for result in watching]
        return Report(results)
