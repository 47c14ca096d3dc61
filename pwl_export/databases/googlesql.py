"""GoogleSQL's reference evaluator, as the zetasql package has it. It knows BigQuery's language, but is not BigQuery."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from pwl_export.databases.base import SCRATCH_TABLE, Database, driver, records, translating
from pwl_export.errors import ExportFailed, Unavailable
from pwl_export.export.sql.dialects import DIALECTS
from pwl_export.model import Frame


class GoogleSQL(Database):
    dialect, title = DIALECTS["bigquery"], "GoogleSQL's reference evaluator, not BigQuery itself"

    def __init__(self) -> None:
        self._api, self._types = driver("zetasql.api", "zetasql"), driver("zetasql.types", "zetasql")
        self._tables: list[Any] = []
        self._contents: dict[str, Any] = {}

    def load(self, rows: Frame) -> None:
        table, kinds = self._api.TableBuilder(SCRATCH_TABLE), self._types.TypeKind
        for name in rows.columns:
            table.add_column(name, kinds.TYPE_STRING if rows[name].dtype == object else kinds.TYPE_DOUBLE)
        self._tables = [table.build()]
        self._contents = {SCRATCH_TABLE: self._api.create_table_content(records(rows))}

    def fetch(self, query: str) -> Sequence[Sequence[Any]]:
        types, catalog = self._types, self._api.CatalogBuilder("scratch")
        language = types.LanguageOptions.maximum_features()
        language.product_mode = types.ProductMode.PRODUCT_EXTERNAL
        catalog.with_builtin_functions(types.ZetaSQLBuiltinFunctionOptions(language_options=language))
        for table in self._tables:
            catalog.add_table(table)
        builder = self._api.PreparedQuery.builder().set_sql(query).set_catalog(catalog.build())
        builder.set_analyzer_options(types.AnalyzerOptions(language_options=language))
        with builder.set_table_content(self._contents).prepare() as prepared:
            found = prepared.execute().to_proto().content.table_data.row
        return [[next((value for _, value in cell.ListFields()), None) for cell in row.cell] for row in found]


def _quick_settings() -> Any:
    """The package compiles 28 MB of WebAssembly at each start, which takes minutes with its own settings."""
    settings = driver("wasmtime", "zetasql").Config()
    settings.cranelift_opt_level, settings.cache = "none", True
    return settings


@contextmanager
def open_googlesql(url: str | None) -> Iterator[Database]:
    from unittest import mock  # it is slow to load, and every other database can do without it

    if url:
        raise Unavailable("bigquery takes no URL; to check BigQuery, paste in the query that export --self-test writes")
    core = driver("zetasql.core", "zetasql")
    with mock.patch("zetasql.core.wasm_client.Config", _quick_settings):
        core.ZetaSqlLocalService.get_instance()
    try:
        with translating(core.ZetaSQLError, ExportFailed):
            yield GoogleSQL()
    except driver("wasmtime", "zetasql").Trap:
        del core.ZetaSqlLocalService._instance  # a trap leaves it in no state to go on
        raise Unavailable("the query is too large for the reference evaluator, though not for BigQuery") from None
