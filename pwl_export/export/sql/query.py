"""The scoring query, which a file, a self-test and a dbt model each put over a source of their own."""

from collections import Counter
from collections.abc import Sequence

from pwl_export.errors import notify, require
from pwl_export.export.names import Namespace
from pwl_export.export.sql.dialects import Dialect
from pwl_export.export.sql.form import Form
from pwl_export.export.sql.outputs import outputs
from pwl_export.export.sql.stages import Stage, Staged, Value
from pwl_export.export.sql.syntax import any_of, count_nodes, count_terms, lay_out, listed
from pwl_export.export.templating import render
from pwl_export.model import Forest, Model
from pwl_export.model.reasons import check_reasons

_MOST_FULLNESS = 0.85  # leaves room for a view or a self-test around the query


class Query:
    """`results` are the columns that it adds. None of its own names is the `table`'s."""

    def __init__(self, model: Model, dialect: Dialect, form: Form, table: str) -> None:
        check_model(model, dialect)
        if form.reasons:
            check_reasons(model, form.reasons)
        self._dialect, self._keep = dialect, form.keep
        self._row, self._stages, self.results = by_values = _written(model, dialect, form, table, tests_values=True)
        if isinstance(model.rule, Forest) and (fullness := _fullness(self.over(table), dialect)) > _MOST_FULLNESS:
            self._row, self._stages, self.results = _written(model, dialect, form, table, tests_values=False)
            if _fullness(self.over(table), dialect) >= fullness:
                self._row, self._stages, self.results = by_values
        self.results = _named(self.results, form.column, model.features if form.keep is None else form.keep)

    def over(self, source: str) -> str:
        dialect = self._dialect
        results = [Value(name if name == "prediction" else dialect.alias(name), sql) for name, sql, _ in self.results]
        return render(
            f"sql/{dialect.template}.sql.j2",
            dialect=dialect,
            source=source,
            row=self._row,
            kept=None if self._keep is None else list(map(dialect.identifier, self._keep)),
            stages=self._stages,
            results=results,
            any_null=any_of([f"{result.name} IS NULL" for result in results]),
            lay_out=lay_out,
            listed=listed,
        )

    def checked(self, statement: str, is_view: bool = False) -> str:
        """The statement that holds this query, if the engine can take it."""
        dialect, stages = self._dialect, self._stages
        measures = [
            (max(len(one.values) + len(one.kept) for one in stages), dialect.max_columns, "columns in one SELECT"),
            (len(stages), dialect.max_stages, "stages"),
            (len(self.results), dialect.max_results, "result columns"),
            *sizes(statement, dialect),
        ]
        if dialect.max_terms:
            terms = max(count_terms(value.sql) for stage in stages for value in stage.values)
            measures.append((terms, dialect.max_terms, "terms in one sum"))
        for needed, allowed, what in measures:
            require(
                needed <= allowed,
                f"this model needs {needed:,} {what} and {dialect.title} takes {allowed:,}; the ONNX export has no "
                "such limit, and a model trained with --budget or --max-features would fit",
            )
        require(
            not is_view or fits_a_view(statement, dialect),
            f"this model needs {len(statement):,} characters and a view in {dialect.title} takes "
            f"{dialect.max_view_characters:,}; leave out --view and store the rows in a table, as --to dbt does",
        )
        return statement


def sizes(statement: str, dialect: Dialect) -> list[tuple[int, int, str]]:
    """For each of the engine's limits on a whole statement, what this one needs, what is allowed, and of what."""
    measures = [(len(statement.encode(errors="replace")), dialect.max_bytes, "bytes in one statement")]
    if dialect.max_nodes:
        measures.append((count_nodes(statement), dialect.max_nodes, "syntax nodes"))
    return measures


def _written(
    model: Model, dialect: Dialect, form: Form, table: str, tests_values: bool
) -> tuple[str, list[Stage], list[Value]]:
    """Return the name of the table's row, the stages, and the results."""
    has_extras = bool(form.extras or form.reasons or form.fingerprint or form.bins)
    scope = Staged(dialect, [*model.features, *(form.keep or ()), table], has_extras, tests_values)
    results, reads = outputs(model, scope, form)
    return scope.row, scope.finish(reads), results


def _fullness(statement: str, dialect: Dialect) -> float:
    """Return the largest share that the statement takes of any of the engine's limits on size."""
    measures = sizes(statement, dialect)
    if dialect.max_view_characters:
        measures.append((len(statement), dialect.max_view_characters, "characters"))
    return max(needed / allowed for needed, allowed, _ in measures)


def fits_a_view(statement: str, dialect: Dialect) -> bool:
    return not dialect.max_view_characters or len(statement) <= dialect.max_view_characters


def check_model(model: Model, dialect: Dialect) -> None:
    require(not model.window, "SQL scores rows, and a window model takes a stream of samples; use C or ONNX")
    if odd := [name for name in model.features if set(name) & set(dialect.barred)]:
        notify(f"{dialect.title} cannot name a column {odd[0]!r}; rename it as the table has it, and train again")
    if dialect.folds_case:
        counts = Counter(name.lower() for name in model.features)
        alike = [repr(name) for name in model.features if counts[name.lower()] > 1]
        require(not alike, f"{dialect.title} cannot tell the columns {' and '.join(alike[:2])} apart; rename one")


def _named(results: list[Value], column: str | None, passed: Sequence[str]) -> list[Value]:
    names = Namespace(passed)
    wishes = [column or results[0].name, *(result.name for result in results[1:])]
    named = [Value(names.claim(wish), result.sql) for wish, result in zip(wishes, results, strict=True)]
    for wish, result in zip(wishes, named, strict=True):
        if wish != result.name:
            notify(f"a column is already named {wish!r}, so the query calls its own {result.name!r}")
    return named
