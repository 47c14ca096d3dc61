"""From a table's columns to integer features, in SQL."""

from pwl_export.export.names import slug
from pwl_export.export.sql.dialects import Dialect
from pwl_export.export.sql.stages import Scope
from pwl_export.export.sql.syntax import any_of, case, total
from pwl_export.model import Category, Column, Feature, Model, Number
from pwl_export.model.encoding import holds_text


def plane_inputs(model: Model, dialect: Dialect, scope: Scope) -> tuple[dict[int, str], str | None]:
    """What each column of the planes' weights multiplies, and the condition for rejecting a row with a gap."""
    encoding = model.encoding
    scope.begin("features", "Each column as a whole number on the model's scale.")
    inputs = {}
    for at in model.used_features:
        feature = encoding.features[at]
        column = encoding.columns[feature.column]
        wish, x = slug(column.name, feature.column), column_value(model, feature.column, dialect)
        if isinstance(column, Number):
            inputs[at] = scope.define(wish, _number(column, x, encoding.limit, dialect))
        else:
            level = column.levels[feature.offset] if column.is_text else feature.offset
            wish = f"{wish[:24]}_is_{slug(level, feature.offset)[:24]}"
            inputs[at] = scope.define(wish, _indicator(column, x, feature, dialect))

    has_gap = None
    if encoding.missing == "reject":
        gaps = any_of(
            [_is_missing(encoding.columns[at], column_value(model, at, dialect), dialect) for at in model.used_columns]
        )
        has_gap = scope.define("has_gap", f"CASE WHEN {gaps} THEN 1 ELSE 0 END") + " = 1"

    if model.projection:
        scope.begin("projection", "The mixtures of features that the planes take.")
        limit, divisor = encoding.limit, dialect.literal(2.0**model.projection.shift)
        sums = [total((row[at], inputs[at]) for at in inputs) for row in model.projection.weights.tolist()]
        floors = (f"CAST(FLOOR(({row}) / {divisor}) AS {dialect.integer})" for row in sums)
        inputs = {
            at: scope.define(f"mix{at}", f"{dialect.least}({dialect.greatest}({floor}, -{limit}), {limit})")
            for at, floor in enumerate(floors)
        }
    return inputs, has_gap


def column_value(model: Model, at: int, dialect: Dialect) -> str:
    column = model.encoding.columns[at]
    is_flag = model.profile and model.profile.flags[at] and not holds_text(column)
    return dialect.flag.format(x=dialect.column(column.name)) if is_flag else dialect.column(column.name)


def _is_missing(column: Column, x: str, dialect: Dialect) -> str:
    if holds_text(column):
        return f"{x} IS NULL OR {dialect.exact_text.format(x=x)} = ''"
    return dialect.is_missing.format(x=x)


def _number(column: Number, value: str, limit: int, dialect: Dialect) -> str:
    # Clamping comes first, because some engines raise an error on overflow.
    low, high = _inside(column, -limit), _inside(column, limit)
    x = f"{dialect.least}({dialect.greatest}(CAST({value} AS {dialect.double}), {low}), {high})"
    power = 2 ** abs(column.exponent)
    scale = dialect.literal(power if power < 2**31 else float(power))
    if column.exponent > 0:
        x = f"{x} * {scale}"
    elif column.exponent < 0:  # without the inner floor, a tiny negative value would underflow to 0
        is_huge = max(abs(float(low)), abs(float(high))) > 2**62  # Spark's FLOOR gives a 64-bit integer
        x = f"CASE WHEN ABS({x}) < 1 THEN FLOOR({x}) ELSE {x} END / {scale}" if is_huge else f"FLOOR({x}) / {scale}"
    cell = f"CAST({total([(1, f'FLOOR({x})')], -column.offset)} AS {dialect.integer})"
    return case([(_is_missing(column, value, dialect), str(column.fill))], cell)


def _inside(column: Number, cell: int) -> str:
    """A short decimal well inside the cell, so that no engine's rounding of the literal can matter."""
    low, middle, high = (float(column.edge(cell + part)) for part in (0.25, 0.5, 0.75))
    rounded = (float(f"{middle:.{digits}e}") for digits in range(17))
    return repr(next(value for value in rounded if low <= value <= high))


def _indicator(column: Category, value: str, feature: Feature, dialect: Dialect) -> str:
    if column.is_text:
        text = dialect.exact_text.format(x=value)
        test = f"{text} = {dialect.literal(column.levels[feature.offset])}"
        for truth, level in column.truths.items():
            if dialect.is_boolean and level == column.levels[feature.offset]:
                is_boolean = dialect.is_boolean.format(x=value)
                test += f" OR {is_boolean} AND {text} = '{str(truth).lower()}'"
    else:
        x = f"CAST({value} AS {dialect.double})"
        test = f"{x} >= {feature.offset} AND {x} < {feature.offset + 1}"
    gap = [(_is_missing(column, value, dialect), str(feature.fill))] if feature.fill or not column.is_text else []
    return case([*gap, (test, str(feature.height))], "0")
