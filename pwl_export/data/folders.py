"""Finding the recordings among several files, folders and zip archives, and the class that each one's place gives."""

import os
import re
import zipfile
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from pwl_export.data.formats.query import Origin
from pwl_export.errors import InputError, notify, require
from pwl_export.files import STANDARD_STREAM
from pwl_export.model.frame import listing

MAX_FILES, MAX_UNPACKED_BYTES = 200_000, 4 * 2**30
_RECORDING = re.compile(r"\.(csv|tsv|wav|parquet|parq|pq|xlsx|xlsm|gz)")
# These hold the recordings of some sets, and the notes of others.
_PLAIN_TEXT = re.compile(r"\.(txt|dat|data|log|\d+)|")
_PAPERWORK = re.compile(
    r"(.*\W)?(read.?me|licen[cs]e)(\W\D*)?|(copying|manual|changelog|citation)(\.txt)?|(metadata|manifest)\.\w+", re.I
)
_TRAILING_NUMBER = re.compile(r"[ _-]*(\d+([ _-]+\d+)*|\(\d+\))$")
_SUBJECT = re.compile(r"(subj(ect)?|sub|participant|person|user|volunteer|patient|session|[sp])[ _-]?\d+", re.I)
_TRAINING, _TESTING = "training", "testing"
_SPLITS = dict.fromkeys(("training", "train", "validation", "valid", "val"), _TRAINING)
_SPLITS |= dict.fromkeys(("testing", "test"), _TESTING)


class File(NamedTuple):
    """`parts` are the folders and the name below the folder that holds every file."""

    path: Any  # a `Path` or a `zipfile.Path`
    parts: tuple[str, ...]
    split: str | None = None

    @property
    def name(self) -> str:
        return "/".join(self.parts)


@dataclass(frozen=True)
class Files:
    """Recordings, a file each. `given` are the paths that the user named, and `shared` the folders above all files."""

    given: tuple[Path, ...]
    files: tuple[File, ...]
    shared: tuple[str, ...]
    split_folders: frozenset[str]
    subject_folders: frozenset[str] = frozenset()  # which name people or sessions, and so no classes
    remark: str = ""

    @property
    def name(self) -> str:
        first = self.given[0].resolve().name
        return self.remark + (first if len(self.given) == 1 else f"{first} and {len(self.given) - 1:,} more")

    def __str__(self) -> str:
        return self.name

    def split(self) -> "tuple[Files, Files | None]":
        """Return the files to train on, and any that lie in a folder for testing beside them."""
        testing = tuple(file for file in self.files if file.split == _TESTING)
        others = tuple(file for file in self.files if file.split != _TESTING)
        if not (testing and others):
            return self, None
        return replace(self, files=others), replace(self, files=testing, remark="the testing folder of ")

    def subject_of(self, file: File) -> str:
        return next((folder for folder in file.parts[:-1] if folder in self.subject_folders), file.name)

    def class_of(self, file: File, known: Collection[str] = ()) -> str:
        """Return the name of the file's folder, or else its own name up to its first dot or trailing number.

        A folder that holds every file is a class only if it is one of those that are `known`.
        """
        folders = [folder for folder in file.parts[:-1] if folder.lower() not in self.split_folders]
        folders = [folder for folder in folders if folder not in self.subject_folders]
        stem = file.parts[-1].partition(".")[0].strip()
        own = _TRAILING_NUMBER.sub("", stem) or re.split("[ _-]", stem)[0]
        usual = folders[-1] if folders else own
        return next((name for name in (usual, own, *self.shared[-1:]) if name in known), usual)


def origin_of(given: Any) -> Path | Files | None:
    """Return the one file of samples, or the recordings, at a path or at several. It is None for what is no path."""
    if isinstance(given, Files):
        return given
    items = list(given) if isinstance(given, list | tuple) else [given]
    if not (items and all(isinstance(item, str | os.PathLike) for item in items)):
        return None
    paths = [item if isinstance(item, Path) else Path(item) for item in items]
    return paths[0] if len(paths) == 1 and may_be_table(paths[0]) else find_files(paths)


def may_be_table(path: Path) -> bool:
    return path is STANDARD_STREAM or not (path.is_dir() or path.suffix.lower() in (".zip", ".wav"))


def without_testing(origin: Origin | Files) -> Origin | Files:
    """Return what may be trained on, and say if a folder for testing was left out."""
    if not isinstance(origin, Files):
        return origin
    training, testing = origin.split()
    if testing:
        notify(f"left out the {len(testing.files):,} files of {testing}")
    return training


def only_testing(origin: Path | Files) -> Path | Files:
    """Return what is to be tested on, which is the folder for testing alone if other recordings lie beside it."""
    return (origin.split()[1] or origin) if isinstance(origin, Files) else origin


