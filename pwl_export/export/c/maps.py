"""A handler for each map in C. Its template's `code` macro turns the variable `cell` into the feature."""

from typing import TYPE_CHECKING, Any

from pwl_export.export.c.tables import Part
from pwl_export.export.templating import short_label
from pwl_export.handlers import Handlers
from pwl_export.model import AsIs, Indicators, Lookup

if TYPE_CHECKING:
    from pwl_export.export.c.loop import Loop


class MapCode:
    template = "c/maps/as_is.h.j2"
    noun = "numbers"

    def add_tables(self, loop: "Loop") -> None:
        pass


class IndicatorsCode(MapCode):
    template = "c/maps/indicators.h.j2"
    noun = "indicators"

    def add_tables(self, loop: "Loop") -> None:
        features = loop.block.features
        loop.add("codes", Indicators.codes(features, loop.block.readers), "The category that switches each one on.")
        loop.add("heights", (feature.bound for feature in features), "Its value when it is on.")


class LookupCode(MapCode):
    template = "c/maps/lookup.h.j2"
    noun = "categories"

    def add_tables(self, loop: "Loop") -> None:
        columns: list[Any] = loop.block.columns
        parts = [
            Part(f"{short_label(one.name)}: {', '.join(_cells_of(one))}, another", len(one.map.values) + 1)
            for one in columns
        ]
        loop.add_starts((len(one.map.values) + 1 for one in columns), "value_starts")
        if any(one.levels and not one.is_text for one in columns):
            loop.add("codes", (code for one in columns for code in (*one.codes.values(), 0)), "The categories.", parts)
        values = (value for one in columns for value in (*one.map.values, one.map.unseen))
        loop.add("values", values, "What each category becomes.", parts)


def _cells_of(column: Any) -> list[str]:
    return list(map(short_label, column.levels or range(len(column.map.values))))


MAPS = Handlers[MapCode]("the C export", {AsIs: MapCode(), Indicators: IndicatorsCode(), Lookup: LookupCode()})
