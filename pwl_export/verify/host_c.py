"""Compiling the header with this machine's C compiler and running it."""

import os
import re
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from pwl_export.export.c.header import constants, string_literal
from pwl_export.export.templating import render
from pwl_export.model import Frame, Model
from pwl_export.verify.runs import ExportFailed, Outcome, Run, Unavailable, narrowed

ENTRIES: dict[str, tuple[str, type[np.number]]] = {
    "": ("float", np.float32),
    "_f64": ("double", np.float64),
    "_int": ("int32_t", np.int32),
}
_HOW = "install gcc or clang (Debian: apt install gcc; macOS: xcode-select --install), or name yours in CC"
_SECONDS = 600


def header_name(header: bytes) -> str:
    found = re.search(rb"\bint (\w+)_predict\(const float", header)
    if not found:
        raise ExportFailed("the header declares no NAME_predict function")
    return found[1].decode()


def execute(command: Sequence[str | Path], given: bytes = b"") -> bytes:
    """Run a compiler or a program built from the header, and return its output."""
    try:
        done = subprocess.run(command, input=given, capture_output=True, timeout=_SECONDS, check=False)
    except subprocess.TimeoutExpired:
        raise ExportFailed(f"{Path(command[0]).name} did not finish in {_SECONDS} seconds") from None
    if done.returncode:
        lines = done.stderr.decode(errors="replace").splitlines() or [f"exit status {done.returncode}"]
        raise ExportFailed(f"{Path(command[0]).name}: {next((line for line in lines if 'error' in line), lines[0])}")
    return done.stdout


def run(model: Model, header: bytes, rows: Frame) -> Outcome:
    compiler, name = _compiler(), header_name(header)
    width = 2 + len(model.classes) if model.has_scores else 1
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        (folder / "exported.h").write_bytes(header)
        source, program = folder / "main.c", folder / "main.exe"
        names = {"texts": [string_literal(str(label)) for label in model.classes], **constants(model, name.upper())}
        source.write_text(render("verify/host.c.j2", name=name, model=model, entries=ENTRIES, **names))
        try:
            execute([*compiler, source, "-o", program])
        except ExportFailed:
            _check_works(compiler, folder)
            raise
        runs = []
        for at, (suffix, (_, dtype)) in enumerate(ENTRIES.items()):
            given = narrowed(model, rows, dtype)
            model.encoding.numbers(given).astype(dtype).tofile(folder / "rows")
            execute([program, str(at), folder / "rows", folder / "answers"])
            answers = np.fromfile(folder / "answers", dtype=np.int32).reshape(len(rows), width)
            runs.append(Run(f"{name}_predict{suffix}", given, answers[:, 0]))
            if model.has_scores:
                runs.append(Run(f"{name}_scores{suffix}", given, answers[:, 1], answers[:, 2:]))
    return Outcome(Path(compiler[0]).name, runs)


def _compiler() -> list[str]:
    """The command in CC with its own flags last, or else the first usual compiler that is installed."""
    chosen = shlex.split(os.environ.get("CC", ""))
    found = next(filter(shutil.which, chosen[:1] or ("cc", "gcc", "clang")), None)
    if not found:
        raise Unavailable(f"no C compiler {f'named {chosen[0]!r} ' if chosen else ''}was found; {_HOW}")
    return [found, "-O2", *chosen[1:]]


def _check_works(compiler: list[str], folder: Path) -> None:
    """A compiler that cannot build anything, such as macOS's placeholder, says nothing about the header."""
    (folder / "empty.c").write_text("#include <stdio.h>\nint main(void) { return 0; }\n")
    try:
        execute([*compiler, folder / "empty.c", "-o", folder / "empty.exe"])
    except ExportFailed as error:
        raise Unavailable(f"the C compiler cannot build an empty program ({error}); {_HOW}") from None
