"""The progress bar."""

import sys
from typing import Any

from tqdm import tqdm


def progress_bar(title: str, total: float, shown: bool) -> Any:
    """A bar on stderr. Quick work shows none, and a log file gets a line only now and then."""
    return tqdm(
        desc=title,
        total=total,
        disable=not shown,
        delay=0.5,
        mininterval=0.2 if sys.stderr.isatty() else 5,
        leave=False,
        bar_format="{desc}: {percentage:3.0f}%|{bar:30}| {elapsed}{postfix}",
    )
