"""Writing files so that a failure leaves the old ones as they were."""

import os
import shutil
import signal
import sys
import threading
import uuid
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from pathlib import Path
from typing import BinaryIO

from pwl_export.errors import InputError, require

STANDARD_STREAM = Path("-")  # this very object, so that a file can still be named "-"


def reading(path: Path) -> AbstractContextManager[BinaryIO]:
    return nullcontext(sys.stdin.buffer) if path is STANDARD_STREAM else path.open("rb")


def check_writable(path: Path, make_folders: bool = False) -> None:
    """Refuses, before any work is spent, a path that could not be written."""
    if _is_stream(path):
        return
    require(not path.is_dir(), f"cannot write {path}: it is a folder")
    folder = next(filter(Path.exists, path.resolve().parents))
    require(folder.is_dir(), f"cannot write {path}: a file is in the way")
    require(make_folders or path.parent.is_dir(), f"cannot write {path}: there is no folder {path.parent}")
    # On Windows, tempfile takes a refusal for a clash of names, and tries billions of others.
    probe = folder / f".pwl-export.{uuid.uuid4().hex[:12]}.part"
    try:
        probe.open("xb").close()
        probe.unlink()
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Yield a stream whose content takes the place of `path` only if the block succeeds."""
    path = path if isinstance(path, Path) else Path(path)
    check_writable(path)
    target = path.resolve()
    draft = target.with_name(f".{target.name}.{os.getpid()}.part")
    try:
        if _is_stream(path):
            with nullcontext(sys.stdout.buffer) if path is STANDARD_STREAM else path.open("wb") as stream:
                yield stream
                stream.flush()
            return
        try:
            with draft.open("wb") as stream:
                yield stream
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        if error.filename is None:  # as for a full disk
            error.filename = os.fspath(path)
        raise


def write_all(contents: Mapping[Path, bytes | None], make_folders: bool = False) -> None:
    """Write every file, or none if one of them cannot be written. A content of None removes the file."""
    with _uninterrupted():
        with ExitStack() as stack:
            for path, content in contents.items():
                if make_folders:
                    path.parent.mkdir(parents=True, exist_ok=True)
                if content is not None:
                    stream = stack.enter_context(replacing(path))
                    stream.write(content)
                    stream.flush()
        for path, content in contents.items():
            if content is None:
                path.unlink(missing_ok=True)


def _is_stream(path: Path) -> bool:
    """A pipe or a device must not be renamed over."""
    return path is STANDARD_STREAM or (path.exists() and not path.is_file() and not path.is_dir())


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Holds back Ctrl-C and a request to stop until the block ends."""
    held: list[int] = []
    numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    handlers = {number: signal.signal(number, lambda number, _: held.append(number)) for number in numbers}
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        if held:
            signal.raise_signal(held[0])
