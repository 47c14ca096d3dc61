"""How standard SQL reads a cell as Python does. A dialect overrides what its engine does otherwise.

Throughout, `x` is a column of any usual type. Each engine's casts take some text that Python refuses, such as '0x10',
'1d' or '2,900', so text is held to a pattern first. The other methods may then assume that it has passed.
"""

import re

from pwl_export.export.sql.dialects.grammar import Grammar
from pwl_export.export.sql.syntax import SPACE, case
from pwl_export.model.cells import MISSING_WORDS, NUMERIC_MISSING_WORDS, PLAIN_NUMBER

_DECIMAL = "([0-9]+[.]?[0-9]*|[.][0-9]+)(e[+-]?[0-9]+)?"
_NAN = "nan([(][a-z]*[)])?"
_MISSING_PATTERN = "|".join(
    re.sub(r"[?.\\]", r"\\\g<0>", word) for word in NUMERIC_MISSING_WORDS if word and "nan" not in word
)
_DATE = (
    "([0-9]{4}-((0[1-9]|1[0-2])-(0[1-9]|1[0-9]|2[0-8])",
    "|(0[13-9]|1[0-2])-(29|30)|(0[13578]|1[02])-31)",
    "|([0-9]{2}(0[48]|[2468][048]|[13579][26])",
    "|([02468][048]|[13579][26])00)-02-29)",
)


