"""Writing several files to a folder, which may hold other models and the user's own files."""

from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from pwl_export.errors import notify
from pwl_export.export.names import check_name
from pwl_export.export.sql.dialects import DIALECTS
from pwl_export.files import write_all
from pwl_export.ownership import Kind, check_replaceable, kind_of, model_of_report

# No one text suits both SQL engines, so each target is checked on a file of its own.
EXPORTS = {"c": ".h", "onnx": ".onnx", **{name: f".{name}.sql" for name in DIALECTS}, "sqlite": ".sql"}
EXPORTS |= {f"{name} monitor": f".monitor{EXPORTS[name]}" for name in DIALECTS}
_OTHER_SUFFIXES = (".report.html", ".sqlite.sql", ".zip")  # which an earlier build or `export` may have left


def write_exports(folder: Path, files: Mapping[str, bytes], force: bool, outdated: Iterable[str] = ()) -> None:
    """Write all of a library's or a dbt model's files, or none.

    An earlier export may have left files at the `outdated` paths. Those that are not replaced are removed.
    """
    contents = {folder / path: content for path, content in files.items()}
    for path in contents:
        check_replaceable(path, Kind.EXPORT, force, make_folders=True)
    _replace(contents, [folder / path for path in outdated])


class Folder:
    """The main job's folder.

    `report.html` is about the latest model. The report of an earlier one becomes `NAME.report.html`. A new
    model waits in `unfinished` until its exports are ready, so that `NAME.json` always matches the files beside it.
    """

    def __init__(self, path: Path, name: str, force: bool, dialect: str | None = None, monitor: bool = False) -> None:
        check_name(name)
        self.name = name
        self._path = path
        self._force = force
        self._exports = {target: path / (name + suffix) for target, suffix in EXPORTS.items()}
        self.paths = {"model": path / f"{name}.json"}
        for target in ("c", "onnx", "sqlite", "duckdb", dialect):
            if target:
                self.paths[target] = self._exports[target]
            if monitor and target in DIALECTS:
                self.paths[f"{target} monitor"] = self._exports[f"{target} monitor"]
        self.paths["report"] = path / "report.html"
        self.unfinished = path / f"{name}.unfinished.json"

    def check(self) -> None:
        """Refuse what can be refused before training."""
        kinds = {"model": Kind.MODEL, "report": Kind.REPORT}
        for key, path in self.paths.items():
            check_replaceable(path, kinds.get(key, Kind.EXPORT), self._force, make_folders=True)
        check_replaceable(self.unfinished, Kind.MODEL, self._force, make_folders=True)
        for path in self._earlier_report():
            check_replaceable(path, Kind.REPORT, self._force, make_folders=True)

    def save_unfinished(self, model_file: bytes) -> None:
        """Keep a model that has just been trained, in case a later step is interrupted."""
        write_all({self.unfinished: model_file}, make_folders=True)

    def write(self, contents: Mapping[str, bytes], fingerprint: str) -> None:
        """Write all the files at once, and remove those that were made from another model of this name."""
        self.check()
        moved = self._earlier_report()
        files = {self.paths[key]: content for key, content in contents.items()}
        _replace({**moved, **files, self.unfinished: None}, self._outdated(fingerprint))
        for path in moved:
            notify(_moved_note(path))

    def notes_of_writing(self, kinds: Iterable[str], fingerprint: str) -> list[str]:
        """Return the notes that `write` will give, so that the report among its files can hold them too."""
        removed = _removable(self._outdated(fingerprint), [self.paths[kind] for kind in kinds])
        return [*map(_removed_note, removed), *map(_moved_note, self._earlier_report())]

    def _outdated(self, fingerprint: str) -> list[Path]:
        others = [self._path / (self.name + suffix) for suffix in _OTHER_SUFFIXES]
        earlier = [path for path in (*self._exports.values(), *others) if path.is_file()]
        return [path for path in earlier if fingerprint.encode() not in path.read_bytes()]

    def _earlier_report(self) -> dict[Path, bytes]:
        """Give the report that is there under its new path, if it is about a model of another name."""
        report = self.paths["report"]
        if kind_of(report) is not Kind.REPORT:
            return {}
        name = model_of_report(report)
        if name == self.name:
            return {}
        return {self._path / f"{name}.report.html": report.read_bytes()}


def _replace(contents: Mapping[Path, bytes | None], outdated: Iterable[Path]) -> None:
    removed = _removable(outdated, contents)
    write_all({**dict.fromkeys(removed), **contents}, make_folders=True)
    for path in removed:
        notify(_removed_note(path))
        with suppress(OSError):  # only a sketch has a folder to itself, which is now empty
            path.parent.rmdir()


def _removable(outdated: Iterable[Path], written: Collection[Path]) -> list[Path]:
    return [path for path in outdated if path not in written and kind_of(path) in (Kind.EXPORT, Kind.REPORT)]


def _removed_note(path: Path) -> str:
    return f"removed {path}, which an earlier run wrote"


def _moved_note(path: Path) -> str:
    return f"the report of the earlier model is now {path}"
