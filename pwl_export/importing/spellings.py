"""Text that passes through a step of the user's own, which an import can follow only by listing spellings."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from pwl_export.importing.source import APPLY_IT_YOURSELF, FLOOR, refusal
from pwl_export.model import Frame, Model
from pwl_export.model.cells import as_text, folded
from pwl_export.model.labels import spare_label
from pwl_export.model.limits import MAX_LEVELS, Array

_MOST_LEARNED = 64  # more than this are names or codes, of which new rows bring new ones
_DATE = re.compile(r"\d{4}-\d\d|\d{1,4}[/.-]\w{1,3}[/.-]\d{2,4}|\d:\d\d:\d\d")


class Spellings(NamedTuple):
    """The spellings that the source itself holds, and those that only the user's rows supplied."""

    known: set[str]
    learned: set[str]


def suggested_spellings(given: Iterable[Any], vocabularies: Iterable[list[Any]]) -> list[str]:
    """Return the levels of the source that belong with these spellings, each in the usual cases.

    A step that only changes a column's type, or its case, is then followed for the spellings that the rows lack too.
    """
    seen = {folded(word) for word in given if isinstance(word, str)}
    suggested = []
    for vocabulary in vocabularies:
        words = [str(word) for word in vocabulary if isinstance(word, str) and word]
        if seen.intersection(map(folded, words)):
            suggested += [way(word) for way in (str, str.lower, str.upper, str.title, str.capitalize) for word in words]
    return list(dict.fromkeys(suggested))


def padded_spellings(values: Array, levels: list[Any]) -> list[str]:
    """Return the words that differ from a level only in outer spaces, and so must be listed to be told from it."""
    trimmed = {level.strip() for level in levels if isinstance(level, str)}
    words = {value for value in values.tolist() if isinstance(value, str)}
    return sorted(word for word in words.difference(levels) if word.strip() in trimmed)


def as_the_source_pads(source: str, rows: Frame, levels: Mapping[int, list[Any]]) -> Frame:
    """Return a file's rows, whose cells were trimmed, with each category padded as the source knows it."""
    columns = {name: rows[name] for name in rows.columns}
    for at, known in levels.items():
        name = rows.columns[at]
        padded: dict[str, str] = {}
        for level in (level for level in known if isinstance(level, str)):
            if (twin := padded.setdefault(level.strip(), level)) != level:
                raise refusal(
                    source,
                    f"it tells {twin!r} from {level!r} in column {name!r}, and outer spaces do not count in a file; "
                    "train it on trimmed text, or import it in Python and give it only data frames and tables",
                )
        if columns[name].dtype == object:
            columns[name] = np.array([padded.get(word, word) for word in columns[name].tolist()], dtype=object)
    return Frame(columns)


def looked_up_words(named: Iterable[Any], inputs_for: Callable[[list[str]], Array | None]) -> list[str]:
    """Return those of the named words that the steps look for in a column, just as they are spelt.

    `inputs_for` gives what the steps make of each word in that column, or None if they fail on any.
    """
    words = [word for word in named if isinstance(word, str) and word and word.isprintable()]
    if not words:
        return []
    tried = [*words, *(f"{word}~" for word in words), "~"]
    inputs: Any = inputs_for(tried)
    if inputs is None:
        inputs = [inputs_for([word]) for word in tried]
    *results, unseen = (None if one is None else one.tobytes() for one in inputs)
    triples = zip(words, results[: len(words)], results[len(words) :], strict=True)
    return [word for word, exact, misspelt in triples if exact not in (None, unseen) and misspelt == unseen]


def check_closed(source: str, column: str, values: Array, learned: Collection[str]) -> None:
    """Refuse a column in which new rows will bring new spellings. Only the rows supplied those that are `learned`.

    Each row is held out in turn: without it, a spelling that no other row has would not be known.
    """
    counts = Counter(as_text(values).tolist())
    unknown = sum(counts[word] == 1 for word in learned) / len(values)
    if unknown > 1 - FLOOR:
        evidence = f"{unknown:.1%} of the rows have one that no other row has"
    elif len(learned) > _MOST_LEARNED or any(_DATE.search(word) for word in learned):
        evidence = "new rows will bring other names, codes or dates"
    else:
        return
    raise refusal(
        source,
        f"a step of your own works on the text of {column!r}, so a model could only memorise the spellings in these "
        f"rows, and {evidence}; {APPLY_IT_YOURSELF}, or give more rows if the column has only a few spellings",
    )


def closed_list(levels: list[Any], needed: list[int], values: Array, spellings: Spellings) -> list[int] | None:
    """Return the positions of the levels that get a class, or None if other spellings may count as unseen.

    The `needed` levels act otherwise than an unseen one. If the source does not hold one of them, a step changes the
    text, and it might turn any other spelling into a category too.
    """
    words = [levels[at] for at in needed]
    if spellings.known.issuperset(words) or not isinstance(levels[0], str):
        return None
    if spellings.learned.isdisjoint(words) and len(set(map(folded, levels))) > _MOST_LEARNED:
        return None  # the step changes only the case, and a list of every category might name people
    counts = Counter(as_text(values).tolist())
    harmless = [at for at, word in enumerate(levels) if word not in spellings.learned or counts[word] > 1]
    listed = sorted({*needed, *harmless})
    return listed if len(listed) <= MAX_LEVELS else needed


def respelt_columns(model: Model, spellings: Mapping[int, Spellings]) -> list[str]:
    """Return the columns in which the model lists spellings that a step turns into something else."""
    columns = {at: model.encoding.columns[at] for at in sorted(spellings.keys() & model.used_columns)}
    return [column.name for at, column in columns.items() if not spellings[at].known.issuperset(column.levels)]


def held_out(model: Model, rows: Frame, spellings: Mapping[int, Spellings]) -> Frame:
    """Return the rows with an unseen spelling in place of each that the model learned from that row alone."""
    columns = {name: rows[name] for name in rows.columns}
    for at in spellings.keys() & model.used_columns:
        column = model.encoding.columns[at]
        words = as_text(rows[column.name])
        counts = Counter(words.tolist())
        is_new = np.array([counts[word] == 1 and word in spellings[at].learned for word in words])
        columns[column.name] = np.where(is_new, np.array(spare_label(column.levels), dtype=object), words)
    return Frame(columns)
