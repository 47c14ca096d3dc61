"""Cross-compiling a header for one board."""

import re
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pwl_export.errors import Unavailable
from pwl_export.export.c.size import LINKING
from pwl_export.export.templating import render
from pwl_export.model import Model
from pwl_export.model.limits import Array
from pwl_export.model.window import Recordings, Windows
from pwl_export.verify.entries import Entry, execute

_HOPS = 4
_FLAGS = ("-std=c99", *LINKING)


class Toolchain(NamedTuple):
    prefix: str
    flags: tuple[str, ...]
    packages: str

    def check(self) -> None:
        if not shutil.which(f"{self.prefix}-gcc"):
            raise Unavailable(f"{self.prefix}-gcc was not found; on Debian: apt install {self.packages}")

    def link(self, folder: Path, template: str, model: Model, entry: Entry, *flags: str | Path) -> Path:
        """An image of the harness `template` around one entry point of the header in `folder`."""
        source, image = folder / "main.c", folder / "main.elf"
        name = re.sub("_(predict|scores|push|latest)(_(f64|int|i16|proba|batch|float|window))*$", "", entry.name)
        context = {"entry": entry, "name": name, "model": model, "columns": entry.values(model)}
        source.write_text(render(f"verify/{template}.c.j2", **context), encoding="utf-8")
        execute([f"{self.prefix}-gcc", *self.flags, *_FLAGS, source, *flags, "-o", image])
        return image

    def sizes(self, image: Path) -> dict[str, int]:
        text, data = map(int, execute([f"{self.prefix}-size", image]).splitlines()[1].split()[:2])
        # Counted by section, since the summary takes a linker script's padding for RAM.
        sections = execute([f"{self.prefix}-size", "-A", image]).decode()
        ram = sum(map(int, re.findall(r"^\.s?(?:data|bss) +(\d+)", sections, re.MULTILINE)))
        return {"flash_bytes": text + data, "static_ram_bytes": ram}

    def footprint(self, folder: Path, model: Model, entry: Entry) -> dict[str, int]:
        """The sizes of an image that holds the entry point alone, with no start-up code and no libc."""
        entry = entry._replace(kind="footprint") if model.window else entry
        return self.sizes(self.link(folder, "entry", model, entry, "-nostdlib", "-Wl,-e,entry", "-lgcc"))


def some_hops(model: Model, entry: Entry, windows: Windows) -> tuple[Entry, list[Array]]:
    """The push without the checks, and its inputs: a first window, and then the samples of a few hops."""
    assert model.window
    hop, entry = model.window.hop, entry._replace(kind="push", width=1)
    samples = np.resize(windows.recordings.samples, (windows.length + _HOPS * hop, len(model.features)))
    inputs = entry.inputs(model, Recordings.of(model.features, [samples]).windows(windows.length, hop))
    return entry, np.split(inputs, range(windows.length, len(inputs), hop))


def running_costs(unit: str, counts: Sequence[int], worst: int, stack: int, known: dict[str, int]) -> dict[str, int]:
    """Beside those that are `known`."""
    stack = max(stack, known.get("stack_bytes", 0))
    return known | {"stack_bytes": stack, f"mean_{unit}": round(float(np.mean(counts))), f"worst_{unit}": worst}
