"""Writing files so that a failure leaves the old ones as they were."""

import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import BinaryIO

from pwl_export.errors import require


def check_writable(path: Path) -> None:
    require(not path.is_dir(), f"cannot write {path}: it is a folder")
    require(path.parent.is_dir(), f"cannot write {path}: there is no folder {path.parent}")


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Yield a stream whose content takes the place of `path` only if the block succeeds."""
    target = Path(path)
    check_writable(target)
    if target.exists() and not target.is_file():  # a pipe or a device must not be renamed over
        with target.open("wb") as stream:
            yield stream
        return
    target = target.resolve()
    draft = target.with_name(f".{target.name}.{os.getpid()}.part")
    try:
        with draft.open("wb") as stream:
            yield stream
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def write_all(contents: Mapping[Path, bytes], make_folders: bool = False) -> None:
    """Write every file, or none if one of them cannot be written."""
    with ExitStack() as stack:
        for path, content in contents.items():
            if make_folders:
                path.parent.mkdir(parents=True, exist_ok=True)
            stream = stack.enter_context(replacing(path))
            stream.write(content)
            stream.flush()
