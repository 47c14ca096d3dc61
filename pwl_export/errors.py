"""What the package raises and warns with."""

import warnings


class InputError(ValueError):
    """Data, options or a model file that cannot be used. The message is one line and names the cause."""


class Notice(UserWarning):
    """Something about the data or the result that the user should know, though the work goes on."""


def require(condition: object, message: str) -> None:
    if not condition:
        raise InputError(message)


def notify(message: str) -> None:
    warnings.warn(message, Notice, stacklevel=3)