class Dialect(Grammar):
    spaces = r"[\t-\r\x1c-\x1f\x85\p{Z}]"  # what Python's str.strip removes
    names_spaces = False  # whether a query gives `spaces` a stage of its own
    stages_nan = True  # whether a missing number may be NULL or NaN in a stage, and not just one of those
    can_raise = True  # whether a value that cannot be read stops the query
    infinity: tuple[str, ...] = ("inf(inity)?",)  # its patterns, if the engine has such a number
    true, false = "true", "false"  # their patterns

    def for_expression(self) -> "Dialect":
        """The dialect as a generated column allows it."""
        return self

    def refusal(self, x: str, message: str) -> str:
        """An integer for a value that cannot be read. It raises an error, or else is 1 and costs the row its class."""
        if not self.can_raise:
            return "1"
        return f"CAST({self.string(message)}{SPACE}|| {self.text(x)} AS {self.integer})"

    # Text

    def holds_text(self, x: str) -> str:
        """Whether the column's type is text. It spares a column of numbers the cost of being spelt."""
        raise NotImplementedError

    def text(self, x: str) -> str:
        return f"CAST({x} AS {self.text_type})"

    def exact_text(self, x: str) -> str:
        """The text, to compare byte for byte whatever its collation."""
        return self.text(x)

    def searchable(self, x: str) -> str:
        """The text, in a form that regular expressions take."""
        return self.exact_text(x)

    def lower_text(self, x: str) -> str:
        return f"LOWER({self.exact_text(x)})"

    def matches(self, text: str, *pieces: str) -> str:
        """Whether the regular expression is found anywhere in the text."""
        return f"regexp_like({text},{SPACE}{self.pattern(pieces)})"

    def without(self, text: str, *pieces: str) -> str:
        """The text, with each match of the regular expression removed."""
        return f"regexp_replace({text},{SPACE}{self.pattern(pieces)},{SPACE}'')"

    def trimmed(self, x: str) -> str:
        return self.without(self.searchable(x), f"^{self.spaces}+", f"|{self.spaces}+$")

    def might_trim(self, level: str) -> bool:
        return level != level.strip()

    # Categories, where `x` has been trimmed

    def is_missing_text(self, x: str) -> str:
        return f"{x} IS NULL{SPACE}OR {self.is_among(self.lower_text(x), MISSING_WORDS)}"

    def number_spelt(self, x: str) -> str:
        """The value that the text spells as a plain number, true or false, and NULL for any other."""
        arms = [(self.spells_number(x), self.number_in_text(x))]
        return case([*arms, (self.is_truth(x, True), "1"), (self.is_truth(x, False), "0")], "NULL")

    def spells_number(self, x: str) -> str:
        return self.matches(self.searchable(x), PLAIN_NUMBER)

    def number_in_text(self, x: str) -> str:
        """By way of its text, a 32-bit 1.6 is the double 1.6."""
        return self.parsed(self.text(x))

    def number_literal(self, value: float) -> str:
        """The engine reads it as it reads a column's text."""
        return self.parsed(f"'{value!r}'")

    def is_truth(self, x: str, truth: bool) -> str:
        return f"{self.lower_text(x)} = '{str(truth).lower()}'"

    # Numbers. A flag is a column of 0 and 1, which may be stored as true and false, and so goes by way of its text.

    def is_no_number(self, x: str, is_flag: bool) -> str:
        """Whether the value is neither a number nor a missing value."""
        is_other = self._is_other_text(x, is_flag)
        return is_other if is_flag else f"{self.holds_text(x)}{SPACE}AND {is_other}"

    def number_or_missing(self, x: str, is_flag: bool) -> str:
        """The value as a stage holds it."""
        spelt = self._spelt_number_or_missing(x, is_flag)
        return spelt if is_flag else case([(self.holds_text(x), spelt)], self.stored_number(x))

    def comparable_number(self, x: str, is_flag: bool) -> str:
        """The same, so that a missing value passes no comparison. Most engines put NaN above every number."""
        if is_flag or not self.stages_nan:
            return self.number_or_missing(x, is_flag)
        arms = [(self.holds_text(x), self._spelt_number_or_missing(x, is_flag)), (self.is_nan(x), "NULL")]
        return case(arms, self.stored_number(x))

    def staged(self, number: str) -> str:
        """A double that is NULL where it is missing, as a stage holds it."""
        return number

    def is_staged_missing(self, value: str) -> str:
        return f"{value} IS NULL{SPACE}OR {self.is_nan(value)}" if self.stages_nan else self.is_incomparable(value)

    def is_incomparable(self, value: str) -> str:
        """Whether a comparable number, a derived one or a count of days is missing."""
        return f"{value} IS NULL"

    def is_missing_number(self, x: str, is_flag: bool) -> str:
        is_missing = f"NOT {self._says_number(x, is_flag)}"
        if not is_flag:
            is_missing = case([(self.holds_text(x), is_missing)], self.is_nan(x))
        return f"{x} IS NULL{SPACE}OR {is_missing}"

    def number(self, x: str, is_flag: bool) -> str:
        """The value of a cell that is not missing."""
        spelt = self._number_said(x, is_flag)
        return spelt if is_flag else case([(self.holds_text(x), spelt)], self.stored_number(x))

    def _spelt_number_or_missing(self, x: str, is_flag: bool) -> str:
        return case([(self._says_number(x, is_flag), self._number_said(x, is_flag))], "NULL")

    def stored_number(self, x: str) -> str:
        return f"CAST({x} AS {self.double})"

    def parsed(self, text: str) -> str:
        return f"CAST({text} AS {self.double})"

    def is_nan(self, x: str) -> str:
        return f"isnan({self.stored_number(x)})"

    def _is_other_text(self, x: str, is_flag: bool) -> str:
        signed = "|".join([_DECIMAL, *self.infinity])
        pieces = [f"^{self.spaces}*", f"([+-]?({signed}", f"|{_NAN})", f"|{_MISSING_PATTERN}"]
        if is_flag:
            pieces.append(f"|{self.true}|{self.false}")
        return "NOT " + self._says(x, *pieces, f")?{self.spaces}*$")

    def _says_number(self, x: str, is_flag: bool) -> str:
        """No word for a missing value has a digit."""
        marks = ["[0-9]", "inf", self.true, self.false] if is_flag else ["[0-9]", "inf"]
        return self._says(x, "|".join(marks))

    def _number_said(self, x: str, is_flag: bool) -> str:
        number = self.parsed(self.without(self.searchable(x), "[^!-~]"))  # all that is not printable is padding
        truths = [(self._says(x, self.true), "1"), (self._says(x, self.false), "0")]
        return case(truths, number) if is_flag else number

    def _says(self, x: str, *pieces: str) -> str:
        return self.matches(f"LOWER({self.searchable(x)})", *pieces)

    # Dates, which may be stored as dates, timestamps or text

    def holds_dates(self, x: str) -> str:
        """Whether the column's type is a date or a timestamp. It is empty where those are read by way of their text."""
        return ""

    def is_no_date(self, x: str) -> str:
        """Whether the value is neither a date nor a missing value."""
        text = self.date_text(x)
        tests = [f"NOT {self.holds_dates(x)}"] if self.holds_dates(x) else []
        tests.append(f"NOT ({self._spells_date(text)})")
        tests.append(f"NOT ({self.is_among(self.lower_text(self.trimmed(text)), NUMERIC_MISSING_WORDS)})")
        return f"{SPACE}AND ".join(tests)

    def days(self, x: str) -> str:
        """The count of days since 1970, or NULL for a missing value."""
        text = self.searchable(self.date_text(x))
        day = f"SUBSTR({self.without(text, '^[^0-9]+')}, 1, 10)"
        stored = [(self.holds_dates(x), self._stored_days(x))] if self.holds_dates(x) else []
        return case([*stored, (self.matches(text, "[0-9]"), self._days_of(day))], "NULL")

    def day(self, date: str) -> str:
        """The count of days of a date that is given as YYYY-MM-DD."""
        return f"DATE '{date}' - DATE '1970-01-01'"

    def days_or_missing(self, x: str) -> str:
        """The count of days as a stage holds it."""
        return f"CAST({self.days(x)} AS {self.double})"

    def date_text(self, x: str) -> str:
        """What `text` turns into a date's ISO form, whatever the session's format."""
        return x

    def _spells_date(self, x: str) -> str:
        text = self.searchable(x)
        is_date = self.matches(text, f"^{self.spaces}*", *_DATE, "([ T][0-9]", f"|{self.spaces}*$)")
        return f"{is_date}{SPACE}AND NOT {self.matches(text, '^[^0-9]*0000')}"

    def _stored_days(self, x: str) -> str:
        """The count of days of a date or a timestamp."""
        return self._days_of(x)

    def _days_of(self, text: str) -> str:
        """The count of days of a valid YYYY-MM-DD."""
        return f"CAST({text} AS DATE) - DATE '1970-01-01'"
