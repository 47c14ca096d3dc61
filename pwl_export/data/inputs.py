"""Reading a file as the inputs of a model that was trained elsewhere."""

from collections.abc import Mapping, Sequence

from pwl_export.data import cells, kinds
from pwl_export.data.formats.query import Origin
from pwl_export.data.formats.source import ReadOptions, open_source
from pwl_export.data.keys import read_key
from pwl_export.data.labels import typed_labels
from pwl_export.data.training import all_rows, dates_among, labelled_rows, positions
from pwl_export.model import Frame, Label
from pwl_export.model.formulas import operands, parse
from pwl_export.model.frame import Key, Names
from pwl_export.model.limits import Array


def read_inputs(path: Origin, names: Sequence[str], ignored: Sequence[str], options: ReadOptions) -> Frame:
    """Read the named columns, or else all but the ignored, as numbers or as text with None for missing values."""
    with open_source(path, options, names) as source:
        loose = {name.replace(" ", "_"): name for name in source.names}  # as LightGBM spells them
        wanted = sorted(set(range(len(source.names))) - positions(source, tuple(ignored)))
        if names and not source.is_numbered:
            wanted = [source.position(name if name in source.names else loose.get(name, name)) for name in names]
        batch = all_rows(source)
    decimal = source.decimal(batch, wanted)

    def values(at: int) -> Array:
        found = source.plain(batch, at)
        return source.numbers(batch, at, decimal) if kinds.is_numeric(found, decimal) else cells.texts(found)

    is_by_position = source.is_numbered and len(names) == len(wanted)
    titles = names if is_by_position else [source.names[at] or f"column{at + 1}" for at in wanted]
    return Frame(dict(zip(titles, map(values, wanted), strict=True)))


def read_for_formulas(
    path: Origin, names: Sequence[str], ignored: Sequence[str], formulas: Mapping[str, str], options: ReadOptions
) -> tuple[Frame, list[str]]:
    """As `read_inputs`, where formulas give some of the named columns. Their operands are read too, with dates typed.

    It also names those operands that are not among the inputs themselves.
    """
    with open_source(path, options, names) as source:
        batch = all_rows(source)
    derived = Names([*formulas, *(name.replace(" ", "_") for name in formulas)])
    held = [name for name in names if not derived.find(name) or source.find(name) is not None]
    columns: dict[str, Array] = {}
    if held or not names:
        inputs = read_inputs(path, held, ignored, options)
        columns = {name: inputs[name] for name in inputs.columns}
    only_operands = []
    for name in operands(map(parse, formulas.values())):
        if not derived.find(name):
            key = read_key(source, batch, source.position(name))
            if key.name not in columns:
                only_operands.append(key.name)
            columns[key.name] = key.values
    return Frame(columns), only_operands


def read_classes(path: Origin, label: str, options: ReadOptions) -> tuple[Label, ...]:
    """The column's distinct labels, sorted."""
    with open_source(path, options, [label]) as source:
        _, words = labelled_rows(source, source.position(label))
    return tuple(sorted(set(typed_labels(words, label).tolist())))


def read_outline(
    path: Origin, options: ReadOptions, expected: Sequence[str], ignored: Sequence[str]
) -> tuple[list[str], Key | None]:
    """Return the names of all the columns, and the first column of dates that is not ignored."""
    with open_source(path, options, expected) as source:
        batch = all_rows(source)
    return list(filter(None, source.names)), dates_among(
        source, batch, sorted(set(range(len(source.names))) - positions(source, tuple(ignored)))
    )
