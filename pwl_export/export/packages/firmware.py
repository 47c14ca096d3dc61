"""The header wrapped as a library that Arduino, PlatformIO and ESP-IDF all take."""

import io
import struct
import time
import zipfile

from pwl_export.export.c.header import to_c
from pwl_export.export.c.identifiers import constants, example_row
from pwl_export.export.templating import render
from pwl_export.model import Model

_ROW_SKETCH = "examples/Classify/Classify.ino"
_STREAM_SKETCH = "examples/Stream/Stream.ino"
SKETCHES = (_ROW_SKETCH, _STREAM_SKETCH)  # a library has one or the other
_FURTHEST_ZONE_SECONDS = 14 * 3600  # ahead of UTC


def library_files(model: Model, name: str = "model", *, optimize: str | None = None) -> dict[str, bytes]:
    """The library's files, by their paths within its folder."""
    context = {"name": name, "NAME": name.upper(), "model": model, **constants(model, name.upper())}
    manifests = ("library.properties", "library.json", "idf_component.yml", "CMakeLists.txt")
    texts = {f"src/{name}.h": to_c(model, name, optimize=optimize)}
    texts |= {path: render(f"library/{path}.j2", **context) for path in manifests}
    if model.window:
        texts[_STREAM_SKETCH] = render("library/Stream.ino.j2", **context)
    else:
        row = example_row(model, name.upper())
        texts[_ROW_SKETCH] = render("library/Classify.ino.j2", example_row=row, **context)
    return {path: text.encode() for path, text in texts.items()}


def zipped(files: dict[str, bytes], folder: str) -> bytes:
    """Pack what the IDE's "Add .ZIP Library" takes.

    The entries are dated now, because a build keeps the old model unless the header is newer than its objects.
    """
    now = (int(time.time()) // 2 + 1) * 2  # a zip counts in steps of two seconds, and the last step may be too early
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for path, data in files.items():
            entry = zipfile.ZipInfo(f"{folder}/{path}", _clock_time(path, now)[:6])
            entry.extra = _universal_times(now)
            entry.create_system = 3  # Unix, whose permissions follow
            entry.external_attr = 0o644 << 16
            archive.writestr(entry, data)
    return content.getvalue()


def _clock_time(path: str, seconds: int) -> time.struct_time:
    """Give the date for tools that ignore the UTC times, and take this one to be in their own time zone.

    The header has the time of the zone that is furthest ahead, so that it looks old nowhere. The other files keep
    the local time, since CMake would configure a project again and again if they lay in the future.
    """
    if path.endswith(".h"):
        return time.gmtime(seconds + _FURTHEST_ZONE_SECONDS)
    return time.localtime(seconds)


def _universal_times(seconds: int) -> bytes:
    """Give the time in UTC, as Unix and as Windows keep it. An entry's own date is local, and names no time zone."""
    unix_field = struct.pack("<HHBI", 0x5455, 5, 1, seconds)
    ticks = (seconds + 11_644_473_600) * 10**7  # tenths of a microsecond since 1601
    ntfs_field = struct.pack("<HHIHHQQQ", 0x000A, 32, 0, 1, 24, ticks, ticks, ticks)
    return unix_field + ntfs_field
