"""The query that measures drift where the rows are. It gives the figures of `evaluate`, in one pass."""

from dataclasses import replace

from pwl_export.export.sql.dialects import Dialect, find_dialect
from pwl_export.export.sql.form import Form
from pwl_export.export.sql.query import Query, check_model
from pwl_export.export.sql.statement import place_options
from pwl_export.export.sql.syntax import case, lay_out, listed
from pwl_export.export.templating import render
from pwl_export.model import Model
from pwl_export.model.baseline import LARGE_PSI, LEAST_SHARE, baseline_of, watched_names


def export_monitor(
    model: Model,
    dialect: str,
    table: str = "data",
    schema: str | None = None,
    catalog: str | None = None,
    view: str | None = None,
) -> str:
    """Return the query. The public `to_sql` describes the options."""
    engine, table = find_dialect(dialect).for_table(table)
    monitor = Monitor(model, engine, table)
    banner = render(
        "sql/monitor_banner.sql.j2",
        model=model,
        dialect=engine,
        large=LARGE_PSI,
        options=place_options(engine, table, schema, catalog, view) | {"monitor": True},
        view=view and engine.replacing_view(engine.table(view, schema, catalog)),
    )
    return monitor.checked(banner + monitor.over(engine.table(table, schema, catalog)), bool(view))


class Monitor:
    """As a `Query`, it is put over a source by a file, a self-test or a dbt model."""

    def __init__(self, model: Model, dialect: Dialect, table: str) -> None:
        check_model(model, dialect)
        self._baseline = baseline_of(model)
        self._names = watched_names(model)
        self._dialect = dialect
        # With numbers for its classes, the model gives each row the bin of its answer.
        numbered = replace(model, classes=tuple(range(len(model.classes))), positive=None, reject_label=None)
        self._query = Query(numbered, dialect, Form(keep=[], bins=True), table)

    def over(self, source: str) -> str:
        dialect, counts = self._dialect, self._baseline.counts
        answer, *bins = (dialect.identifier(result.name) for result in self._query.results)
        no_class = len(self._baseline.answers) - 1
        rows = []
        for position, (name, own) in enumerate(zip(self._names, counts, strict=True)):
            rows += [
                (str(position), dialect.label(name), str(at), str(count), str(sum(own))) for at, count in enumerate(own)
            ]
        names = [f"pwl_{name}" for name in ("column", "name", "bin", "rows", "of")]
        return render(
            "sql/monitor.sql.j2",
            dialect=dialect,
            names=names,
            rows=rows,
            query=self._query.over(source),
            bin=case(((str(at), one) for at, one in enumerate(bins)), f"COALESCE({answer}, {no_class})", "pwl_which"),
            least=LEAST_SHARE,
            least_share=dialect.literal(LEAST_SHARE),
            lay_out=lay_out,
            listed=listed,
        )

    def checked(self, statement: str, is_view: bool = False) -> str:
        return self._query.checked(statement, is_view)
