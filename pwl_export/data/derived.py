"""Working out derived columns in rows that have been read."""

from collections.abc import Mapping

from pwl_export.data.dates import are_dates
from pwl_export.errors import require
from pwl_export.model import Frame
from pwl_export.model.cells import as_numbers
from pwl_export.model.dates import as_days
from pwl_export.model.formulas import computed, operands, over_inputs
from pwl_export.model.limits import Array


def operand_numbers(rows: Frame, formulas: Mapping[str, str]) -> tuple[dict[str, Array], list[str]]:
    """Return the numbers of each column that the formulas use, and the names of those that count days."""
    names = operands(over_inputs(formulas, rows.columns).values())
    dates = [name for name in names if are_dates(rows[name])]
    numbers = {}
    for name in names:
        advice = "; a formula takes only numbers and dates"
        numbers[name] = as_days(rows[name], name) if name in dates else as_numbers(rows[name], name, advice)
    return numbers, dates


def derived_columns(rows: Frame, formulas: Mapping[str, str]) -> dict[str, Array]:
    numbers, _ = operand_numbers(rows, formulas)
    return {name: computed(formula, numbers) for name, formula in over_inputs(formulas, rows.columns).items()}


def with_derived(rows: Frame, formulas: Mapping[str, str]) -> Frame:
    """Return typed rows with the derived columns after their own."""
    derived = derived_columns(rows, formulas)
    for name in operands(over_inputs(formulas, rows.columns).values()):
        require(rows[name].dtype != object, f"a formula takes only numbers and dates, but {name!r} holds categories")
    return Frame({name: rows[name] for name in rows.columns} | derived)
