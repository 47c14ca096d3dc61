"""The columns that a query adds."""

from functools import partial

from pwl_export.errors import require
from pwl_export.export.names import slug
from pwl_export.export.sql.cells import Cell, read_cells, read_texts
from pwl_export.export.sql.derived import derived_cells
from pwl_export.export.sql.dialects.grammar import Grammar
from pwl_export.export.sql.features import rule_inputs
from pwl_export.export.sql.form import Form
from pwl_export.export.sql.readers import CutsReading, LevelsReading
from pwl_export.export.sql.reasons import strongest
from pwl_export.export.sql.rules import RULES, raw_features
from pwl_export.export.sql.stages import TEXT, Scope, Value
from pwl_export.export.sql.syntax import case
from pwl_export.model import Cuts, Model
from pwl_export.model.baseline import baseline_of
from pwl_export.model.formulas import LARGEST


def outputs(model: Model, scope: Scope, form: Form) -> tuple[list[Value], list[str]]:
    """The prediction, and then the other columns in the order in which `Form` lists them.

    It also gives the values that they read.
    """
    extras = form.extras
    require(model.has_scores or "scores" not in extras, "a tree has no class scores")
    wanted = [*extras, "reasons"] if form.reasons else extras
    raw = raw_features(model, wanted) if scope.tests_values else []
    cells, unreadable = read_cells(model, scope, are_compared=bool(raw))
    texts = read_texts(model, scope) if form.reason_details else {}
    if model.used_formulas:
        cells |= derived_cells(model, cells, scope)
    if model.used_formulas and form.reason_details:
        scope.begin("texts", "The derived columns as text.", [cells[at].value for at in model.used_formulas])
        for at in model.used_formulas:
            x, largest = cells[at].value, scope.dialect.cut(LARGEST)
            arms = [(cells[at].is_missing, "NULL"), (f"{x} > {largest}", "'inf'"), (f"{x} < -{largest}", "'-inf'")]
            text = case(arms, scope.dialect.text(x))
            texts[at] = scope.define(f"{slug(model.encoding.names[at], at)}_text", text, TEXT)
    inputs, doubts = rule_inputs(model, cells, unreadable, raw, scope)
    found = RULES.of(model.rule)(model, model.rule, inputs, wanted, scope)

    names = [slug(label, c).lower() for c, label in enumerate(model.classes)]
    dialect = scope.dialect
    scores = [dialect.weighed(sql, dialect.integer) for sql in found.scores]
    added = {
        "scores": [(f"score_{name}", sql) for name, sql in zip(names, scores, strict=False)],
        "margin": [
            ("margin", dialect.weighed(found.margin, dialect.big_integer if model.has_scores else dialect.integer))
        ],
        "proba": [(f"proba_{name}", sql) for name, sql in zip(names, found.shares, strict=False)],
    }
    unless = dialect.unless if scope.shares_values else partial(Grammar.unless, dialect)  # an expression is a CASE
    unscored = [f"{doubt} = 1" for doubt in doubts.unscored]
    unsure = [f"{found.margin} < {model.min_margin}"] if model.min_margin and found.margin else []
    unfamiliar = [f"{doubt} = 1" for doubt in doubts.unfamiliar]
    unsure += unfamiliar
    results = [Value("prediction", unless(unscored + unsure, found.label))]
    for extra in extras:
        withheld = unscored + unfamiliar if extra == "proba" and model.withholds_probabilities else unscored
        results += [Value(name, unless(withheld, sql)) for name, sql in added[extra]]
    reads = [*found.reads, *doubts.unscored, *doubts.unfamiliar, *texts.values()]
    if form.reasons:
        because, more = strongest(model, found, form.reasons, texts, scope)
        unexplained = unscored + unsure if model.focus is None else unscored
        results += [Value(name, unless(unexplained, sql)) for name, sql in because.items()]
        reads += more
    if form.fingerprint:
        results.append(Value("model_fingerprint", dialect.label(model.fingerprint)))
    if form.bins:
        bins = _bins(model, cells, scope)
        results += [Value(f"{name}_bin", name) for name in bins]
        reads += bins
    return results, reads


def _bins(model: Model, cells: dict[int, Cell], scope: Scope) -> list[str]:
    """Define each column's bin in the baseline."""
    scope.begin("bins", "The bin that each column's value is counted in.", [cell.value for cell in cells.values()])
    for histogram in baseline_of(model).columns:
        column, cell = model.encoding.columns[histogram.column], cells[histogram.column]
        last = histogram.size - 1
        if histogram.bins:
            bins = dict(zip(column.levels, histogram.bins, strict=True))
            sql = LevelsReading(column.reader, cell, model.encoding.limit, scope.dialect).lookup(bins, last, last - 1)
        else:
            sql = CutsReading(Cuts(histogram.cuts), cell, model.encoding.limit, scope.dialect).code(last)
        scope.define(f"{slug(column.name, histogram.column)}_counted", sql)
    return scope.defined
