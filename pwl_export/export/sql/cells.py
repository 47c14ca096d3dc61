"""From a table's cells, of whatever type, to the numbers and words that Python would read in them."""

from copy import copy
from functools import partial
from typing import NamedTuple

from pwl_export.export.names import slug
from pwl_export.export.sql.dialects import Dialect
from pwl_export.export.sql.stages import REAL, TEXT, Scope
from pwl_export.export.sql.syntax import case
from pwl_export.model import Levels, Model

_FEW_TESTS = 8  # in one value, for an engine that limits its size
_FEW_LEVELS = 32
_KINDS = {False: "number", True: "flag"}


class Cell(NamedTuple):
    """`value` is a double, a count of days or a trimmed word."""

    value: str
    is_missing: str
    is_date: bool = False

    def comparable(self, scope: Scope) -> "Cell":
        """Return the cell with a value that passes no comparison if it is missing, as a stage's already is."""
        if scope.shares_values or self.is_date:
            return self
        return self._replace(value=f"({case([(self.is_missing, 'NULL')], self.value)})")


def read_cells(model: Model, scope: Scope, are_compared: bool) -> tuple[dict[int, Cell], list[str]]:
    """Each used column's cell, and the values that are 1 for a row that cannot be read.

    No later stage reads the table's own columns. If they `are_compared`, a stage holds a missing number in a form that
    passes no comparison, which takes a little longer.
    """
    dialect = scope.dialect
    if dialect.names_spaces and scope.shares_values:
        scope.begin("start", "The characters that do not count at either end of a value.")
        dialect = copy(dialect)
        dialect.spaces = scope.define("spaces", dialect.spaces, TEXT)
    remark = "Each column as a number, a count of days or a word, whatever its type."
    if dialect.can_raise:
        remark += "\n-- Any other value raises an error on purpose, when a result tests pwl_is_unreadable."
    scope.begin("cells", remark, [dialect.spaces])
    cells = {}
    refusals = []
    for at in model.used_inputs:
        column = model.encoding.columns[at]
        x = scope.column(column.name)
        wish = slug(column.name, at)
        if column.text:
            word = scope.define(f"{wish}_word", _word(column.text, x, dialect, scope), TEXT)
            cells[at] = Cell(word, dialect.is_missing_text(word))
        elif column.is_date:
            days = scope.define(f"{wish}_days", scope.call("as_days", dialect.days_or_missing, x), REAL)
            cells[at] = Cell(days, dialect.is_incomparable(days), is_date=True)
            is_no_date = scope.call("is_no_date", dialect.is_no_date, x)
            refusals.append((is_no_date, dialect.refusal(dialect.date_text(x), f"no date in {column.name}: ")))
        else:
            is_flag = bool(model.profile and model.profile.flags[at])
            cells[at] = _number(x, is_flag, are_compared, wish, dialect, scope)
            is_no_number = scope.call(f"is_no_{_KINDS[is_flag]}", partial(dialect.is_no_number, is_flag=is_flag), x)
            refusals.append((is_no_number, dialect.refusal(x, f"no number in {column.name}: ")))
    size = _FEW_TESTS if dialect.max_terms else len(model.features)
    groups = [refusals[first : first + size] for first in range(0, len(refusals), size)]
    return cells, [scope.define("is_unreadable", case(group, "0")) for group in groups]


def read_texts(model: Model, scope: Scope) -> dict[int, str]:
    """Each used column as the engine spells it, in the stage that `read_cells` began."""
    texts = {}
    for at in (at for at in model.used_columns if at not in model.used_formulas):
        column = model.encoding.columns[at]
        x = scope.column(column.name)
        text = scope.dialect.text(scope.dialect.date_text(x) if column.is_date else x)
        texts[at] = scope.define(f"{slug(column.name, at)}_text", text, TEXT)
    return texts


def _word(levels: Levels, x: str, dialect: Dialect, scope: Scope) -> str:
    """The trimmed text, unless it is a level just as it is. Looking among a few levels is quicker than trimming."""
    lists_all = scope.shares_values and len(levels.levels) <= _FEW_LEVELS
    untrimmed = [level for level in levels.levels if lists_all or dialect.might_trim(level)]
    trimmed = scope.call("trimmed", dialect.trimmed, x)
    if not untrimmed:
        return trimmed
    is_level = dialect.is_among(dialect.exact_text(x), untrimmed)
    return case([(is_level, dialect.searchable(x))], trimmed)


def _number(x: str, is_flag: bool, is_compared: bool, wish: str, dialect: Dialect, scope: Scope) -> Cell:
    if not scope.shares_values:  # the number is repeated at each cut, so the test for a missing value stays out of it
        return Cell(dialect.number(x, is_flag), dialect.is_missing_number(x, is_flag))
    read = dialect.comparable_number if is_compared else dialect.number_or_missing
    value = scope.define(f"{wish}_value", scope.call(f"as_{_KINDS[is_flag]}", partial(read, is_flag=is_flag), x), REAL)
    return Cell(value, dialect.is_incomparable(value) if is_compared else dialect.is_staged_missing(value))