def find_files(paths: Sequence[Path]) -> Files:
    """List the recordings in a fixed order, whatever that of the paths, and say what is left out."""
    require(not any(path is STANDARD_STREAM for path in paths), "standard input cannot be one of several recordings")
    found: dict[tuple[str, ...], Any] = {}
    for path in paths:
        found |= _recordings_in(path)
    require(len(found) <= MAX_FILES, f"there are more than {MAX_FILES:,} files, which is the limit")
    levels = zip(*(parts[:-1] for parts in found), strict=False)
    shared = tuple(names[0] for names in takewhile(lambda names: len(set(names)) == 1, levels))
    files = [File(found[parts], parts[len(shared) :]) for parts in sorted(found, key=_natural_order)]

    folders = {folder.lower() for file in files for folder in file.parts[:-1]}
    splits = {name: split for name, split in _SPLITS.items() if name in folders}
    if len({name[:3] for name in splits}) < 2:  # alone, train or test may be a class
        splits = {name: split for name, split in splits.items() if name == split}
    for position, file in enumerate(files):
        named = [splits[folder.lower()] for folder in file.parts[:-1] if folder.lower() in splits]
        files[position] = file._replace(split=next(iter(named), None))
    return _with_subjects(Files(tuple(paths), tuple(files), shared, frozenset(splits)))


def _with_subjects(files: Files) -> Files:
    """Take folders such as subject3 for people, if the rest of the path names classes that several of them have."""
    folders = frozenset(folder for file in files.files for folder in file.parts[:-1] if _SUBJECT.fullmatch(folder))
    other = replace(files, subject_folders=folders)
    pairs = {(other.class_of(file), other.subject_of(file)) for file in files.files}
    subjects = Counter(name for name, _ in pairs)
    are_classes = len(subjects) > 1 and len(pairs) > 1.5 * len(subjects) and not any(map(str.isdigit, subjects))
    return other if folders and are_classes else files


def _recordings_in(path: Path) -> dict[tuple[str, ...], Any]:
    """Return the recordings at one path, each by the parts of its whole path."""
    path.stat()
    place = Path(os.path.normpath(path.absolute())).parts
    inside: dict[tuple[str, ...], Any]
    if path.is_dir():
        inside = dict(_walk(path))
    elif path.suffix.lower() == ".zip":
        inside = dict(_unzip(path))
        place = (*place[:-1], path.stem)
    else:
        return {place: path}

    names = {parts: PurePosixPath(*parts) for parts in inside if not any(map(_is_hidden, parts))}
    suffixes = {parts: name.suffix.lower() for parts, name in names.items() if not _PAPERWORK.fullmatch(name.name)}
    readable = Counter(
        suffix for suffix in suffixes.values() if _RECORDING.fullmatch(suffix) or _PLAIN_TEXT.fullmatch(suffix)
    )
    others = sorted({name.suffix or name.name for name in names.values()})
    require(
        readable, f"{path} holds no CSV, text, WAV, Parquet or xlsx file" + f", only {listing(others)}" * bool(others)
    )
    commonest = readable.most_common(1)[0][0]
    kept = [
        parts
        for parts, suffix in suffixes.items()
        if suffix in readable and _kind(suffix) in (_kind(commonest), "table" if commonest != ".wav" else None)
    ]
    if left_out := sorted(str(names[parts]) for parts in names.keys() - set(kept)):
        notify(f"left out {listing(left_out, 4)} in {path}, for not being recordings")
    return {(*place, *parts): inside[parts] for parts in kept}


def _kind(suffix: str) -> str:
    if suffix == ".wav":
        return "sound"
    return "table" if _RECORDING.fullmatch(suffix) else "text"


def _is_hidden(name: str) -> bool:
    """Return whether an operating system or an editor keeps this file or folder for itself."""
    return name.startswith((".", "~$")) or name.lower() in ("__macosx", "thumbs.db", "desktop.ini")


def _walk(folder: Path) -> Iterator[tuple[tuple[str, ...], Path]]:
    def fail(error: OSError) -> None:
        raise error

    count = 0
    seen = set()
    for root, folders, names in os.walk(folder, onerror=fail, followlinks=True):
        seen.add(os.path.realpath(root))
        folders[:] = [
            name for name in sorted(folders) if not _is_hidden(name) and os.path.realpath(Path(root, name)) not in seen
        ]
        count += len(names)
        require(count <= MAX_FILES, f"{folder} holds more than {MAX_FILES:,} files, which is the limit")
        for name in names:
            yield Path(root, name).relative_to(folder).parts, Path(root, name)


def _unzip(path: Path) -> Iterator[tuple[tuple[str, ...], zipfile.Path]]:
    """Yield the archive's files, which are read in place and never written out."""
    try:
        root = zipfile.Path(path)
    except zipfile.BadZipFile:
        raise InputError(f"{path} is damaged, or not a zip archive") from None
    entries = [entry for entry in root.root.infolist() if not entry.is_dir()]
    size = sum(entry.file_size for entry in entries)
    require(
        size <= MAX_UNPACKED_BYTES, f"{path} unpacks to more than {MAX_UNPACKED_BYTES >> 30} GB, which is the limit"
    )
    require(not any(entry.flag_bits & 1 for entry in entries), f"{path} has a password; unpack it first")
    for entry in entries:
        yield PurePosixPath(entry.filename.replace("\\", "/")).parts, root / entry.filename


def _natural_order(parts: tuple[str, ...]) -> list[str]:
    """Return a key by which take 2 comes before take 10."""
    return [*(re.sub(r"\d+", lambda number: number[0].zfill(20), part) for part in parts), *parts]
