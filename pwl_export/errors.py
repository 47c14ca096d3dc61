"""What the package raises and warns with."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_notes: ContextVar[list[str] | None] = ContextVar("notes", default=None)


class InputError(ValueError):
    """Data, options or a model file that cannot be used. The message is one line and names the cause."""


class Unavailable(Exception):
    """A target cannot run on this machine. The message says how to get it."""


class ExportFailed(Exception):
    """A target is there, but refused or crashed on what it was given."""


class Notice(UserWarning):
    """Something about the data or the result that the user should know, though the work goes on."""


def require(condition: object, message: str) -> None:
    if not condition:
        raise InputError(message)


def notify(message: str) -> None:
    notes = _notes.get()
    if notes is not None and message not in notes:
        notes.append(message)
    warnings.warn(message, Notice, stacklevel=3)


@contextmanager
def recorded_notes(notes: list[str] | None) -> Iterator[None]:
    """Add each notice of the block to `notes`, whatever the warning filters do with it. None records nothing."""
    token = _notes.set(notes)
    try:
        yield
    finally:
        _notes.reset(token)


@contextmanager
def silenced_notes() -> Iterator[None]:
    """Show no warning of the block, and record none of its notices."""
    with recorded_notes(None), warnings.catch_warnings(action="ignore"):
        yield
