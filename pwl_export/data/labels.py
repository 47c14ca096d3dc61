"""Telling what a label column holds."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection

import numpy as np
import pyarrow as pa

from pwl_export.data import cells as cell_reader
from pwl_export.data.kinds import look_alikes, without_missing_words
from pwl_export.errors import notify, require
from pwl_export.model.cells import folded
from pwl_export.model.frame import listing
from pwl_export.model.limits import Array

_WHOLE_NUMBER = re.compile(r"\+?(-?(0|[1-9]\d*))([.,]0*)?")


def label_words(words: Array, classes: Collection[str] = ()) -> Array:
    """Return the labels with None for those that are missing. A word that is one of the `classes` is not missing."""
    is_class = np.array([word in classes for word in words.tolist()])
    return np.where(is_class, words, without_missing_words(words))


def typed_labels(words: Array, name: str) -> Array:
    """Return the labels as numbers or booleans where that keeps every spelling, and as text otherwise."""
    words = _without_look_alikes(_in_one_spelling(words))
    spellings, at, counts = np.unique(words.astype(str), return_inverse=True, return_counts=True)
    distinct: list[str] = spellings.tolist()
    values, is_stray = cell_reader.parse_numbers(pa.array([word.replace(",", ".") for word in distinct]), ".")
    if is_stray.mean() < 0.1:
        fractional = (values != np.floor(values))[~np.isnan(values)].any()
        is_scattered = len(distinct) > 20 and np.mean(counts < 5) > 0.25 and not 1 < counts.min() == counts.max()
        require(
            not is_scattered and not (fractional and len(distinct) > min(20, max(2, len(words) / 3))),
            f"the label column {name!r} looks continuous, with {len(distinct):,} different numbers in {len(words):,} "
            "rows; this tool classifies and does not fit regressions, so group the values into classes first",
        )
        if len(distinct) > 30:
            notify(f"each of the {len(distinct):,} numbers in {name!r} is a class of its own; this is no regression")
    require(
        len(distinct) <= 20 or 2 * len(distinct) <= len(words),
        f"the label column {name!r} has {len(distinct):,} different values in {len(words):,} rows: too many",
    )
    if "NA" in distinct:
        notify("the label 'NA' stands among other codes, so it counts as a class and not as a missing label")
    if (counts == 1).any() and counts.max() >= 10:
        notify(f"only one row has the label {listing(spellings[counts == 1].tolist(), 4)}; delete it if it is no class")
    if all(re.fullmatch(r"0|-?[1-9][0-9]{0,17}", word) for word in distinct):
        return np.asarray(np.array([int(word) for word in distinct])[at])
    if all(re.fullmatch(r"(0|-?[1-9][0-9]{0,14})\.0", word) for word in distinct):
        return np.asarray(values[at])
    return np.asarray(words == "True") if set(distinct) == {"False", "True"} else words


def label_value(word: str) -> str:
    """Return the usual spelling of a label that is a whole number or a truth value, and any other as it is."""
    if number := _WHOLE_NUMBER.fullmatch(word):
        return number[1]
    return word.capitalize() if word.lower() in ("true", "false") else word


def _in_one_spelling(words: Array) -> Array:
    """Respell the labels if two of them are one value, as 1 and 1.0 or TRUE and true are."""
    values = {word: label_value(word) for word in set(words.tolist())}
    if len(set(values.values())) == len(values):
        return words
    return np.array([values[word] for word in words.tolist()], dtype=object)


def _without_look_alikes(words: Array) -> Array:
    """Give labels that a reader takes for one, such as Yes and yes, their commonest spelling."""
    counts = Counter(words.tolist())
    by_look = defaultdict(list)
    for word in sorted(counts, key=lambda word: (-counts[word], word)):
        by_look[folded(word) or word].append(word)
    groups = [group for group in by_look.values() if len(group) > 1]
    if not groups or any(map(_differ_on_purpose, groups)):
        return words
    notify(f"the labels {look_alikes([word for group in groups for word in group])}, were given one spelling")
    usual = {word: group[0] for group in groups for word in group}
    return np.array([usual.get(word, word) for word in words.tolist()], dtype=object)


def _differ_on_purpose(spellings: list[str]) -> bool:
    """Return whether case tells these apart, as it does the letters a and A, or the genotypes AaBb and AABB."""
    if len({tuple(letter.isupper() for letter in word if letter.isalpha()) for word in spellings}) == 1:
        return False
    is_word = sum(map(str.isalpha, spellings[0])) > 2 or folded(spellings[0]) in ("no", "ok")
    is_plain = all(word in (word.lower(), word.upper(), word.capitalize(), word.title()) for word in spellings)
    return not (is_word and is_plain)
