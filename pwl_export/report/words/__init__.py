"""A model in words, and why one row gets its class. There is a handler for each rule."""

from collections.abc import Iterator

import numpy as np

from pwl_export.handlers import Handlers
from pwl_export.model import Familiar, Forest, Frame, Model, Regions, Tree, Votes
from pwl_export.model.limits import Array
from pwl_export.report.document import Block, Code, Heading, Paragraph, Table, named
from pwl_export.report.summary import formula_lines, one_line, trigger_line, window_line
from pwl_export.report.words.base import Words
from pwl_export.report.words.forest import ForestWords
from pwl_export.report.words.regions import RegionsWords
from pwl_export.report.words.tree import TreeWords
from pwl_export.report.words.votes import VotesWords

WORDS = Handlers[type[Words]](
    "the explanation", {Regions: RegionsWords, Votes: VotesWords, Tree: TreeWords, Forest: ForestWords}
)
_UNITS = (
    "A mean, a lowest and a highest are in counts. A dip, a peak, a spread, a change and a band of bins are "
    "logarithms, which rise by 16 as the signal doubles."
)


def is_short(model: Model) -> bool:
    return WORDS.of(model.rule)(model.head).is_short


def describe(model: Model) -> Iterator[Block]:
    words = WORDS.of(model.rule)(model.head)
    yield from (Heading("Model"), Paragraph(one_line(model) + "."))
    if model.window:
        yield from (Heading("Window"), Paragraph(f"{window_line(model)} {_UNITS}"))
    if model.trigger:
        yield from (Heading("Trigger"), Paragraph(trigger_line(model)))
    if model.used_formulas:
        yield from (Heading("Derived columns"), Code(formula_lines(model)))
    yield from words.describe()
    if familiar := model.familiar:
        yield from _familiar_values(model, familiar)
    notes = list(words.small_print())
    if model.offsets:
        notes.append(f"To decide the class, and not its probability, the model adds {words.offsets()}.")
    if model.min_margin > 1:
        notes.append(f"A row that wins by less than {words.margin(model.min_margin)} gets no class.")
    elif model.has_scores:
        notes.append("A tie " + ("gives no class." if model.min_margin else "goes to the class listed first."))
    yield from (Heading("Small print"), Paragraph(" ".join(notes)))


def _familiar_values(model: Model, familiar: Familiar) -> Iterator[Block]:
    yield Heading("Familiar values")
    ranges = []
    for at, low, high in zip(familiar.columns, familiar.low, familiar.high, strict=True):
        column = model.encoding.columns[at]
        if column.is_text:
            levels = ", ".join(map(named, column.levels))
            yield Paragraph(f"In {named(column.name)}, any text but these gives no class: {levels}.")
        else:
            ranges.append([named(column.name), f"{low:.10g}", f"{high:.10g}"])
    if ranges:
        yield Paragraph("A value outside its range gives no class.")
        yield Table(["column", "over", "up to"], ranges)


def justify(model: Model, one_row: Frame) -> Iterator[Block]:
    frame = model.encoding.completed(model.encoding.frame(one_row, model.used_columns))
    numbers = model.encoding.numbers(frame)
    missing = [named(model.encoding.names[at]) for at in model.used_columns if np.isnan(numbers[0, at])]
    yield Heading("Answer")
    if missing and model.encoding.missing == "reject":
        yield Paragraph(f"No class: a value is missing in {', '.join(missing)}.")
    elif model.familiar and (outside := model.is_unfamiliar(numbers)[:, 0]).any():
        names = (named(model.encoding.names[at]) for at in np.compress(outside, model.familiar.columns))
        yield Paragraph(f"No class: the row is unfamiliar in {', '.join(names)}.")
    else:
        yield from (Paragraph(_answer(model, numbers)), *WORDS.of(model.rule)(model).justify(frame))


def _answer(model: Model, numbers: Array) -> str:
    is_sure = (decided := model.decide(numbers).winner[0]) >= 0
    winner = int(decided if is_sure else model.answer(numbers).winner[0])
    answer = "The class is" if is_sure else "No class: the margin is too small. The likeliest is"
    probability = f", with probability {model.probabilities(numbers)[0, winner]:.3f}" if model.calibration else ""
    moved = f" To decide, the model adds {WORDS.of(model.rule)(model).offsets()}." if any(model.offsets) else ""
    return f"{answer} {named(model.classes[winner])}{probability}.{moved}"
