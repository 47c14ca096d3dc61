"""PostgreSQL."""

from collections.abc import Sequence

from pwl_export.export.sql.dialects.base import Dialect
from pwl_export.export.sql.syntax import SPACE, case, listed, listed_tightly

_FAR_DAY = 2_000_000_000


class Postgres(Dialect):
    name, title = "postgres", "PostgreSQL"
    advice = "SET jit = off first: compiling this query can take longer than running it."
    double, text_type = "FLOAT8", "TEXT"
    folds_case = stages_nan = False
    template, fence = "lateral", "OFFSET 0"
    max_columns = 1_664
    spaces = r"[\t-\r\x1c- \x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]"

    def for_expression(self) -> Dialect:
        return _Immutable()

    def string(self, text: str) -> str:
        """E'' means the same whatever standard_conforming_strings says."""
        return "E" + super().string(text.replace("\\", "\\\\")) if "\\" in text else super().string(text)

    def holds_text(self, x: str) -> str:
        return f"{_type_of(x)}{SPACE}NOT IN ('float8', 'int4', 'numeric', 'int8', 'real', 'int2')"

    def pick(self, place: str, values: Sequence[int]) -> str:
        return f"('{{{listed_tightly(values)}}}'::INT8[])[{place}]"

    def exact_text(self, x: str) -> str:
        return f'{self.text(x)} COLLATE "C"'

    def matches(self, text: str, *pieces: str) -> str:
        return f"{text}{SPACE}~ {self.pattern(pieces)}"

    def without(self, text: str, *pieces: str) -> str:
        return f"regexp_replace({text},{SPACE}{self.pattern(pieces)},{SPACE}'', 'g')"

    def might_trim(self, level: str) -> bool:
        """A database in SQL_ASCII takes the last byte of a letter such as à for a space."""
        return super().might_trim(level) or level.encode()[-1] in b"\x85\xa0"

    def number_or_missing(self, x: str, is_flag: bool) -> str:
        """A number is read by way of its text, since the parser refuses a cast from an ENUM even in an unused arm.

        Where that would lose digits, a float is taken out of a record, whose type is checked only as it runs.
        """
        if is_flag:
            return super().number_or_missing(x, is_flag)
        prints_in_full = "(SELECT current_setting('extra_float_digits')::INT > 0)"
        is_plain = f"{_type_of(x)} IN ('float8', 'int4', 'numeric', 'int8', 'int2'){SPACE}AND {prints_in_full}"
        record = f"COALESCE(ROW(COALESCE({x}, NULL)))"
        floats = [
            (f"{_type_of(x)} = '{kind}'::regtype", f"(SELECT v FROM {record}{SPACE}AS t (v {kind}))")
            for kind in ("real", "float8")
        ]
        number = case([(is_plain, self.number_in_text(x)), *floats], self._spelt_number_or_missing(x, is_flag))
        return f"NULLIF({number}, 'NaN')"

    def date_text(self, x: str) -> str:
        """JSON does not follow DateStyle."""
        return f"(to_jsonb({x}) #>> '{{}}')"

    def holds_dates(self, x: str) -> str:
        return f"{_type_of(x)}{SPACE}IN ('date', 'timestamp', 'timestamptz')"

    def _stored_days(self, x: str) -> str:
        return _finite_days(f"CAST({self.date_text(x)} AS DATE)")

    def _days_of(self, text: str) -> str:
        """This too is free of DateStyle."""
        return f"to_date({text}, 'YYYY-MM-DD'){SPACE}- DATE '1970-01-01'"


class _Immutable(Postgres):
    """A generated column may not ask for a type, nor turn a date into text or text into a date.

    Nor may it hold a subquery. Only a cast then keeps a REAL's value, so an expression takes no ENUM of numbers.
    """

    def holds_text(self, x: str) -> str:
        """No number's own text has a space or is a word, but for NaN, which reads the same either way."""
        return self.matches(self.searchable(x), "[^-+.0-9eE]|^[-.]*$")

    def is_no_number(self, x: str, is_flag: bool) -> str:
        return self._is_other_text(x, is_flag)

    def is_missing_number(self, x: str, is_flag: bool) -> str:
        return f"{x} IS NULL{SPACE}OR NOT {self._says_number(x, is_flag)}"

    def holds_dates(self, x: str) -> str:
        """Two spellings of one day are equal in the column's type only if that is no text.

        The planner works this out, and drops the arms for the other type, before it asks what is immutable.
        """
        long, short = (f"ROW(CASE WHEN FALSE THEN {x} ELSE '{day}' END)" for day in ("2000-01-01", "2000-1-1"))
        return f"record_image_eq({long},{SPACE}{short})"

    def date_text(self, x: str) -> str:
        return f"({case([(self.holds_dates(x), 'NULL')], self.text(x), is_short=True)})"

    def _stored_days(self, x: str) -> str:
        return _finite_days(f"CAST({x} AS DATE)")

    def _days_of(self, text: str) -> str:
        parts = [f"CAST(split_part({text}, '-', {part}) AS INT)" for part in (1, 2, 3)]
        return f"make_date({listed(parts)}){SPACE}- DATE '1970-01-01'"


def _type_of(x: str) -> str:
    """COALESCE turns a domain into its base type."""
    return f"pg_typeof(COALESCE({x}, NULL))"


def _finite_days(date: str) -> str:
    """An infinite date cannot be subtracted, so a count far beyond every cut stands for it."""
    ends = [("'infinity'", str(_FAR_DAY)), ("'-infinity'", str(-_FAR_DAY))]
    return case(ends, f"{date} - DATE '1970-01-01'", date)
