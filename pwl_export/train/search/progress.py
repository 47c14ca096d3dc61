"""The progress bar."""

import sys
from typing import Any

from tqdm import tqdm


def progress_bar(title: str, total: float, shown: bool) -> Any:
    """Return a bar on stderr, if that is a terminal or a notebook. Quick work shows none."""
    return tqdm(
        desc=title,
        total=total,
        disable=not (shown and _is_watched(sys.stderr)),
        delay=0.5,
        mininterval=0.2,
        leave=False,
        bar_format="{desc}: {percentage:3.0f}%|{bar:30}| {elapsed}{postfix}",
    )


def _is_watched(stream: Any) -> bool:
    # A notebook's stream is no terminal, but it redraws a line as one does.
    return type(stream).__module__.startswith("ipykernel.") or (hasattr(stream, "isatty") and stream.isatty())
