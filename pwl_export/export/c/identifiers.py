"""The names in a header: constants for the user's features, categories and classes, and the prefix at file scope."""

import re
from collections import defaultdict
from collections.abc import Mapping
from functools import cache
from typing import Any, NamedTuple

from pwl_export.export.names import Namespace, slug
from pwl_export.model import Model
from pwl_export.model.baseline import typical_value

# The macros of C, compilers and boards that the templates use. Any other name in capitals is a macro of their own.
_STANDARD = re.compile(r"_\w+|DBL_MANT_DIG|FLT_EVAL_METHOD|PROGMEM|RAMSTART|RAMEND|ARDUINO|ESP8266|ESP_PLATFORM")
# A function, a table or a type that is defined at the start of a line.
_AT_FILE_SCOPE = re.compile(r"^(?:(?:static|INLINE|STAGE)\b[^(\[\n]*?(\w+)[(\[]|typedef .* (\w+);)", re.MULTILINE)
# Comments, strings and directives are matched first, so that no name is found inside them.
_TOKEN = re.compile(r'/\*(?s:.*?)\*/|"(?:\\.|[^"\\])*"|#(?:include|pragma).*|#\w+|\b(?P<name>[A-Za-z_]\w*)')
_SIGNS = {
    **{"<=": "LE", "≤": "LE", ">=": "GE", "≥": "GE", "!=": "NE", "≠": "NE", "<": "LT", ">": "GT", "=": "EQ"},
    **{"+": "PLUS", "-": "MINUS", "*": "STAR", "/": "SLASH", "%": "PERCENT", "#": "SHARP", "&": "AND", "|": "BAR"},
    **{".": "DOT", ",": "COMMA", ":": "COLON", ";": "SEMICOLON", "!": "BANG", "?": "QUESTION", "'": "PRIME"},
    **{"$": "DOLLAR", "€": "EURO", "£": "POUND", "°": "DEGREE", "@": "AT", "~": "TILDE", "^": "CARET"},
    **{"(": "LPAREN", ")": "RPAREN", "[": "LBRACKET", "]": "RBRACKET", " ": "SPACE", "_": "UNDERSCORE"},
}
# Ever finer ways to cut a text into words: passing over spaces and underscores, keeping them, and then minding case.
_WORDS = (r"[<>!]=|[A-Za-z0-9]+|[^ _]", r"[<>!]=|[A-Za-z0-9]+|.", r"[<>!]=|[A-Z]+|[a-z]+|[0-9]+|.")


def prefixed(code: str, name: str) -> str:
    """Turn each private name at file scope, such as `plane` or `READ`, into `name_plane_` or `NAME_READ_`."""
    public = re.compile(rf"{name}_(predict|scores|self_test|class_name|label|state|reset|push|latest)|{name.upper()}_")
    defined = {function or kind for function, kind in _AT_FILE_SCOPE.findall(code)}

    @cache
    def renamed(word: str) -> str:
        if public.match(word) or _STANDARD.fullmatch(word):
            return word
        if word.isupper():
            return f"{name.upper()}_{word}_"
        return f"{name}_{word}_" if word in defined else word

    return _TOKEN.sub(lambda token: renamed(token["name"]) if token["name"] else token[0], code)


class Constant(NamedTuple):
    """A macro, with the user's text or label that it stands for."""

    name: str
    value: int
    meaning: object


def constants(model: Model, prefix: str) -> dict[str, Any]:
    """Name the macros for the features, each column's categories, and the classes.

    Each first reserves a plain name, from its letters and digits. Texts that would share one are then spelt out.
    """
    names = Namespace()

    def reserved(group: str, values: Mapping[Any, int]) -> list[Constant]:
        return [Constant(names.claim(f"{group}_{slug(text, at)}".upper()), at, text) for text, at in values.items()]

    def spelt_out(group: str, members: list[Constant]) -> list[Constant]:
        wishes = [f"{group}_{spelling}" for spelling in _spellings(members)]
        return [
            one if wish == one.name else one._replace(name=names.claim(f"{wish}_EXACT" if wish in names else wish))
            for one, wish in zip(members, wishes, strict=True)
        ]

    def group_of(feature: str) -> str:
        return feature.replace(f"{prefix}_FEATURE", f"{prefix}_CATEGORY", 1)

    features = reserved(f"{prefix}_FEATURE", {name: at for at, name in enumerate(model.features)})
    categories = {
        at: reserved(group_of(features[at].name), column.codes)
        for at, column in enumerate(model.encoding.columns)
        if column.levels and at in model.used_columns
    }
    classes = reserved(f"{prefix}_CLASS", {label: at for at, label in enumerate(model.classes)})
    # Spelt names come last, so that none takes another text's plain name.
    features = spelt_out(f"{prefix}_FEATURE", features)
    categories = {at: spelt_out(group_of(features[at].name), levels) for at, levels in categories.items()}
    used = set(model.used_inputs)
    reads = [
        Constant(one.name.replace(f"{prefix}_FEATURE", f"{prefix}_READS", 1), int(at in used), one.meaning)
        for at, one in enumerate(features)
    ]
    classes = spelt_out(f"{prefix}_CLASS", classes)
    return {"features": features, "categories": categories, "classes": classes, "reads": reads}


def example_row(model: Model, prefix: str) -> list[tuple[str, str]]:
    """Each column's constant, and C for a typical value."""
    names, row = constants(model, prefix), []
    if model.window:
        return [(feature.name, "0") for feature in names["features"]]
    for at, (feature, column) in enumerate(zip(names["features"], model.encoding.inputs, strict=True)):
        value = typical_value(model, at) if at in model.used_inputs else 0
        if at in names["categories"]:
            row.append((feature.name, names["categories"][at][column.levels.index(value)].name))
        else:
            row.append((feature.name, f"{value:.7g}" if model.input_type == "float32" else f"{value:.15g}"))
    return row


def _spellings(members: list[Constant]) -> list[str]:
    """Each one's slug or, where several share a slug, the shortest spelling in which those differ."""
    spellings = [slug(one.meaning, one.value).upper() for one in members]
    alike = defaultdict(list)
    for at, spelling in enumerate(spellings):
        alike[spelling].append(at)
    for twins in (twins for twins in alike.values() if len(twins) > 1):
        for words in _WORDS:
            for at in twins:
                spellings[at] = _spelt(str(members[at].meaning), words) or spellings[at]
            if len({spellings[at] for at in twins}) == len(twins):
                break
    return spellings


def _spelt(text: str, words: str) -> str:
    def spelt(word: str) -> str:
        if not (word.isascii() and word.isalnum()):
            return _SIGNS.get(word) or f"U{ord(word):04X}"
        return f"{'LOWER' if word.islower() else 'UPPER'}_{word}" if words == _WORDS[-1] and word.isalpha() else word

    return "_".join(map(spelt, re.findall(words, text, re.DOTALL))).upper()
