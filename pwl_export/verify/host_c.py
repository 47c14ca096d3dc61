"""Compiling the header with this machine's C compiler and running it."""

import os
import re
import shlex
import shutil
import tempfile
from itertools import takewhile
from pathlib import Path

from pwl_export.errors import ExportFailed, Unavailable
from pwl_export.export.c.header import string_literal
from pwl_export.export.c.identifiers import constants
from pwl_export.export.templating import render
from pwl_export.model import Model
from pwl_export.verify.entries import entries_of, execute, header_name
from pwl_export.verify.runs import Outcome, Rows

_HOW = "install gcc or clang (Debian: apt install gcc; macOS: xcode-select --install), or name yours in CC"


def run(model: Model, header: bytes, rows: Rows) -> Outcome:
    compiler, name = find_compiler(), header_name(header)
    entries = entries_of(model, header)
    names = {"texts": [string_literal(str(label)) for label in model.classes], **constants(model, name.upper())}
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        (folder / "exported.h").write_bytes(header)
        source = render("verify/host.c.j2", name=name, model=model, entries=entries, **names)
        (folder / "main.c").write_text(source, encoding="utf-8")
        try:
            execute([*compiler, folder / "main.c", "-o", folder / "main.exe"])
        except ExportFailed:
            _check_works(compiler, folder)
            raise
        runs = []
        for at, entry in enumerate(entries + [entries[0]._replace(name=f"{name}_predict_batch")] * (not model.window)):
            (folder / "rows").write_bytes(entry.inputs(model, rows).tobytes())
            execute([folder / "main.exe", str(at), folder / "rows", folder / "answers"])
            runs.append(entry.read(model, rows, (folder / "answers").read_bytes()))
    return Outcome(Path(compiler[0]).name, runs)


def find_compiler() -> list[str]:
    """Give the command in CC with its own flags last, or else the first usual compiler that is installed."""
    words = _split_command(os.environ.get("CC", "").strip())
    program = next(filter(shutil.which, words[:1] or ("cc", "gcc", "clang")), None)
    if not program:
        raise Unavailable(f"no C compiler {f'named {words[0]!r} ' if words else ''}was found; {_HOW}")
    launched = list(takewhile(lambda word: not word.startswith("-"), words[1:]))  # as in "ccache gcc"
    return [program, *launched, "-O2", *words[1 + len(launched) :]]


def _split_command(command: str) -> list[str]:
    """Split it into words. The program's path may hold spaces, with no quotes around it."""
    word_ends = [word.end() for word in re.finditer(r"\S+", command)]
    for end in reversed(word_ends):
        program = command[:end].strip("\"'")
        if shutil.which(program):
            return [program, *_split_words(command[end:])]
    return _split_words(command)


def _split_words(text: str) -> list[str]:
    """Split as a shell does, but keep the backslashes of a Windows path: one escapes only a space or a quote."""
    try:
        return shlex.split(re.sub(r"""\\(?![ "'])""", r"\\\\", text))
    except ValueError as error:
        raise Unavailable(f"CC cannot be read: {str(error).lower()}") from None


def _check_works(compiler: list[str], folder: Path) -> None:
    """A compiler that cannot build anything, such as macOS's placeholder, says nothing about the header."""
    (folder / "empty.c").write_text("#include <stdio.h>\nint main(void) { return 0; }\n", encoding="utf-8")
    try:
        execute([*compiler, folder / "empty.c", "-o", folder / "empty.exe"])
    except ExportFailed as error:
        raise Unavailable(f"the C compiler cannot build an empty program ({error}); {_HOW}") from None
