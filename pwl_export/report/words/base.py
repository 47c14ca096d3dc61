"""What it takes to put a rule into words."""

import datetime
from collections.abc import Iterator
from typing import Any

import numpy as np

from pwl_export.model import Frame, Model
from pwl_export.model.cells import as_number
from pwl_export.model.dates import spelt_dates
from pwl_export.report.document import Block, named


class Words:
    def __init__(self, model: Model) -> None:
        self.model = model
        self.rule: Any = model.rule

    @property
    def is_short(self) -> bool:
        """Whether `describe` suits a page."""
        raise NotImplementedError

    def describe(self) -> Iterator[Block]:
        raise NotImplementedError

    def small_print(self) -> Iterator[str]:
        raise NotImplementedError

    def justify(self, frame: Frame) -> Iterator[Block]:
        """Why the row gets its class."""
        raise NotImplementedError

    def margin(self, margin: int) -> str:
        """In the units of `describe`."""
        return str(margin)

    def offsets(self) -> str:
        """Say what is added to which class to decide among them."""
        pairs = zip(self.model.classes, self.model.offsets, strict=True)
        return ", ".join(f"{self.margin(offset)} to {named(label)}" for label, offset in pairs if offset)

    def _value(self, row: Frame, at: int) -> str:
        column = self.model.encoding.columns[at]
        if np.isnan(column.numbers(row[column.name])[0]):
            return "(missing)"
        if column.is_date:
            day = spelt_dates(column.numbers(row[column.name]))[0]
            return f"{day}, a {datetime.date.fromisoformat(day):%A}"
        [value] = row[column.name].tolist()
        return named(value) if column.is_text else f"{as_number(value):.12g}"
